// The ops that read and write whole files.
#include "ops/file_access.h"
#include "ops/sparse/entries.h"

static bool infer_file(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (!require_rank(call, i, 0)) return false;
  }
  return infer_scalars(call);
}

static bool read_file(OpCall *call, Arena *arena) {
  const char *path = op_path(call, 0, 0, arena);
  Bytes contents;
  return path &&
         file_set_read_all(op_files(call, path, &(FileSet){0}), path, arena, &contents,
                           call->error) &&
         set_string(&call->outputs[0], 0, contents, call->error);
}

static bool run_read(OpCall *call) { return run_with_arena(call, read_file); }

static const Op ops[] = {
    {"ReadFile(filename: string) -> (contents: string)", "", "Gives the bytes of a file.",
     .infer = infer_file, .run = run_read, .flags = OP_STATEFUL | OP_ANY_RANK | OP_TOUCHES_FILES},
};
OP_FAMILY(files, ops);
