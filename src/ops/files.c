// The ops that read and write whole files.
#include "base/file_writer.h"
#include "ops/file_access.h"
#include "ops/text/elements.h"

static bool infer_file(OpCall *call) {
  return scalar_operands(call, 0, call->input_count) && infer_scalars(call);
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

// A model needs the caller's consent even for a path that was fed, which may name its input.
static bool write_file(OpCall *call, Arena *arena) {
  const char *path = op_path(call, 0, 0, arena);
  if (!path || (call->def->is_confined && !fence_check_write(call->host->fence, path, call->error)))
    return false;
  const char *folder = path_folder(arena, path);
  if (!folder) return out_of_memory(call->error);
  return (!*folder || folder_create(folder, call->error)) &&
         file_write_all(path, string_at(call->inputs[1], 0), call->error);
}

static bool run_write(OpCall *call) { return run_with_arena(call, write_file); }

static const Op ops[] = {
    {"ReadFile(filename: string) -> (contents: string)", "", "Gives the bytes of a file.",
     .infer = infer_file, .run = run_read, .flags = OP_STATEFUL | OP_ANY_RANK | OP_TOUCHES_FILES},
    {"WriteFile(filename: string, contents: string) -> ()", "",
     "Makes or replaces a file, and makes the folders above it.", .infer = infer_file,
     .run = run_write, .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_TOUCHES_FILES},
};
OP_FAMILY(files, ops);
