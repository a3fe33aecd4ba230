// Runs the beck command as a user does, in the FOLDER that the including file defines.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/file_writer.h"
#include "base/memory.h"
#include "graph/export.h"
#include "support/graphs.h"

#define DIGITS "'" SOURCE_DIR "/examples/digits'"

static char output[1 << 14], errors[1 << 12];

static inline void read_file(const char *path, char *text, size_t capacity) {
  FILE *file = fopen(path, "r");
  if (!file) FAIL_TEST("%s is missing", path);
  text[fread(text, 1, capacity - 1, file)] = '\0';
  fclose(file);
}

// Gives the exit status.
static inline int beck(const char *arguments) {
  char line[2048];
  snprintf(line, sizeof line, "cd '" FOLDER "' && ../beck >out 2>err %s", arguments);
  const int status = system(line);
  read_file(FOLDER "/out", output, sizeof output);
  read_file(FOLDER "/err", errors, sizeof errors);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#define assert_succeeds(arguments)                           \
  do {                                                       \
    if (beck(arguments) || *errors) FAIL_TEST("%s", errors); \
  } while (0)

#define assert_refused(arguments, status, part) \
  do {                                          \
    assert_int_equal(beck(arguments), status);  \
    assert_contains(errors, part);              \
    assert_string_equal(output, "");            \
  } while (0)

static inline Value add_named(Graph *graph, NodeSpec spec) {
  Error error;
  Node *node = graph_add(graph, &spec, &error);
  assert_ok(node, &error);
  return node_output(node, 0);
}

static inline void save_graph(Graph *graph, const char *path) {
  Error error;
  Bytes bytes;
  assert_ok(folder_create(FOLDER, &error) && graph_export(graph, false, &bytes, &error) &&
                file_write_all(path, bytes, &error),
            &error);
  mem_free((void *)bytes.data);
}
