// Turns counted loops over lists, as recurrent layers are written, into _Scan: no condition, no
// counters and no lists, so that a turn costs only its arithmetic.
#include "optimize/scan.h"

#include "base/macros.h"
#include "optimize/passes.h"
#include "optimize/tensor_arrays.h"

enum { CONDITION, BODY, DEEPEST_CONDITION = 4 };

// A scan holds all the values of a counter at once, so a longer loop stays a loop.
enum { MOST_TURNS = 1 << 20 };

bool value_as_index(Value value, int64_t *integer) {
  const Tensor *tensor = value_elements(value);
  if (!tensor || tensor->shape.rank || tensor->type != DT_INT32) return false;
  *integer = tensor_int(tensor, 0);
  return true;
}

int parameter_index(Value value) {
  return value.node->id < value.node->graph->parameters.count ? value.node->id : -1;
}

Value next_state(const Node *loop, int state) { return loop->bodies[BODY]->results.items[state]; }

// Whether the state starts at a known integer and goes up by one in each turn.
static bool is_counter(const Node *loop, int state, int64_t *start) {
  if (state < 0 || state >= loop->output_count || !value_as_index(loop->inputs[state], start)) {
    return false;
  }
  const Node *sum = next_state(loop, state).node;
  for (int side = 0; side < 2 && (node_is(sum, "AddV2") || node_is(sum, "Add")); side++) {
    int64_t step;
    if (parameter_index(sum->inputs[side]) == state && value_as_index(sum->inputs[!side], &step)) {
      return step == 1;
    }
  }
  return false;
}

// For a condition that only compares counters with limits. 0 for any other.
static int64_t count_turns(const Node *loop, Value condition, int depth) {
  const Node *node = condition.node;
  if (node_is(node, "LogicalAnd") && depth < DEEPEST_CONDITION) {
    const int64_t a = count_turns(loop, node->inputs[0], depth + 1);
    const int64_t b = count_turns(loop, node->inputs[1], depth + 1);
    return MIN(a, b);
  }
  int64_t start, limit;
  return node_is(node, "Less") && is_counter(loop, parameter_index(node->inputs[0]), &start) &&
                 value_as_index(node->inputs[1], &limit)
             ? limit - start
             : 0;
}

bool is_turn_index(const Node *loop, Value index) {
  int64_t start;
  return is_counter(loop, parameter_index(index), &start) && start == 0;
}

bool has_fixed_layout(Value value) {
  return dtype_is_plain(value_type(value)) && shape_is_known(value_shape(value));
}

// Whether the state is a new list that each turn sets one item of: its own, or the only one.
static bool is_stack(const Node *loop, int state, int64_t turns) {
  const Node *list = producer(loop->inputs[state], "TensorListReserve");
  const Node *write = sole_producer(next_state(loop, state), "TensorListSetItem");
  int64_t length, index;
  if (!list || !write || !value_as_index(list->inputs[1], &length) ||
      parameter_index(write->inputs[0]) != state || value_uses(write->inputs[0]) != 1) {
    return false;
  }
  const Value item = write->inputs[2];
  const Held *declared = value_facts(loop->inputs[state])->held;
  if (!has_fixed_layout(item) || value_shape(item)->rank == MAX_RANK || !declared ||
      declared->type != value_type(item) ||
      !shapes_compatible(&declared->shape, value_shape(item))) {
    return false;
  }
  return length == 1 ? value_as_index(write->inputs[1], &index) && index == 0
                     : length == turns && is_turn_index(loop, write->inputs[1]);
}

typedef enum { ROLE_NONE, ROLE_COUNTER, ROLE_STACK, ROLE_LAST_ITEM, ROLE_ARRAY, ROLE_STATE } Role;

