// Layers that rescale numbers and resize images.
#include "train/layers/axes.h"

// One number as a scalar, and several as a vector.
static Term setting_numbers(LayerCall *call, const char *name) {
  const Attr *given = attrs_find(call->settings, name);
  const Tensor numbers = {DT_FLOAT, (void *)given->reals, NULL,
                          given->count == 1 ? (Shape){0} : SHAPE(given->count)};
  return term_of_tensor(call->sheet, &numbers);
}

static Term rescaling(LayerCall *call) {
  const Term x = call->x, scale = setting_numbers(call, "scale");
  const Term offset = setting_numbers(call, "offset");
  return MATH("x * scale + offset", x, scale, offset);
}

// From the settings if they have it, and else from a weight that training leaves alone.
static Term statistic(LayerCall *call, const char *name, const char *initializer, uint32_t axes) {
  const int count = attrs_find(call->settings, name)->count;
  if (count == 1) return setting_numbers(call, name);
  const WeightSpec spec = {name, shape_at_axes(call->x, axes), initializer, .role = WEIGHT_TRACKED};
  const Term values =
      count ? setting_numbers(call, name) : forward_read(call->forward, layer_weight(call, &spec));
  return term_spread(values, call->x, axes);
}

static Term normalization(LayerCall *call) {
  const uint32_t axes = layer_axes(call, "axis", call->x);
  const Term x = call->x, mean = statistic(call, "mean", "zeros", axes);
  const Term variance = statistic(call, "variance", "ones", axes);
  if (!attrs_find(call->settings, "mean")->count) {
    layer_weight(call, &(WeightSpec){"count", .initializer = "zeros", .role = WEIGHT_TRACKED});
  }
  const Term deviation = MATH("Maximum(Sqrt(variance), 1e-7)", variance);
  return MATH(
      setting_flag(call->settings, "invert") ? "x * deviation + mean" : "(x - mean) / deviation", x,
      mean, deviation);
}

static Term crop_center(Term x, Term height, Term width) {
  const Term top = OP("Sub", term_extent(x, 1), height), left = OP("Sub", term_extent(x, 2), width);
  return MATH("Slice(x, [0, FloorDiv(top, 2), FloorDiv(left, 2), 0], [-1, height, width, -1])", x,
              top, left, height, width);
}

// The largest centered part of the images that has the target's proportions.
static Term crop_to_proportions(Term x, Term height, Term width) {
  const Term rows = term_extent(x, 1), columns = term_extent(x, 2);
  const char *formula = "Maximum(Minimum(FloorDiv(other * wanted, across), own), 1)";
  const char *names = "own, other, wanted, across";
  return crop_center(x, term_math(formula, names, TERMS(rows, columns, height, width), NO_ATTRS),
                     term_math(formula, names, TERMS(columns, rows, width, height), NO_ATTRS));
}

static Term resizing(LayerCall *call) {
  const Term height = term_int(call->sheet, setting_int(call->settings, "height"));
  const Term width = term_int(call->sheet, setting_int(call->settings, "width"));
  Term x = layer_spatial_input(call, 2);
  if (setting_flag(call->settings, "crop_to_aspect_ratio"))
    x = crop_to_proportions(x, height, width);
  return layer_spatial_output(
      call, term_resize(x, OP("Pack", height, width), setting_text(call->settings, "interpolation"),
                        setting_flag(call->settings, "antialias")));
}

// Images that are known to be too small are enlarged.
static Term center_crop(LayerCall *call) {
  const int64_t size[] = {setting_int(call->settings, "height"),
                          setting_int(call->settings, "width")};
  const Term height = term_int(call->sheet, size[0]), width = term_int(call->sheet, size[1]);
  const Term x = layer_spatial_input(call, 2);
  bool is_small = false;
  for (int i = 0; i < 2; i++) is_small |= term_dim(x, 1 + i) >= 0 && term_dim(x, 1 + i) < size[i];
  return layer_spatial_output(call, is_small
                                        ? term_resize(crop_to_proportions(x, height, width),
                                                      OP("Pack", height, width), "bilinear", false)
                                        : crop_center(x, height, width));
}

#define SIZE "height: int >= 1; width: int >= 1; " DATA_FORMAT

static const LayerKind kinds[] = {
    {{"Rescaling", "scale: list(float); offset: list(float) = [0]"},
     rescaling,
     .flags = LAYER_KEEPS_MASK},
    {{"Normalization",
      "axis: list(int) = [-1]; mean: list(float) = []; variance: list(float) = []; "
      "invert: bool = false"},
     normalization,
     .flags = LAYER_KEEPS_MASK},
    {{"Resizing", SIZE "; " INTERPOLATION(
                      "bilinear") "; crop_to_aspect_ratio: bool = false; antialias: bool = false"},
     .call = resizing},
    {{"CenterCrop", SIZE}, .call = center_crop},
};
LAYER_FAMILY(preprocessing, kinds);
