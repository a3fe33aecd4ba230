// An array is changed through its handle, so it is known only if all uses of the handle are.
#include "optimize/tensor_arrays.h"

enum { HANDLE, INDEX, ITEM };

static Value flow_of(const Node *node) { return node->inputs[node->input_count - 1]; }

// What a value of the body is outside the loop, if it is captured from there.
static Value captured_value(const Node *loop, Value inner) {
  const int index = parameter_index(inner);
  return index >= loop->output_count ? loop->inputs[index] : (Value){0};
}

static bool counts_up_to(Value indices, int64_t count) {
  const Tensor *known = value_elements(indices);
  if (!known || !shape_equal(&known->shape, &SHAPE(count))) return false;
  for (int64_t i = 0; i < count; i++) {
    if (tensor_int(known, i) != i) return false;
  }
  return true;
}

// Whether the array has room for just this many items like `item`, and `flow` is its first.
static bool is_new_array(const Node *array, Value flow, int64_t length, Value item) {
  int64_t size;
  return array && flow.node == array && value_as_index(array->inputs[0], &size) && size == length &&
         has_fixed_layout(item) && value_shape(item)->rank < MAX_RANK &&
         node_attr(array, "dtype")->type == value_type(item) &&
         shapes_compatible(node_attr(array, "element_shape")->shape, value_shape(item));
}

Value array_source(const Node *loop, const Node *read) {
  if (!node_is(read, "TensorArrayReadV3") || !is_turn_index(loop, read->inputs[INDEX])) {
    return (Value){0};
  }
  const Value handle = captured_value(loop, read->inputs[HANDLE]);
  const Value item = node_output((Node *)read, 0);
  const Node *scatter = sole_producer(captured_value(loop, flow_of(read)), "TensorArrayScatterV3");
  if (!scatter || !handle.node || !value_equal(scatter->inputs[HANDLE], handle) ||
      value_uses(handle) != 2 || !is_row_of(item, scatter->inputs[ITEM])) {
    return (Value){0};
  }
  const int64_t length = value_shape(scatter->inputs[ITEM])->dims[0];
  return counts_up_to(scatter->inputs[INDEX], length) &&
                 is_new_array(producer(handle, "TensorArrayV3"), flow_of(scatter), length, item)
             ? scatter->inputs[ITEM]
             : (Value){0};
}

static bool reads_after(const Node *node, Value handle, Value flow) {
  return (node_is(node, "TensorArrayGatherV3") || node_is(node, "TensorArrayReadV3")) &&
         value_equal(node->inputs[HANDLE], handle) && value_equal(flow_of(node), flow);
}

// An empty gather is left alone, as is one that asks for another type or shape than was written.
static bool gives_items(const Node *reader, Value item) {
  const Tensor *output = &reader->outputs[0];
  const int leading = node_is(reader, "TensorArrayGatherV3");
  const Shape *shape = value_shape(item);
  return output->type == value_type(item) && tensor_count(output) > 0 &&
         output->shape.rank == shape->rank + leading &&
         !memcmp(output->shape.dims + leading, shape->dims, (size_t)shape->rank * sizeof(int64_t));
}

bool is_stacked_array(Node *loop, int state, int64_t turns) {
  const Node *write = sole_producer(next_state(loop, state), "TensorArrayWriteV3");
  if (!write || parameter_index(flow_of(write)) != state || value_uses(flow_of(write)) != 1 ||
      value_uses(write->inputs[HANDLE]) != 1 || !is_turn_index(loop, write->inputs[INDEX])) {
    return false;
  }
  const Value handle = captured_value(loop, write->inputs[HANDLE]), item = write->inputs[ITEM];
  if (!is_new_array(producer(handle, "TensorArrayV3"), loop->inputs[state], turns, item)) {
    return false;
  }
  const NodeList *effects = &loop->graph->effects;
  int readers = 0;
  for (int i = 0; i < effects->count; i++) {
    readers += reads_after(effects->items[i], handle, node_output(loop, state)) &&
               gives_items(effects->items[i], item);
  }
  return value_uses(handle) == readers + 1;
}

void drop_effect(Graph *graph, const Node *node) {
  NodeList *effects = &graph->effects;
  int kept = 0;
  for (int i = 0; i < effects->count; i++) {
    if (effects->items[i] != node) effects->items[kept++] = effects->items[i];
  }
  effects->count = kept;
}

void drop_source_array(Rewriter *rewriter, const Node *loop, const Node *read) {
  drop_effect(rewriter->graph, captured_value(loop, flow_of(read)).node);
  drop_effect(rewriter->graph, captured_value(loop, read->inputs[HANDLE]).node);
}

void replace_stacked_array(Rewriter *rewriter, Node *loop, int state, Value stack) {
  Node *array = loop->inputs[state].node;
  const NodeList *effects = &rewriter->graph->effects;
  for (int i = effects->count - 1; i >= 0 && !rewriter->failed; i--) {
    Node *reader = effects->items[i];
    if (!reads_after(reader, node_output(array, 0), node_output(loop, state))) continue;
    const Value indices = reader->inputs[INDEX];
    replace(rewriter, node_output(reader, 0),
            counts_up_to(indices, value_shape(stack)->dims[0])
                ? stack
                : emit(rewriter, "GatherV2",
                       VALUES(stack, indices, emit_scalar(rewriter, DT_INT32, 0)), NO_ATTRS));
    drop_effect(rewriter->graph, reader);
  }
  drop_effect(rewriter->graph, array);
  replace(rewriter, node_output(loop, state), emit_scalar(rewriter, DT_FLOAT, 0));
}
