// Runs ops one by one.
#include "runtime/eager.h"

#include "base/memory.h"
#include "graph/execute.h"
#include "runtime/eager_calls.h"

struct Eager {
  Context context;
  OpHost host;  // With a pool.
  EagerCalls calls;
};

Eager *eager_create(int threads, Error *error) {
  Eager *eager = MEM_NEW(Eager, 1);
  if (!eager) return out_of_memory(error), NULL;
  const bool is_open = context_open(&eager->context, threads, NULL, error);
  eager->host = eager->context.host;
  eager->host.pool = storage_pool_create();
  eager_calls_open(&eager->calls, &eager->context);
  if (is_open && (eager->host.pool || out_of_memory(error))) return eager;
  eager_destroy(eager);
  return NULL;
}

void eager_destroy(Eager *eager) {
  if (!eager) return;
  eager_calls_close(&eager->calls);
  context_close(&eager->context);
  storage_pool_close(eager->host.pool);
  mem_free(eager);
}

Resources *eager_resources(const Eager *eager) { return eager->host.resources; }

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

static bool bind_and_execute(Eager *eager, const EagerOp *op, OpCall *call, int *output_count,
                             Arena *arena) {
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
  if (!def->op.run && op_calls_functions(def))
    return eager_call(&eager->calls, op->library, call,
                      &(RunOptions){.distrusts_feeds = !op->trusts_inputs});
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
      .threads = eager->context.threads,
      .def = op->def,
      .name = "",
  };
  bool ok;
  if (op->memo && !op->attrs.count && *output_count == 1 && eager_memo_recall(op->memo, &call)) {
    ok = op_run_inferred(&call);
  } else {
    Attr buffer[24];
    Arena arena = arena_over(buffer, sizeof buffer);
    ok = bind_and_execute(eager, op, &call, output_count, &arena);
    arena_free(&arena);
  }
  if (!ok) op_blame(&call);
  return ok;
}
