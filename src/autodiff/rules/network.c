// Rules for convolutions, pools, normalization and losses.
#include "autodiff/rule.h"
#include "autodiff/tape.h"
#include "base/macros.h"

// The second output is the softmax less the labels.
static void cross_entropy(Backward *backward) {
  const Term excess = backward->y[1], d_excess = backward->dy[1];
  if (backward->dy[0]) {
    GIVE(backward, 0, "ExpandDims(dy, -1) * excess", excess);
    GIVE(backward, 1, "ExpandDims(-dy, -1) * LogSoftmax(a)", excess);
  }
  if (!d_excess) return;
  const Term p = OP("Softmax", backward->x[0]);
  const Term d_logits = MATH("(d_excess - Sum(d_excess * p, -1, keep_dims=true)) * p", d_excess, p);
  Gradient *dx = backward->dx;
  dx[0].values = gradient_add(dx[0].values, (Gradient){d_logits, NULL});
  if (backward->wants[1])
    dx[1].values = gradient_add(dx[1].values, (Gradient){OP("Neg", d_excess), NULL});
}

static Term real_attr(const Backward *backward, const char *name) {
  return term_real(backward->sheet, rule_attr(backward, name)->real);
}

// The statistics that it gives out count as constants, as they do in TensorFlow.
static void batch_norm(Backward *backward) {
  if (!backward->dy[0]) return;
  const Term *saved = rule_flag(backward, "is_training") ? backward->y : backward->x;
  const Term mean = saved[3], variance = saved[4];
  const Term dx = RULE_MATH(backward, "FusedBatchNormGradV3(dy, a, b, mean, variance, mean, ...)",
                            mean, variance);
  for (int i = 0; i < 3; i++) backward->dx[i].values = term_output(dx, i);
  if (saved == backward->y) return;
  const Term d_scale = term_output(dx, 1), d_offset = term_output(dx, 2);
  const Term epsilon = real_attr(backward, "epsilon");
  GIVE(backward, 3, "-d_offset * b * Rsqrt(e + epsilon)", d_offset, epsilon);
  GIVE(backward, 4, "d_scale * b * -0.5 / (e + epsilon)", d_scale, epsilon);
}

static int expand_batch_norm_gradient(const Backward *backward, const Term *inputs, Term *outputs) {
  const bool has_channels_first = rule_attr(backward, "data_format")->string.data[1] == 'C';
  const bool is_training = rule_flag(backward, "is_training");
  const DType type = term_type(inputs[2]);
  const Term g = term_cast(inputs[0], type), x = term_cast(inputs[1], type);
  const Term axes = has_channels_first ? MATH("ConcatV2([0], Range(2, rank(x), 1), 0)", x)
                                       : MATH("Range(0, rank(x) - 1, 1)", x);
  const Term layout = has_channels_first ? MATH("ConcatV2([-1], OnesLike(shape(x)[2:]), 0)", x)
                                         : term_ints(x->sheet, &(int64_t){-1}, 1);
  const Term scale = OP("Reshape", inputs[2], layout), epsilon = real_attr(backward, "epsilon");
  const Term mean = is_training ? MATH("Mean(x, axes, keep_dims=true)", x, axes)
                                : OP("Reshape", inputs[3], layout);
  const Term variance = is_training
                            ? MATH("Mean(Square(x - mean), axes, keep_dims=true)", x, mean, axes)
                            : OP("Reshape", inputs[4], layout);
  const Term gain = MATH("Rsqrt(variance + epsilon)", variance, epsilon);
  const Term z = MATH("(x - mean) * gain", x, mean, gain);
  const Term free_part =
      is_training
          ? MATH("g - Mean(g, axes, keep_dims=true) - z * Mean(g * z, axes, keep_dims=true)", g, z,
                 axes)
          : g;
  outputs[0] =
      term_cast(MATH("free_part * scale * gain", free_part, scale, gain), term_type(inputs[1]));
  outputs[1] = MATH("Sum(g * z, axes)", g, z, axes);
  outputs[2] = OP("Sum", g, axes);
  return 3;
}

static void batch_norm_gradient(Backward *backward) {
  differentiate_expansion(backward, expand_batch_norm_gradient);
}

static void ctc_loss(Backward *backward) {
  const Term slopes = backward->y[1];
  if (backward->dy[0]) GIVE(backward, 0, "ExpandDims(dy, -1) * slopes", slopes);
}

// A sum over neighbouring channels is a product with a band of ones.
static void local_response(Backward *backward) {
  const Term alpha = real_attr(backward, "alpha"), beta = real_attr(backward, "beta");
  const Term bias = real_attr(backward, "bias"), depth = rule_formula(backward, "shape(a)[3]");
  const int64_t radius = MIN(rule_attr(backward, "depth_radius")->integer, INT32_MAX);
  const Term reach = OP("Minimum", depth, term_int(backward->sheet, radius));
  const Term band = RULE_MATH(
      backward, "MatrixBandPart(Fill([depth, depth], cast(1, a)), reach, reach)", depth, reach);
  const Term norm =
      RULE_MATH(backward, "BatchMatMulV2(a * a, band) * alpha + bias", band, alpha, bias);
  GIVE(backward, 0,
       "dy / Pow(norm, beta) - BatchMatMulV2(dy * y / norm, band) * a * alpha * beta * 2", norm,
       band, alpha, beta);
}

