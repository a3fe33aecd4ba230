// Where the same layer is applied to many values that are then stacked, as for each turn of a
// sequence, stacks the values first and applies it once.
#include "base/macros.h"
#include "ops/pointwise/pointwise.h"
#include "optimize/cut.h"
#include "optimize/passes.h"
#include "optimize/rewrite.h"

enum { LONGEST_LAYER = 16, DEEPEST_CONSTANT = 3, MOST_STACKED_BYTES = 16 << 20 };

static bool is_product(const Node *node) {
  return node_is(node, "Conv2D") ||
         (node_is(node, "MatMul") && !node_attr(node, "transpose_a")->boolean);
}

// Whether it does the same to each index of the first axis of input 0, however many there are.
static bool takes_any_batch(const Node *node) {
  const Shape *shape = value_shape(node->inputs[0]);
  if (shape->rank < 2) return false;
  if (is_product(node) || node_is(node, "Softmax")) return true;
  for (int i = 1; i < node->input_count; i++) {
    const Shape *other = value_shape(node->inputs[i]);
    const bool is_repeated =
        other->rank < shape->rank || (other->rank == shape->rank && other->dims[0] == 1);
    if (!is_repeated || node->def->op.infer != infer_broadcasting) return false;
  }
  Formula formula;
  return op_as_formula(node->def, node->attrs, value_type(node->inputs[node->input_count - 1]),
                       node->outputs[0].type, &formula);
}

// Each reading of a variable gives a constant of its own.
static bool are_same(Value a, Value b, int depth) {
  if (value_equal(a, b)) return true;
  const Tensor *x = value_elements(a), *y = value_elements(b);
  if (x && y) {
    return x->type == y->type && shape_equal(&x->shape, &y->shape) &&
           (x->data == y->data || memcmp(x->data, y->data, tensor_size(x)) == 0);
  }
  bool same = depth > 0 && value_is_constant(a) && value_is_constant(b) && a.index == b.index &&
              a.node->input_count == b.node->input_count &&
              hash_equal(node_op_hash(a.node), node_op_hash(b.node));
  for (int i = 0; same && i < a.node->input_count; i++) {
    same = are_same(a.node->inputs[i], b.node->inputs[i], depth - 1);
  }
  return same;
}

// Whether nodes that differ only in input 0 give the values, and nothing else uses them.
static bool come_alike(Values values) {
  const Node *first = values.items[0].node;
  if (first->output_count != 1 || !first->input_count || !has_plain_values(first) ||
      first->facts[0].is_constant ||
      (double)tensor_size(value_tensor(first->inputs[0])) * values.count > MOST_STACKED_BYTES ||
      !(node_is(first, "Reshape") || takes_any_batch(first))) {
    return false;
  }
  const Hash op = node_op_hash(first);
  for (int v = 0; v < values.count; v++) {
    const Node *node = values.items[v].node;
    if (node->def != first->def || value_uses(values.items[v]) != 1 ||
        !hash_equal(node_op_hash(node), op) ||
        !shape_equal(value_shape(node->inputs[0]), value_shape(first->inputs[0]))) {
      return false;
    }
    for (int i = 1; i < node->input_count; i++) {
      if (!are_same(node->inputs[i], first->inputs[i], DEEPEST_CONSTANT)) return false;
    }
  }
  return true;
}

static Value apply_to_all(Rewriter *rewriter, const Node *node, Value all, int count) {
  if (node_is(node, "Reshape")) return all;
  Shape shape = *value_shape(node->inputs[0]);
  shape.dims[0] *= count;
  Value inputs[3];
  memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof *inputs);
  inputs[0] = emit_reshape(rewriter, all, &shape);
  rewriter->current = node;
  return emit_like(rewriter, node, (Values){inputs, node->input_count});
}

static void merge_stacked(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "Pack") || node_attr(node, "axis")->integer != 0 || node->input_count < 2 ||
      !has_plain_values(node) || !come_alike(node_inputs(node))) {
    return;
  }
  const int count = node->input_count;
  Value *items = REWRITER_NEW(rewriter, Value, count);
  if (!items) return;
  memcpy(items, node->inputs, (size_t)count * sizeof *items);
  const Node *layer[LONGEST_LAYER];
  int length = 0;
  bool has_product = false;
  for (; length < LONGEST_LAYER && come_alike((Values){items, count}); length++) {
    layer[length] = items[0].node;
    has_product |= is_product(layer[length]);
    for (int i = 0; i < count; i++) items[i] = items[i].node->inputs[0];
  }
  if (!has_product || value_shape(items[0])->rank == MAX_RANK) return;
  Value all = emit(rewriter, "Pack", (Values){items, count}, NO_ATTRS);
  while (length > 0) all = apply_to_all(rewriter, layer[--length], all, count);
  replace(rewriter, node_output(node, 0), emit_reshape(rewriter, all, &node->outputs[0].shape));
}

bool merge_turns(Graph *graph, Error *error) { return rewrite_graph(graph, merge_stacked, error); }
