// A TF1 loop is differentiated through a While that does the same, and so runs twice.
#include "autodiff/frames.h"

#include "autodiff/replay.h"
#include "autodiff/rule.h"
#include "base/macros.h"
#include "builder/term_control.h"

typedef struct {
  CustomRule rule;
  NodeList nodes, enters, exits;
  Array(int) inputs, outputs;
} Frame;

static bool is_enter(const Node *node) {
  return node_is(node, "Enter") || node_is(node, "RefEnter");
}
static bool is_exit(const Node *node) { return node_is(node, "Exit") || node_is(node, "RefExit"); }

static int index_in(const NodeList *list, const Node *node) {
  for (int i = 0; i < list->count; i++) {
    if (list->items[i] == node) return i;
  }
  return NOWHERE;
}

typedef struct {
  const Backward *backward;
  const Frame *frame;
  Term *inputs;  // One for each Enter.
  NodeList merges;
  Value condition, *next;
} Twin;

static int switched_variable(const Twin *twin, const Node *node) {
  const bool is_loops = node_is(node, "Switch") && node_is(node->inputs[1].node, "LoopCond");
  return is_loops ? index_in(&twin->merges, node->inputs[0].node) : NOWHERE;
}

// Whether the node would do the same if it ran again, and is no part of a nested branch or loop.
static bool can_repeat(const Twin *twin, const Node *node) {
  if (is_enter(node)) return index_in(&twin->frame->enters, node) != NOWHERE;
  if (is_exit(node)) return switched_variable(twin, node->inputs[0].node) != NOWHERE;
  if (strstr(node->type, "Switch")) return switched_variable(twin, node) != NOWHERE;
  if (strstr(node->type, "Merge")) return index_in(&twin->merges, node) != NOWHERE;
  return !node_has(node, OP_STATEFUL) || node_is(node, "ReadVariableOp") ||
         node_is(node, "ResourceGather");
}

// Control inputs are passed over: they only tie constants to the loop.
static NodeList needed_nodes(Sheet *sheet, const Graph *graph, const Frame *frame,
                             const Endpoints *endpoints) {
  enum { NEEDED = 1, FED = 2 };
  int *marks = SHEET_NEW(sheet, int, graph->nodes.count), count = 0;
  Node **room = SHEET_NEW(sheet, Node *, frame->nodes.count);
  if (!room) return (NodeList){0};
  for (int i = 0; i < endpoints->feeds.count; i++) marks[endpoints->feeds.items[i].node->id] = FED;
  for (int i = 0; i < endpoints->fetches.count; i++)
    marks[endpoints->fetches.items[i].node->id] |= NEEDED;
  for (int i = frame->nodes.count - 1; i >= 0; i--) {
    Node *node = frame->nodes.items[i];
    if (marks[node->id] != NEEDED) continue;
    room[frame->nodes.count - ++count] = node;
    for (int j = 0; j < node->input_count; j++) marks[node->inputs[j].node->id] |= NEEDED;
  }
  return (NodeList){room + frame->nodes.count - count, count, count};
}

static void evaluate(const Twin *twin, const Term *state, Values fetches, Term *outputs) {
  Sheet *sheet = twin->backward->sheet;
  const NodeList *nodes = &twin->frame->nodes;
  Value *feeds = SHEET_NEW(sheet, Value, nodes->count);
  Term *arguments = terms_create(sheet, nodes->count);
  int count = 0;
  for (int i = 0; arguments && i < nodes->count; i++) {
    Node *node = nodes->items[i];
    const int input = is_enter(node) ? index_in(&twin->frame->enters, node) : NOWHERE;
    const int switched = switched_variable(twin, node),
              variable = MAX(switched, index_in(&twin->merges, node));
    if (input == NOWHERE && variable == NOWHERE) continue;
    feeds[count] = node_output(node, switched != NOWHERE);
    arguments[count++] = input == NOWHERE ? state[variable] : twin->inputs[input];
  }
  const Canvas *canvas = twin->backward->canvas;
  const Endpoints endpoints = {.feeds = {feeds, count}, .fetches = fetches};
  canvas_lock(canvas);
  const NodeList needed = needed_nodes(sheet, canvas->graph, twin->frame, &endpoints);
  const Term *results =
      replay_nodes(sheet, canvas->graph, canvas->graph->library, &needed, &endpoints, arguments);
  canvas_unlock(canvas);
  for (int i = 0; results && i < fetches.count; i++) outputs[i] = results[i];
}

static void test(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  (void)sheet;
  const Twin *twin = context;
  evaluate(twin, state, (Values){&twin->condition, 1}, outputs);
}

static void turn(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  (void)sheet;
  const Twin *twin = context;
  evaluate(twin, state, (Values){twin->next, twin->merges.count}, outputs);
}

// Gives the loop variables' last values, or NULL once anything has failed.
static const Term *build_twin(Twin *twin) {
  Sheet *sheet = twin->backward->sheet;
  const Frame *frame = twin->frame;
  twin->merges.items = SHEET_NEW(sheet, Node *, frame->nodes.count);
  twin->next = SHEET_NEW(sheet, Value, frame->nodes.count);
  Term *initial = terms_create(sheet, frame->nodes.count);
  for (int i = 0; initial && i < frame->nodes.count; i++) {
    Node *node = frame->nodes.items[i];
    if (node_is(node, "LoopCond")) twin->condition = node->inputs[0];
    if (!node_is(node, "Merge") || node->input_count != 2) continue;
    const int back = node_is(node->inputs[1].node, "NextIteration");
    const int input = index_in(&frame->enters, node->inputs[!back].node);
    if (input == NOWHERE || !node_is(node->inputs[back].node, "NextIteration")) continue;
    initial[twin->merges.count] = twin->inputs[input];
    twin->next[twin->merges.count] = node->inputs[back].node->inputs[0];
    twin->merges.items[twin->merges.count++] = node;
  }
  for (int i = 0; initial && i < frame->nodes.count; i++) {
    const Node *node = frame->nodes.items[i];
    if (can_repeat(twin, node)) continue;
    SHEET_FAIL(sheet, CODE_UNIMPLEMENTED,
               "it holds the %s '%s': export it with TensorFlow 2's control flow", node->type,
               node->name);
  }
  if (!twin->condition.node) SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "it has no LoopCond");
  return term_while(sheet, (TermBody){test, twin}, (TermBody){turn, twin},
                    (Terms){initial, twin->merges.count});
}

