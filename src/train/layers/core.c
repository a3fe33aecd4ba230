// Dense layers, embeddings, dropout, reshaping and activations.
#include <math.h>

#include "train/activation.h"
#include "train/layers/axes.h"

static Term dense(LayerCall *call) {
  const Term x = call->x;
  const int rank = term_static_shape(x)->rank;
  LAYER_REQUIRE(call, rank >= 2, "the input has rank %d, but needs a batch and features", rank);
  const int64_t units = setting_int(call->settings, "units");
  const Term kernel = layer_read(call, "kernel", SHAPE(term_dim(x, -1), units));
  return layer_finish(call, OP(rank == 2 ? "MatMul" : "BatchMatMulV2", x, kernel), units);
}

static Term embedding(LayerCall *call) {
  const Term ids = term_type(call->x) == DT_INT64 ? call->x : term_cast(call->x, DT_INT32);
  const Shape shape =
      SHAPE(setting_int(call->settings, "input_dim"), setting_int(call->settings, "output_dim"));
  Weight *table = layer_weight(call, &(WeightSpec){.name = "embeddings", .shape = shape});
  if (setting_flag(call->settings, "mask_zero")) call->outputs[0].mask = MATH("ids != 0", ids);
  return OP_WITH("ResourceGather", ATTRS(type_attr("dtype", DT_FLOAT)),
                 forward_handle(call->forward, table), ids);
}

// In "noise_shape", -1 stands for the input's own dimension.
static Term dropout(LayerCall *call) {
  const Term x = call->x;
  const double rate = layer_rate(call, "rate");
  const Attr *noise = attrs_find(call->settings, "noise_shape");
  LAYER_REQUIRE(call, !noise->count || noise->count == term_static_shape(x)->rank,
                "'noise_shape' must have the input's rank, %d", term_static_shape(x)->rank);
  const Term seed = rate > 0 ? layer_draw_seed(call) : NULL;
  if (!seed) return x;
  const Term given = term_cast(term_ints(call->sheet, noise->integers, noise->count), DT_INT32);
  return term_dropout(
      x, rate, noise->count ? MATH("SelectV2(given < 0, shape(x), given)", given, x) : NULL, seed);
}

// Keeps the batch. One of `dims` may be UNKNOWN.
static Term reshape_samples(LayerCall *call, Term x, const int64_t *dims, int count) {
  const Shape *from = term_static_shape(x);
  Shape to;
  LAYER_REQUIRE(call, from->rank > 0, "the input has no batch");
  if (!sheet_check(call->sheet, shape_from_dims(&to, dims, count, call->sheet->error))) return x;
  const int64_t size = shape_product(from, 1, from->rank);
  int64_t known = 1;
  for (int i = 0; i < count; i++) known *= to.dims[i] < 0 ? 1 : to.dims[i];
  for (int i = 0; i < count && size >= 0 && known > 0; i++) {
    if (to.dims[i] >= 0) continue;
    to.dims[i] = size / known;
    break;
  }
  LAYER_REQUIRE(call, dims_compatible(size, shape_count(&to)), "samples of %s cannot take shape %s",
                shape_text(from).text, shape_text(&to).text);
  const Term sample = term_ints(call->sheet, to.dims, count);
  return MATH("Reshape(x, ConcatV2(shape(x)[:1], sample, 0))", x, sample);
}

static Term flatten(LayerCall *call) {
  Term x = call->x;
  const int rank = term_static_shape(x)->rank;
  if (rank > 2 && layer_has_channels_first(call)) x = term_move_axis(x, 1, rank - 1);
  return reshape_samples(call, x, &(int64_t){UNKNOWN}, 1);
}

static Term reshape(LayerCall *call) {
  const Attr *target = attrs_find(call->settings, "target_shape");
  return reshape_samples(call, call->x, target->integers, target->count);
}

static Term activation(LayerCall *call) {
  return term_activate(call->x, setting_text(call->settings, "activation"));
}

