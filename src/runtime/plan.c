// Turns an optimized graph into steps and slots.
#include "runtime/plan.h"

#include <stdalign.h>

#include "base/macros.h"
#include "base/memory.h"
#include "graph/execute.h"
#include "runtime/memory_plan.h"

typedef struct {
  int block;             // That the slot lies in or, at PLACE_RUN, may turn out to view. Or NONE.
  int last_step;         // That reads or makes it.
  int last_reader;       // A node id, which is known before the steps are. Or NONE.
  int readings_by_last;  // How many of that node's inputs it is.
} SlotUse;

typedef struct {
  int last_reader;  // Over the slots that lie in it so far.
  int result;       // Whose memory it is, or NONE.
} BlockUse;

typedef struct {
  Graph *graph;
  Plan *plan;
  int threads;
  Error *error;
  Arena temporary;
  int *first_slots;  // By node id.
  SlotUse *uses;     // By slot.
  Array(Block) blocks;
  Array(BlockUse) block_uses;
  Array(int) scratch_blocks;  // By step.
} Planner;

static int slot_of(const Planner *planner, Value value) {
  return planner->first_slots[value.node->id] + value.index;
}

static bool make_slots(Planner *planner) {
  Graph *graph = planner->graph;
  Plan *plan = planner->plan;
  planner->first_slots = ARENA_NEW(&planner->temporary, int, graph->nodes.count);
  if (!planner->first_slots) return false;
  for (int n = 0; n < graph->nodes.count; n++) {
    planner->first_slots[n] = plan->slots.count;
    plan->slots.count += graph->nodes.items[n]->output_count;
  }
  plan->slots.items = ARENA_NEW(&graph->arena, Slot, plan->slots.count);
  planner->uses = ARENA_NEW(&planner->temporary, SlotUse, plan->slots.count);
  if (!plan->slots.items || !planner->uses) return false;
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    for (int i = 0; i < node->output_count; i++) {
      const Tensor *output = &node->outputs[i];
      const int slot = planner->first_slots[n] + i;
      plan->slots.items[slot] = (Slot){output, output->data ? PLACE_CONSTANT : PLACE_RUN, NONE, 0};
      planner->uses[slot] = (SlotUse){NONE, NONE, NONE, 0};
    }
    for (int i = 0; i < node->input_count; i++) {
      SlotUse *use = &planner->uses[slot_of(planner, node->inputs[i])];
      use->readings_by_last = use->last_reader == n ? use->readings_by_last + 1 : 1;
      use->last_reader = n;
    }
  }
  for (int i = 0; i < graph->results.count; i++) {
    planner->uses[slot_of(planner, graph->results.items[i])].last_reader = graph->nodes.count;
  }
  return true;
}

// Gives the block, or NONE when out of memory.
static int add_block(Planner *planner, size_t size) {
  const int step = planner->plan->steps.count;
  const bool ok = ARRAY_PUSH(&planner->temporary, &planner->blocks, (Block){size, step, step, 0}) &&
                  ARRAY_PUSH(&planner->temporary, &planner->block_uses, (BlockUse){NONE, NONE});
  return ok ? planner->blocks.count - 1 : NONE;
}

static void tie_to_block(Planner *planner, int slot, int block) {
  planner->uses[slot].block = block;
  if (block == NONE) return;
  BlockUse *use = &planner->block_uses.items[block];
  use->last_reader = MAX(use->last_reader, planner->uses[slot].last_reader);
}

static void put_in_arena(Planner *planner, int slot, int block, size_t offset) {
  planner->plan->slots.items[slot].place = PLACE_ARENA;
  planner->plan->slots.items[slot].offset = offset;
  tie_to_block(planner, slot, block);
}

static void note_use(Planner *planner, int slot, int step) {
  SlotUse *use = &planner->uses[slot];
  use->last_step = step;
  if (use->block != NONE) planner->blocks.items[use->block].last_step = step;
}

static bool fills_block(const Planner *planner, int slot) {
  const Slot *placed = &planner->plan->slots.items[slot];
  return placed->place == PLACE_ARENA &&
         tensor_size(placed->planned) == planner->blocks.items[planner->uses[slot].block].size;
}

// The block of an input that output 0 can be written over, or NONE.
static int block_to_overwrite(const Planner *planner, const Step *step) {
  const Node *node = step->node;
  if (step->kind != STEP_FIXED || !node_has(node, OP_IN_PLACE)) return NONE;
  for (int i = 0; i < MIN(node->input_count, 8); i++) {
    const Tensor *input = value_tensor(node->inputs[i]);
    const int block = planner->uses[step->inputs[i]].block;
    bool fits = block != NONE && planner->block_uses.items[block].last_reader == node->id &&
                input->type == node->outputs[0].type &&
                shape_equal(&input->shape, &node->outputs[0].shape);
    for (int j = 0; fits && j < node->input_count; j++) {
      fits = planner->uses[step->inputs[j]].block != block || fills_block(planner, step->inputs[j]);
    }
    if (fits) return block;
  }
  return NONE;
}