// By way of the ops of a fixed rank.
static void convolution(Backward *backward) {
  static const char *const layouts[2][2] = {{"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}};
  static const int64_t ones[] = {1, 1, 1, 1, 1};
  const Attr *strides = rule_attr(backward, "strides"), *given = rule_attr(backward, "dilations");
  const int rank = strides->count;
  if ((rank != 4 && rank != 5) || rule_attr(backward, "batch_dims")->integer != 1) {
    SHEET_FAIL(backward->sheet, CODE_UNIMPLEMENTED,
               "Conv has a gradient only with one batch dimension and two or three spatial ones");
    return;
  }
  const bool has_channels_first =
      bytes_equal(rule_attr(backward, "data_format")->string, bytes_of("CHANNELS_FIRST"));
  const Attrs attrs =
      ATTRS(*strides, *rule_attr(backward, "padding"), *rule_attr(backward, "explicit_paddings"),
            given->count ? *given : ints_attr("dilations", ones, rank),
            string_attr("data_format", layouts[rank - 4][has_channels_first]));
  const Rule *rule = rule_find(rank == 4 ? "Conv2D" : "Conv3D");
  const Terms terms = TERMS(backward->x[0], backward->x[1], backward->dy[0]);
  for (int i = 0; i < 2; i++) {
    if (!backward->wants[i]) continue;
    backward->dx[i].values = term_math(rule->dx[i], "a, b, dy", terms, attrs);
  }
}

static const Rule rules[] = {
    {"BiasAdd BiasAddV1", .dx = {"dy", "BiasAddGrad(dy, ...)"}},
    {"BiasAddGrad", .dx = {"BiasAdd(ZerosLike(a), dy, ...)"}},

    {"Conv", .write = convolution},
    {"Conv2D", .dx = {"Conv2DBackpropInput(shape(a), b, dy, ...)",
                      "Conv2DBackpropFilter(a, shape(b), dy, ...)"}},
    {"Conv2DBackpropInput",
     .dx = {NULL, "Conv2DBackpropFilter(dy, shape(b), c, ...)", "Conv2D(dy, b, ...)"}},
    {"Conv2DBackpropFilter",
     .dx = {"Conv2DBackpropInput(shape(a), dy, c, ...)", NULL, "Conv2D(a, dy, ...)"}},
    {"Conv3D", .dx = {"Conv3DBackpropInputV2(shape(a), b, dy, ...)",
                      "Conv3DBackpropFilterV2(a, shape(b), dy, ...)"}},
    {"Conv3DBackpropInputV2",
     .dx = {NULL, "Conv3DBackpropFilterV2(dy, shape(b), c, ...)", "Conv3D(dy, b, ...)"}},
    {"Conv3DBackpropFilterV2",
     .dx = {"Conv3DBackpropInputV2(shape(a), dy, c, ...)", NULL, "Conv3D(a, dy, ...)"}},
    {"DepthwiseConv2dNative", .dx = {"DepthwiseConv2dNativeBackpropInput(shape(a), b, dy, ...)",
                                     "DepthwiseConv2dNativeBackpropFilter(a, shape(b), dy, ...)"}},
    {"DepthwiseConv2dNativeBackpropInput",
     .dx = {NULL, "DepthwiseConv2dNativeBackpropFilter(dy, shape(b), c, ...)",
            "DepthwiseConv2dNative(dy, b, ...)"}},
    {"DepthwiseConv2dNativeBackpropFilter",
     .dx = {"DepthwiseConv2dNativeBackpropInput(shape(a), dy, c, ...)", NULL,
            "DepthwiseConv2dNative(a, dy, ...)"}},

    {"AvgPool", .dx = {"AvgPoolGrad(shape(a), dy, ...)"}},
    {"AvgPoolGrad", .dx = {NULL, "AvgPool(dy, ...)"}},
    {"AvgPool3D", .dx = {"AvgPool3DGrad(shape(a), dy, ...)"}},
    {"AvgPool3DGrad", .dx = {NULL, "AvgPool3D(dy, ...)"}},
    {"MaxPool MaxPoolWithArgmax", .dx = {"MaxPoolGrad(a, y, dy, ...)"}},
    {"MaxPoolGrad", .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPoolGradGrad(a, b, dy, ...)"}},
    {"MaxPoolGradGrad", .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPoolGrad(a, b, dy, ...)"}},
    {"MaxPoolV2", .dx = {"MaxPoolGradV2(a, y, dy, b, c, ...)"}},
    {"MaxPoolGradV2",
     .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPoolGradGradV2(a, b, dy, d, e, ...)"}},
    {"MaxPoolGradGradV2",
     .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPoolGradV2(a, b, dy, d, e, ...)"}},
    {"MaxPool3D", .dx = {"MaxPool3DGrad(a, y, dy, ...)"}},
    {"MaxPool3DGrad", .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPool3DGradGrad(a, b, dy, ...)"}},
    {"MaxPool3DGradGrad", .dx = {"ZerosLike(a)", "ZerosLike(b)", "MaxPool3DGrad(a, b, dy, ...)"}},

    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", .write = batch_norm},
    {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", .write = batch_norm_gradient},
    {"CTCLoss", .write = ctc_loss},
    {"LRN", .write = local_response},

    {"Softmax", .dx = {"(dy - Sum(dy * y, -1, keep_dims=true)) * y"}},
    {"LogSoftmax", .dx = {"dy - Sum(dy, -1, keep_dims=true) * Exp(y)"}},
    {"SoftmaxCrossEntropyWithLogits", .flags = BROADCASTS, cross_entropy},
    {"SparseSoftmaxCrossEntropyWithLogits", .write = cross_entropy},
};

const Rules network_rules = {rules, COUNT_OF(rules)};
