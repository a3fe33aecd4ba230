// Rules for image ops.
#include "autodiff/rule.h"
#include "base/macros.h"

// The same op on the pixels' numbers says where each part of a patch came from, and 0 for padding.
static void patches(Backward *backward) {
  const Term grid = rule_formula(backward, "shape(a)[:3]"), count = MATH("Prod(grid, 0)", grid);
  const Term sources = RULE_MATH(
      backward,
      "ExtractImagePatches(ExpandDims(Reshape(Range(1, count + 1, 1), grid), 3), ...) - 1", count,
      grid);
  GIVE(
      backward, 0,
      "Reshape(UnsortedSegmentSum(Reshape(dy, ConcatV2(shape(sources), shape(a)[3:], 0)), sources, "
      "count), shape(a))",
      sources, count);
}

// With high and low for the greatest and least channel, the value is high, the saturation is
// (high - low) / high, and the hue is a sixth of (next - previous) / (high - low) and a constant.
// As in TensorFlow, a channel that is at 0 takes no gradient from the saturation.
static void hsv(Backward *backward) {
  const Term high = rule_formula(backward, "OneHot(ArgMax(a, -1), 3, cast(1, a), 0)");
  const Term low =
      rule_formula(backward, "OneHot(2 - ArgMin(ReverseV2(a, [-1]), -1), 3, cast(1, a), 0)");
  const Term turn = MATH("Roll(high, 1, -1) - Roll(high, 2, -1)", high);
  const Term value = RULE_MATH(backward, "Sum(a * high, -1, keep_dims=true)", high);
  const Term range = RULE_MATH(backward, "value - Sum(a * low, -1, keep_dims=true)", value, low);
  const Term angle =
      RULE_MATH(backward, "DivNoNan(Sum(a * turn, -1, keep_dims=true), range)", turn, range);
  const Term hue =
      MATH("DivNoNan(turn - angle * (high - low), range * 6)", turn, angle, high, low, range);
  const Term saturation = MATH("DivNoNan(high - low - DivNoNan(range, value) * high, Relu(value))",
                               high, low, range, value);
  const Term dh = rule_formula(backward, "Split(-1, dy, num_split=3)");
  const Term ds = term_output(dh, 1), dv = term_output(dh, 2);
  GIVE(backward, 0, "dh * hue + SelectV2(a > 0, ds * saturation, 0) + dv * high", dh, hue, ds,
       saturation, dv, high);
}

static const Rule rules[] = {
    {"ResizeNearestNeighbor", .dx = {"ResizeNearestNeighborGrad(dy, shape(a)[1:3], ...)"}},
    {"ResizeNearestNeighborGrad", .dx = {"ResizeNearestNeighbor(dy, shape(a)[1:3], ...)"}},
    {"ResizeBilinear", .dx = {"ResizeBilinearGrad(dy, a, ...)"}},
    {"ResizeBilinearGrad", .dx = {"ResizeBilinear(dy, shape(a)[1:3], ...)"}},
    {"ResizeBicubic", .dx = {"ResizeBicubicGrad(dy, a, ...)"}},
    {"ResizeBicubicGrad", .dx = {"ResizeBicubic(dy, shape(a)[1:3], ...)"}},
    {"ScaleAndTranslate", .dx = {"cast(ScaleAndTranslateGrad(dy, cast(a, dy), c, d, ...), a)"}},
    {"ScaleAndTranslateGrad", .dx = {"ScaleAndTranslate(dy, shape(a)[1:3], c, d, ...)"}},
    {"CropAndResize", .dx = {"CropAndResizeGradImage(dy, b, c, shape(a), ...)",
                             "CropAndResizeGradBoxes(dy, a, b, c)"}},
    {"Dilation2D",
     .dx = {"Dilation2DBackpropInput(a, b, dy, ...)", "Dilation2DBackpropFilter(a, b, dy, ...)"}},
    {"ExtractImagePatches", .write = patches},
    {"RGBToHSV", .write = hsv},
};

const Rules image_rules = {rules, COUNT_OF(rules)};
