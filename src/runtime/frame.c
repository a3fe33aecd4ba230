// Runs a plan's steps.
#include "runtime/frame.h"

#include "base/macros.h"
#include "base/memory.h"
#include "graph/execute.h"
#include "runtime/workers.h"

typedef struct {
  OpCall call;  // First, so that an op's call leads back to its step.
  bool (*run)(OpCall *call);
  const Step *step;
  Frame **bodies;  // All those of one worker, and then all those of the next.
  Worker *workers;
} FrameStep;

struct Frame {
  const Plan *plan;
  Run *run;
  Tensor *slots;
  FrameStep *steps;
  bool *has_buffer;  // For each result, in the present run.
};

static size_t structure_size(const Plan *plan) {
  size_t size = sizeof(Frame) + (size_t)plan->slots.count * sizeof(Tensor) +
                (size_t)plan->steps.count * sizeof(FrameStep) +
                align_to_cache_line((size_t)plan->result_count);
  for (const Step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
    size +=
        (size_t)step->node->input_count * sizeof(void *) + (size_t)step->workers * sizeof(Worker);
    for (int i = 0; i < step->node->body_count; i++) {
      size += (size_t)MAX(step->workers, 1) * (sizeof(void *) + structure_size(step->bodies[i]));
    }
  }
  return size;
}

size_t frame_size(const Plan *plan) { return plan->arena_size + structure_size(plan); }

static bool run_view(OpCall *call) {
  op_view_input(call);
  return true;
}

// Later steps rely on what was planned, so a shape that departs from it must not reach them.
static bool run_dynamic(OpCall *call) {
  if (!op_execute(call)) return false;
  const Node *node = ((const FrameStep *)call)->step->node;
  for (int i = 0; i < call->output_count; i++) {
    const Tensor *output = &call->outputs[i], *planned = &node->outputs[i];
    REQUIRE(call,
            output->data && output->type == planned->type &&
                shapes_compatible(&output->shape, &planned->shape),
            "output %d is %s %s, but the graph declares %s %s", i, dtype_name(output->type),
            shape_text(&output->shape).text, dtype_name(planned->type),
            shape_text(&planned->shape).text);
  }
  return true;
}

static bool run_with_workers(OpCall *call) {
  const FrameStep *own = (const FrameStep *)call;
  Run *run = (Run *)call->host;
  workers_begin(own->workers, own->step->workers, run);
  const bool ok = call->def->op.run(call);
  return workers_end(own->workers, own->step->workers, run) && ok;
}

typedef bool (*StepFunction)(OpCall *call);

static StepFunction function_of(const Step *step) {
  if (step->workers) return run_with_workers;
  if (step->kind != STEP_FIXED) return step->kind == STEP_VIEW ? run_view : run_dynamic;
  return op_is_long(&step->call, step->node->outputs) ? op_run_long : step->node->def->op.run;
}

static bool writes_state(const Node *node) {
  bool takes_resource = false;
  for (int i = 0; i < node->input_count; i++) {
    takes_resource |= value_type(node->inputs[i]) == DT_RESOURCE;
  }
  return takes_resource && node_has(node, OP_HAS_EFFECT);
}

static bool run_writer(OpCall *call) {
  Run *run = (Run *)call->host;
  if (run->ends_once_it_writes) run->interrupt = no_interrupt;
  return function_of(((const FrameStep *)call)->step)(call);
}

// `structures` has the room that structure_size gives, so nothing here can fail.
static Frame *lay_out(const Plan *plan, Run *run, char *arena, Arena *structures) {
  Frame *frame = ARENA_NEW(structures, Frame, 1);
  *frame = (Frame){plan, run, ARENA_NEW(structures, Tensor, plan->slots.count),
                   ARENA_NEW(structures, FrameStep, plan->steps.count),
                   ARENA_NEW(structures, bool, plan->result_count)};
  for (int i = 0; i < plan->slots.count; i++) {
    const Slot *slot = &plan->slots.items[i];
    frame->slots[i] = *slot->planned;
    if (slot->place == PLACE_ARENA) frame->slots[i].data = arena + slot->offset;
  }
  for (int s = 0; s < plan->steps.count; s++) {
    const Step *step = &plan->steps.items[s];
    const Node *node = step->node;
    const Tensor **inputs = ARENA_NEW(structures, const Tensor *, node->input_count);
    for (int i = 0; i < node->input_count; i++) inputs[i] = &frame->slots[step->inputs[i]];
    FrameStep *own = &frame->steps[s];
    const int body_count = node->body_count * MAX(step->workers, 1);
    *own = (FrameStep){step->call, writes_state(node) ? run_writer : function_of(step), step,
                       ARENA_NEW(structures, Frame *, body_count),
                       ARENA_NEW(structures, Worker, step->workers)};
    own->call.inputs = inputs;
    own->call.outputs = &frame->slots[step->first_output];
    own->call.scratch = arena + step->scratch_offset;
    own->call.host = &run->host;
    own->call.error = &run->error;
    for (int i = 0; i < body_count; i++) {
      const int worker = i / node->body_count;
      own->bodies[i] = lay_out(
          step->bodies[i % node->body_count], step->workers ? &own->workers[worker].run : run,
          arena + step->bodies_offset + (size_t)worker * step->worker_arena_size, structures);
    }
  }
  return frame;
}

