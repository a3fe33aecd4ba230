// For each kind of node, how cutting one input cuts the others and the outputs.
#include "optimize/cut.h"

#include "base/macros.h"
#include "ops/pointwise/fused.h"
#include "ops/pointwise/pointwise.h"
#include "ops/reduction/attention.h"
#include "optimize/strided_view.h"

// What a rule is given, and the cuts that it fills in. They start out whole.
typedef struct {
  const Cutter *cutter;
  const Node *node;
  int lead;
  Cut cut;
  const Shape *shape;  // Of the lead.
  NodeCuts *cuts;
} Ruling;

static const Shape *input_of(const Ruling *ruling, int index) {
  return value_shape(ruling->node->inputs[index]);
}

static const Shape *output_of(const Ruling *ruling) { return &ruling->node->outputs[0].shape; }

static int64_t stride_of(const Shape *shape, int64_t axis) {
  return shape_product(shape, (int)axis + 1, shape->rank);
}

// How many elements in a row belong to one unit.
static int64_t unit_length(const Ruling *ruling) {
  return ruling->cut.step * stride_of(ruling->shape, ruling->cut.axis);
}

static bool cut_by_length(const Ruling *ruling, const Shape *shape, int64_t length, Cut *cut) {
  for (int axis = 0; axis < shape->rank; axis++) {
    const int64_t stride = stride_of(shape, axis);
    if (length % stride || shape->dims[axis] * stride % (length * ruling->cutter->units)) continue;
    *cut = sliced_along(axis, length / stride);
    return true;
  }
  return false;
}

// Inputs [begin, end) are cut like the lead, and the outputs along `output_axis`. The other inputs
// must be constants, since they say what the node does.
static bool move_axis(const Ruling *ruling, int begin, int end, int64_t output_axis) {
  const Node *node = ruling->node;
  const int64_t length = ruling->shape->dims[ruling->cut.axis];
  for (int i = 0; i < node->input_count; i++) {
    if (i < begin || i >= end) {
      if (!value_is_constant(node->inputs[i])) return false;
    } else if (input_of(ruling, i)->dims[ruling->cut.axis] == length) {
      ruling->cuts->inputs[i] = ruling->cut;
    } else {
      return false;
    }
  }
  for (int i = 0; i < node->output_count; i++) {
    if (node->outputs[i].shape.dims[output_axis] != length) return false;
    ruling->cuts->outputs[i] = sliced_along(output_axis, ruling->cut.step);
  }
  return true;
}

// For ops that leave an axis alone if they leave its length alone.
static bool cut_first(const Ruling *ruling) { return move_axis(ruling, 0, 1, ruling->cut.axis); }
static bool cut_split(const Ruling *ruling) { return move_axis(ruling, 1, 2, ruling->cut.axis); }
static bool cut_concat(const Ruling *ruling) {
  return move_axis(ruling, 0, ruling->node->input_count - 1, ruling->cut.axis);
}

static bool cut_softmax(const Ruling *ruling) {
  return ruling->cut.axis < ruling->shape->rank - 1 && cut_first(ruling);
}

static bool cut_normalize(const Ruling *ruling) {
  const int64_t length = node_attr(ruling->node, "length")->integer;
  return unit_length(ruling) % (length * shape_count(input_of(ruling, 1))) == 0 &&
         cut_first(ruling);
}

static bool cut_reshape(const Ruling *ruling) {
  ruling->cuts->inputs[0] = ruling->cut;
  return value_elements(ruling->node->inputs[1]) &&
         cut_by_length(ruling, output_of(ruling), unit_length(ruling), ruling->cuts->outputs);
}

static bool cut_transpose(const Ruling *ruling) {
  Shape axes;
  if (!read_permutation(ruling->node, &axes)) return false;
  for (int axis = 0; axis < axes.rank; axis++) {
    if (axes.dims[axis] == ruling->cut.axis) return move_axis(ruling, 0, 1, axis);
  }
  return false;
}

static int64_t axis_attr(const Ruling *ruling, int rank) {
  return (node_attr(ruling->node, "axis")->integer + rank) % rank;
}

static bool cut_pack(const Ruling *ruling) {
  const int64_t axis = ruling->cut.axis, added = axis_attr(ruling, ruling->shape->rank + 1);
  return move_axis(ruling, 0, ruling->node->input_count, axis + (added <= axis));
}

static bool cut_unpack(const Ruling *ruling) {
  const int64_t axis = ruling->cut.axis, removed = axis_attr(ruling, ruling->shape->rank);
  return removed != axis && move_axis(ruling, 0, 1, axis - (removed < axis));
}

