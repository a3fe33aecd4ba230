// Removes the nodes that change nothing, and spells as one Reshape all that only change a shape.
#include "base/macros.h"
#include "optimize/passes.h"

static Value viewed_value(const Node *node) { return node->inputs[op_viewed_input(node->def)]; }

// Whether the node's result is all of its input's elements, in their order.
static bool only_reshapes(const Node *node) {
  if (!node->is_view || node->output_count != 1 || node_has(node, OP_STATEFUL)) return false;
  const Tensor *input = value_tensor(viewed_value(node)), *output = node->outputs;
  return input->type == output->type && !dtype_in(input->type, DTYPES_OBJECT) &&
         tensor_count(input) != UNKNOWN && tensor_count(input) == tensor_count(output);
}

static void simplify_reshape(Rewriter *rewriter, Node *node) {
  const Shape *shape = &node->outputs[0].shape;
  Value source = viewed_value(node);
  if (only_reshapes(source.node)) {
    source = viewed_value(source.node);
  } else if (node_is(node, "Reshape") && !shape_equal(value_shape(source), shape)) {
    return;
  }
  replace(rewriter, node_output(node, 0), emit_reshape(rewriter, source, shape));
}

static void merge_transposes(Rewriter *rewriter, Node *node) {
  const Node *inner = producer(node->inputs[0], "Transpose");
  Shape first, second;
  if (!inner || !read_permutation(inner, &first) || !read_permutation(node, &second)) return;
  bool is_identity = true;
  for (int i = 0; i < second.rank; i++) {
    second.dims[i] = first.dims[second.dims[i]];
    is_identity &= second.dims[i] == i;
  }
  Value merged = inner->inputs[0];
  if (!is_identity) {
    const Value permutation = emit_ints(rewriter, second.dims, second.rank);
    merged = emit(rewriter, "Transpose", VALUES(merged, permutation), NO_ATTRS);
    if (merged.node && only_reshapes(merged.node)) simplify_reshape(rewriter, merged.node);
  }
  replace(rewriter, node_output(node, 0), merged);
}

static const struct {
  const char *type;
  double neutral;  // As the second operand, it leaves the first as it is.
  bool commutes;
} identities[] = {
    {"Mul", 1, true},      {"AddV2", 0, true}, {"Add", 0, true},  {"Sub", 0, false},
    {"RealDiv", 1, false}, {"Div", 1, false},  {"Pow", 1, false},
};

// An operand of one element can still add axes to the other.
static bool is_neutral(Value operand, Value other, double neutral) {
  double number;
  return value_as_number(operand, &number) && number == neutral &&
         value_shape(operand)->rank <= MAX(value_shape(other)->rank, 0);
}

static void drop_neutral_operand(Rewriter *rewriter, Node *node) {
  for (int i = 0; i < COUNT_OF(identities); i++) {
    if (!node_is(node, identities[i].type)) continue;
    for (int kept = 0; kept <= identities[i].commutes; kept++) {
      if (!is_neutral(node->inputs[1 - kept], node->inputs[kept], identities[i].neutral)) continue;
      replace(rewriter, node_output(node, 0), node->inputs[kept]);
      return;
    }
  }
}

static void simplify_node(Rewriter *rewriter, Node *node) {
  // A known shape would still count as a use of its input, and keep that from being fused.
  const Tensor *shape = node_is(node, "Shape") ? value_elements(node_output(node, 0)) : NULL;
  if (shape) replace(rewriter, node_output(node, 0), emit_constant(rewriter, shape));
  if (node->output_count != 1 || node->facts[0].is_constant) return;
  if (only_reshapes(node)) {
    simplify_reshape(rewriter, node);
  } else if (node_is(node, "Transpose")) {
    merge_transposes(rewriter, node);
  } else if (node_is(node, "Cast") && value_type(node->inputs[0]) == node->outputs[0].type) {
    replace(rewriter, node_output(node, 0), node->inputs[0]);
  } else if (node->input_count == 2) {
    drop_neutral_operand(rewriter, node);
  }
}

bool simplify(Graph *graph, Error *error) { return rewrite_graph(graph, simplify_node, error); }