static Role role_of(Node *loop, int state, int64_t turns) {
  int64_t number;
  if (is_counter(loop, state, &number))
    return number + turns <= INT32_MAX ? ROLE_COUNTER : ROLE_NONE;
  if (is_stack(loop, state, turns)) {
    const bool is_whole =
        value_as_index(loop->inputs[state].node->inputs[1], &number) && number > 1;
    return is_whole ? ROLE_STACK : ROLE_LAST_ITEM;
  }
  if (is_stacked_array(loop, state, turns)) return ROLE_ARRAY;
  const Tensor *output = &loop->outputs[state];
  return dtype_is_plain(output->type) && shape_is_known(&output->shape) ? ROLE_STATE : ROLE_NONE;
}

static void add_binding(Scan *scan, Bindings *bindings, Value outer, Node *parameter) {
  Rewriter *inner = &scan->inner;
  rewriter_allocated(inner,
                     ARRAY_PUSH(&inner->graph->arena, bindings, (Binding){outer, parameter}));
}

static Node *add_parameter_like(Scan *scan, Value value) {
  Rewriter *inner = &scan->inner;
  if (!rewriter_check(inner, !scan->outer->failed)) return NULL;
  Node *parameter = graph_add_parameter(inner->graph, value.node->name, value_type(value),
                                        value_shape(value), NULL, inner->error);
  rewriter_check(inner, parameter);
  return parameter;
}

void scan_bind(Scan *scan, Bindings *bindings, Value outer, Value old) {
  Node *parameter = add_parameter_like(scan, old);
  add_binding(scan, bindings, outer, parameter);
  replace(&scan->inner, old, node_output(parameter, 0));
}

bool is_row_of(Value item, Value whole) {
  const Shape *row = value_shape(item), *all = value_shape(whole);
  if (!has_fixed_layout(whole) || value_type(item) != value_type(whole) || all->rank < 1 ||
      row->rank != all->rank - 1) {
    return false;
  }
  return memcmp(row->dims, all->dims + 1, (size_t)row->rank * sizeof *row->dims) == 0;
}

// Reading this turn's item of a list that was made from a tensor is reading a row of that tensor.
static void bind_read_lists(Scan *scan, const Node *loop) {
  const NodeList *nodes = &scan->inner.graph->nodes;
  for (int n = 0, count = nodes->count; n < count; n++) {
    Node *read = nodes->items[n];
    if (!node_is(read, "TensorListGetItem") || read->inputs[0].node->id >= loop->input_count ||
        read->inputs[0].node->id < loop->output_count ||
        read->inputs[1].node->id >= loop->output_count || !is_turn_index(loop, read->inputs[1])) {
      continue;
    }
    const Node *list = producer(loop->inputs[read->inputs[0].node->id], "TensorListFromTensor");
    const Value item = node_output(read, 0);
    if (list && is_row_of(item, list->inputs[0]) &&
        value_shape(list->inputs[0])->dims[0] >= scan->turns) {
      scan_bind(scan, &scan->sequences, list->inputs[0], item);
    }
  }
}

// Whether the body's effects only read rows from arrays, and write the arrays that are stacked.
static bool has_only_array_effects(const Node *loop, const Role *roles, int64_t turns) {
  const NodeList *effects = &loop->bodies[BODY]->effects;
  int others = effects->count;
  for (int i = 0; i < loop->output_count; i++) others -= roles[i] == ROLE_ARRAY;
  for (int i = 0; i < effects->count; i++) {
    const Value source = array_source(loop, effects->items[i]);
    others -= source.node && value_shape(source)->dims[0] >= turns;
  }
  return others == 0;
}

static void bind_read_arrays(Scan *scan, Node *loop) {
  NodeList *effects = &scan->inner.graph->effects;
  for (int i = 0; i < effects->count; i++) {
    const Value source = array_source(loop, effects->items[i]);
    if (!source.node) continue;
    scan_bind(scan, &scan->sequences, source, node_output(effects->items[i], 0));
    drop_source_array(scan->outer, loop, effects->items[i]);
  }
  effects->count = 0;
  drop_effect(scan->outer->graph, loop);
}

