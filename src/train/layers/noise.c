// Layers that act only in training, beside plain dropout.
#include <math.h>

#include "train/layers/axes.h"

// Drops whole channels.
static Term spatial_dropout(LayerCall *call) {
  const int rank = call->layer->kind->variant;
  const double rate = layer_rate(call, "rate");
  const Term x = layer_spatial_input(call, rank), seed = rate > 0 ? layer_draw_seed(call) : NULL;
  if (!seed) return call->x;
  Term dims[5] = {term_extent(x, 0)};
  for (int i = 1; i < rank + 2; i++) {
    dims[i] = i > rank ? term_extent(x, i) : term_int(call->sheet, 1);
  }
  const Term noise_shape = term_op("Pack", (Terms){dims, rank + 2}, NO_ATTRS);
  return layer_spatial_output(call, term_dropout(x, rate, noise_shape, seed));
}

static Term with_normal_noise(LayerCall *call, double deviation, const char *formula) {
  const Term x = call->x, seed = deviation > 0 ? layer_draw_seed(call) : NULL;
  if (!seed) return x;
  const Term noise = OP("Mul", OP("StatelessRandomNormal", term_shape(x), seed),
                        term_real(call->sheet, deviation));
  return MATH(formula, x, noise);
}

static Term gaussian_noise(LayerCall *call) {
  const double deviation = setting_real(call->settings, "stddev");
  LAYER_REQUIRE(call, deviation >= 0, "'stddev' is %g, but must not be negative", deviation);
  return with_normal_noise(call, deviation, "x + noise");
}

static Term gaussian_dropout(LayerCall *call) {
  const double rate = layer_rate(call, "rate");
  return with_normal_noise(call, sqrt(rate / (1 - rate)), "x * (noise + 1)");
}

// Sets elements to SELU's lower limit, and then restores the mean and the variance.
static Term alpha_dropout(LayerCall *call) {
  const double rate = layer_rate(call, "rate"), limit = -1.7580993408473766;
  const Term x = call->x, seed = rate > 0 ? layer_draw_seed(call) : NULL;
  if (!seed) return x;
  const double factor = 1 / sqrt((1 - rate) * (1 + rate * limit * limit));
  const Term least = term_real(call->sheet, rate), dropped = term_real(call->sheet, limit);
  const Term scale = term_real(call->sheet, factor);
  const Term shift = term_real(call->sheet, -factor * limit * rate);
  return MATH(
      "SelectV2(StatelessRandomUniform(shape(x), seed) >= least, x, dropped) * scale + shift", x,
      seed, least, dropped, scale, shift);
}

static Term activity_regularization(LayerCall *call) {
  layer_penalize(call, call->x, setting_real(call->settings, "l1"),
                 setting_real(call->settings, "l2"));
  return call->x;
}

#define RATE "rate: float; seed: int = -1"

static const LayerKind kinds[] = {
    {{"SpatialDropout1D", RATE "; " DATA_FORMAT}, spatial_dropout, LAYER_KEEPS_MASK, 1},
    {{"SpatialDropout2D", RATE "; " DATA_FORMAT}, spatial_dropout, LAYER_KEEPS_MASK, 2},
    {{"SpatialDropout3D", RATE "; " DATA_FORMAT}, spatial_dropout, LAYER_KEEPS_MASK, 3},
    {{"GaussianNoise", "stddev: float; seed: int = -1"}, gaussian_noise, .flags = LAYER_KEEPS_MASK},
    {{"GaussianDropout", RATE}, gaussian_dropout, .flags = LAYER_KEEPS_MASK},
    {{"AlphaDropout", RATE}, alpha_dropout, .flags = LAYER_KEEPS_MASK},
    {{"ActivityRegularization", "l1: float = 0; l2: float = 0"},
     activity_regularization,
     .flags = LAYER_KEEPS_MASK},
};
LAYER_FAMILY(noise, kinds);
