// Rules for ops that move elements.
#include "autodiff/rule.h"
#include "base/macros.h"

static void identity_n(Backward *backward) {
  for (int i = 0; i < backward->step->input_count; i++) {
    const bool has_zeros = backward->wants[i] && term_type(backward->x[i]) != DT_RESOURCE;
    backward->dx[i].values = has_zeros ? rule_dy(backward, i) : backward->dy[i];
  }
}

static void prevent(Backward *backward) {
  SHEET_FAIL(backward->sheet, CODE_NOT_FOUND, "it is prevented: %s",
             rule_attr(backward, "message")->string.data);
}

static void give_outputs(Backward *backward, int first_input, int count, Term outputs) {
  for (int i = 0; i < count; i++) backward->dx[first_input + i].values = term_output(outputs, i);
}

static void concat(Backward *backward) {
  const int count = backward->step->input_count - 1;
  const int first = same_text(backward->step->op, "Concat");
  const Term axis = term_cast(backward->x[first ? 0 : count], DT_INT32);
  Term *lengths = terms_create(backward->sheet, count);
  if (!lengths) return;
  for (int i = 0; i < count; i++) {
    const Term part = backward->x[first + i];
    lengths[i] = MATH("shape(part)[axis]", part, axis);
  }
  const Term sizes = term_apply(backward->sheet, "Pack", (Terms){lengths, count}, NO_ATTRS);
  give_outputs(
      backward, first, count,
      OP_WITH("SplitV", ATTRS(int_attr("num_split", count)), backward->dy[0], sizes, axis));
}

static void split(Backward *backward) {
  const bool is_even = same_text(backward->step->op, "Split");
  const Terms parts = rule_all_dy(backward, backward->x[is_even ? 0 : 2]);
  backward->dx[is_even].values =
      parts.count == 2 ? parts.items[0] : term_apply(backward->sheet, "ConcatV2", parts, NO_ATTRS);
}

static void pack(Backward *backward) {
  const int count = backward->step->input_count;
  const Attrs attrs = ATTRS(int_attr("num", count), *rule_attr(backward, "axis"));
  give_outputs(backward, 0, count, OP_WITH("Unpack", attrs, backward->dy[0]));
}

static void unpack(Backward *backward) {
  backward->dx[0].values = term_apply(backward->sheet, "Pack", rule_all_dy(backward, NULL),
                                      ATTRS(*rule_attr(backward, "axis")));
}

static bool is_first_axis(Term axis, Term x) {
  const Tensor *known = term_tensor(axis);
  const int rank = term_static_shape(x)->rank;
  if (!known->data || tensor_count(known) != 1) return false;
  return tensor_int(known, 0) == 0 || (rank > 0 && tensor_int(known, 0) == -rank);
}

// Sees the table as [batch, outer, length, inner], and adds each gathered row to its own.
static Term scatter_along(const Backward *backward, Term axis, int64_t batch_dims) {
  Term split = term_int(backward->sheet, batch_dims);
  if (batch_dims < 0) split = RULE_MATH(backward, "split + rank(b)", split);
  axis = RULE_MATH(backward, "FloorMod(int(axis), rank(a))", axis);
  const Term dims = term_shape(backward->x[0]), length = MATH("dims[axis]", dims, axis);
  const Term batch = MATH("Prod(dims[:split], 0)", dims, split);
  const Term outer = MATH("Prod(dims[split:axis], 0)", dims, split, axis);
  const Term inner = MATH("Prod(dims[axis + 1:], 0)", dims, axis);
  const Term picks = RULE_MATH(backward, "Prod(shape(b)[split:], 0)", split);
  const Term rows = RULE_MATH(backward,
                              "Reshape(Range(0, batch * outer, 1) * length, [batch, outer, 1]) + "
                              "Reshape(int(b), [batch, 1, picks])",
                              batch, outer, length, picks);
  return RULE_MATH(backward,
                   "Reshape(UnsortedSegmentSum(Reshape(dy, [batch, outer, picks, inner]), rows, "
                   "batch * outer * length), dims)",
                   batch, outer, picks, inner, rows, length, dims);
}

