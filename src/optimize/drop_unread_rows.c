// Computes only the rows that are read, where a model keeps one token or turn of a layer's result.
#include "base/macros.h"
#include "optimize/emit_part.h"
#include "optimize/passes.h"
#include "optimize/strided_view.h"

// What the users of a node's only output read of it.
typedef struct {
  enum { READS_NOTHING, READS_PART, READS_ALL } kind;
  int64_t axis, units;  // The axis lists all units, perhaps many times.
  int64_t first, count;
} Demand;

typedef struct {
  Rewriter rewriter;
  Arena arena;
  // By node id.
  Demand *demands;
  NodeCuts *cuts;  // Of the nodes that compute only a part.
  Value *parts;
} Narrower;

// A part if the node is a slice of at most half of one axis.
static Demand demand_of_slice(const Node *node) {
  Demand demand = {.kind = READS_ALL};
  Region part;
  if (!node_is(node, "StridedSlice") || !has_plain_values(node) ||
      !read_slice_region(node, &part)) {
    return demand;
  }
  const Shape *whole = value_shape(node->inputs[0]);
  int kept = part.shape.rank;
  for (int axis = whole->rank - 1; axis >= 0; axis--) {
    const int64_t stride = shape_product(whole, axis + 1, whole->rank), units = whole->dims[axis];
    while (kept > 0 && part.shape.dims[kept - 1] == 1) kept--;
    const bool is_kept = kept > 0 && units > 1 && part.strides[kept - 1] == stride;
    const int64_t count = is_kept ? part.shape.dims[--kept] : 1;
    if (count == units) continue;
    if (demand.kind == READS_PART || 2 * count > units) return (Demand){.kind = READS_ALL};
    demand = (Demand){READS_PART, axis, units, part.offset / stride, count};
  }
  return demand.count && shape_product(&part.shape, 0, kept) == 1 ? demand
                                                                  : (Demand){.kind = READS_ALL};
}

static void add_demand(Narrower *narrower, Value value, Demand demand) {
  Demand *known = &narrower->demands[value.node->id];
  const bool agrees = known->kind == READS_PART && demand.kind == READS_PART &&
                      known->axis == demand.axis && known->units == demand.units &&
                      known->first == demand.first && known->count == demand.count;
  if (!agrees) *known = known->kind == READS_NOTHING ? demand : (Demand){.kind = READS_ALL};
}

static bool gives_demand(const Node *node, const NodeCuts *cuts, const Demand *demand) {
  bool fits = cuts->outputs && cut_equal(cuts->outputs[0], sliced_along(demand->axis, 1));
  for (int i = 0; fits && i < node->input_count; i++) fits = cuts->inputs[i].step <= 1;
  return fits;
}

// Gives the node the cuts that yield just what is read of it, if there are any. Integer
// arithmetic stays whole, since it can fail in any row.
static bool find_cuts(Narrower *narrower, const Node *node) {
  const Demand *demand = &narrower->demands[node->id];
  if (demand->kind != READS_PART || node->output_count != 1 || node->facts[0].is_constant ||
      node_has(node, OP_STATEFUL) || dtype_in(node->outputs[0].type, DTYPES_INTEGER)) {
    return false;
  }
  const Cutter cutter = {&narrower->rewriter, &narrower->arena, demand->units, false};
  for (int lead = 0; lead < MIN(node->input_count, 2); lead++) {
    const Shape *shape = value_shape(node->inputs[lead]);
    for (int axis = 0; axis < shape->rank; axis++) {
      if (shape->dims[axis] % demand->units ||
          !cut_node(&cutter, narrower->cuts, node, lead, sliced_along(axis, 1))) {
        continue;
      }
      if (gives_demand(node, &narrower->cuts[node->id], demand)) return true;
      narrower->cuts[node->id] = (NodeCuts){0};
    }
  }
  return false;
}

static void pass_demands(Narrower *narrower, const Node *node) {
  const bool is_cut = find_cuts(narrower, node);
  for (int i = 0; i < node->input_count; i++) {
    Demand demand = {.kind = READS_ALL};
    if (!is_cut && i == 0) demand = demand_of_slice(node);
    if (is_cut && narrower->cuts[node->id].inputs[i].kind == CUT_SLICED) {
      demand = narrower->demands[node->id];
      demand.axis = narrower->cuts[node->id].inputs[i].axis;
    }
    add_demand(narrower, node->inputs[i], demand);
  }
}

static Value part_of(Narrower *narrower, Value whole, Cut cut, const Demand *demand) {
  if (cut.kind == CUT_WHOLE) return whole;
  if (narrower->cuts[whole.node->id].outputs) return narrower->parts[whole.node->id];
  Rewriter *rewriter = &narrower->rewriter;
  const Shape *shape = value_shape(whole);
  const int64_t inner = shape_product(shape, (int)cut.axis + 1, shape->rank);
  const Shape runs = SHAPE(shape_count(shape) / inner / demand->units, demand->units, inner);
  const Value slice = emit(rewriter, "Slice",
                           VALUES(emit_reshape(rewriter, whole, &runs),
                                  emit_ints(rewriter, (int64_t[]){0, demand->first, 0}, 3),
                                  emit_ints(rewriter, (int64_t[]){-1, demand->count, -1}, 3)),
                           NO_ATTRS);
  const Shape part = part_shape(shape, cut, demand->units, demand->count);
  return emit_reshape(rewriter, slice, &part);
}

static void narrow(Narrower *narrower, Node *node) {
  Rewriter *rewriter = &narrower->rewriter;
  const NodeCuts *cuts = &narrower->cuts[node->id];
  rewriter->current = node;
  if (cuts->outputs) {
    const Demand *demand = &narrower->demands[node->id];
    Value *inputs = REWRITER_NEW(rewriter, Value, node->input_count);
    for (int i = 0; inputs && i < node->input_count; i++) {
      inputs[i] = part_of(narrower, node->inputs[i], cuts->inputs[i], demand);
    }
    const Share share = {demand->units, demand->count};
    if (inputs)
      narrower->parts[node->id] = node_output(emit_part(rewriter, node, cuts, inputs, share), 0);
  } else if (node->input_count && narrower->cuts[node->inputs[0].node->id].outputs) {
    const Value part = narrower->parts[node->inputs[0].node->id];
    replace(rewriter, node_output(node, 0), emit_reshape(rewriter, part, &node->outputs[0].shape));
  }
}

bool drop_unread_rows(Graph *graph, Error *error) {
  const int count = graph->nodes.count;
  Narrower narrower = {.rewriter = {.graph = graph, .error = error}};
  narrower.demands = ARENA_NEW(&narrower.arena, Demand, count);
  narrower.cuts = ARENA_NEW(&narrower.arena, NodeCuts, count);
  narrower.parts = ARENA_NEW(&narrower.arena, Value, count);
  if (rewriter_allocated(&narrower.rewriter, narrower.demands && narrower.cuts && narrower.parts)) {
    for (int i = 0; i < graph->results.count; i++) {
      add_demand(&narrower, graph->results.items[i], (Demand){.kind = READS_ALL});
    }
    for (int n = count - 1; n >= 0 && rewriter_goes_on(&narrower.rewriter); n--) {
      pass_demands(&narrower, graph->nodes.items[n]);
    }
    for (int n = 0; n < count && !narrower.rewriter.failed; n++)
      narrow(&narrower, graph->nodes.items[n]);
  }
  arena_free(&narrower.arena);
  return rewriter_finish(&narrower.rewriter);
}
