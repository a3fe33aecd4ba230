// Each region's nodes are copied into a body on demand, starting from its results. A new copy still
// has the source graph's inputs; connecting it to their copies is what calls for further nodes.
#include "optimize/lower_frames.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "optimize/bodies.h"
#include "optimize/regions.h"
#include "tensor/string_element.h"

typedef struct {
  Regions regions;
  Graph *owner;
  Arena arena;
  Map copies;       // By Key.
  bool *is_copied;  // By node id.
  Error *error;
} Lowering;

// What the two bodies of a construct need from the graph around it.
typedef struct {
  Graph *graphs[2];
  ValueList inputs;  // One for each parameter, after a branch's predicate.
  NodeList controls;
} Bodies;

typedef struct {
  Lowering *lowering;
  Region *region;
  Graph *graph;
  Bodies *bodies;    // The outermost graph's stay empty.
  NodeList pending;  // Copies that are not yet connected.
} Body;

// What has been made in a graph for a node, a construct, or an output that comes from outside.
typedef struct {
  const Graph *graph;
  const void *original;
  int64_t output;
} Key;

enum { WHOLE = -1 };

static Node *recall(const Lowering *lowering, Key key) {
  return map_get(&lowering->copies, (Bytes){(const char *)&key, sizeof key});
}

static bool check_memory(const Lowering *lowering, bool is_enough) {
  return is_enough || out_of_memory(lowering->error);
}

static bool remember(Lowering *lowering, Key key, Node *node) {
  const Bytes kept = {ARENA_COPY(&lowering->arena, &key, 1), sizeof key};
  return check_memory(lowering,
                      kept.data && map_put(&lowering->copies, &lowering->arena, kept, node));
}

bool has_frames(const NodeList *nodes) {
  for (int i = 0; i < nodes->count; i++) {
    const Node *node = nodes->items[i];
    if (node->def && !node->def->op.run &&
        (is_frame_op(node, "Switch") || is_frame_op(node, "Merge") || is_frame_op(node, "Enter"))) {
      return true;
    }
  }
  return false;
}

static void set_op(const Graph *graph, Node *node, const char *type) {
  node->def = graph->find_op(bytes_of(type));
  node->type = type;
}

// The copy shares the description of its outputs, and keeps its id until the graph is sorted.
static Node *add_copy(Body *body, const Node *original) {
  Arena *arena = &body->graph->arena;
  Node *copy = ARENA_COPY(arena, original, 1);
  if (copy) {
    copy->graph = body->graph;
    copy->inputs = ARENA_COPY(arena, original->inputs, original->input_count);
    copy->controls = ARENA_COPY(arena, original->controls, original->control_count);
  }
  const bool ok = copy && copy->inputs && copy->controls &&
                  ARRAY_PUSH(arena, &body->graph->nodes, copy) &&
                  ARRAY_PUSH(&body->lowering->arena, &body->pending, copy);
  return check_memory(body->lowering, ok) ? copy : NULL;
}

// A node that gives `value` on every output that `original` has, and waits for what that does.
static Node *add_forwarder(Body *body, const Node *original, Value value) {
  Node forwarder = *original;
  set_op(body->graph, &forwarder, "IdentityN");
  forwarder.inputs = (Value[]){value, value};
  forwarder.input_count = original->output_count;
  return add_copy(body, &forwarder);
}

static bool add_effect(Body *body, Node *node) {
  return check_memory(body->lowering, ARRAY_PUSH(&body->graph->arena, &body->graph->effects, node));
}

static bool add_result(Body *body, Node *node, int index) {
  Graph *graph = body->graph;
  return node && check_memory(body->lowering,
                              ARRAY_PUSH(&graph->arena, &graph->results, (Value){node, index}));
}

static Node *add_integer(Body *body, int32_t value) {
  const Tensor scalar = {.type = DT_INT32, .data = &value};
  return graph_add_constant(body->graph, "value_index", &scalar, body->lowering->error);
}

