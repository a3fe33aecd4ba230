// Lets an op that broadcasts read a small tensor in place of its repetition.
#include "base/macros.h"
#include "optimize/passes.h"

static bool broadcasts(const Node *node) {
  static const char *const types[] = {
      "Add",          "AddV2",      "Sub",       "Mul",       "Div",
      "RealDiv",      "DivNoNan",   "Maximum",   "Minimum",   "Pow",
      "Equal",        "NotEqual",   "Less",      "LessEqual", "Greater",
      "GreaterEqual", "LogicalAnd", "LogicalOr", "SelectV2",  "SquaredDifference",
  };
  for (int i = 0; i < COUNT_OF(types); i++) {
    if (node_is(node, types[i])) return true;
  }
  return false;
}

// What the value repeats, if broadcasting could do the same, or else no node.
static Value repeated_value(Value value) {
  const Node *node = value.node;
  const bool is_fill = node_is(node, "Fill");
  if (!is_fill && !node_is(node, "Tile") && !node_is(node, "BroadcastTo")) return (Value){0};
  const Value source = node->inputs[is_fill];
  Shape shape;
  const bool fits = value_elements(node->inputs[!is_fill]) && shape_is_known(value_shape(source)) &&
                    shape_is_known(value_shape(value)) &&
                    shape_broadcast(value_shape(source), value_shape(value), &shape) &&
                    shape_equal(&shape, value_shape(value));
  return fits ? source : (Value){0};
}

static bool broadcast_to_result(const Node *node, const Value *inputs) {
  Shape shape = {0};
  for (int i = 0; i < node->input_count; i++) {
    if (!shape_broadcast(&shape, value_shape(inputs[i]), &shape)) return false;
  }
  return shape_is_known(&shape) && shape_equal(&shape, &node->outputs[0].shape);
}

static void drop_repeats_of(Rewriter *rewriter, Node *node) {
  Value inputs[3];
  if (node->input_count > COUNT_OF(inputs) || node->output_count != 1) return;
  if (node->facts[0].is_constant || !broadcasts(node)) return;
  memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof *inputs);
  bool changed = false;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = repeated_value(node->inputs[i]);
    if (inputs[i].node && broadcast_to_result(node, inputs)) {
      changed = true;
    } else {
      inputs[i] = node->inputs[i];
    }
  }
  if (!changed) return;
  replace(rewriter, node_output(node, 0),
          emit_like(rewriter, node, (Values){inputs, node->input_count}));
}

bool drop_repeats(Graph *graph, Error *error) {
  return rewrite_graph(graph, drop_repeats_of, error);
}
