// Reads a list of transforms and applies them in turn.
#include "models/transform/transform.h"

#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "models/transform/editor.h"

typedef struct {
  const char *name;
  void (*edit)(Editor *editor);
} Transform;

// Reading a graph puts its nodes in order and fills in their attributes, which is all that some
// ask.
static const Transform known[] = {
    {"add_default_attributes", NULL},
    {"fold_batch_norms", fold_batch_norms},
    {"fold_constants", fold_constant_nodes},
    {"fold_old_batch_norms", fold_old_batch_norms},
    {"merge_duplicate_nodes", merge_duplicate_nodes},
    {"remove_attribute", remove_attribute},
    {"remove_device", remove_device},
    {"remove_nodes", remove_nodes},
    {"rename_op", rename_op},
    {"sort_by_execution_order", NULL},
    {"strip_unused_nodes", strip_unused_nodes},
};

typedef struct {
  const Transform *transform;
  Settings settings;
} Request;

typedef Array(Request) Requests;

#define SPACE " \t\r\n"

typedef struct {
  const char *next;
  Arena *arena;
  Error *error;
} Reader;

static bool accept(Reader *reader, char mark) {
  reader->next += strspn(reader->next, SPACE);
  if (*reader->next != mark) return false;
  reader->next++;
  return true;
}

static bool expected(const Reader *reader, const char *what) {
  return FAIL(reader->error, CODE_INVALID_ARGUMENT, "the transforms need %s at \"%.40s\"", what,
              reader->next);
}

static const char *read_word(Reader *reader, const char *what) {
  const bool is_quoted = accept(reader, '"');
  const Bytes word = {reader->next, strcspn(reader->next, is_quoted ? "\"" : SPACE "(),=\"")};
  reader->next += word.size;
  if (is_quoted ? !accept(reader, '"') : !word.size)
    return expected(reader, is_quoted ? "a closing quote" : what), NULL;
  const char *kept = arena_text(reader->arena, word);
  return kept ? kept : (out_of_memory(reader->error), NULL);
}

static bool read_settings(Reader *reader, Settings *settings) {
  Array(Setting) read = {0};
  while (!accept(reader, ')')) {
    Setting one = {read_word(reader, "a setting or ')'"), NULL};
    if (!one.key || (!accept(reader, '=') && !expected(reader, "'='"))) return false;
    one.value = read_word(reader, "a value");
    if (!one.value) return false;
    if (!ARRAY_PUSH(reader->arena, &read, one)) return out_of_memory(reader->error);
    accept(reader, ',');
  }
  *settings = (Settings){read.items, read.count};
  return true;
}

static const Transform *find_transform(const char *name, Error *error) {
  for (int i = 0; i < COUNT_OF(known); i++) {
    if (same_text(name, known[i].name)) return &known[i];
  }
  error_set(error, CODE_INVALID_ARGUMENT, "there is no transform '%s': use one of", name);
  for (int i = 0; i < COUNT_OF(known); i++) error_append(error, " %s", known[i].name);
  return NULL;
}

static bool read_requests(Reader *reader, Requests *requests) {
  while (reader->next[strspn(reader->next, SPACE)]) {
    const char *name = read_word(reader, "a name");
    Request request = {.transform = name ? find_transform(name, reader->error) : NULL};
    if (!request.transform || (accept(reader, '(') && !read_settings(reader, &request.settings)))
      return false;
    if (!ARRAY_PUSH(reader->arena, requests, request)) return out_of_memory(reader->error);
  }
  return true;
}

static bool apply(Request request, Bytes graph_def, const char *inputs, const char *outputs,
                  Bytes *result, Error *error) {
  if (!may_go_on(error)) return false;
  Editor editor;
  bool ok = editor_open(&editor, graph_def, inputs, outputs, error);
  editor.settings = request.settings;
  if (ok && request.transform && request.transform->edit) request.transform->edit(&editor);
  if (ok && !(ok = editor_write(&editor, result)) && request.transform) {
    error_add_context(error, "%s", request.transform->name);
  }
  editor_close(&editor);
  return ok;
}

// A lack of memory, a cancel or a time-out is no fault of the transform's.
static bool ignores_error(Request request, Code code) {
  if (code == CODE_RESOURCE_EXHAUSTED || code == CODE_CANCELLED || code == CODE_DEADLINE_EXCEEDED)
    return false;
  const char *value = setting(request.settings, "ignore_errors", 0);
  return value && (same_text(value, "true") || same_text(value, "1"));
}

bool graph_def_transform(Bytes graph_def, const char *inputs, const char *outputs,
                         const char *transforms, Bytes *result, Error *error) {
  Arena arena = {0};
  Requests requests = {0};
  // A last reading checks what the edits made, and sorts it.
  bool ok = read_requests(&(Reader){transforms, &arena, error}, &requests) &&
            (ARRAY_PUSH(&arena, &requests, (Request){0}) || out_of_memory(error));
  Bytes latest = {0};
  for (int i = 0; ok && i < requests.count; i++) {
    Bytes next;
    if (apply(requests.items[i], latest.data ? latest : graph_def, inputs, outputs, &next, error)) {
      mem_free((void *)latest.data);
      latest = next;
    } else {
      ok = ignores_error(requests.items[i], error->code);
      if (ok) error_clear(error);
    }
  }
  arena_free(&arena);
  if (ok) *result = latest;
  if (!ok) mem_free((void *)latest.data);
  return ok;
}