// A reference stays one, so that a body can assign to it.
static bool add_parameter(Lowering *lowering, Graph *graph, Value value, bool keeps_reference) {
  const DType type =
      keeps_reference && value_facts(value)->is_ref ? DT_RESOURCE : value_type(value);
  Node *parameter = graph_add_parameter(graph, value.node->name, type, NULL, NULL, lowering->error);
  if (!parameter) return false;
  parameter->id = -1;
  return remember(lowering, (Key){graph, value.node, value.index}, parameter);
}

// Has both bodies take `outer` for `inner`.
static bool add_input(Lowering *lowering, Bodies *bodies, Value outer, Value inner) {
  const bool is_captured = value_equal(outer, inner);
  return add_parameter(lowering, bodies->graphs[0], inner, is_captured) &&
         add_parameter(lowering, bodies->graphs[1], inner, is_captured) &&
         check_memory(lowering, ARRAY_PUSH(&lowering->arena, &bodies->inputs, outer));
}

static bool add_controls(Lowering *lowering, Bodies *bodies, Node *const *controls, int count) {
  for (int i = 0; i < count; i++) {
    if (!ARRAY_PUSH(&lowering->arena, &bodies->controls, controls[i])) {
      return out_of_memory(lowering->error);
    }
  }
  return true;
}

static Placement *placement_of(const Lowering *lowering, const Node *node) {
  return &lowering->regions.placements[node->id];
}

// The outputs are those of the merges, and then the places that some of a branch's merges give.
static int index_output(const Lowering *lowering, const Construct *construct, int place) {
  int output = construct->merges.count;
  for (int i = 0; i < place; i++) {
    output += placement_of(lowering, construct->merges.items[i])->is_index_used;
  }
  return output;
}

static bool finish_body(Body *body);
static Node *lowered_owner(Body *body, const Node *node);

static bool fill_branch(Body *body, const Construct *construct, int side) {
  const NodeList *merges = &construct->merges;
  for (int i = 0; i < merges->count; i++) {
    Node merge = *merges->items[i];
    const int chosen = placement_of(body->lowering, &merge)->chosen ^ side;
    merge.output_count = 1;
    merge.control_count = 0;
    if (!add_result(body, add_forwarder(body, &merge, merge.inputs[chosen]), 0)) return false;
  }
  for (int i = 0; i < merges->count; i++) {
    const Placement *placement = placement_of(body->lowering, merges->items[i]);
    if (placement->is_index_used &&
        !add_result(body, add_integer(body, placement->chosen ^ side), 0)) {
      return false;
    }
  }
  const NodeList *awaited = &body->region->awaited;
  for (int i = 0; construct == branch_construct(body->region) && i < awaited->count; i++) {
    if (!lowered_owner(body, awaited->items[i])) return false;
  }
  return finish_body(body);
}

static bool fill_case(Body body[2], const Construct *construct) {
  Lowering *lowering = body->lowering;
  if (!ARRAY_PUSH(&lowering->arena, &body->bodies->inputs, construct->regions[0]->predicate)) {
    return out_of_memory(lowering->error);
  }
  for (int i = 0; i < construct->merges.count; i++) {
    const Node *merge = construct->merges.items[i];
    if (!add_controls(lowering, body->bodies, merge->controls, merge->control_count)) return false;
  }
  return fill_branch(&body[0], construct, 0) && fill_branch(&body[1], construct, 1);
}

