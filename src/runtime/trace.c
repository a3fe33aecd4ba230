// Times steps, and records them.
#include "runtime/trace.h"

#include "base/clock.h"

// An op that only moves elements may read no more of them than it writes.
static int64_t bytes_touched(const Node *node, const OpCall *call) {
  if (node->body_count || call->is_view || node_has(node, OP_READS_SHAPES)) return 0;
  size_t read = 0, written = 0;
  for (int i = 0; i < call->input_count; i++) read += tensor_size(call->inputs[i]);
  for (int i = 0; i < call->output_count; i++) written += tensor_size(&call->outputs[i]);
  return (int64_t)(written +
                   (node_has(node, OP_MOVES_ELEMENTS) && read > written ? written : read));
}

bool trace_step(Trace *trace, const Node *node, int depth, bool (*run)(OpCall *call),
                OpCall *call) {
  const int index = trace->steps.count;
  const TracedStep record = {.name = arena_text(&trace->arena, bytes_of(node->name)),
                             .type = node->type,
                             .depth = depth,
                             .workers = 1};
  if (!record.name || !ARRAY_PUSH(&trace->arena, &trace->steps, record)) {
    return out_of_memory(call->error);
  }
  const int64_t start = clock_now();
  const bool ok = run(call);
  TracedStep *done = &trace->steps.items[index];
  done->end = clock_now();
  done->start = start;
  done->flops = call->flops;
  done->bytes = ok ? bytes_touched(node, call) : 0;
  if (node->output_count) done->shape = call->outputs[0].shape;
  return ok;
}

bool trace_move_steps(Trace *target, Trace *source, int worker, int count) {
  bool ok = true;
  for (int i = 0; ok && i < source->steps.count; i++) {
    TracedStep step = source->steps.items[i];
    step.name = arena_text(&target->arena, bytes_of(step.name));
    step.worker = worker;
    step.workers = count;
    ok = step.name && ARRAY_PUSH(&target->arena, &target->steps, step);
  }
  arena_free(&source->arena);
  *source = (Trace){0};
  return ok;
}
