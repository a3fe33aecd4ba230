// Saves and restores lists of weights.
#include "train/checkpoint.h"

#include "formats/checkpoint.h"
#include "formats/checkpoint/index.h"

typedef struct {
  Arena arena;
  const WeightList *weights;
  int threads;
  CheckpointKey *keys;
  Tensor *values;
} Transfer;

static bool save(Transfer *transfer, const char *prefix, Error *error) {
  const WeightList *weights = transfer->weights;
  const Tensor **values = ARENA_NEW(&transfer->arena, const Tensor *, weights->count);
  if (!values) return out_of_memory(error);
  for (int i = 0; i < weights->count; i++) {
    values[i] = &transfer->values[i];
    if (!variable_read(weights->items[i]->variable, &transfer->values[i], NULL, error))
      return false;
  }
  return checkpoint_write(prefix, transfer->keys, values, weights->count, error);
}

static bool is_under(const char *name, const char *folder) {
  return strncmp(name, folder, strlen(folder)) == 0;
}

static bool may_be_left(const char *name, const WeightList *weights) {
  const char *owner = is_under(name, "optimizer/") ? "optimizer/" : "trainer/";
  for (int i = 0; i < weights->count; i++) {
    if (is_under(weights->items[i]->name, owner)) return false;
  }
  return is_under(name, owner);
}

// What is left over shows that the checkpoint is another network's, or another optimizer's.
static bool check_nothing_left(const WeightList *weights, const char *prefix, Error *error) {
  CheckpointIndex index = {0};
  bool ok = index_read(&index, NULL, prefix, error);
  for (int i = 0; ok && index.rows.count > weights->count && i < index.rows.count; i++) {
    const char *name = index.rows.items[i].key.data;
    ok = !*name || weights_find(weights, name) || may_be_left(name, weights) ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "the checkpoint '%s' has the variable '%s', which is not among those to restore",
              prefix, name);
  }
  arena_free(&index.arena);
  return ok;
}

// Assigning only shares what was read, so it cannot fail halfway.
static bool restore(Transfer *transfer, const char *prefix, Error *error) {
  const WeightList *weights = transfer->weights;
  if (!checkpoint_read(NULL, prefix, transfer->keys, transfer->values, weights->count,
                       transfer->threads, error))
    return false;
  for (int i = 0; i < weights->count; i++) {
    if (weight_check_fits(weights->items[i], &transfer->values[i], error)) continue;
    error_add_context(error, "restoring from '%s'", prefix);
    return false;
  }
  bool ok = check_nothing_left(weights, prefix, error);
  for (int i = 0; ok && i < weights->count; i++)
    ok = weight_assign(weights->items[i], &transfer->values[i], error);
  return ok;
}

static bool with_transfer(const WeightList *weights, const char *prefix, int threads,
                          bool (*action)(Transfer *, const char *, Error *), Error *error) {
  if (!*path_name(prefix)) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "the prefix '%s' lacks the start of the files' names, as in 'checkpoints/last'",
                prefix);
  }
  Transfer transfer = {.weights = weights, .threads = threads};
  transfer.keys = ARENA_NEW(&transfer.arena, CheckpointKey, weights->count);
  transfer.values = ARENA_NEW(&transfer.arena, Tensor, weights->count);
  const int count = transfer.keys && transfer.values ? weights->count : -1;
  for (int i = 0; i < count; i++) transfer.keys[i].name = bytes_of(weights->items[i]->name);
  const bool ok = count < 0 ? out_of_memory(error) : action(&transfer, prefix, error);
  for (int i = 0; i < count; i++) tensor_release(&transfer.values[i]);
  arena_free(&transfer.arena);
  return ok;
}

bool weights_save(const WeightList *weights, const char *prefix, Error *error) {
  return with_transfer(weights, prefix, 1, save, error);
}

bool weights_restore(const WeightList *weights, const char *prefix, int threads, Error *error) {
  return with_transfer(weights, prefix, threads, restore, error);
}