static bool fill_loop(Body *condition, Body *turn, const Construct *construct) {
  Lowering *lowering = turn->lowering;
  for (int i = 0; i < construct->merges.count; i++) {
    Node *merge = construct->merges.items[i];
    const int start = placement_of(lowering, merge)->chosen;
    const Node *enter = merge->inputs[start].node, *next = merge->inputs[!start].node;
    if (!add_input(lowering, turn->bodies, enter->inputs[0], node_output(merge, 0)) ||
        !add_controls(lowering, turn->bodies, enter->controls, enter->control_count) ||
        !add_result(turn, add_forwarder(turn, next, next->inputs[0]), 0)) {
      return false;
    }
  }
  const Node *test = construct->condition;
  if (!test) {
    return FAIL(lowering->error, CODE_INVALID_ARGUMENT, "the loop of '%s' has no LoopCond",
                construct->merges.items[0]->name);
  }
  bool ok = add_result(condition, add_forwarder(condition, test, test->inputs[0]), 0) &&
            finish_body(condition) && finish_body(turn);
  const NodeList *parameters = &turn->graph->parameters;
  for (int i = construct->merges.count; ok && i < parameters->count; i++) {
    ok = add_result(turn, parameters->items[i], 0);
  }
  return ok;
}

static int compare_ids(const void *first, const void *second) {
  return (*(Node *const *)first)->id - (*(Node *const *)second)->id;
}

// The source's order is the one in which stateful nodes run, where no edge decides.
static void renumber(Graph *graph) {
  if (!graph->nodes.count) return;
  qsort((void *)graph->nodes.items, (size_t)graph->nodes.count, sizeof(Node *), compare_ids);
  for (int i = 0; i < graph->nodes.count; i++) graph->nodes.items[i]->id = i;
}

static Node *add_construct(Body *outer, const Construct *construct, const Node *origin) {
  Lowering *lowering = outer->lowering;
  Bodies bodies = {0};
  Body body[2];
  for (int i = 0; i < 2; i++) {
    bodies.graphs[i] = engine_graph_create(lowering->owner, lowering->error);
    if (!bodies.graphs[i]) return NULL;
    body[i] = (Body){lowering, construct->regions[i], bodies.graphs[i], &bodies, {0}};
  }
  if (!(construct->is_loop ? fill_loop(&body[0], &body[1], construct)
                           : fill_case(body, construct))) {
    return NULL;
  }
  renumber(bodies.graphs[0]);
  renumber(bodies.graphs[1]);
  Arena *arena = &outer->graph->arena;
  const ValueList *results = &bodies.graphs[1]->results;
  Node node = {.name = origin->name,
               .device = "",
               .id = origin->id,
               .inputs = bodies.inputs.items,
               .input_count = bodies.inputs.count,
               .controls = bodies.controls.items,
               .control_count = bodies.controls.count,
               .outputs = ARENA_NEW(arena, Tensor, results->count),
               .output_count = results->count,
               .bodies = ARENA_COPY(arena, bodies.graphs, 2),
               .body_count = 2};
  if (!node.outputs || !node.bodies) return out_of_memory(lowering->error), NULL;
  for (int i = 0; i < results->count; i++) node.outputs[i].type = value_type(results->items[i]);
  set_op(outer->graph, &node, construct->is_loop ? "_While" : "_Case");
  Node *copy = add_copy(outer, &node);
  return copy && add_effect(outer, copy) ? copy : NULL;
}

// The predicate is found past its Identity nodes, whose control inputs must still run.
static Node *add_switch(Body *body, const Node *node) {
  Node waiting = *node;
  waiting.controls = ARENA_NEW(&body->lowering->arena, Node *, node->control_count + 1);
  if (!check_memory(body->lowering, waiting.controls)) return NULL;
  for (int i = 0; i < node->control_count; i++) waiting.controls[i] = node->controls[i];
  if (is_frame_op(node->inputs[1].node, "Identity")) {
    waiting.controls[waiting.control_count++] = node->inputs[1].node;
  }
  return add_forwarder(body, &waiting, node->inputs[0]);
}

