// Ops that save and restore checkpoints.
#include "formats/checkpoint.h"
#include "ops/family.h"
#include "ops/file_access.h"
#include "ops/text/elements.h"

static bool check_length(OpCall *call, int input, int64_t wanted) {
  const int64_t count = shape_count(input_shape(call, input));
  REQUIRE(call, dims_compatible(count, wanted), "'%s' must have %lld elements, but has shape %s",
          call->def->inputs[input].name, (long long)wanted,
          shape_text(input_shape(call, input)).text);
  return true;
}

// The first three inputs are a prefix, and a name and a part for each tensor.
enum { FIRST_TENSOR = 3 };

static bool check_keys(OpCall *call, int count) {
  return check_length(call, 0, 1) && check_length(call, 1, count) && check_length(call, 2, count);
}

static CheckpointKey *read_keys(OpCall *call, int count, Arena *arena, const char **prefix) {
  *prefix = op_path(call, 0, 0, arena);
  if (!*prefix) return NULL;
  CheckpointKey *keys = ARENA_NEW(arena, CheckpointKey, count);
  for (int i = 0; keys && i < count; i++) {
    keys[i] = (CheckpointKey){string_at(call->inputs[1], i), string_at(call->inputs[2], i)};
  }
  if (!keys) out_of_memory(call->error);
  return keys;
}

static bool infer_restore(OpCall *call) { return check_keys(call, call->output_count); }

static bool restore(OpCall *call, Arena *arena) {
  const char *prefix;
  const CheckpointKey *keys = read_keys(call, call->output_count, arena, &prefix);
  return keys && checkpoint_read(op_files(call, prefix, &(FileSet){0}), prefix, keys, call->outputs,
                                 call->output_count, call->threads, call->error);
}

static bool run_restore(OpCall *call) { return run_with_arena(call, restore); }

static bool infer_save(OpCall *call) { return check_keys(call, call->input_count - FIRST_TENSOR); }

static bool save(OpCall *call, Arena *arena) {
  const char *prefix;
  const int count = call->input_count - FIRST_TENSOR;
  const CheckpointKey *keys = read_keys(call, count, arena, &prefix);
  return keys && op_may_write(call, prefix, ".index") &&
         checkpoint_write(prefix, keys, call->inputs + FIRST_TENSOR, count, call->error);
}

static bool run_save(OpCall *call) { return run_with_arena(call, save); }

typedef struct {
  bool removes_folders, skips_missing;
} MergeParams;

static bool infer_merge(OpCall *call) {
  *NEW_PARAMS(call, MergeParams) =
      (MergeParams){op_flag(call, "delete_old_dirs"), op_flag(call, "allow_missing_files")};
  return check_length(call, 1, 1);
}

static bool merge(OpCall *call, Arena *arena) {
  const MergeParams *params = call->params;
  const int64_t given = tensor_count(call->inputs[0]);
  const char **prefixes = ARENA_NEW(arena, const char *, given);
  if (!prefixes) return out_of_memory(call->error);
  int count = 0;
  for (int64_t i = 0; i < given; i++) {
    prefixes[count] = op_path(call, 0, i, arena);
    if (!prefixes[count] || !op_may_write(call, prefixes[count], ".index")) return false;
    const char *index = arena_format(arena, "%s.index", prefixes[count]);
    if (!index) return out_of_memory(call->error);
    count += !params->skips_missing || path_kind(index) != PATH_MISSING;
  }
  REQUIRE(call, count > 0, "there is no checkpoint to merge");
  const char *merged = op_path(call, 1, 0, arena);
  if (!merged || !op_may_write(call, merged, ".index") ||
      !checkpoint_merge(prefixes, count, merged, call->error)) {
    return false;
  }
  for (int i = 0; params->removes_folders && i < count; i++) {
    const char *folder = path_folder(arena, prefixes[i]);
    if (!folder) return out_of_memory(call->error);
    folder_remove_if_empty(folder);
  }
  return true;
}

static bool run_merge(OpCall *call) { return run_with_arena(call, merge); }

static const Op ops[] = {
    {"RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) -> "
     "(tensors: dtypes)",
     "dtypes: list(type) >= 1", "Reads tensors from a checkpoint.", .infer = infer_restore,
     .run = run_restore, .flags = OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK | OP_TOUCHES_FILES},
    {"SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes) -> "
     "()",
     "dtypes: list(type) >= 1", "Writes tensors to a checkpoint.", .infer = infer_save,
     .run = run_save, .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_TOUCHES_FILES},
    {"MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) -> ()",
     "delete_old_dirs: bool = true; allow_missing_files: bool = false",
     "Makes one checkpoint of several, which it uses up.", .infer = infer_merge, .run = run_merge,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_TOUCHES_FILES},
};
OP_FAMILY(saver, ops);
