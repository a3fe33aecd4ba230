// The builder that runs each op at once.
#include "runtime/eager_builder.h"

#include "base/macros.h"
#include "base/memory.h"
#include "runtime/eager.h"

typedef struct {
  Builder builder;
  Eager *eager;
  EagerMemo *memo;
} EagerBuilder;

static void destroy(Object *object) {
  eager_destroy(((EagerBuilder *)object)->eager);
  mem_free(((EagerBuilder *)object)->memo);
  mem_free(object);
}

static const ObjectKind eager_builder_kind = {"eager context", .destroy = destroy};

static bool leave_wrapped_memory(Tensor *outputs, int count, Error *error) {
  for (int i = 0; i < count; i++) {
    if (!outputs[i].storage->is_wrapped) continue;
    Tensor view = outputs[i];
    const bool is_copied = tensor_copy(&outputs[i], &view, NULL, error);
    tensor_release(&view);
    if (!is_copied) return false;
  }
  return true;
}

static bool execute(const EagerBuilder *self, const OpRequest *request, OpResults *results,
                    Arena *arena, Error *error) {
  const Tensor *few_inputs[8], **inputs = few_inputs;
  if (request->input_count > COUNT_OF(few_inputs))
    inputs = ARENA_NEW(arena, const Tensor *, request->input_count);
  Tensor *outputs =
      results->count == 1 ? &results->items->tensor : ARENA_NEW(arena, Tensor, results->count);
  if (!inputs || !outputs) return out_of_memory(error);
  for (int i = 0; i < request->input_count; i++) {
    if (request->inputs[i]->value.node) return operand_check_at_hand(request->inputs[i], error);
    inputs[i] = &request->inputs[i]->tensor;
  }
  const EagerOp op = {request->def,         request->attrs,   inputs,
                      request->input_count, request->library, .memo = self->memo};
  int count = results->count;
  if (!eager_execute(self->eager, &op, outputs, &count, error)) return false;
  if ((count != results->count && !check_output_count(op.def, count, results->count, error)) ||
      !leave_wrapped_memory(outputs, count, error)) {
    for (int i = 0; i < count; i++) tensor_release(&outputs[i]);
    return false;
  }
  for (int i = 0; i < count; i++) {
    if (count > 1) results->items[i].tensor = outputs[i];
    operand_hold_tensor(&results->items[i]);
  }
  return true;
}

static bool apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error) {
  Tensor buffer[8];
  Arena arena = arena_over(buffer, sizeof buffer);
  const bool has_run = execute((EagerBuilder *)builder, request, results, &arena, error);
  if (arena.blocks) arena_free(&arena);
  return has_run;
}

Builder *eager_builder_create(int threads, Error *error) {
  EagerBuilder *self = MEM_NEW(EagerBuilder, 1);
  if (!self) return out_of_memory(error), NULL;
  *self = (EagerBuilder){{.apply = apply}, eager_create(threads, error), eager_memo_create()};
  object_init(&self->builder.object, &eager_builder_kind);
  if (self->eager && (self->memo || out_of_memory(error))) return &self->builder;
  destroy(&self->builder.object);
  return NULL;
}