static Node *add_node(Body *body, const Node *node) {
  Lowering *lowering = body->lowering;
  if (is_frame_op(node, "Merge")) {
    return add_forwarder(body, node, node->inputs[placement_of(lowering, node)->chosen]);
  }
  if (placement_of(lowering, node)->branches[0]) return add_switch(body, node);
  if (is_frame_op(node, "Switch") || is_frame_op(node, "Enter") || node_is(node, "LoopCond")) {
    return add_forwarder(body, node, node->inputs[0]);
  }
  if (node->def && !node_has(node, OP_STATEFUL) && !node_has(node, OP_IS_FUNCTION)) {
    return add_copy(body, node);
  }
  if (lowering->is_copied[node->id] && node->def && !node_is(node, "ReadVariableOp")) {
    error_set(lowering->error, CODE_UNIMPLEMENTED,
              "%s '%s' must run once, but serves separate branches, or a loop's condition and body",
              node->type, node->name);
    return NULL;
  }
  lowering->is_copied[node->id] = true;
  Node *copy = add_copy(body, node);
  return copy && add_effect(body, copy) ? copy : NULL;
}

// Of the construct, or of the node if that is NULL.
static Node *copy_once(Body *body, const Construct *construct, const Node *node) {
  const Key key = {body->graph, construct ? (const void *)construct : node, WHOLE};
  Node *copy = recall(body->lowering, key);
  if (copy) return copy;
  copy = construct ? add_construct(body, construct, node) : add_node(body, node);
  return copy && remember(body->lowering, key, copy) ? copy : NULL;
}

// The node that stands for one of the body's own region.
static Node *lowered_node(Body *body, const Node *node) {
  Lowering *lowering = body->lowering;
  const Construct *construct = placement_of(lowering, node)->construct;
  if (construct && construct->regions[0] == body->region) {  // A variable of this very loop.
    return recall(lowering, (Key){body->graph, node, 0});
  }
  return copy_once(body, construct, node);
}

// The body's branch that the node is in, however deep in further branches, or else NULL.
static const Region *branch_around(const Body *body, const Node *node) {
  const Region *region = region_of_node(&body->lowering->regions, node);
  while (region && region->opposite && region->parent != body->region) region = region->parent;
  return region && region->opposite ? region : NULL;
}

// For an awaited node: its copy, or the construct that runs it.
static Node *lowered_owner(Body *body, const Node *node) {
  const Region *branch = branch_around(body, node);
  return branch ? copy_once(body, branch_construct(branch), node) : lowered_node(body, node);
}

static bool check_visible(const Body *body, const Region *region, const Node *node) {
  return region_is_within(body->region, region) ||
         FAIL(
             body->lowering->error, CODE_INVALID_ARGUMENT,
             "'%s' is inside a branch or a loop, so it can only be used through a Merge or an Exit",
             node->name);
}

static bool lower_value(Body *body, Value *value) {
  Lowering *lowering = body->lowering;
  const Key key = {body->graph, value->node, value->index};
  const Region *region = region_of(&lowering->regions, *value);
  if (!recall(lowering, key) && region != body->region &&
      !(check_visible(body, region, value->node) &&
        add_input(lowering, body->bodies, *value, *value))) {
    return false;
  }
  const Placement *placement = placement_of(lowering, value->node);
  const Construct *construct = placement->construct;
  const bool is_index = value->index == 1 && is_frame_op(value->node, "Merge");
  Node *parameter = recall(lowering, key);
  if (parameter) {
    *value = node_output(parameter, 0);
  } else if (is_index && construct && construct->is_loop) {
    return FAIL(lowering->error, CODE_UNIMPLEMENTED,
                "the 'value_index' of '%s', in a loop, is used", value->node->name);
  } else if (is_index && !construct) {
    *value = node_output(add_integer(body, placement->chosen), 0);
  } else {
    value->node = lowered_node(body, value->node);
    if (construct) {
      value->index =
          is_index ? index_output(lowering, construct, placement->place) : placement->place;
    }
  }
  return value->node;
}

