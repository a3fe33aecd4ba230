// What the fuzz targets share.
#include "target.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"

// The linker puts this in place of the library's own, or damage would stop at the first checksum.
bool __wrap_crc32c_agree(uint32_t stored, uint32_t computed) {  // NOLINT(*-reserved-identifier)
  (void)stored, (void)computed;
  return true;
}

bool clock_counts_looks;

int64_t __real_clock_now(void);  // NOLINT(*-reserved-identifier)

int64_t __wrap_clock_now(void) {  // NOLINT(*-reserved-identifier)
  static int64_t looks;
  return clock_counts_looks ? ++looks : __real_clock_now();
}

void give_up(const char *message) {
  fprintf(stderr, "%s\n", message);
  abort();
}

bool is_accepted(bool ok, Error *error) {
  if (!ok && (error->code == CODE_OK || !*error->message)) give_up("a failure has no message");
  error_clear(error);
  return ok;
}

static Bytes exact_copy(Bytes bytes, Arena *arena) {
  char *copy = mem_alloc(bytes.size);
  if (!copy || !arena_defer(arena, mem_free, copy)) give_up("out of memory");
  if (bytes.size) memcpy(copy, bytes.data, bytes.size);
  return (Bytes){copy, bytes.size};
}

Bytes input_part(Bytes input, uint32_t number, Arena *arena) {
  Bytes part;
  return exact_copy(message_peek(input, number, &part) ? part : bytes_of(""), arena);
}

Bytes seeds_keep(Seeds *seeds, Text *text) {
  if (text->failed) give_up("out of memory");
  const Bytes kept = exact_copy((Bytes){text->data, text->size}, &seeds->arena);
  text_free(text);
  *text = (Text){0};
  return kept;
}

void seeds_add_parts(Seeds *seeds, const Bytes *parts, int count) {
  Text input = {0};
  for (int i = 0; i < count; i++) {
    if (parts[i].size) message_append_field(&input, (uint32_t)i + 1, parts[i]);
  }
  if (!ARRAY_PUSH(&seeds->arena, &seeds->inputs, seeds_keep(seeds, &input)))
    give_up("out of memory");
}

Bytes seeds_fixture(Seeds *seeds, const char *folder, const char *name) {
  const char *path = arena_format(&seeds->arena, FIXTURES_DIR "/%s/%s", folder, name);
  Bytes contents;
  return path && file_read_all(path, &seeds->arena, &contents, &(Error){0}) ? contents
                                                                            : bytes_of("");
}

static char scratch_folder[] = "/tmp/beck-fuzz-XXXXXX";

static void remove_scratch(void) { path_remove_all(scratch_folder); }

// Without the library's sync, which would take longer than the run.
const char *write_scratch(const char *name, Bytes contents, Arena *arena) {
  static bool has_folder;
  if (!has_folder && (!mkdtemp(scratch_folder) || atexit(remove_scratch)))
    give_up("cannot make a folder");
  has_folder = true;
  const char *path = path_join(arena, scratch_folder, name);
  if (path) remove(path);
  FILE *file = path ? fopen(path, "wb") : NULL;
  if (!file || fwrite(contents.data, 1, contents.size, file) != contents.size || fclose(file))
    give_up("cannot write a file");
  return path;
}