// For ops that work along the axes that input 1 lists, and may remove those.
static bool cut_beside_axes(const Ruling *ruling) {
  const Tensor *axes = value_elements(ruling->node->inputs[1]);
  if (!axes) return false;
  const int rank = ruling->shape->rank;
  unsigned listed = 0;
  for (int64_t i = 0; i < tensor_count(axes); i++) {
    listed |= 1U << (tensor_int(axes, i) + rank) % rank;
  }
  const unsigned own = 1U << ruling->cut.axis;
  const int removed = output_of(ruling)->rank < rank ? __builtin_popcount(listed & (own - 1)) : 0;
  return !(listed & own) && move_axis(ruling, 0, 1, ruling->cut.axis - removed);
}

// What takes all of an axis, forwards, takes all of a shorter one too.
static bool cut_strided_slice(const Ruling *ruling) {
  Region part;
  if (!read_slice_region(ruling->node, &part)) return false;
  for (int axis = 0; axis < part.shape.rank; axis++) {
    if (part.shape.dims[axis] > 1 &&
        part.strides[axis] == stride_of(ruling->shape, ruling->cut.axis)) {
      return move_axis(ruling, 0, 1, axis);
    }
  }
  return false;
}

// The first `count` inputs broadcast to the outputs, but for their last `own_axes`.
static bool broadcast(const Ruling *ruling, int count, int own_axes) {
  const int64_t back = ruling->shape->rank - ruling->cut.axis;
  if (back <= own_axes) return false;
  for (int i = 0; i < count; i++) {
    const Shape *shape = input_of(ruling, i);
    if (shape->rank < back || shape->dims[shape->rank - back] == 1) continue;
    ruling->cuts->inputs[i] = sliced_along(shape->rank - back, ruling->cut.step);
  }
  for (int i = 0; i < ruling->node->output_count; i++) {
    ruling->cuts->outputs[i] = sliced_along(output_of(ruling)->rank - back, ruling->cut.step);
  }
  return output_of(ruling)->rank >= back;
}

static bool cut_formula(const Ruling *ruling) {
  const Node *node = ruling->node;
  Formula formula;
  return op_as_formula(node->def, node->attrs, value_type(node->inputs[node->input_count - 1]),
                       node->outputs[0].type, &formula) &&
         broadcast(ruling, node->input_count, 0);
}

static bool cut_chain(const Ruling *ruling) {
  const Attr *first_columns = node_attr(ruling->node, "first_columns");
  bool has_slices = false;
  for (int i = 0; i < first_columns->count; i++) {
    has_slices |= first_columns->integers[i] != WHOLE_INPUT;
  }
  return broadcast(ruling, ruling->node->input_count, has_slices);
}

static bool cut_broadcast(const Ruling *ruling) {
  return value_elements(ruling->node->inputs[1]) && broadcast(ruling, 1, 0);
}

static bool cut_products(const Ruling *ruling) { return broadcast(ruling, 2, 2); }

// Weights are inputs 1 and 2, or packed as vectors. A residual or more channels may be constants
// too.
static bool cut_layer(const Ruling *ruling) {
  const int64_t length = ruling->shape->dims[ruling->cut.axis];
  for (int i = 0; i < ruling->node->input_count; i++) {
    const Shape *shape = input_of(ruling, i);
    if (i == 1 || i == 2 || (i > 0 && shape->rank == 1)) continue;
    if (shape->rank != ruling->shape->rank || shape->dims[ruling->cut.axis] != length) return false;
    ruling->cuts->inputs[i] = ruling->cut;
  }
  ruling->cuts->outputs[0] = ruling->cut;
  return true;
}

static bool cut_dense(const Ruling *ruling) {
  return ruling->cut.axis < ruling->shape->rank - 1 && cut_layer(ruling);
}

static bool cut_image_layer(const Ruling *ruling) {
  return ruling->cut.axis == 0 && cut_layer(ruling);
}

static bool cut_images(const Ruling *ruling) { return ruling->cut.axis == 0 && cut_first(ruling); }

// The units divide the first head axis, which must be the tensor's outermost or a mere repeat.
static bool cut_heads(const Ruling *ruling, const HeadLayout *layout, const Shape *shape,
                      Cut *cut) {
  const StridedAxis first = layout->head_axes[0];
  const int64_t units = ruling->cutter->units, count = shape_count(shape);
  if (layout->head_rank == 0 || first.count % units) return false;
  return first.stride == 0 ||
         (first.count * first.stride == count && cut_by_length(ruling, shape, count / units, cut));
}

