// Convolutions: plain, depthwise, separable and transposed. One of 1D runs on images of one row.
#include "train/layers/convolution.h"

#include "base/macros.h"
#include "train/activation.h"

typedef struct {
  int rank;  // Of the layer's kernel, without channels.
  Term x;    // With channels last, and at least two spatial axes.
  // As the op takes them: for each axis of x.
  int axis_count;
  int64_t sizes[5], strides[5], dilations[5];
  bool pads;
} Convolution;

// `x` has its channels last.
static bool convolution_of(LayerCall *call, Term x, Convolution *conv) {
  const int rank = call->layer->kind->variant, first = rank == 1 ? 2 : 1;
  *conv = (Convolution){rank,
                        x,
                        first + rank + 1,
                        {1, 1, 1, 1, 1},
                        {1, 1, 1, 1, 1},
                        {1, 1, 1, 1, 1},
                        setting_is(call->settings, "padding", "same")};
  layer_sizes(call, "kernel_size", rank, conv->sizes + first);
  layer_sizes(call, "strides", rank, conv->strides + first);
  layer_sizes(call, "dilation_rate", rank, conv->dilations + first);
  if (setting_is(call->settings, "padding", "causal")) {
    const Term past = term_int(call->sheet, (conv->sizes[2] - 1) * conv->dilations[2]);
    x = MATH("Pad(x, [[0, 0], [past, 0], [0, 0]])", x, past);
  }
  conv->x = rank == 1 ? MATH("ExpandDims(x, 1)", x) : x;
  return !call->sheet->has_failed;
}

static bool convolution_read(LayerCall *call, Convolution *conv) {
  return convolution_of(call, layer_spatial_input(call, call->layer->kind->variant), conv);
}

// `sizes` has one for each spatial axis of the layer.
static Term read_kernel(LayerCall *call, const int64_t *sizes, const char *name,
                        const char *subject, int64_t rows, int64_t columns) {
  const int rank = call->layer->kind->variant;
  Shape shape = {.rank = rank + 2};
  memcpy(shape.dims, sizes, (size_t)rank * sizeof *sizes);
  shape.dims[rank] = rows;
  shape.dims[rank + 1] = columns;
  const WeightSpec spec = {.name = name, .shape = shape, .subject = subject};
  const Term kernel = forward_read(call->forward, layer_weight(call, &spec));
  return rank == 1 ? MATH("ExpandDims(kernel, 0)", kernel) : kernel;
}

Term layer_read_kernel(LayerCall *call, const char *name, const char *subject, int64_t rows,
                       int64_t columns) {
  int64_t sizes[3];
  layer_sizes(call, "kernel_size", call->layer->kind->variant, sizes);
  return read_kernel(call, sizes, name, subject, rows, columns);
}

static Term convolve(const Convolution *conv, const char *op, Terms inputs) {
  return term_op(op, inputs,
                 ATTRS(ints_attr("strides", conv->strides, conv->axis_count),
                       ints_attr("dilations", conv->dilations, conv->axis_count),
                       string_attr("padding", conv->pads ? "SAME" : "VALID")));
}

// TensorFlow's depthwise and 3D kernels take no dilation, and saved models must run there too. So
// the input is dealt out into batches, in a form that the engine turns back into one op.
static Term convolve_spread(const Convolution *conv, const char *op, Term kernel) {
  Sheet *sheet = kernel->sheet;
  const int count = conv->axis_count - 2;
  Convolution dense = *conv;
  bool dilates = false, strides = false;
  for (int i = 1; i <= count; i++) {
    dilates |= conv->dilations[i] > 1;
    strides |= conv->strides[i] > 1;
    dense.dilations[i] = 1;
  }
  if (!dilates || strides) return convolve(conv, op, TERMS(conv->x, kernel));
  Term pads[3], crops[3];
  for (int i = 0; i < count; i++) {
    const int64_t total = conv->pads ? (conv->sizes[i + 1] - 1) * conv->dilations[i + 1] : 0;
    const Term before = term_int(sheet, total / 2), after = term_int(sheet, total - total / 2);
    const Term size = term_extent(conv->x, i + 1), rate = term_int(sheet, conv->dilations[i + 1]);
    const Term extra = MATH("FloorMod(-size, rate)", size, rate);
    pads[i] = MATH("[before, extra + after]", before, extra, after);
    crops[i] = MATH("[0, extra]", extra);
  }
  dense.pads = false;
  const Term rates = term_ints(sheet, conv->dilations + 1, count);
  const Term spread = OP("SpaceToBatchND", conv->x, rates,
                         term_apply(sheet, "Pack", (Terms){pads, count}, NO_ATTRS));
  return OP("BatchToSpaceND", convolve(&dense, op, TERMS(spread, kernel)), rates,
            term_apply(sheet, "Pack", (Terms){crops, count}, NO_ATTRS));
}

