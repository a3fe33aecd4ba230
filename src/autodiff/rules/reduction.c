// Rules for reductions, scans, segments and sorting.
#include "autodiff/rule.h"
#include "base/macros.h"

// Not 0 for each axis that is reduced.
static Term reduced_axes(const Backward *backward) {
  const Term axes = rule_formula(backward, "FloorMod(Reshape(int(b), [-1]), Maximum(rank(a), 1))");
  return RULE_MATH(backward, "UnsortedSegmentSum(OnesLike(axes), axes, rank(a))", axes);
}

// Something shaped as the result, with the reduced axes put back.
static Term with_axes(const Backward *backward, Term reduced) {
  if (rule_flag(backward, "keep_dims") || !term_static_shape(backward->y[0])->rank) return reduced;
  const Term axes = reduced_axes(backward);
  return RULE_MATH(backward, "Reshape(reduced, SelectV2(axes > 0, 1, shape(a)))", reduced, axes);
}

static void sum(Backward *backward) {
  const Term each = with_axes(backward, backward->dy[0]);
  GIVE(backward, 0, "BroadcastTo(each, shape(a))", each);
}

static void mean(Backward *backward) {
  const Term each = with_axes(
      backward, rule_formula(backward, "dy / cast(FloorDiv(size(a), Maximum(size(y), 1)), dy)"));
  GIVE(backward, 0, "BroadcastTo(each, shape(a))", each);
}

// Ties share the gradient.
static void extreme(Backward *backward) {
  const Term best = with_axes(backward, backward->y[0]),
             each = with_axes(backward, backward->dy[0]);
  const Term won = RULE_MATH(backward, "cast(a == best, a)", best);
  GIVE(backward, 0, "won / Sum(won, b, keep_dims=true) * each", won, each);
}

static void norm(Backward *backward) {
  const Term scale = with_axes(backward, rule_formula(backward, "dy / y"));
  GIVE(backward, 0, "a * scale", scale);
}

// The product of the others is taken without dividing, since a factor may be 0.
static void product(Backward *backward) {
  const Term axes = reduced_axes(backward), each = with_axes(backward, backward->dy[0]);
  const Term order = RULE_MATH(backward, "TopKV2(axes, rank(a)).1", axes);
  const Term moved = RULE_MATH(backward, "Transpose(a, order)", order);
  const Term rows = RULE_MATH(
      backward, "Reshape(moved, [Prod(SelectV2(axes > 0, shape(a), 1), 0), size(y)])", moved, axes);
  const Term others = MATH(
      "Cumprod(rows, 0, exclusive=true) * Cumprod(rows, 0, exclusive=true, reverse=true)", rows);
  GIVE(backward, 0, "each * Transpose(Reshape(others, shape(moved)), InvertPermutation(order))",
       each, others, moved, order);
}

static Term scan_back(const Backward *backward, const char *op, Term x) {
  const Attr reverse = bool_attr("reverse", !rule_flag(backward, "reverse"));
  return OP_WITH(op, ATTRS(*rule_attr(backward, "exclusive"), reverse), x, backward->x[1]);
}

static void running_sum(Backward *backward) {
  backward->dx[0].values = scan_back(backward, "Cumsum", backward->dy[0]);
}

// Dividing fails at a factor of 0. Only the first of those has a gradient: that of a 1 in its
// place.
static void running_product(Backward *backward) {
  const Term is_first_zero = rule_formula(
      backward, "LogicalAnd(a == 0, Cumsum(int(a == 0), b, exclusive=false, ...) == 1)");
  const Term without_it =
      RULE_MATH(backward, "dy * Cumprod(SelectV2(is_first_zero, 1, a), b, ...)", is_first_zero);
  const Term at_zero = scan_back(backward, "Cumsum", without_it);
  const Term later = scan_back(backward, "Cumsum", rule_formula(backward, "dy * y"));
  GIVE(backward, 0, "SelectV2(is_first_zero, at_zero, DivNoNan(later, a))", is_first_zero, at_zero,
       later);
}

// The share of the positive weights. Logarithms keep it from overflowing, and e^-10000 is 0.
static Term log_sum_share(const Backward *backward, Term w) {
  const Term logs =
      RULE_MATH(backward, "SelectV2(w > 0, Log(SelectV2(w > 0, w, 1)), -10000) - y", w);
  const Term total = scan_back(backward, "CumulativeLogsumexp", logs);
  return RULE_MATH(backward, "Exp(total + a)", total);
}

static void running_log_sum(Backward *backward) {
  const Term positive = log_sum_share(backward, backward->dy[0]);
  const Term negative = log_sum_share(backward, OP("Neg", backward->dy[0]));
  GIVE(backward, 0, "positive - negative", positive, negative);
}