static Value emit_count(Rewriter *rewriter, int64_t count) {
  return emit_scalar(rewriter, DT_INT32, (double)count);
}

static Value counter_after(Scan *scan, const Node *loop, int state, int64_t turns) {
  return emit_count(scan->outer, tensor_int(value_tensor(loop->inputs[state]), 0) + turns);
}

// Sorts the loop's inputs into bindings, and leaves the body giving its states and then its items.
static void bind_inputs(Scan *scan, const Node *loop, const Role *roles) {
  Graph *body = scan->inner.graph;
  ValueList results = {0}, items = {0};
  for (int i = 0; i < loop->input_count; i++) {
    Node *parameter = body->parameters.items[i];
    if (i >= loop->output_count) {
      add_binding(scan, &scan->captured, loop->inputs[i], parameter);
    } else if (roles[i] == ROLE_COUNTER) {
      const Value range = emit(scan->outer, "Range",
                               VALUES(loop->inputs[i], counter_after(scan, loop, i, scan->turns),
                                      emit_count(scan->outer, 1)),
                               NO_ATTRS);
      add_binding(scan, &scan->sequences, range, parameter);
    } else if (roles[i] == ROLE_STATE) {
      add_binding(scan, &scan->states, loop->inputs[i], parameter);
      push_value(&scan->inner, &results, next_state(loop, i));
    } else if (roles[i] == ROLE_STACK || roles[i] == ROLE_ARRAY) {
      push_value(&scan->inner, &items, next_state(loop, i).node->inputs[2]);
    } else {  // The last item is a state that no turn reads.
      const Value item = next_state(loop, i).node->inputs[2];
      const Shape *shape = value_shape(item);
      const Value zeros = emit(scan->outer, "Fill",
                               VALUES(emit_ints(scan->outer, shape->dims, shape->rank),
                                      emit_scalar(scan->outer, value_type(item), 0)),
                               NO_ATTRS);
      add_binding(scan, &scan->states, zeros, add_parameter_like(scan, item));
      push_value(&scan->inner, &results, item);
    }
  }
  for (int i = 0; i < items.count; i++) push_value(&scan->inner, &results, items.items[i]);
  body->results = results;
}

// Lists the bindings as inputs and parameters. Gives the attribute of their types.
static Attr list_inputs(Scan *scan, const char *name, const Bindings *bindings, ValueList *inputs) {
  const int first = inputs->count;
  for (const Binding *binding = bindings->items; binding < bindings->items + bindings->count;
       binding++) {
    if (bindings != &scan->states && !value_uses(node_output(binding->parameter, 0))) continue;
    push_value(scan->outer, inputs, binding->outer);
    push_node(scan->outer, &scan->inner.graph->parameters, binding->parameter);
  }
  return types_of(scan->outer, name, (Values){inputs->items + first, inputs->count - first});
}

static Shape stacked_shape(const Shape *item, int64_t length) {
  Shape shape = {item->rank + 1, {length}};
  memcpy(shape.dims + 1, item->dims, (size_t)item->rank * sizeof *item->dims);
  return shape;
}

static Node *emit_scan(Scan *scan) {
  Rewriter *outer = scan->outer;
  Graph *body = scan->inner.graph;
  const Values items = {body->results.items + scan->states.count,
                        body->results.count - scan->states.count};
  Shape *shapes = REWRITER_NEW(outer, Shape, items.count);
  for (int i = 0; shapes && i < items.count; i++) {
    shapes[i] = stacked_shape(value_shape(items.items[i]), scan->turns);
  }
  ValueList inputs = {0};
  body->parameters.count = 0;
  const Attr states = list_inputs(scan, "Tstate", &scan->states, &inputs);
  const Attr sequences = list_inputs(scan, "Tsequences", &scan->sequences, &inputs);
  const Attr captured = list_inputs(scan, "Tcaptured", &scan->captured, &inputs);
  const Attr stack_shapes = {"stack_shapes", ATTR_SHAPE, true, items.count, .shapes = shapes};
  Node *node = emit(outer, "_Scan", values_of(&inputs),
                    ATTRS(states, sequences, captured, types_of(outer, "Tstacks", items),
                          stack_shapes, int_attr("turns", scan->turns)))
                   .node;
  attach_bodies(outer, node, &body, 1);
  return rewriter_check(outer, outer->failed || graph_tidy(body, outer->error)) ? node : NULL;
}