static Term without_row_axis(const LayerCall *call, Term y) {
  if (call->layer->kind->variant > 1) return y;
  return OP_WITH("Squeeze", ATTRS(ints_attr("squeeze_dims", &(int64_t){1}, 1)), y);
}

// The activation comes last, since a softmax goes along the output's last axis.
static Term finish(LayerCall *call, Term y, int64_t channels) {
  if (setting_flag(call->settings, "use_bias")) {
    // TensorFlow fuses a BiasAdd into the convolution, and then fails if that has groups.
    const Attr *groups = attrs_find(call->settings, "groups");
    y = OP(groups && groups->integer > 1 ? "AddV2" : "BiasAdd", y,
           layer_read(call, "bias", SHAPE(channels)));
  }
  const char *activation = setting_text(call->settings, "activation");
  const bool waits = layer_has_channels_first(call);
  if (!waits) y = term_activate(y, activation);
  y = without_row_axis(call, y);
  return waits ? term_activate(layer_spatial_output(call, y), activation) : y;
}

// TensorFlow's Conv3D takes no groups.
static Term convolve_volumes(const Convolution *conv, Term kernel, int64_t groups) {
  if (groups == 1) return convolve_spread(conv, "Conv3D", kernel);
  Sheet *sheet = kernel->sheet;
  const Attrs count = ATTRS(int_attr("num_split", groups));
  const Term channels = term_int(sheet, -1);
  const Term xs = OP_WITH("Split", count, channels, conv->x);
  const Term kernels = OP_WITH("Split", count, channels, kernel);
  Term *parts = sheet->has_failed ? NULL : terms_create(sheet, (int)groups + 1);
  if (!parts) return xs;
  Convolution group = *conv;
  for (int i = 0; i < groups; i++) {
    group.x = term_output(xs, i);
    parts[i] = convolve_spread(&group, "Conv3D", term_output(kernels, i));
  }
  parts[groups] = channels;
  return term_op("ConcatV2", (Terms){parts, (int)groups + 1}, NO_ATTRS);
}

Term layer_convolve(LayerCall *call, Term x, Term kernel, bool keeps_size) {
  Convolution conv;
  if (!convolution_of(call, x, &conv)) return x;
  for (int i = 0; keeps_size && i < conv.axis_count; i++) conv.strides[i] = conv.dilations[i] = 1;
  conv.pads |= keeps_size;
  return without_row_axis(call, conv.rank == 3 ? convolve_volumes(&conv, kernel, 1)
                                               : convolve(&conv, "Conv2D", TERMS(conv.x, kernel)));
}

static Term plain(LayerCall *call) {
  Convolution conv;
  if (!convolution_read(call, &conv)) return call->x;
  const int64_t filters = setting_int(call->settings, "filters");
  const int64_t groups = setting_int(call->settings, "groups"), channels = term_dim(conv.x, -1);
  LAYER_REQUIRE(call, channels < 0 || (channels % groups == 0 && filters % groups == 0),
                "%lld groups must divide both %lld channels and %lld filters", (long long)groups,
                (long long)channels, (long long)filters);
  const Term kernel =
      layer_read_kernel(call, "kernel", NULL, channels < 0 ? UNKNOWN : channels / groups, filters);
  const Term y = conv.rank == 3 ? convolve_volumes(&conv, kernel, groups)
                                : convolve(&conv, "Conv2D", TERMS(conv.x, kernel));
  return finish(call, y, filters);
}

static Term filter_each_channel(LayerCall *call, Convolution *conv, const char *kernel_name) {
  const Term kernel = layer_read_kernel(call, kernel_name, "depthwise", term_dim(conv->x, -1),
                                        setting_int(call->settings, "depth_multiplier"));
  if (conv->rank == 1) conv->strides[1] = conv->strides[2];  // The op takes only equal strides.
  return convolve_spread(conv, "DepthwiseConv2dNative", kernel);
}

static Term depthwise(LayerCall *call) {
  Convolution conv;
  if (!convolution_read(call, &conv)) return call->x;
  const Term y = filter_each_channel(call, &conv, "kernel");
  return finish(call, y, term_dim(y, -1));
}

