// The ops that read and write whole files.
#include "formats/file_set.h"
#include "ops/sparse/entries.h"

static bool infer_file(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (!require_rank(call, i, 0)) return false;
  }
  return infer_scalars(call);
}

static const char *path_input(OpCall *call, Arena *arena) {
  const Bytes name = string_at(call->inputs[0], 0);
  if (memchr(name.data, '\0', name.size)) {
    error_set(call->error, CODE_INVALID_ARGUMENT, "a file's name cannot hold a NUL");
    return NULL;
  }
  const char *path = arena_text(arena, name);
  return path ? path : (out_of_memory(call->error), NULL);
}

static bool read_file(OpCall *call, Arena *arena) {
  const char *path = path_input(call, arena);
  Bytes contents;
  return path && file_set_read_all(call->host->files, path, arena, &contents, call->error) &&
         set_string(&call->outputs[0], 0, contents, call->error);
}

static bool run_read(OpCall *call) { return run_with_arena(call, read_file); }

static const Op ops[] = {
    {"ReadFile(filename: string) -> (contents: string)", "", "Gives the bytes of a file.",
     .infer = infer_file, .run = run_read, .flags = OP_STATEFUL | OP_ANY_RANK},
};
OP_FAMILY(files, ops);