static void differentiate_frame(const CustomRule *rule, Backward *backward) {
  Sheet *sheet = backward->sheet;
  const Frame *frame = (const Frame *)rule;
  Twin twin = {backward, frame, .inputs = terms_create(sheet, frame->enters.count)};
  Term *ys = terms_create(sheet, frame->exits.count),
       *seeds = terms_create(sheet, frame->exits.count);
  if (!seeds) return;
  for (int i = 0; i < frame->enters.count; i++)
    twin.inputs[i] = OP(backward->wants[i] ? "Identity" : "StopGradient", backward->x[i]);
  const Term *last = build_twin(&twin);
  int count = 0;
  for (int i = 0; last && i < frame->exits.count; i++) {
    ys[count] = last[switched_variable(&twin, frame->exits.items[i]->inputs[0].node)];
    seeds[count] = backward->dy[i];
    count += backward->dy[i] != NULL;
  }
  graph_gradients(sheet, (Terms){ys, count}, seeds, (Terms){twin.inputs, frame->enters.count},
                  backward->dx);
}

// The loops that a value is in.
typedef struct {
  Frame *outermost;
  int depth;
} Nesting;

typedef struct {
  Arena *arena;
  Map by_name;
  Array(Frame *) frames;
  Nesting *nestings;  // Of each node's outputs, by its id.
} Survey;

static Frame *frame_named(Survey *survey, Bytes name) {
  Frame *frame = map_get(&survey->by_name, name);
  if (frame) return frame;
  frame = ARENA_NEW(survey->arena, Frame, 1);
  return frame && map_put(&survey->by_name, survey->arena, name, frame) &&
                 ARRAY_PUSH(survey->arena, &survey->frames, frame)
             ? frame
             : NULL;
}

// Adds the step to its frame, or else to `outside`.
static bool sort_step(Survey *survey, const Step *step, History *outside) {
  Arena *arena = survey->arena;
  Node *node = step->node;
  Nesting *nesting = &survey->nestings[node->id];
  for (int i = 0; i < node->input_count + node->control_count; i++) {
    const Node *source =
        i < node->input_count ? node->inputs[i].node : node->controls[i - node->input_count];
    if (survey->nestings[source->id].depth > nesting->depth)
      *nesting = survey->nestings[source->id];
  }
  const bool enters = node->def && is_enter(node);
  if (!nesting->depth && !enters) return ARRAY_PUSH(arena, &outside->steps, *step);
  Frame *frame = nesting->depth ? nesting->outermost
                                : frame_named(survey, node_attr(node, "frame_name")->string);
  if (!frame || !ARRAY_PUSH(arena, &frame->nodes, node)) return false;
  nesting->outermost = frame;
  if (enters && !nesting->depth++)
    return ARRAY_PUSH(arena, &frame->enters, node) &&
           ARRAY_PUSH(arena, &frame->inputs, step->inputs[0]);
  if (is_exit(node) && !--nesting->depth)
    return ARRAY_PUSH(arena, &frame->exits, node) &&
           ARRAY_PUSH(arena, &frame->outputs, step->outputs[0]);
  return true;
}

// Refills the history so that each step is after those that it takes values from.
static bool put_in_order(History *history, Step *steps, int count, Arena *arena) {
  bool *is_pending = ARENA_NEW(arena, bool, history->values.count);
  if (!is_pending) return false;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < steps[i].output_count; j++) is_pending[steps[i].outputs[j]] = true;
  }
  history->steps.count = 0;
  for (int before = 0; count != before;) {
    before = count;
    count = 0;
    for (int i = 0; i < before; i++) {
      const Step step = steps[i];
      bool waits = false;
      for (int j = 0; j < step.input_count; j++) waits |= is_pending[step.inputs[j]];
      for (int j = 0; j < step.output_count; j++) is_pending[step.outputs[j]] = waits;
      *(waits ? &steps[count++] : &history->steps.items[history->steps.count++]) = step;
    }
  }
  return true;
}

bool history_close_frames(History *history, Arena *arena) {
  Survey survey = {arena,
                   .nestings = ARENA_NEW(arena, Nesting, history->canvas->graph->nodes.count)};
  History outside = {0};
  if (!survey.nestings) return false;
  for (int i = 0; i < history->steps.count; i++) {
    if (!sort_step(&survey, &history->steps.items[i], &outside)) return false;
  }
  for (int i = 0; i < survey.frames.count; i++) {
    Frame *frame = survey.frames.items[i];
    frame->rule.write = differentiate_frame;
    const Step step = {.op = "the TF1 loop of",
                       .node = frame->enters.items[0],
                       .custom = &frame->rule,
                       .inputs = frame->inputs.items,
                       .outputs = frame->outputs.items,
                       .input_count = frame->inputs.count,
                       .output_count = frame->outputs.count};
    if (!ARRAY_PUSH(arena, &outside.steps, step)) return false;
  }
  return put_in_order(history, outside.steps.items, outside.steps.count, arena);
}
