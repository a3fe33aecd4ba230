// Reads the geometry of a sliding window from an op's attributes.
#include "ops/window.h"

#include <inttypes.h>

enum { MAX_AXES = 3 };

bool op_has_channels_first(const OpCall *call) {
  return op_attr_is(call, "data_format", "NCHW") || op_attr_is(call, "data_format", "NCDHW") ||
         op_attr_is(call, "data_format", "CHANNELS_FIRST");
}

static int first_spatial_dim(const OpCall *call) { return op_has_channels_first(call) ? 2 : 1; }

bool window_list(OpCall *call, const char *name, const int64_t *list, int64_t count, int axes,
                 int64_t *values) {
  REQUIRE(call, count == axes + 2, "%s must have %d entries, but has %" PRId64, name, axes + 2,
          count);
  const int first = first_spatial_dim(call);
  for (int i = 0; i < count; i++) {
    REQUIRE(call, list[i] > 0 && list[i] <= INT32_MAX,
            "%s must be positive 32-bit integers, but one is %" PRId64, name, list[i]);
    if (i >= first && i < first + axes) {
      values[i - first] = list[i];
    } else if (list[i] != 1) {
      return FAIL(call->error, CODE_UNIMPLEMENTED,
                  "%s must be 1 for the batch and the channels, but one is %" PRId64, name,
                  list[i]);
    }
  }
  return true;
}

// Gives the padding before and after each spatial dimension.
static bool read_explicit_paddings(OpCall *call, int axes, int64_t *paddings) {
  const Attr *list = op_attr(call, "explicit_paddings");
  const int count = list ? list->count : 0;
  if (!op_attr_is(call, "padding", "EXPLICIT")) {
    REQUIRE(call, count == 0, "explicit_paddings must be empty unless padding is EXPLICIT");
    return true;
  }
  REQUIRE(call, count == 2 * (axes + 2), "explicit_paddings must have %d entries, but has %d",
          2 * (axes + 2), count);
  const int first = 2 * first_spatial_dim(call);
  for (int i = 0; i < count; i++) {
    const int64_t padding = list->integers[i];
    REQUIRE(call, padding >= 0 && padding <= INT32_MAX,
            "explicit_paddings must be non-negative 32-bit integers, but one is %" PRId64, padding);
    if (i >= first && i < first + 2 * axes) {
      paddings[i - first] = padding;
    } else {
      REQUIRE(call, padding == 0,
              "explicit_paddings must be 0 for the batch and the channels, but one is %" PRId64,
              padding);
    }
  }
  return true;
}

// Sets the output's length and the padding, given the rest.
static bool settle_axis(OpCall *call, bool is_same, const int64_t *paddings, WindowAxis *axis) {
  REQUIRE(call, axis->size != 0 && axis->size <= INT32_MAX,
          "the window's size must be a positive 32-bit integer, but is %" PRId64, axis->size);
  axis->output = UNKNOWN;
  axis->padding = paddings[0];
  if (axis->input < 0) return true;
  if (is_same) axis->output = divide_up(axis->input, axis->stride);
  if (axis->size < 0) return true;

  const int64_t extent = (axis->size - 1) * axis->dilation + 1;
  if (is_same) {
    axis->padding = MAX((axis->output - 1) * axis->stride + extent - axis->input, 0) / 2;
    return true;
  }
  // Division rounds toward zero, so a window that is a little too large gives an empty output.
  const int64_t padded = axis->input + paddings[0] + paddings[1];
  axis->output = (padded - extent + axis->stride) / axis->stride;
  REQUIRE(call, axis->output >= 0,
          "a window that spans %" PRId64 " does not fit in an input of length %" PRId64, extent,
          padded);
  return true;
}

bool infer_strided_window(OpCall *call, const Shape *image, const int64_t *sizes,
                          const int64_t *strides, Window *window) {
  const int axes = image->rank - 2, first = first_spatial_dim(call);
  int64_t dilations[MAX_AXES] = {1, 1, 1}, paddings[2 * MAX_AXES] = {0};
  const char *name = op_attr(call, "rates") ? "rates" : "dilations";
  const Attr *given = op_attr(call, name);
  if (given && given->count > 0 &&
      !window_list(call, name, given->integers, given->count, axes, dilations)) {
    return false;
  }
  if (!read_explicit_paddings(call, axes, paddings)) return false;

  const int64_t channels = image->dims[first == 2 ? 1 : axes + 1];
  *window = (Window){image->dims[0], channels, UNIT_AXIS, UNIT_AXIS, UNIT_AXIS};
  WindowAxis *const all[MAX_AXES] = {&window->depth, &window->height, &window->width};
  const bool is_same = op_attr_is(call, "padding", "SAME");
  for (int64_t i = 0; i < axes; i++) {
    WindowAxis *axis = all[MAX_AXES - axes + i];
    *axis = (WindowAxis){.input = image->dims[first + i],
                         .size = sizes[i],
                         .stride = strides[i],
                         .dilation = dilations[i]};
    if (!settle_axis(call, is_same, &paddings[2 * i], axis)) return false;
  }
  return true;
}

bool infer_window(OpCall *call, const Shape *image, const int64_t *sizes, Window *window) {
  const Attr *given = op_attr(call, "strides");
  int64_t strides[MAX_AXES] = {1, 1, 1};
  return window_list(call, "strides", given->integers, given->count, image->rank - 2, strides) &&
         infer_strided_window(call, image, sizes, strides, window);
}

Shape window_output_shape(const OpCall *call, const Window *window, int axes, int64_t channels) {
  const int64_t lengths[MAX_AXES] = {window->depth.output, window->height.output,
                                     window->width.output};
  const int first = first_spatial_dim(call);
  Shape shape = {axes + 2, {window->batch}};
  shape.dims[first == 2 ? 1 : axes + 1] = channels;
  for (int i = 0; i < axes; i++) shape.dims[first + i] = lengths[MAX_AXES - axes + i];
  return shape;
}