// The units are the rows. All other axes must lie within one row, or step over all of them.
static bool cut_queries(const Ruling *ruling, const HeadLayout *layout, const Shape *shape,
                        Cut *cut) {
  const StridedAxis rows = layout->rows;
  if (rows.count != ruling->cutter->units) return false;
  for (int i = 0; rows.stride && i <= layout->head_rank; i++) {
    const StridedAxis axis = i < layout->head_rank ? layout->head_axes[i] : layout->columns;
    const bool is_outside = i < layout->head_rank && axis.stride % (rows.count * rows.stride) == 0;
    if (!is_outside && axis.count * axis.stride > rows.stride) return false;
  }
  return rows.stride == 0 || cut_by_length(ruling, shape, rows.stride, cut);
}

static bool divide_attention(const Ruling *ruling, bool by_queries) {
  Attention plan;
  attention_from_attr(&plan, node_attr(ruling->node, "plan"));
  NodeCuts *cuts = ruling->cuts;
  cuts->divides_queries = by_queries;
  __typeof__(cut_heads) *divide = by_queries ? cut_queries : cut_heads;
  for (int operand = 0, i = 0; operand < ATTENTION_OPERANDS; i += attention_has(&plan, operand++)) {
    if (!attention_has(&plan, operand)) continue;
    cuts->inputs[i] = (Cut){0};
    if (by_queries && (operand == ATTENTION_KEY || operand == ATTENTION_VALUE)) continue;
    if (!divide(ruling, &plan.operands[operand], input_of(ruling, i), &cuts->inputs[i]))
      return false;
  }
  return divide(ruling, &plan.output, output_of(ruling), cuts->outputs) &&
         cut_equal(cuts->inputs[ruling->lead], ruling->cut);
}

static bool cut_attention(const Ruling *ruling) {
  return divide_attention(ruling, false) || divide_attention(ruling, true);
}

static bool cut_between_turns(const Ruling *ruling, int states, int sequences_end) {
  const Node *node = ruling->node;
  const int64_t turns = node_attr(node, "turns")->integer;
  if (!ruling->cutter->may_carry || turns != ruling->cutter->units) return false;
  for (int i = 0; i < sequences_end; i++) {
    if (i >= states && input_of(ruling, i)->dims[0] != turns) return false;
    ruling->cuts->inputs[i] = i < states ? (Cut){.kind = CUT_CARRIED} : sliced_along(0, 1);
  }
  for (int i = 0; i < node->output_count; i++) {
    ruling->cuts->outputs[i] = i < states ? (Cut){.kind = CUT_CARRIED} : sliced_along(0, 1);
  }
  return true;
}

// Only then is each part of a constant the same as its beginning.
static bool is_uniform(const Tensor *tensor) {
  const size_t size = dtype_size(tensor->type);
  return memcmp(tensor->data, (char *)tensor->data + size, tensor_size(tensor) - size) == 0;
}

static bool cut_body_node(const Cutter *cutter, NodeCuts *cuts, const Node *node) {
  if (node->body_count || node_has(node, OP_STATEFUL)) return false;
  if (node->output_count == 1 && node->outputs[0].data) return true;
  Cut cut;
  const int lead = find_cut_input(cuts, node, &cut);
  if (lead < 0) return leave_whole(cutter, cuts, node);
  if (!cut_node(cutter, cuts, node, lead, cut)) return false;
  for (int i = 0; i < node->input_count; i++) {
    const Tensor *constant = value_elements(node->inputs[i]);
    if (constant && cuts[node->id].inputs[i].kind && !is_uniform(constant)) return false;
  }
  return true;
}

static void *cutter_alloc(const Cutter *cutter, int count, size_t size) {
  void *items = arena_alloc(cutter->arena, (size_t)count, size);
  rewriter_allocated(cutter->rewriter, items);
  return items;
}

// Guesses that the body's parameters with a row for each unit are the ones to cut.
static bool cut_across_turns(const Ruling *ruling, int states, int sequences_end) {
  const Cutter *cutter = ruling->cutter;
  const Graph *body = ruling->node->bodies[0];
  NodeCuts *own = ruling->cuts;
  own->body = cutter_alloc(cutter, body->nodes.count, sizeof(NodeCuts));
  if (!own->body) return false;
  const int64_t step = ruling->cut.step;
  for (int n = 0; n < body->nodes.count; n++) {
    const Node *node = body->nodes.items[n];
    if (n >= body->parameters.count) {
      if (!cut_body_node(cutter, own->body, node)) return false;
      continue;
    }
    const Shape *shape = &node->outputs[0].shape;
    if (!leave_whole(cutter, own->body, node)) return false;
    if (shape->rank < 1 || shape->dims[0] != cutter->units * step) continue;
    own->body[n].outputs[0] = sliced_along(0, step);
    own->inputs[n] = sliced_along(n >= states && n < sequences_end, step);
  }
  for (int i = 0; i < body->results.count; i++) {
    const Value result = body->results.items[i];
    const Cut *made = own->body[result.node->id].outputs;
    if (!made || !cut_equal(made[result.index], sliced_along(0, step))) return false;
    if (i < states && own->inputs[i].kind != CUT_SLICED) return false;
    own->outputs[i] = sliced_along(i >= states, step);
  }
  return true;
}