static bool suits_arena(const Node *node, int output) {
  return dtype_is_plain(node->outputs[output].type) &&
         shape_is_known(&node->outputs[output].shape) && !node_has(node, OP_MAKES_OUTPUTS);
}

static int viewed_slot(const Step *step) { return step->inputs[op_viewed_input(step->node->def)]; }

static bool place_outputs(Planner *planner, const Step *step) {
  const Node *node = step->node;
  for (int i = 0; i < node->output_count; i++) {
    const int slot = step->first_output + i;
    if (step->kind == STEP_VIEW || !suits_arena(node, i)) {
      if (node->input_count) tie_to_block(planner, slot, planner->uses[viewed_slot(step)].block);
    } else {
      int block = i == 0 ? block_to_overwrite(planner, step) : NONE;
      if (block == NONE) block = add_block(planner, tensor_size(&node->outputs[i]));
      if (block == NONE) return false;
      put_in_arena(planner, slot, block, 0);
    }
    note_use(planner, slot, planner->plan->steps.count);
  }
  return true;
}

// Sets the step's kind, and keeps the params of a fixed one.
static bool infer_step(Planner *planner, Step *step) {
  const Node *node = step->node;
  step->kind = STEP_DYNAMIC;
  const Tensor **inputs = ARENA_NEW(&planner->temporary, const Tensor *, node->input_count);
  Tensor *outputs = ARENA_COPY(&planner->temporary, node->outputs, node->output_count);
  if (!inputs || !outputs) return false;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = value_tensor(node->inputs[i]);
    if (!shape_is_known(&inputs[i]->shape)) return true;
  }
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  Error error;  // A run meets it again.
  OpCall call = step->call;
  call.inputs = inputs;
  call.outputs = outputs;
  call.params = params;
  call.error = &error;
  if (op_widens(&call) || !op_infer(&call) || call.lacks_values) return true;
  for (int i = 0; i < node->output_count; i++) {
    const bool is_settled = call.is_view ? shape_is_known(&outputs[i].shape) : suits_arena(node, i);
    if (!is_settled || !shape_equal(&outputs[i].shape, &node->outputs[i].shape)) return true;
  }
  if (!call.is_view && !node->def->op.run) return true;
  step->kind = call.is_view ? STEP_VIEW : STEP_FIXED;
  step->call = call;
  step->call.params = arena_copy(&planner->graph->arena, params, call.params_size);
  return step->call.params != NULL;
}

// A view into the arena needs no step.
static bool resolve_view(Planner *planner, const Step *step) {
  if (step->kind != STEP_VIEW) return false;
  const Slot *source = &planner->plan->slots.items[viewed_slot(step)];
  if (source->place != PLACE_ARENA) return false;
  size_t offset = source->offset + step->call.view_offset;
  for (int i = 0; i < step->node->output_count; i++) {
    put_in_arena(planner, step->first_output + i, planner->uses[viewed_slot(step)].block, offset);
    offset += tensor_size(&step->node->outputs[i]);
  }
  return true;
}

// One block holds the step's scratch and, after it, the arena of whichever body each worker runs.
static bool plan_scratch(Planner *planner, Step *step) {
  const Node *node = step->node;
  const Attr *workers = node->body_count ? node_attr(node, "workers") : NULL;
  step->workers = workers ? (int)workers->integer : 0;
  step->bodies = ARENA_NEW(&planner->graph->arena, Plan *, node->body_count);
  if (!step->bodies) return out_of_memory(planner->error);
  for (int i = 0; i < node->body_count; i++) {
    step->bodies[i] = plan_graph(node->bodies[i], workers ? 1 : planner->threads, planner->error);
    if (!step->bodies[i]) return false;
    step->worker_arena_size = MAX(step->worker_arena_size, step->bodies[i]->arena_size);
  }
  const size_t bodies_size = step->worker_arena_size * (size_t)MAX(step->workers, 1);
  step->bodies_offset = align_to_cache_line(step->call.scratch_size);
  const int block = add_block(planner, step->bodies_offset + bodies_size);
  return (block != NONE && ARRAY_PUSH(&planner->temporary, &planner->scratch_blocks, block)) ||
         out_of_memory(planner->error);
}