static Term relu(LayerCall *call) {
  const double most = setting_real(call->settings, "max_value");
  const double slope = setting_real(call->settings, "negative_slope");
  const double start = setting_real(call->settings, "threshold");
  LAYER_REQUIRE(call, most >= 0 && slope >= 0 && start >= 0, "no setting may be negative");
  const Term x = call->x, limit = term_real(call->sheet, most);
  const Term leak = term_real(call->sheet, slope), threshold = term_real(call->sheet, start);
  if (slope == 0 && start == 0 && most == 6) return OP("Relu6", x);
  const Term y =
      slope == 0 && start == 0
          ? OP("Relu", x)
          : MATH("SelectV2(x > threshold, x, (x - threshold) * leak)", x, threshold, leak);
  return isinf(most) ? y : OP("Minimum", y, limit);
}

static Term leaky_relu(LayerCall *call) {
  const float slope = attrs_find(call->settings, "negative_slope")->real;
  return OP_WITH("LeakyRelu", ATTRS(float_attr("alpha", slope)), call->x);
}

static Term prelu(LayerCall *call) {
  const Term x = call->x;
  const uint32_t shared = layer_axes(call, "shared_axes", x);
  Shape shape = {0};
  for (int i = 1; i < term_static_rank(x); i++) {
    shape.dims[shape.rank++] = shared >> i & 1 ? 1 : term_dim(x, i);
  }
  const Term alpha = layer_read(call, "alpha", shape);
  return MATH("Relu(x) + Minimum(x, 0) * alpha", x, alpha);
}

static Term elu(LayerCall *call) {
  const double number = setting_real(call->settings, "alpha");
  const Term x = call->x, alpha = term_real(call->sheet, number);
  return number == 1 ? OP("Elu", x) : MATH("SelectV2(x > 0, x, Elu(x) * alpha)", x, alpha);
}

static Term softmax_of(LayerCall *call, Term x) {
  const Attr *given = attrs_find(call->settings, "axis");
  const int last = term_static_rank(x) - 1;
  if (given->count == 1 && (given->integers[0] == -1 || given->integers[0] == last)) {
    return OP("Softmax", x);
  }
  const Term axes = term_ints(call->sheet, given->integers, given->count);
  const Term powers = MATH("Exp(x - StopGradient(Max(x, axes, keep_dims=true)))", x, axes);
  return MATH("powers / Sum(powers, axes, keep_dims=true)", powers, axes);
}

static Term softmax(LayerCall *call) {
  const Term x = call->x, mask = call->inputs.items[0].mask;
  if (!mask) return softmax_of(call, x);
  const Term y = softmax_of(call, MATH("SelectV2(mask, x, -1000000000.0)", mask, x));
  return setting_flag(call->settings, "keras2_masking") ? y : MATH("SelectV2(mask, y, 0)", mask, y);
}

static const LayerKind kinds[] = {
    {{"Dense", "units: int >= 1; " KERNEL_AND_BIAS}, dense, .flags = LAYER_KEEPS_MASK},
    {{"Embedding",
      "input_dim: int >= 1; output_dim: int >= 1; embeddings_initializer: string = 'uniform'; "
      "embeddings_regularizer: string = ''; mask_zero: bool = false"},
     embedding,
     .flags = LAYER_ANY_TYPE},
    {{"Dropout", "rate: float; noise_shape: list(int) = []; seed: int = -1"},
     dropout,
     .flags = LAYER_KEEPS_MASK},
    {{"Flatten", DATA_FORMAT}, flatten, .flags = LAYER_ANY_TYPE},
    {{"Reshape", "target_shape: list(int)"}, reshape, .flags = LAYER_ANY_TYPE},
    {{"Activation", "activation: string"}, activation, .flags = LAYER_KEEPS_MASK},
    {{"ReLU", "max_value: float = inf; negative_slope: float = 0; threshold: float = 0"},
     relu,
     .flags = LAYER_KEEPS_MASK},
    {{"LeakyReLU", "negative_slope: float = 0.3"}, leaky_relu, .flags = LAYER_KEEPS_MASK},
    {{"PReLU",
      "alpha_initializer: string = 'zeros'; alpha_regularizer: string = ''; shared_axes: list(int) "
      "= []"},
     prelu,
     .flags = LAYER_KEEPS_MASK},
    {{"ELU", "alpha: float = 1"}, elu, .flags = LAYER_KEEPS_MASK},
    {{"Softmax", "axis: list(int) = [-1]; " KERAS2_MASKING}, softmax, .flags = LAYER_KEEPS_MASK},
};
LAYER_FAMILY(core, kinds);
