// Gives each element-wise operation one spelling, so that later passes look for only that one.
// An op that checks its inputs' shapes is kept until they are known to pass.
#include "base/macros.h"
#include "optimize/passes.h"

enum { LONGEST_UNROLLED_SUM = 8 };

// A constant operand comes second.
static Value emit_commutative(Rewriter *rewriter, const char *type, Value a, Value b) {
  const bool swaps = a.node && value_is_constant(a) && !value_is_constant(b);
  return emit(rewriter, type, swaps ? VALUES(b, a) : VALUES(a, b), NO_ATTRS);
}

static bool inputs_have_one_shape(const Node *node, int first) {
  for (int i = first; i < node->input_count; i++) {
    if (!shape_equal(value_shape(node->inputs[i]), &node->outputs[0].shape)) return false;
  }
  return shape_is_known(&node->outputs[0].shape);
}

static bool adds_to_last_axis(const Node *node) {
  const Shape *value = value_shape(node->inputs[0]), *bias = value_shape(node->inputs[1]);
  const Attr *format = node_attr(node, "data_format");
  return value->rank >= 2 && bias->rank == 1 && bias->dims[0] != UNKNOWN &&
         bias->dims[0] == value->dims[value->rank - 1] &&
         (!format || value->rank == 2 || same_text(format->string.data, "NHWC"));
}

static Value respell_power(Rewriter *rewriter, Value base, Value exponent) {
  double number;
  if (!value_as_number(exponent, &number) || (number != 2 && number != 3) ||
      value_shape(exponent)->rank > MAX(value_shape(base)->rank, 0)) {
    return (Value){0};
  }
  const Value square = emit(rewriter, "Square", VALUES(base), NO_ATTRS);
  return number == 2 ? square : emit(rewriter, "Mul", VALUES(square, base), NO_ATTRS);
}

static Value respell_binary(Rewriter *rewriter, const Node *node, Value a, Value b) {
  if (node_is(node, "Add") ||
      ((node_is(node, "BiasAdd") || node_is(node, "BiasAddV1")) && adds_to_last_axis(node))) {
    return emit_commutative(rewriter, "AddV2", a, b);
  }
  if (node_is(node, "Div") && dtype_in(value_type(a), DTYPES_FLOAT)) {
    return emit(rewriter, "RealDiv", VALUES(a, b), NO_ATTRS);
  }
  if (node_is(node, "Pow")) return respell_power(rewriter, a, b);
  if (node_is(node, "Mul") && value_equal(a, b))
    return emit(rewriter, "Square", VALUES(a), NO_ATTRS);
  if (value_is_constant(a) && (node_is(node, "Mul") || node_is(node, "AddV2") ||
                               node_is(node, "Maximum") || node_is(node, "Minimum"))) {
    return emit_commutative(rewriter, node->type, a, b);
  }
  return (Value){0};
}

// Gives a value without a node when the spelling stays.
static Value respelled(Rewriter *rewriter, const Node *node) {
  if ((node_is(node, "AddN") || node_is(node, "AccumulateNV2")) &&
      node->outputs[0].type != DT_VARIANT && node->input_count <= LONGEST_UNROLLED_SUM &&
      inputs_have_one_shape(node, 0)) {
    Value sum = node->inputs[0];
    for (int i = 1; i < node->input_count; i++) {
      sum = emit_commutative(rewriter, "AddV2", sum, node->inputs[i]);
    }
    return sum;
  }
  if (node_is(node, "Select") &&
      inputs_have_one_shape(node, value_shape(node->inputs[0])->rank == 0)) {
    return emit(rewriter, "SelectV2", node_inputs(node), NO_ATTRS);
  }
  if (node_is(node, "Inv")) return emit(rewriter, "Reciprocal", node_inputs(node), NO_ATTRS);
  if (node->input_count != 2) return (Value){0};
  return respell_binary(rewriter, node, node->inputs[0], node->inputs[1]);
}

static void respell_node(Rewriter *rewriter, Node *node) {
  if (node->output_count != 1 || node->facts[0].is_constant ||
      !dtype_in(node->outputs[0].type, DTYPES_FLOAT | DTYPES_INTEGER)) {
    return;
  }
  const Value value = respelled(rewriter, node);
  if (value.node) replace(rewriter, node_output(node, 0), value);
}

bool respell(Graph *graph, Error *error) { return rewrite_graph(graph, respell_node, error); }
