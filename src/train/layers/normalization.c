// Normalization within each sample, in the forms that the engine fuses.
#include "train/layers/axes.h"

static Term epsilon_of(LayerCall *call) {
  return term_real(call->sheet, setting_real(call->settings, "epsilon"));
}

static Term standardize(LayerCall *call, Term x, uint32_t over) {
  const Term axes = term_of_axes(call->sheet, over), epsilon = epsilon_of(call);
  const Term centered = MATH("x - Mean(x, axes, keep_dims=true)", x, axes);
  return MATH("centered * Rsqrt(Mean(Square(centered), axes, keep_dims=true) + epsilon)", centered,
              axes, epsilon);
}

static Term read_along(LayerCall *call, const char *name, uint32_t axes) {
  return term_spread(layer_read(call, name, shape_at_axes(call->x, axes)), call->x, axes);
}

static Term scale_and_center(LayerCall *call, Term y, uint32_t axes) {
  if (setting_flag(call->settings, "scale")) y = OP("Mul", y, read_along(call, "gamma", axes));
  if (setting_flag(call->settings, "center")) y = OP("AddV2", y, read_along(call, "beta", axes));
  return y;
}

static Term layer_normalization(LayerCall *call) {
  const Term x = call->x;
  const uint32_t over = layer_axes(call, "axis", x);
  if (!setting_flag(call->settings, "rms_scaling")) {
    return scale_and_center(call, standardize(call, x, over), over);
  }
  // Despite its name, Keras divides by the standard deviation here.
  const Term axes = term_of_axes(call->sheet, over), epsilon = epsilon_of(call);
  const Term variance =
      MATH("Mean(Square(x - Mean(x, axes, keep_dims=true)), axes, keep_dims=true)", x, axes);
  const Term gamma = read_along(call, "gamma", over);
  return MATH("x * Rsqrt(variance + epsilon) * gamma", x, variance, epsilon, gamma);
}

static Term rms_normalization(LayerCall *call) {
  const uint32_t over = layer_axes(call, "axis", call->x);
  const Term x = call->x, axes = term_of_axes(call->sheet, over), epsilon = epsilon_of(call);
  const Term scale = read_along(call, "scale", over);
  return MATH("x * Rsqrt(Mean(Square(x), axes, keep_dims=true) + epsilon) * scale", x, axes,
              epsilon, scale);
}

static Term group_normalization(LayerCall *call) {
  const int axis = term_axis(call->x, setting_int(call->settings, "axis"));
  const int last = term_static_rank(call->x) - 1;
  const int64_t channels = term_dim(call->x, axis), given = setting_int(call->settings, "groups");
  const int64_t groups = given == -1 ? channels : given;
  LAYER_REQUIRE(call, axis > 0 && channels > 0, "the axis must be one of known size in a sample");
  LAYER_REQUIRE(call, groups > 0 && channels % groups == 0,
                "%lld groups do not divide %lld channels", (long long)groups, (long long)channels);
  const Term x = term_move_axis(call->x, axis, last);
  const Term grouped = term_reshape_after(x, x, last, &SHAPE(groups, channels / groups));
  const uint32_t over = ((1U << last) - 2) | 1U << (last + 1);
  const Term y = term_reshape_after(standardize(call, grouped, over), x, last, &SHAPE(channels));
  return scale_and_center(call, term_move_axis(y, last, axis), 1U << axis);
}

static Term unit_normalization(LayerCall *call) {
  return term_unit_length(call->x, term_of_axes(call->sheet, layer_axes(call, "axis", call->x)),
                          1e-7);
}

#define AFFINE                                                               \
  "epsilon: float = 0.001; center: bool = true; scale: bool = true; "        \
  "beta_initializer: string = 'zeros'; gamma_initializer: string = 'ones'; " \
  "beta_regularizer: string = ''; gamma_regularizer: string = ''"

static const LayerKind kinds[] = {
    {{"LayerNormalization", "axis: list(int) = [-1]; " AFFINE "; rms_scaling: bool = false"},
     layer_normalization,
     .flags = LAYER_KEEPS_MASK},
    {{"GroupNormalization", "groups: int = 32; axis: int = -1; " AFFINE},
     group_normalization,
     .flags = LAYER_KEEPS_MASK},
    {{"RMSNormalization",
      "axis: list(int) = [-1]; epsilon: float = 1e-6; scale_initializer: string = 'ones'"},
     .call = rms_normalization},
    {{"UnitNormalization", "axis: list(int) = [-1]"},
     unit_normalization,
     .flags = LAYER_KEEPS_MASK},
};
LAYER_FAMILY(normalization, kinds);
