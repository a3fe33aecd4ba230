// Moves work out of a _Scan's body.
#include "optimize/scan.h"

// A product of many rows is already efficient, and is better kept in cache than stored for all
// turns.
enum { MOST_ROWS = 32, MOST_HOISTED_BYTES = 256 << 20 };

// Where a value of the body can be had in the outer graph, if it can.
typedef struct {
  Value outer;
  bool is_sequence;
} Origin;

static Value invariant_outside(Scan *scan, const Origin *origins, Value value) {
  if (value_is_constant(value)) return emit_foreign_constant(scan->outer, value);
  const Origin *origin = &origins[value.node->id];
  return origin->is_sequence ? (Value){0} : origin->outer;
}

static Value hoist_invariant(Scan *scan, const Origin *origins, const Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    const Origin *origin = &origins[node->inputs[i].node->id];
    if (!value_is_constant(node->inputs[i]) && (!origin->outer.node || origin->is_sequence)) {
      return (Value){0};
    }
  }
  Value *inputs = REWRITER_NEW(scan->outer, Value, node->input_count);
  for (int i = 0; inputs && i < node->input_count; i++) {
    inputs[i] = invariant_outside(scan, origins, node->inputs[i]);
    if (!inputs[i].node) return (Value){0};
  }
  return emit_like(scan->outer, node, (Values){inputs, node->input_count});
}

// Whether each row of the result comes from the same row of input 0, and doing all turns' rows at
// once is a gain. A bias goes along with its product.
static bool gains_from_all_rows(const Node *node) {
  if (node->input_count != 2 || value_shape(node->inputs[0])->rank != 2) return false;
  const Tensor *result = &node->outputs[0];
  if (!shape_is_known(&result->shape) || result->shape.rank != 2) return false;
  if (node_is(node, "MatMul")) {
    return !node_attr(node, "transpose_a")->boolean && result->shape.dims[0] <= MOST_ROWS;
  }
  return (node_is(node, "BiasAdd") || node_is(node, "AddV2")) &&
         sole_producer(node->inputs[0], "MatMul") && value_shape(node->inputs[1])->rank == 1 &&
         shape_equal(&result->shape, value_shape(node->inputs[0]));
}

static Value hoist_rows(Scan *scan, const Origin *origins, const Node *node) {
  if (!gains_from_all_rows(node) || !origins[node->inputs[0].node->id].is_sequence)
    return (Value){0};
  const Value sequence = origins[node->inputs[0].node->id].outer;
  const int64_t *given = value_shape(sequence)->dims, *made = node->outputs[0].shape.dims;
  if ((double)given[0] * (double)tensor_size(&node->outputs[0]) > MOST_HOISTED_BYTES)
    return (Value){0};
  const Value operand = invariant_outside(scan, origins, node->inputs[1]);
  if (!operand.node) return (Value){0};
  const Value rows = emit_reshape(scan->outer, sequence, &SHAPE(given[0] * given[1], given[2]));
  return emit_reshape(scan->outer, emit_like(scan->outer, node, VALUES(rows, operand)),
                      &SHAPE(given[0], made[0], made[1]));
}

static bool is_sequence(const Scan *scan, Value value) {
  for (int i = 0; i < scan->sequences.count; i++) {
    if (scan->sequences.items[i].parameter == value.node) return true;
  }
  return false;
}

// TF1's cells multiply their input and their state, joined, by one matrix. As a sum of products,
// the input's can move out.
static void split_joint_product(Scan *scan, Node *node) {
  if (!node_is(node, "MatMul") || !gains_from_all_rows(node) ||
      node_attr(node, "transpose_b")->boolean || !value_is_constant(node->inputs[1])) {
    return;
  }
  const Node *join = producer(node->inputs[0], "ConcatV2");
  if (!join || join->input_count != 3 || !is_sequence(scan, join->inputs[0])) return;
  const int64_t first = value_shape(join->inputs[0])->dims[1];
  if (first == 0 || first >= join->outputs[0].shape.dims[1]) return;
  Rewriter *inner = &scan->inner;
  inner->current = node;
  Value products[2];
  for (int i = 0; i < 2; i++) {
    const Value rows = emit(inner, "Slice",
                            VALUES(node->inputs[1], emit_ints(inner, (int64_t[]){i * first, 0}, 2),
                                   emit_ints(inner, (int64_t[]){i ? -1 : first, -1}, 2)),
                            NO_ATTRS);
    products[i] = emit_like(inner, node, VALUES(join->inputs[i], rows));
  }
  replace(inner, node_output(node, 0), emit(inner, "AddV2", (Values){products, 2}, NO_ATTRS));
}

void scan_hoist(Scan *scan) {
  const NodeList *nodes = &scan->inner.graph->nodes;
  for (int n = 0, count = nodes->count; n < count; n++) split_joint_product(scan, nodes->items[n]);
  if (scan->inner.failed ||
      !rewriter_check(&scan->inner, graph_tidy(scan->inner.graph, scan->inner.error))) {
    return;
  }
  Origin *origins = REWRITER_NEW(&scan->inner, Origin, nodes->count);
  if (!origins) return;
  for (int i = 0; i < scan->sequences.count; i++) {
    origins[scan->sequences.items[i].parameter->id] =
        (Origin){scan->sequences.items[i].outer, true};
  }
  for (int i = 0; i < scan->captured.count; i++) {
    origins[scan->captured.items[i].parameter->id] = (Origin){scan->captured.items[i].outer, false};
  }
  for (int n = 0, count = nodes->count; n < count && rewriter_goes_on(scan->outer); n++) {
    Node *node = nodes->items[n];
    if (node->output_count != 1 || node->facts[0].is_constant || node_has(node, OP_STATEFUL) ||
        !dtype_is_plain(node->outputs[0].type) || !shape_is_known(&node->outputs[0].shape)) {
      continue;
    }
    Origin *origin = &origins[n];
    origin->outer = hoist_rows(scan, origins, node);
    origin->is_sequence = origin->outer.node != NULL;
    if (!origin->is_sequence) origin->outer = hoist_invariant(scan, origins, node);
    if (!origin->outer.node) continue;
    scan_bind(scan, origin->is_sequence ? &scan->sequences : &scan->captured, origin->outer,
              node_output(node, 0));
  }
}
