// The geometry of a window that slides over images, for convolutions and pooling.
#pragma once

#include "base/macros.h"

// Tap `t` of output `o` lies on input `o * stride + t * dilation - padding`.
typedef struct {
  int64_t input, output;  // Lengths.
  int64_t size;           // The number of taps.
  int64_t stride, dilation;
  int64_t padding;  // Before the input. That after it follows from the rest.
} WindowAxis;

#define UNIT_AXIS ((WindowAxis){1, 1, 1, 1, 1, 0})

// Images with fewer than three axes have a UNIT_AXIS in place of the first ones.
typedef struct {
  int64_t batch, channels;  // Of the input.
  WindowAxis depth, height, width;
} Window;

static inline int64_t window_output_pixels(const Window *window) {
  return window->batch * window->depth.output * window->height.output * window->width.output;
}

// [begin, end), with begin <= end.
typedef struct {
  int64_t begin, end;
} Span;

// Where the first tap of an output lies, which may be in the padding.
static inline int64_t window_origin(const WindowAxis *axis, int64_t output) {
  return output * axis->stride - axis->padding;
}

// The i in [0, count) for which `origin + i * step` is in [0, length).
static inline Span span_inside(int64_t origin, int64_t step, int64_t count, int64_t length) {
  int64_t begin = 0, end = count;
  if (origin + (count - 1) * step >= length) {
    end = origin < length ? divide_up(length - origin, step) : 0;
  }
  if (origin < 0) begin = divide_up(-origin, step);
  return (Span){MIN(begin, end), end};
}

// The taps of an output that lie on the input, and not in the padding.
static inline Span window_taps(const WindowAxis *axis, int64_t output) {
  return span_inside(window_origin(axis, output), axis->dilation, axis->size, axis->input);
}

// The outputs that have no tap in the padding.
static inline Span window_interior(const WindowAxis *axis) {
  const int64_t room = axis->input - (axis->size - 1) * axis->dilation;
  return span_inside(-axis->padding, axis->stride, axis->output, MAX(room, 0));
}

// The axis of some consecutive outputs, over only the inputs that they read, which start at
// `first_input`.
static inline WindowAxis window_band(const WindowAxis *axis, Span outputs, int64_t *first_input) {
  const int64_t origin = window_origin(axis, outputs.begin);
  const int64_t end = window_origin(axis, outputs.end - 1) + (axis->size - 1) * axis->dilation + 1;
  *first_input = MIN(MAX(origin, 0), axis->input);
  WindowAxis band = *axis;
  band.input = MAX(MIN(end, axis->input) - *first_input, 0);
  band.output = outputs.end - outputs.begin;
  band.padding = *first_input - origin;
  return band;
}

// The taps of this many outputs, as a measure of work. It stops short of overflowing.
static inline int64_t window_cost(const Window *window, int64_t outputs) {
  const double taps =
      (double)window->depth.size * (double)window->height.size * (double)window->width.size;
  return (int64_t)MIN(taps * (double)outputs, 0x1p60);
}