static void replace_outputs(Scan *scan, Node *loop, const Role *roles, Node *node) {
  Rewriter *outer = scan->outer;
  for (int i = 0, state = 0, stack = scan->states.count; i < loop->output_count; i++) {
    if (roles[i] == ROLE_ARRAY) {
      replace_stacked_array(outer, loop, i, node_output(node, stack++));
      continue;
    }
    Value value = roles[i] == ROLE_COUNTER
                      ? counter_after(scan, loop, i, scan->turns)
                      : node_output(node, roles[i] == ROLE_STACK ? stack++ : state++);
    if (roles[i] == ROLE_LAST_ITEM) {
      const Shape shape = stacked_shape(value_shape(value), 1);
      value = emit_reshape(outer, value, &shape);
    }
    if (roles[i] == ROLE_STACK || roles[i] == ROLE_LAST_ITEM) {
      value = emit(outer, "TensorListFromTensor", VALUES(value, loop->inputs[i].node->inputs[0]),
                   NO_ATTRS);
    }
    replace(outer, node_output(loop, i), value);
  }
}

static void convert_loop(Rewriter *rewriter, Node *loop) {
  const Graph *condition = loop->bodies[CONDITION];
  Graph *body = loop->bodies[BODY];
  if (condition->effects.count) return;
  const int64_t turns = count_turns(loop, condition->results.items[0], 0);
  Role *roles =
      turns > 0 && turns <= MOST_TURNS ? REWRITER_NEW(rewriter, Role, loop->output_count) : NULL;
  if (!roles) return;
  for (int i = 0; i < loop->output_count; i++) {
    roles[i] = role_of(loop, i, turns);
    if (roles[i] == ROLE_NONE) return;
  }
  if (!has_only_array_effects(loop, roles, turns)) return;
  Scan scan = {.outer = rewriter,
               .inner = {.graph = body, .current = loop, .error = rewriter->error},
               .turns = turns};
  bind_read_arrays(&scan, loop);
  bind_read_lists(&scan, loop);
  bind_inputs(&scan, loop, roles);
  if (!rewriter_check(rewriter,
                      !scan.inner.failed && !rewriter->failed && graph_tidy(body, rewriter->error)))
    return;
  scan_hoist(&scan);
  if (!rewriter_check(rewriter,
                      !scan.inner.failed && !rewriter->failed && graph_tidy(body, rewriter->error)))
    return;
  Node *node = emit_scan(&scan);
  if (node) replace_outputs(&scan, loop, roles, node);
}

static Value listed_tensor(Value list) {
  const Node *source = producer(list, "TensorListFromTensor");
  return source ? source->inputs[0] : (Value){0};
}

static void rewrite_loops(Rewriter *rewriter, Node *node) {
  if (node_is(node, "_While")) convert_loop(rewriter, node);
  const Value tensor =
      node_is(node, "TensorListStack") ? listed_tensor(node->inputs[0]) : (Value){0};
  if (tensor.node && has_fixed_layout(tensor) && value_type(tensor) == node->outputs[0].type &&
      shape_equal(value_shape(tensor), &node->outputs[0].shape)) {
    replace(rewriter, node_output(node, 0), tensor);
  }
}

bool convert_loops_to_scans(Graph *graph, Error *error) {
  return rewrite_graph(graph, rewrite_loops, error);
}