// Leaves `*node` NULL if it is outside the body, where the whole construct then waits for it.
static bool lower_control(Body *body, Node **node) {
  Node *original = *node;
  const Region *region = region_of_node(&body->lowering->regions, original);
  if (region == body->region) return (*node = lowered_node(body, original));
  *node = NULL;
  const Placement *placement = placement_of(body->lowering, original);
  if (placement->is_awaited && branch_around(body, original)) {
    return placement->is_read || (*node = lowered_owner(body, original));
  }
  return !region || (check_visible(body, region, original) &&
                     add_controls(body->lowering, body->bodies, &original, 1));
}

static bool finish_body(Body *body) {
  for (int n = 0; n < body->pending.count; n++) {
    if (!may_go_on(body->lowering->error)) return false;
    Node *copy = body->pending.items[n];
    for (int i = 0; i < copy->input_count; i++) {
      if (!lower_value(body, &copy->inputs[i])) return false;
    }
    const int count = copy->control_count;
    copy->control_count = 0;
    for (int i = 0; i < count; i++) {
      Node *control = copy->controls[i];
      if (!lower_control(body, &control)) return false;
      if (control) copy->controls[copy->control_count++] = control;
    }
  }
  return true;
}

// Unlike `emit`, this leaves the inputs' facts alone, which copies share with the source graph.
static Node *add_plain(Rewriter *rewriter, const char *type, Values inputs) {
  const NodeSpec spec = {.type = type, .name = rewriter->current->name, .inputs = inputs};
  Node *node = rewriter->failed ? NULL : graph_add(rewriter->graph, &spec, rewriter->error);
  rewriter_check(rewriter, node);
  return node;
}

static bool require_branch(Body *root, const Region *branch) {
  static const char problem[] = "a fetched value is in a branch that is not taken";
  String text = {.view = {(sizeof problem - 1) << 2 | STRING_VIEW, problem}};
  Rewriter rewriter = {
      .graph = root->graph, .current = branch->predicate.node, .error = root->lowering->error};
  Value taken = branch->predicate;
  if (!lower_value(root, &taken)) return false;
  if (!branch->is_true) taken = node_output(add_plain(&rewriter, "LogicalNot", VALUES(taken)), 0);
  const Value message = emit_constant(&rewriter, &(Tensor){.type = DT_STRING, .data = &text});
  Node *check = add_plain(&rewriter, "Assert", VALUES(taken, message));
  return check && add_effect(root, check);
}

static bool fill_root(Body *root, const Endpoints *endpoints) {
  for (int i = 0; i < endpoints->feeds.count; i++) {
    if (!add_parameter(root->lowering, root->graph, endpoints->feeds.items[i], false)) return false;
  }
  for (int i = 0; i < root->lowering->regions.required.count; i++) {
    if (!require_branch(root, root->lowering->regions.required.items[i])) return false;
  }
  for (int i = 0; i < endpoints->fetches.count; i++) {
    Value fetch = endpoints->fetches.items[i];
    if (!lower_value(root, &fetch) || !add_result(root, fetch.node, fetch.index)) return false;
  }
  for (int i = 0; i < endpoints->target_count; i++) {
    Node *target = endpoints->targets[i];
    if (!lower_control(root, &target) || (target && !add_effect(root, target))) return false;
  }
  if (!finish_body(root)) return false;
  renumber(root->graph);
  return true;
}

const Graph *lower_frames(const Graph *source, const Endpoints *endpoints, const NodeList *needed,
                          Graph *owner, Error *error) {
  Lowering lowering = {.owner = owner, .error = error};
  Bodies none = {0};
  Body root = {&lowering, &lowering.regions.root, engine_graph_create(owner, error), &none, {0}};
  lowering.is_copied = ARENA_NEW(&lowering.arena, bool, source->nodes.count);
  const bool ok =
      root.graph && check_memory(&lowering, lowering.is_copied) &&
      regions_find(&lowering.regions, source, endpoints, needed, &lowering.arena, error) &&
      fill_root(&root, endpoints);
  arena_free(&lowering.arena);
  return ok ? root.graph : NULL;
}