static void gather(Backward *backward) {
  const Attr *attr = rule_attr(backward, "batch_dims");
  const int64_t batch_dims = attr ? attr->integer : 0;
  Term axis =
      backward->step->input_count > 2 ? backward->x[2] : term_int(backward->sheet, batch_dims);
  if (batch_dims < 0 && backward->step->input_count == 2)
    axis = RULE_MATH(backward, "axis + rank(b)", axis);
  if (batch_dims || !is_first_axis(axis, backward->x[0])) {
    backward->dx[0].values = scatter_along(backward, axis, batch_dims);
    return;
  }
  backward->dx[0].values =
      rule_formula(backward, "Reshape(dy, ConcatV2([size(b)], shape(a)[1:], 0))");
  backward->dx[0].indices = rule_formula(backward, "Reshape(b, [size(b)])");
}

// Ties share the gradient.
static void scatter_extreme(Backward *backward) {
  const Term kept = rule_formula(backward, "cast(a == y, a)");
  const Term won = rule_formula(backward, "cast(c == GatherNd(y, b), c)");
  const Term share = RULE_MATH(backward, "dy / TensorScatterAdd(kept, b, won)", kept, won);
  GIVE(backward, 0, "share * kept", share, kept);
  GIVE(backward, 2, "GatherNd(share, b) * won", share, won);
}

static void partition(Backward *backward) {
  const int count = backward->step->output_count;
  const Term places =
      rule_formula(backward, "DynamicPartition(Reshape(Range(0, size(b), 1), shape(b)), b, ...)");
  Term *inputs = terms_create(backward->sheet, 2 * count);
  if (!inputs) return;
  for (int i = 0; i < count; i++) {
    inputs[i] = term_output(places, i);
    inputs[count + i] = rule_dy(backward, i);
  }
  const Term rows =
      term_apply(backward->sheet, "DynamicStitch", (Terms){inputs, 2 * count}, NO_ATTRS);
  GIVE(backward, 0, "Reshape(rows, shape(a))", rows);
}

static void stitch(Backward *backward) {
  const int count = backward->step->input_count / 2;
  for (int i = 0; i < count; i++) {
    const Term places = backward->x[i];
    GIVE(backward, count + i, "GatherV2(dy, places, 0)", places);
  }
}

// One value may stand for all that are listed.
static void sparse_to_dense(Backward *backward) {
  const Term listed = rule_formula(backward, "GatherNd(dy, Reshape(a, [-1, size(b)]))");
  GIVE(backward, 2, "listed", listed);
  GIVE(backward, 3, "Sum(Reshape(dy, [-1]), 0) - Sum(listed, 0)", listed);
}