static Term separable(LayerCall *call) {
  Convolution conv;
  if (!convolution_read(call, &conv)) return call->x;
  const Term y = filter_each_channel(call, &conv, "depthwise_kernel");
  for (int i = 0; i < conv.axis_count; i++) conv.sizes[i] = conv.strides[i] = conv.dilations[i] = 1;
  const int64_t filters = setting_int(call->settings, "filters");
  const Term kernel =
      read_kernel(call, conv.sizes, "pointwise_kernel", "pointwise", term_dim(y, -1), filters);
  return finish(call, convolve(&conv, "Conv2D", TERMS(y, kernel)), filters);
}

// What the output has along an axis beyond the input's size times the stride.
static int64_t transposed_excess(const Convolution *conv, int axis, const int64_t *extra) {
  const int64_t reach = (conv->sizes[axis] - 1) * conv->dilations[axis] + 1;
  const int64_t stride = conv->strides[axis];
  if (extra) return (conv->pads ? reach % 2 : reach) + *extra - stride;
  return conv->pads ? 0 : MAX(reach - stride, 0);
}

static Term transposed(LayerCall *call) {
  Convolution conv;
  if (!convolution_read(call, &conv)) return call->x;
  const Attr *extra = attrs_find(call->settings, "output_padding");
  LAYER_REQUIRE(call, extra->count <= 1 || extra->count == conv.rank,
                "'output_padding' must be one or %d numbers", conv.rank);
  const int64_t filters = setting_int(call->settings, "filters");
  const int last = conv.axis_count - 1, first = last - conv.rank;
  Term dims[5];
  for (int i = 0; i < last; i++) dims[i] = term_extent(conv.x, i);
  for (int i = first; i < last; i++) {
    const int64_t *own = extra->count ? &extra->integers[MIN(i - first, extra->count - 1)] : NULL;
    LAYER_REQUIRE(call, !own || (*own >= 0 && *own < conv.strides[i]),
                  "'output_padding' must be from 0 to below the stride");
    const Term size = dims[i], stride = term_int(call->sheet, conv.strides[i]);
    const Term excess = term_int(call->sheet, transposed_excess(&conv, i, own));
    dims[i] = MATH("size * stride + excess", size, stride, excess);
  }
  dims[last] = term_int(call->sheet, filters);
  const Term shape = term_op("Pack", (Terms){dims, conv.axis_count}, NO_ATTRS);
  const Term kernel = layer_read_kernel(call, "kernel", NULL, filters, term_dim(conv.x, -1));
  const char *op = conv.rank == 3 ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput";
  return finish(call, convolve(&conv, op, TERMS(shape, kernel, conv.x)), filters);
}

#define USUAL "'valid', 'same'"
#define CAUSAL USUAL ", 'causal'"
#define FILTERS "filters: int >= 1; "
#define PLAIN(paddings) \
  FILTERS CONVOLUTION_WINDOW(paddings) "groups: int >= 1 = 1; " KERNEL_AND_BIAS
#define TRANSPOSED \
  FILTERS CONVOLUTION_WINDOW(USUAL) "output_padding: list(int) = []; " KERNEL_AND_BIAS
#define DEPTHWISE(paddings)                                              \
  CONVOLUTION_WINDOW(paddings)                                           \
  "depth_multiplier: int >= 1 = 1; depthwise_regularizer: string = ''; " \
  "depthwise_initializer: string = 'glorot_uniform'; " BIAS_AND_ACTIVATION
#define SEPARABLE(paddings) \
  FILTERS DEPTHWISE(paddings) "; pointwise_regularizer: string = ''; " \
                              "pointwise_initializer: string = 'glorot_uniform'"

static const LayerKind kinds[] = {
    {{"Conv1D", PLAIN(CAUSAL)}, plain, .variant = 1},
    {{"Conv2D", PLAIN(USUAL)}, plain, .variant = 2},
    {{"Conv3D", PLAIN(USUAL)}, plain, .variant = 3},
    {{"DepthwiseConv1D", DEPTHWISE(USUAL)}, depthwise, .variant = 1},
    {{"DepthwiseConv2D", DEPTHWISE(USUAL)}, depthwise, .variant = 2},
    {{"SeparableConv1D", SEPARABLE(CAUSAL)}, separable, .variant = 1},
    {{"SeparableConv2D", SEPARABLE(USUAL)}, separable, .variant = 2},
    {{"Conv1DTranspose", TRANSPOSED}, transposed, .variant = 1},
    {{"Conv2DTranspose", TRANSPOSED}, transposed, .variant = 2},
    {{"Conv3DTranspose", TRANSPOSED}, transposed, .variant = 3},
};
LAYER_FAMILY(convolution, kinds);