Frame *frame_create(const Plan *plan, Run *run, void *memory) {
  Arena structures = arena_over((char *)memory + plan->arena_size, structure_size(plan));
  return lay_out(plan, run, memory, &structures);
}

void frame_feed(Frame *frame, int parameter, const Tensor *value, Storage *storage) {
  Tensor *slot = &frame->slots[parameter];
  slot->data = value->data;
  slot->storage = storage;
  if (frame->plan->has_open_parameters) slot->shape = value->shape;
}

ALWAYS_INLINE void release_slots(const Frame *frame, const SlotList *slots) {
  for (int i = 0; i < slots->count; i++) tensor_release(&frame->slots[slots->items[i]]);
}

static bool run_steps(const Frame *frame) {
  Run *run = frame->run;
  if (!interrupt_check_often(&run->interrupt, &run->error)) return false;
  for (FrameStep *step = frame->steps; step < frame->steps + frame->plan->steps.count; step++) {
    if (!(run->trace ? trace_step(run->trace, step->step->node, run->depth, step->run, &step->call)
                     : step->run(&step->call))) {
      if (!step->step->node->body_count) op_blame(&step->call);
      return false;
    }
    release_slots(frame, &step->step->last_uses);
    if (!interrupt_check_often(&run->interrupt, &run->error)) return false;
  }
  return true;
}

// Gives memory to the results that steps write in place.
static bool open_results(const Frame *frame, Tensor *results) {
  const Plan *plan = frame->plan;
  for (int i = 0; i < plan->result_count; i++) {
    frame->has_buffer[i] = results[i].data != NULL;
    if (!results[i].data) results[i].storage = NULL;
  }
  for (int i = 0; i < plan->result_count; i++) {
    if (!plan->results[i].is_in_place) continue;
    const Tensor *planned = plan->slots.items[plan->results[i].slot].planned;
    if (results[i].data) {
      // A body's buffers are made for it.
      Run *run = frame->run;
      if (run->depth == 0 && !tensor_fits_buffer(&results[i], planned, &run->error)) return false;
    } else {
      results[i] = *planned;
      if (!tensor_allocate(&results[i], frame->run->host.pool, &frame->run->error)) return false;
    }
  }
  for (int i = 0; i < plan->result_slots.count; i++) {
    const int index = plan->result_slots.items[i];
    const Slot *slot = &plan->slots.items[index];
    frame->slots[index].data = (char *)results[slot->result].data + slot->offset;
  }
  return true;
}

static bool deliver_results(const Frame *frame, Tensor *results) {
  const Plan *plan = frame->plan;
  Run *run = frame->run;
  for (int i = 0; i < plan->result_count; i++) {
    if (plan->results[i].is_in_place) continue;
    const Tensor *value = &frame->slots[plan->results[i].slot];
    if (frame->has_buffer[i] ? !tensor_fill_buffer(&results[i], value, &run->error)
                             : !tensor_keep(&results[i], value, run->host.pool, &run->error)) {
      return false;
    }
  }
  return true;
}

bool frame_run(Frame *frame, Tensor *results) {
  const Plan *plan = frame->plan;
  if (open_results(frame, results) && run_steps(frame) && deliver_results(frame, results)) {
    release_slots(frame, &plan->last_uses);
    return true;
  }
  for (int i = 0; i < plan->slots.count; i++) {
    if (plan->slots.items[i].place == PLACE_RUN) tensor_release(&frame->slots[i]);
  }
  for (int i = 0; i < plan->result_count; i++) {
    if (!frame->has_buffer[i]) tensor_release(&results[i]);
  }
  return false;
}

bool frame_had_buffer(const Frame *frame, int result) { return frame->has_buffer[result]; }

static bool run_as_worker(Frame *frame, Tensor *results) {
  const Interrupt *outer = current_interrupt;
  current_interrupt = &frame->run->interrupt;
  const bool ok = frame_run(frame, results);
  current_interrupt = outer;
  return ok;
}

bool frame_call_body(OpCall *call, int body, Tensor *arguments, Tensor *results) {
  Frame *frame = ((FrameStep *)call)->bodies[body];
  for (int i = 0; i < frame->plan->parameter_count; i++) {
    frame_feed(frame, i, &arguments[i], arguments[i].storage);
  }
  frame->run->depth++;
  const bool ok = (((FrameStep *)call)->step->workers ? run_as_worker : frame_run)(frame, results);
  frame->run->depth--;
  return ok;
}
