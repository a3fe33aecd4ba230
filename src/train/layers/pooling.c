// Pooling.
#include "train/layer.h"

enum { BY_MAXIMUM, BY_AVERAGE };

static Term pool2d(LayerCall *call) {
  int64_t size[] = {1, 1, 1, 1}, strides[] = {1, 1, 1, 1};
  layer_sizes(call, "pool_size", 2, size + 1);
  layer_sizes(call, attrs_find(call->settings, "strides")->count ? "strides" : "pool_size", 2,
              strides + 1);
  const bool pads = same_text(setting_text(call->settings, "padding"), "same");
  const Attrs attrs = ATTRS(ints_attr("ksize", size, 4), ints_attr("strides", strides, 4),
                            string_attr("padding", pads ? "SAME" : "VALID"));
  return OP_WITH(call->layer->kind->variant == BY_MAXIMUM ? "MaxPool" : "AvgPool", attrs, call->x);
}

static Term global_pool2d(LayerCall *call) {
  LAYER_REQUIRE(call, term_static_shape(call->x)->rank == 4, "the input needs 4 axes");
  return OP_WITH(call->layer->kind->variant == BY_MAXIMUM ? "Max" : "Mean",
                 ATTRS(bool_attr("keep_dims", setting_flag(call->settings, "keepdims"))), call->x,
                 term_ints(call->sheet, (const int64_t[]){1, 2}, 2));
}

#define WINDOW \
  "pool_size: list(int) = [2]; strides: list(int) = []; padding: {'valid', 'same'} = 'valid'"

static const LayerKind kinds[] = {
    {{"MaxPooling2D", WINDOW}, pool2d, .variant = BY_MAXIMUM},
    {{"AveragePooling2D", WINDOW}, pool2d, .variant = BY_AVERAGE},
    {{"GlobalMaxPooling2D", "keepdims: bool = false"}, global_pool2d, .variant = BY_MAXIMUM},
    {{"GlobalAveragePooling2D", "keepdims: bool = false"}, global_pool2d, .variant = BY_AVERAGE},
};
LAYER_FAMILY(pooling, kinds);