// Each element's row of `rows`, with zeros for one whose segment is negative.
static Term from_segments(const Backward *backward, Term rows) {
  const Term zeros = term_zeros(MATH("ConcatV2([1], shape(rows)[1:], 0)", rows), term_type(rows));
  return RULE_MATH(backward, "GatherV2(ConcatV2(zeros, rows, 0), Maximum(b, -1) + 1, 0)", zeros,
                   rows);
}

static Term per_segment(const Backward *backward, const char *op, Term x) {
  return OP(op, x, backward->x[1], rule_formula(backward, "shape(y)[0]"));
}

static void segment_sum(Backward *backward) {
  backward->dx[0].values = from_segments(backward, backward->dy[0]);
}

static Term share_out(const Backward *backward, Term weights) {
  const Term totals = per_segment(backward, "UnsortedSegmentSum", weights);
  return OP("Mul", weights, from_segments(backward, OP("DivNoNan", backward->dy[0], totals)));
}

static void segment_mean(Backward *backward) {
  backward->dx[0].values = share_out(backward, OP("OnesLike", backward->x[0]));
}

static void segment_extreme(Backward *backward) {
  const Term best = from_segments(backward, backward->y[0]);
  backward->dx[0].values = share_out(backward, RULE_MATH(backward, "cast(a == best, a)", best));
}

// A factor has a gradient only if no other in its segment is 0.
static void segment_product(Backward *backward) {
  const Term is_zero = rule_formula(backward, "int(a == 0)");
  const Term factors = rule_formula(backward, "SelectV2(a == 0, 1, a)");
  const Term zeros = from_segments(backward, per_segment(backward, "UnsortedSegmentSum", is_zero));
  const Term products = per_segment(backward, "UnsortedSegmentProd", factors);
  const Term all = from_segments(backward, OP("Mul", backward->dy[0], products));
  GIVE(backward, 0, "SelectV2(zeros == is_zero, all / factors, 0)", zeros, is_zero, all, factors);
}

static void sparse_segments(Backward *backward) {
  Term rows = backward->dy[0];
  if (!strstr(backward->step->op, "Sum")) {
    Term count = rule_formula(backward, "cast(UnsortedSegmentSum(OnesLike(c), c, shape(y)[0]), y)");
    if (strstr(backward->step->op, "SqrtN")) count = OP("Sqrt", count);
    rows = RULE_MATH(
        backward, "DivNoNan(dy, Reshape(count, ConcatV2(shape(count), OnesLike(shape(y)[1:]), 0)))",
        count);
  }
  backward->dx[0] = (Gradient){RULE_MATH(backward, "GatherV2(rows, c, 0)", rows), backward->x[1]};
}

static void top_k(Backward *backward) {
  const Term places = backward->y[1], outer = rule_formula(backward, "shape(a)[:-1]");
  const Term starts = RULE_MATH(
      backward, "Reshape(Range(0, Prod(outer, 0), 1) * shape(a)[-1], ConcatV2(outer, [1], 0))",
      outer);
  GIVE(backward, 0, "Reshape(UnsortedSegmentSum(dy, starts + int(places), size(a)), shape(a))",
       starts, places);
}

static void nth_element(Backward *backward) {
  const Term won = rule_formula(backward, "cast(a == ExpandDims(y, -1), a)");
  GIVE(backward, 0, "won / Sum(won, -1, keep_dims=true) * ExpandDims(dy, -1)", won);
}

static const Rule rules[] = {
    {"Sum", .write = sum},
    {"Mean", .write = mean},
    {"Max Min", .write = extreme},
    {"EuclideanNorm", .write = norm},
    {"Prod", .flags = ANALYTIC, product},
    {"L2Loss", .dx = {"a * dy"}},
    {"Cumsum", .write = running_sum},
    {"Cumprod", .flags = ANALYTIC, running_product},
    {"CumulativeLogsumexp", .write = running_log_sum},
    {"SegmentSum", .dx = {"GatherV2(dy, b, 0)"}},
    {"UnsortedSegmentSum", .write = segment_sum},
    {"SegmentMean", .write = segment_mean},
    {"SegmentMax SegmentMin UnsortedSegmentMax UnsortedSegmentMin", .write = segment_extreme},
    {"SegmentProd UnsortedSegmentProd", .flags = ANALYTIC, segment_product},
    {"SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "
     "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
     .write = sparse_segments},
    {"TopK TopKV2", .write = top_k},
    {"NthElement", .write = nth_element},
};

const Rules reduction_rules = {rules, COUNT_OF(rules)};
