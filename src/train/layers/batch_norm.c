// Batch normalization.
#include "train/layers/axes.h"

typedef struct {
  Term mean, variance;
} Moments;

// Over `axes`, which stay as dimensions of 1.
static Moments batch_moments(Term x, Term mask, Term axes) {
  if (!mask) {
    const Term mean = MATH("Mean(x, axes, keep_dims=true)", x, axes);
    return (Moments){
        mean, MATH("Mean(SquaredDifference(x, StopGradient(mean)), axes, keep_dims=true)", x, mean,
                   axes)};
  }
  const Term weights = MATH("BroadcastTo(ExpandDims(cast(mask, x), -1), shape(x))", mask, x);
  const Term count = MATH("Sum(weights, axes, keep_dims=true) + 1e-7", weights, axes);
  const Term mean = MATH("Sum(x * weights, axes, keep_dims=true) / count", x, weights, axes, count);
  return (Moments){
      mean, MATH("Sum(SquaredDifference(x, mean) * weights, axes, keep_dims=true) / count", x, mean,
                 weights, axes, count)};
}

static void track(LayerCall *call, Weight *moving, Term batch) {
  const double momentum = setting_real(call->settings, "momentum");
  const Term old = forward_read(call->forward, moving);
  const Term kept = term_real(call->sheet, momentum), rest = term_real(call->sheet, 1 - momentum);
  forward_assign(call->forward, moving,
                 MATH("old * kept + Reshape(batch, [-1]) * rest", old, kept, batch, rest));
}

static Term batch_normalization(LayerCall *call) {
  const Term x = call->x;
  const int rank = term_static_shape(x)->rank;
  const int axis = term_axis(x, setting_int(call->settings, "axis"));
  const Shape channels = SHAPE(term_dim(x, axis));
  const Term gamma =
      setting_flag(call->settings, "scale") ? layer_read(call, "gamma", channels) : NULL;
  const Term beta =
      setting_flag(call->settings, "center") ? layer_read(call, "beta", channels) : NULL;
  Weight *means =
      layer_weight(call, &(WeightSpec){"moving_mean", channels, .role = WEIGHT_TRACKED});
  Weight *variances =
      layer_weight(call, &(WeightSpec){"moving_variance", channels, .role = WEIGHT_TRACKED});
  if (!variances) return x;

  int64_t spread_dims[MAX_RANK], other_axes[MAX_RANK];
  for (int i = 0; i < rank; i++) {
    spread_dims[i] = i == axis ? channels.dims[0] : 1;
    other_axes[i] = i + (i >= axis);
  }
  const Term spread = term_ints(call->sheet, spread_dims + axis, rank - axis);
  Moments moments;
  if (call->is_training && !means->is_frozen) {
    moments =
        batch_moments(x, call->inputs.items[0].mask, term_ints(call->sheet, other_axes, rank - 1));
    track(call, means, moments.mean);
    track(call, variances, moments.variance);
  } else {
    moments.mean = OP("Reshape", forward_read(call->forward, means), spread);
    moments.variance = OP("Reshape", forward_read(call->forward, variances), spread);
  }
  const Term mean = moments.mean, variance = moments.variance;
  const Term epsilon = term_real(call->sheet, setting_real(call->settings, "epsilon"));
  Term scale = MATH("Rsqrt(variance + epsilon)", variance, epsilon);
  if (gamma) scale = MATH("scale * Reshape(gamma, spread)", scale, gamma, spread);
  return beta ? MATH("x * scale + (Reshape(beta, spread) - mean * scale)", x, scale, beta, spread,
                     mean)
              : MATH("x * scale - mean * scale", x, scale, mean);
}

static const LayerKind kinds[] = {
    {{"BatchNormalization",
      "axis: int = -1; momentum: float = 0.99; epsilon: float = 0.001; center: bool = true; "
      "scale: bool = true; beta_initializer: string = 'zeros'; "
      "gamma_initializer: string = 'ones'; moving_mean_initializer: string = 'zeros'; "
      "moving_variance_initializer: string = 'ones'; beta_regularizer: string = ''; "
      "gamma_regularizer: string = ''"},
     batch_normalization,
     .flags = LAYER_KEEPS_MASK},
};
LAYER_FAMILY(batch_norm, kinds);
