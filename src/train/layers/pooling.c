// Pooling over windows, and over all positions.
#include "train/layers/axes.h"

static Term pool(LayerCall *call, const char *op_2d, const char *op_3d) {
  const int rank = call->layer->kind->variant, first = rank == 1 ? 2 : 1, count = first + rank + 1;
  int64_t size[] = {1, 1, 1, 1, 1}, strides[] = {1, 1, 1, 1, 1};
  layer_sizes(call, "pool_size", rank, size + first);
  layer_sizes(call, attrs_find(call->settings, "strides")->count ? "strides" : "pool_size", rank,
              strides + first);
  const bool pads = setting_is(call->settings, "padding", "same");
  const Attrs attrs = ATTRS(ints_attr("ksize", size, count), ints_attr("strides", strides, count),
                            string_attr("padding", pads ? "SAME" : "VALID"));
  const Term x = layer_spatial_input(call, rank);
  Term y = OP_WITH(rank == 3 ? op_3d : op_2d, attrs, rank == 1 ? MATH("ExpandDims(x, 1)", x) : x);
  if (rank == 1) y = OP_WITH("Squeeze", ATTRS(ints_attr("squeeze_dims", &(int64_t){1}, 1)), y);
  return layer_spatial_output(call, y);
}

static Term max_pool(LayerCall *call) { return pool(call, "MaxPool", "MaxPool3D"); }
static Term average_pool(LayerCall *call) { return pool(call, "AvgPool", "AvgPool3D"); }

static Term reduce_positions(LayerCall *call, const char *op, Term x) {
  const bool keeps = setting_flag(call->settings, "keepdims");
  const Term axes = term_ints(call->sheet, (const int64_t[]){1, 2, 3}, call->layer->kind->variant);
  const Term y = OP_WITH(op, ATTRS(bool_attr("keep_dims", keeps)), x, axes);
  return keeps ? layer_spatial_output(call, y) : y;
}

static Term global_max(LayerCall *call) {
  return reduce_positions(call, "Max", layer_spatial_input(call, call->layer->kind->variant));
}

static Term global_average(LayerCall *call) {
  const int rank = call->layer->kind->variant;
  const Term x = layer_spatial_input(call, rank), mask = call->inputs.items[0].mask;
  if (rank > 1 || !mask) return reduce_positions(call, "Mean", x);
  const Term kept = MATH("ExpandDims(mask, 2)", mask);
  return OP("RealDiv", reduce_positions(call, "Sum", MATH("SelectV2(kept, x, 0)", kept, x)),
            reduce_positions(call, "Sum", term_cast(kept, DT_FLOAT)));
}

#define WINDOW                                                                         \
  "pool_size: list(int) = [2]; strides: list(int) = []; padding: {'valid', 'same'} = " \
  "'valid'; " DATA_FORMAT
#define GLOBAL "keepdims: bool = false; " DATA_FORMAT

static const LayerKind kinds[] = {
    {{"MaxPooling1D", WINDOW}, max_pool, .variant = 1},
    {{"MaxPooling2D", WINDOW}, max_pool, .variant = 2},
    {{"MaxPooling3D", WINDOW}, max_pool, .variant = 3},
    {{"AveragePooling1D", WINDOW}, average_pool, .variant = 1},
    {{"AveragePooling2D", WINDOW}, average_pool, .variant = 2},
    {{"AveragePooling3D", WINDOW}, average_pool, .variant = 3},
    {{"GlobalMaxPooling1D", GLOBAL}, global_max, .variant = 1},
    {{"GlobalMaxPooling2D", GLOBAL}, global_max, .variant = 2},
    {{"GlobalMaxPooling3D", GLOBAL}, global_max, .variant = 3},
    {{"GlobalAveragePooling1D", GLOBAL}, global_average, .variant = 1},
    {{"GlobalAveragePooling2D", GLOBAL}, global_average, .variant = 2},
    {{"GlobalAveragePooling3D", GLOBAL}, global_average, .variant = 3},
};
LAYER_FAMILY(pooling, kinds);
