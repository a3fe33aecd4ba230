// Convolutions.
#include "train/layer.h"

static Term conv2d(LayerCall *call) {
  const Term x = call->x;
  LAYER_REQUIRE(call, term_static_shape(x)->rank == 4, "the input has shape %s, but needs 4 axes",
                shape_text(term_static_shape(x)).text);
  int64_t size[2], strides[] = {1, 1, 1, 1}, dilations[] = {1, 1, 1, 1};
  layer_sizes(call, "kernel_size", 2, size);
  layer_sizes(call, "strides", 2, strides + 1);
  layer_sizes(call, "dilation_rate", 2, dilations + 1);
  const int64_t filters = setting_int(call->settings, "filters");
  const Term kernel = layer_read(call, "kernel", SHAPE(size[0], size[1], term_dim(x, -1), filters));
  const bool pads = same_text(setting_text(call->settings, "padding"), "same");
  const Attrs attrs = ATTRS(ints_attr("strides", strides, 4), ints_attr("dilations", dilations, 4),
                            string_attr("padding", pads ? "SAME" : "VALID"));
  return layer_finish(call, OP_WITH("Conv2D", attrs, x, kernel), filters);
}

static const LayerKind kinds[] = {
    {{"Conv2D",
      "filters: int >= 1; kernel_size: list(int); strides: list(int) = [1]; "
      "padding: {'valid', 'same'} = 'valid'; dilation_rate: list(int) = [1]; " KERNEL_AND_BIAS},
     .call = conv2d},
};
LAYER_FAMILY(convolution, kinds);
