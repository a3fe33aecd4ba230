// Runs ops one by one.
#include "runtime/eager.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "graph/execute.h"
#include "graph/resources.h"

struct Eager {
  OpHost host;
  int threads;
};

Eager *eager_create(int threads, Error *error) {
  Eager *eager = MEM_NEW(Eager, 1);
  if (eager) {
    eager->threads = threads > 0 ? threads : cpu_count();
    eager->host = (OpHost){.resources = resources_create(), .pool = storage_pool_create()};
    if (eager->host.resources && eager->host.pool) return eager;
  }
  eager_destroy(eager);
  out_of_memory(error);
  return NULL;
}

void eager_destroy(Eager *eager) {
  if (!eager) return;
  resources_destroy(eager->host.resources);
  storage_pool_close(eager->host.pool);
  mem_free(eager);
}

// A view of a borrowed input has no storage to share.
static bool own_outputs(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    if (output->storage || tensor_copy(output, output, op_pool(call), call->error)) continue;
    for (int j = 0; j < call->output_count; j++) tensor_release(&call->outputs[j]);
    return false;
  }
  return true;
}

static bool bind_and_execute(const EagerOp *op, OpCall *call, int *output_count, Arena *arena) {
  const OpDef *def = op->def;
  Attr *bound = arena_alloc_raw(arena, (size_t)def->attr_count * sizeof *bound);
  if (!bound) return out_of_memory(call->error);
  if (!op_bind(def, op->attrs, op->inputs, op->input_count, bound, arena, call->error))
    return false;
  const int room = *output_count;
  call->attrs = bound;
  call->output_count = *output_count = args_length(def->outputs, def->output_count, bound);
  REQUIRE(call, call->output_count <= room, "the op has %d outputs, but there is room for %d",
          call->output_count, room);
  op_type_outputs(def, bound, call->outputs);
  for (int i = 0; i < call->output_count; i++) {
    REQUIRE(call, call->outputs[i].type != DT_INVALID, "the type of output %d is not set", i);
    call->outputs[i].data = NULL;
  }
  return op_execute(call) && own_outputs(call);
}

bool eager_execute(Eager *eager, const EagerOp *op, Tensor *outputs, int *output_count,
                   Error *error) {
  OpCall call = {
      .inputs = op->inputs,
      .outputs = outputs,
      .host = &eager->host,
      .error = error,
      .input_count = op->input_count,
      .threads = eager->threads,
      .def = op->def,
      .name = "",
  };
  Attr buffer[24];
  Arena arena = arena_over(buffer, sizeof buffer);
  const bool ok = bind_and_execute(op, &call, output_count, &arena);
  arena_free(&arena);
  if (!ok) op_blame(&call);
  return ok;
}