static bool cut_scan(const Ruling *ruling) {
  const int states = node_attr(ruling->node, "Tstate")->count;
  const int sequences_end = states + node_attr(ruling->node, "Tsequences")->count;
  const bool cuts_turns =
      ruling->lead >= states && ruling->lead < sequences_end && ruling->cut.axis == 0;
  return (cuts_turns ? cut_between_turns : cut_across_turns)(ruling, states, sequences_end);
}

// GatherV2 is absent, since its errors give a position, which would be that in a part.
static const struct {
  const char *type;
  bool (*apply)(const Ruling *ruling);
} rules[] = {
    {"_Dense", cut_dense},
    {"_Pointwise", cut_chain},
    {"Reshape", cut_reshape},
    {"_Conv", cut_image_layer},
    {"_JoinedConv", cut_image_layer},
    {"_Depthwise", cut_image_layer},
    {"_Bottleneck", cut_image_layer},
    {"_Normalize", cut_normalize},
    {"_Attention", cut_attention},
    {"_Scan", cut_scan},
    {"Transpose", cut_transpose},
    {"ConcatV2", cut_concat},
    {"Split", cut_split},
    {"SplitV", cut_first},
    {"Slice", cut_first},
    {"Tile", cut_first},
    {"Pad", cut_first},
    {"ZerosLike", cut_first},
    {"StridedSlice", cut_strided_slice},
    {"Pack", cut_pack},
    {"Unpack", cut_unpack},
    {"BroadcastTo", cut_broadcast},
    {"ReverseV2", cut_beside_axes},
    {"Sum", cut_beside_axes},
    {"Mean", cut_beside_axes},
    {"Max", cut_beside_axes},
    {"Softmax", cut_softmax},
    {"BatchMatMulV2", cut_products},
    {"MaxPool", cut_images},
    {"AvgPool", cut_images},
};

static bool apply_rule(const Ruling *ruling) {
  for (int i = 0; i < COUNT_OF(rules); i++) {
    if (node_is(ruling->node, rules[i].type)) return rules[i].apply(ruling);
  }
  return cut_formula(ruling);
}

static bool has_plain_elements(const Tensor *tensor) {
  return dtype_is_plain(tensor->type) && tensor_count(tensor) > 0;
}

bool has_plain_values(const Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    if (!has_plain_elements(value_tensor(node->inputs[i]))) return false;
  }
  for (int i = 0; i < node->output_count; i++) {
    if (!has_plain_elements(&node->outputs[i])) return false;
  }
  return node->output_count > 0;
}

bool leave_whole(const Cutter *cutter, NodeCuts *cuts, const Node *node) {
  Cut *all = cutter_alloc(cutter, node->input_count + node->output_count, sizeof *all);
  if (all) cuts[node->id] = (NodeCuts){all, all + node->input_count, NULL, false};
  return all != NULL;
}

bool cut_node(const Cutter *cutter, NodeCuts *cuts, const Node *node, int lead, Cut cut) {
  if (cut.kind != CUT_SLICED || !has_plain_values(node) || !leave_whole(cutter, cuts, node)) {
    return false;
  }
  NodeCuts *own = &cuts[node->id];
  const Ruling ruling = {cutter, node, lead, cut, value_shape(node->inputs[lead]), own};
  bool fits = apply_rule(&ruling) && cut_equal(own->inputs[lead], cut);
  for (int i = 0; fits && i < node->input_count; i++) {
    const Cut *made = cuts[node->inputs[i].node->id].outputs;
    fits = !made || (own->inputs[i].kind != CUT_CARRIED &&
                     cut_equal(own->inputs[i], made[node->inputs[i].index]));
  }
  if (!fits) *own = (NodeCuts){0};
  return fits;
}

int find_cut_input(const NodeCuts *cuts, const Node *node, Cut *cut) {
  for (int i = 0; i < node->input_count; i++) {
    const Cut *made = cuts[node->inputs[i].node->id].outputs;
    if (!made || made[node->inputs[i].index].kind == CUT_WHOLE) continue;
    *cut = made[node->inputs[i].index];
    return i;
  }
  return -1;
}
