// Writes Einsum as sums, transpositions and a matrix product, which later passes know how to fuse.
#include "ops/reduction/contraction.h"
#include "optimize/passes.h"

static Value emit_labelled(Rewriter *rewriter, const Contraction *plan, Value value,
                           const Labels *labels) {
  const Shape shape = labels_shape(plan, labels);
  return emit_reshape(rewriter, value, &shape);
}

// Takes and gives the elements in any shape.
static Value emit_rearranged(Rewriter *rewriter, const Contraction *plan, const Labels *to,
                             Value value, const Labels *from) {
  if (labels_equal(to, from)) return value;
  int64_t permutation[MAX_RANK];
  for (int i = 0; i < to->count; i++) permutation[i] = labels_find(from, to->items[i]);
  return emit(rewriter, "Transpose",
              VALUES(emit_labelled(rewriter, plan, value, from),
                     emit_ints(rewriter, permutation, to->count)),
              NO_ATTRS);
}

static Value emit_operand(Rewriter *rewriter, const Contraction *plan, const Node *node,
                          const ContractionOperand *operand) {
  Value value = node->inputs[operand->input];
  int64_t axes[MAX_RANK];
  int count = 0;
  for (int i = 0; i < operand->given.count; i++) {
    if (labels_find(&operand->summed, operand->given.items[i]) < 0) axes[count++] = i;
  }
  if (count > 0) {
    value = emit(rewriter, "Sum",
                 VALUES(emit_labelled(rewriter, plan, value, &operand->given),
                        emit_ints(rewriter, axes, count)),
                 NO_ATTRS);
  }
  return emit_rearranged(rewriter, plan, &operand->arranged, value, &operand->summed);
}

static Value emit_matrices(Rewriter *rewriter, const Contraction *plan, const Node *node,
                           int side) {
  const ContractionOperand *operand = &plan->operands[side];
  const int64_t other = side == 0 ? plan->rows : plan->columns;
  const bool depth_is_last = (side == 0) != operand->is_transposed;
  const int64_t rows = depth_is_last ? other : plan->depth;
  const int64_t columns = depth_is_last ? plan->depth : other;
  const Shape shape = plan->batch == 1 ? SHAPE(rows, columns) : SHAPE(plan->batch, rows, columns);
  return emit_reshape(rewriter, emit_operand(rewriter, plan, node, operand), &shape);
}

static Value emit_result(Rewriter *rewriter, const Contraction *plan, const Node *node) {
  if (plan->operand_count == 1) return emit_operand(rewriter, plan, node, &plan->operands[0]);
  const bool is_single = plan->batch == 1;
  return emit(
      rewriter, is_single ? "MatMul" : "BatchMatMulV2",
      VALUES(emit_matrices(rewriter, plan, node, 0), emit_matrices(rewriter, plan, node, 1)),
      ATTRS(bool_attr(is_single ? "transpose_a" : "adj_x", plan->operands[0].is_transposed),
            bool_attr(is_single ? "transpose_b" : "adj_y", plan->operands[1].is_transposed)));
}

static bool has_diagonals(const Contraction *plan) {
  for (int i = 0; i < plan->operand_count; i++) {
    if (plan->operands[i].given.count > plan->operands[i].diagonal.count) return true;
  }
  return plan->output.count > plan->result.count;
}

static void lower_einsum(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "Einsum") || node->facts[0].is_constant || node->outputs[0].type != DT_FLOAT) {
    return;
  }
  const Value first = node->inputs[0], last = node->inputs[node->input_count - 1];
  const Shape *shapes[] = {value_shape(first), value_shape(last)};
  const int weights = value_is_constant(last) ? 1 : value_is_constant(first) ? 0 : -1;
  Contraction plan;
  Shape shape;
  Error left_to_the_run;
  if (shape_count(shapes[0]) <= 0 || shape_count(shapes[1]) <= 0 ||
      !contraction_plan(&plan, &shape, node_attr(node, "equation")->string, shapes,
                        node->input_count, weights, &left_to_the_run) ||
      has_diagonals(&plan)) {
    return;
  }
  const Value result = emit_rearranged(rewriter, &plan, &plan.output,
                                       emit_result(rewriter, &plan, node), &plan.result);
  replace(rewriter, node_output(node, 0), emit_reshape(rewriter, result, &shape));
}

bool lower_einsums(Graph *graph, Error *error) { return rewrite_graph(graph, lower_einsum, error); }