static const Rule rules[] = {
    {.ops = "StopGradient ZerosLike OnesLike"},
    {"PreventGradient", .write = prevent},
    {"Identity Snapshot DeepCopy GuaranteeConst EnsureShape PlaceholderWithDefault "
     "CheckNumerics CheckNumericsV2 ReadVariableOp",
     .flags = PASSES},
    {"Print", .dx = {"dy"}},
    {"IdentityN", .write = identity_n},
    {"Reshape ExpandDims Squeeze", .dx = {"Reshape(dy, shape(a))"}},
    {"Transpose", .dx = {"Transpose(dy, InvertPermutation(FloorMod(int(b), rank(a))))"}},
    {"ConjugateTranspose",
     .dx = {"ConjugateTranspose(dy, InvertPermutation(FloorMod(int(b), rank(a))))"}},
    {"BroadcastTo", .dx = {"dy"}, BROADCASTS},
    {"Fill", .dx = {NULL, "dy"}, BROADCASTS},
    {"OneHot",
     .dx = {NULL, NULL, "dy * OneHot(a, b, cast(1, c), 0, ...)",
            "dy * OneHot(a, b, cast(0, c), 1, ...)"},
     BROADCASTS},
    {"Range", .dx = {"dy", NULL, "dy * cast(Range(0, size(y), 1), y)"}, BROADCASTS},
    {"LinSpace", .dx = {"dy * LinSpace(cast(1, y), 0, c)", "dy * LinSpace(cast(0, y), 1, c)"},
     BROADCASTS},
    {"Tile", .dx = {"Reshape(Sum(Reshape(dy, Reshape([int(b), shape(a), axis=1], [-1])), "
                    "Range(0, rank(a) * 2, 2)), shape(a))"}},

    {"Concat ConcatV2", .write = concat},
    {"Split SplitV", .write = split},
    {"Pack", .write = pack},
    {"Unpack", .write = unpack},
    {"Slice", .dx = {"Pad(dy, [int(b), shape(a) - shape(y) - int(b), axis=1])"}},
    {"StridedSlice", .dx = {"StridedSliceGrad(cast(shape(a), b), b, c, d, dy, ...)"}},
    {"StridedSliceGrad", .dx = {[4] = "StridedSlice(dy, b, c, d, ...)"}},
    {"TensorStridedSliceUpdate",
     .dx = {"TensorStridedSliceUpdate(dy, b, c, d, ZerosLike(e), ...)",
            [4] = "StridedSlice(dy, b, c, d, ...)"},
     BROADCASTS},
    {"Pad", .dx = {"Slice(dy, Unpack(int(b), num=2, axis=1), shape(a))"}},
    {"PadV2", .dx = {"Slice(dy, Unpack(int(b), num=2, axis=1), shape(a))", NULL,
                     "Sum(Reshape(dy * PadV2(ZerosLike(a), b, 1), [-1]), 0)"}},
    {"MirrorPad", .dx = {"MirrorPadGrad(dy, b, ...)"}},
    {"MirrorPadGrad", .dx = {"MirrorPad(dy, b, ...)"}},

    {"Reverse", .dx = {"Reverse(dy, b)"}},
    {"ReverseV2", .dx = {"ReverseV2(dy, b)"}},
    {"ReverseSequence", .dx = {"ReverseSequence(dy, b, ...)"}},
    {"Roll", .dx = {"Roll(dy, -b, c)"}},
    {"SpaceToBatch", .dx = {"BatchToSpace(dy, b, ...)"}},
    {"BatchToSpace", .dx = {"SpaceToBatch(dy, b, ...)"}},
    {"SpaceToBatchND", .dx = {"BatchToSpaceND(dy, b, c)"}},
    {"BatchToSpaceND", .dx = {"SpaceToBatchND(dy, b, c)"}},
    {"SpaceToDepth", .dx = {"DepthToSpace(dy, ...)"}},
    {"DepthToSpace", .dx = {"SpaceToDepth(dy, ...)"}},

    {"Gather GatherV2 ResourceGather", .write = gather},
    {"GatherNd ResourceGatherNd", .dx = {"ScatterNd([b], [dy], cast(shape(a), b))"}},
    {"ScatterNd", .dx = {NULL, "GatherNd(dy, a)"}},
    {"TensorScatterAdd ScatterNdNonAliasingAdd", .dx = {"dy", NULL, "GatherNd(dy, b)"}},
    {"TensorScatterSub", .dx = {"dy", NULL, "-GatherNd(dy, b)"}},
    {"TensorScatterUpdate",
     .dx = {"TensorScatterUpdate(dy, b, ZerosLike(c))", NULL, "GatherNd(dy, b)"}},
    {"TensorScatterMax TensorScatterMin", .write = scatter_extreme},
    {"DynamicPartition", .write = partition},
    {"DynamicStitch ParallelDynamicStitch", .write = stitch},
    {"SparseToDense", .flags = BROADCASTS, sparse_to_dense},
    {"SparseTensorDenseAdd", .dx = {NULL, "GatherNd(dy, a)", NULL, "dy"}},
};

const Rules array_rules = {rules, COUNT_OF(rules)};