static bool plan_node(Planner *planner, const Node *node) {
  Plan *plan = planner->plan;
  int *inputs = ARENA_NEW(&planner->graph->arena, int, node->input_count);
  if (!inputs) return out_of_memory(planner->error);
  for (int i = 0; i < node->input_count; i++) inputs[i] = slot_of(planner, node->inputs[i]);
  Step step = {.node = node,
               .call = {.input_count = node->input_count,
                        .output_count = node->output_count,
                        .threads = planner->threads,
                        .def = node->def,
                        .attrs = node->attrs.items,
                        .name = node->name},
               .inputs = inputs,
               .first_output = planner->first_slots[node->id]};
  if (!infer_step(planner, &step)) return out_of_memory(planner->error);
  if (resolve_view(planner, &step)) return true;
  for (int i = 0; i < node->input_count; i++) {
    note_use(planner, inputs[i], plan->steps.count);
    const SlotUse *use = &planner->uses[inputs[i]];
    if (i < 32 && plan->slots.items[inputs[i]].place == PLACE_RUN && use->last_reader == node->id &&
        use->readings_by_last == 1) {
      step.call.donated |= 1U << i;
    }
  }
  if (!place_outputs(planner, &step)) return out_of_memory(planner->error);
  if (!plan_scratch(planner, &step)) return false;
  plan->steps.items[plan->steps.count++] = step;
  return true;
}

static bool plan_results(Planner *planner) {
  Plan *plan = planner->plan;
  plan->results = ARENA_NEW(&planner->graph->arena, PlanResult, plan->result_count);
  if (!plan->results) return false;
  for (int i = 0; i < plan->result_count; i++) {
    const int slot = slot_of(planner, planner->graph->results.items[i]);
    const int block = planner->uses[slot].block;
    note_use(planner, slot, plan->steps.count);
    const bool is_in_place =
        fills_block(planner, slot) && planner->block_uses.items[block].result == NONE;
    if (is_in_place) planner->block_uses.items[block].result = i;
    plan->results[i] = (PlanResult){slot, is_in_place};
  }
  for (int i = 0; i < planner->blocks.count; i++) {
    if (planner->block_uses.items[i].result != NONE) planner->blocks.items[i].size = 0;
  }
  return true;
}

static bool settle_slots(Planner *planner) {
  Plan *plan = planner->plan;
  Arena *arena = &planner->graph->arena;
  for (int i = 0; i < plan->slots.count; i++) {
    Slot *slot = &plan->slots.items[i];
    const SlotUse *use = &planner->uses[i];
    if (slot->place == PLACE_RUN) {
      const bool lasts = use->last_step == NONE || use->last_step == plan->steps.count;
      SlotList *releases = lasts ? &plan->last_uses : &plan->steps.items[use->last_step].last_uses;
      if (!ARRAY_PUSH(arena, releases, i)) return false;
    } else if (slot->place == PLACE_ARENA) {
      slot->result = planner->block_uses.items[use->block].result;
      slot->offset += planner->blocks.items[use->block].offset;
      if (slot->result == NONE) continue;
      slot->place = PLACE_RESULT;
      if (!ARRAY_PUSH(arena, &plan->result_slots, i)) return false;
    }
  }
  for (int i = 0; i < plan->steps.count; i++) {
    Step *step = &plan->steps.items[i];
    step->scratch_offset = planner->blocks.items[planner->scratch_blocks.items[i]].offset;
    step->bodies_offset += step->scratch_offset;
  }
  return true;
}

static bool needs_step(const Graph *graph, const Node *node) {
  return node->id >= graph->parameters.count && !(node->output_count && node->outputs[0].data);
}

static bool fill_plan(Planner *planner) {
  Graph *graph = planner->graph;
  Plan *plan = planner->plan;
  plan->parameter_count = graph->parameters.count;
  plan->result_count = graph->results.count;
  for (int i = 0; i < plan->parameter_count; i++) {
    plan->has_open_parameters |= !shape_is_known(&graph->parameters.items[i]->outputs[0].shape);
  }
  for (int n = 0; n < graph->nodes.count; n++) {
    plan->steps.capacity += needs_step(graph, graph->nodes.items[n]);
  }
  plan->steps.items = ARENA_NEW(&graph->arena, Step, plan->steps.capacity);
  if (!plan->steps.items || !make_slots(planner)) return out_of_memory(planner->error);
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    if (needs_step(graph, node) && !plan_node(planner, node)) return false;
  }
  return (plan_results(planner) || out_of_memory(planner->error)) &&
         place_blocks(planner->blocks.items, planner->blocks.count, plan->steps.count,
                      &plan->arena_size, planner->error) &&
         (settle_slots(planner) || out_of_memory(planner->error));
}

Plan *plan_graph(Graph *graph, int threads, Error *error) {
  Planner planner = {.graph = graph,
                     .plan = ARENA_NEW(&graph->arena, Plan, 1),
                     .threads = threads,
                     .error = error};
  const bool ok = (planner.plan || out_of_memory(error)) && fill_plan(&planner);
  arena_free(&planner.temporary);
  return ok ? planner.plan : NULL;
}
