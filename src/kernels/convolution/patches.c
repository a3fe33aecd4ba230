// Finds the patches of an image that a convolution multiplies with its filter.
#include "kernels/convolution/patches.h"

#include "base/memory.h"
#include "kernels/strided.h"

// Below this, a tap is too short a piece to be worth the kernel's while.
enum { FEW_CHANNELS = 64 };

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static int64_t phase_count(const WindowAxis *axis) { return MIN(axis->stride, axis->input); }

// Turns an axis around, for the inputs at `phase` and every stride from there. Its taps are those
// that reach these inputs, last first.
static AxisPlacement transpose_axis(WindowAxis *axis, int64_t phase) {
  const WindowAxis forward = *axis;
  const int64_t divisor = common_divisor(forward.stride, forward.dilation);
  const int64_t tap_step = forward.stride / divisor, position = phase + forward.padding;
  int64_t tap = forward.size - 1;
  while (tap >= 0 && (position - tap * forward.dilation) % forward.stride != 0) tap--;
  *axis = (WindowAxis){.input = forward.output,
                       .output = divide_up(forward.input - phase, forward.stride),
                       .size = tap < 0 ? 0 : tap / tap_step + 1,
                       .stride = 1,
                       .dilation = forward.dilation / divisor,
                       .padding = (tap * forward.dilation - position) / forward.stride};
  return (AxisPlacement){forward.input, phase, forward.stride, forward.size, tap, -tap_step};
}

static AxisPlacement keep_axis(const WindowAxis *axis) {
  return (AxisPlacement){axis->output, 0, 1, axis->size, 0, 1};
}

int64_t sweep_count(const Convolution *conv) {
  const Window *window = &conv->window;
  if (conv->direction != CONV_TRANSPOSED) return 1;
  return phase_count(&window->depth) * phase_count(&window->height) * phase_count(&window->width);
}

static bool joins_taps(const Convolution *conv) {
  return conv->direction != CONV_TRANSPOSED && conv->groups == 1 &&
         conv->window.width.dilation == 1 && conv->window.channels < FEW_CHANNELS;
}

Sweep sweep_at(const Convolution *conv, int64_t index) {
  Sweep sweep = {.window = conv->window, .joins_taps = joins_taps(conv)};
  Window *window = &sweep.window;
  if (conv->direction == CONV_TRANSPOSED) {
    const int64_t across = phase_count(&window->width), down = phase_count(&window->height);
    sweep.depth = transpose_axis(&window->depth, index / across / down);
    sweep.height = transpose_axis(&window->height, index / across % down);
    sweep.width = transpose_axis(&window->width, index % across);
    sweep.target_channels = window->channels;
    sweep.scatters = sweep_count(conv) > 1;
    window->channels = conv->filters;
  } else {
    sweep.depth = keep_axis(&window->depth);
    sweep.height = keep_axis(&window->height);
    sweep.width = keep_axis(&window->width);
    sweep.target_channels = conv->filters;
  }
  sweep.group_channels = window->channels / conv->groups;
  return sweep;
}

size_t patches_size(const Convolution *conv, int64_t pixels) {
  const size_t taps = (size_t)convolution_taps(conv), rows = (size_t)pixels;
  const size_t channels =
      (size_t)(conv->direction == CONV_TRANSPOSED ? conv->filters : conv->window.channels);
  const size_t floats = joins_taps(conv) ? (rows + 1) * taps * channels : channels;
  return align_to_cache_line(taps * rows * sizeof(float *) + (2 * taps + rows) * sizeof(int64_t) +
                             floats * sizeof(float));
}

typedef struct {
  const Sweep *sweep;
  const float *source;
  int64_t rows, count, length;
  const float **starts;
  int64_t *offsets;  // Of each piece, from the first.
  const float *zeros;
  float *copies;  // Room for the pieces that lie partly in the padding.
} Finder;

typedef struct {
  int64_t image, z, y, x;
} Pixel;

static int64_t tap_at(const AxisPlacement *placement, int64_t index) {
  return placement->first_tap + index * placement->tap_step;
}

static int64_t target_at(const AxisPlacement *placement, int64_t index) {
  return placement->first_target + index * placement->target_step;
}

static void number_pieces(const Sweep *sweep, int64_t *offsets, int64_t *b_rows) {
  const Window *window = &sweep->window;
  const int64_t across = sweep->joins_taps ? 1 : window->width.size;
  for (int64_t z = 0; z < window->depth.size; z++) {
    for (int64_t y = 0; y < window->height.size; y++) {
      // Unsigned, since it wraps for a vast dilation. Then no pixel is interior, and uses it.
      const uint64_t line =
          (uint64_t)(z * window->depth.dilation) * (uint64_t)window->height.input +
          (uint64_t)(y * window->height.dilation);
      const int64_t filter_line =
          tap_at(&sweep->depth, z) * sweep->height.filter_length + tap_at(&sweep->height, y);
      for (int64_t x = 0; x < across; x++) {
        const uint64_t pixel =
            line * (uint64_t)window->width.input + (uint64_t)(x * window->width.dilation);
        *offsets++ = (int64_t)(pixel * (uint64_t)window->channels);
        *b_rows++ = (filter_line * sweep->width.filter_length + tap_at(&sweep->width, x)) *
                    sweep->group_channels;
      }
    }
  }
}

static const float *line_at(const Finder *finder, int64_t image, int64_t z, int64_t y) {
  const Window *window = &finder->sweep->window;
  const int64_t line = (image * window->depth.input + z) * window->height.input + y;
  return finder->source + line * window->width.input * window->channels;
}

// A row of taps from `x` on. `line` is NULL in the padding.
static const float *joined_piece(Finder *finder, const float *line, int64_t x) {
  const Window *window = &finder->sweep->window;
  const int64_t begin = MAX(x, 0), end = MIN(x + window->width.size, window->width.input);
  if (!line || begin >= end) return finder->zeros;
  if (end - begin == window->width.size) return line + x * window->channels;
  float *copy = finder->copies;
  finder->copies += finder->length;
  move_bytes((char *)copy, (const char *)finder->zeros, finder->length * (int64_t)sizeof(float));
  move_bytes((char *)(copy + (begin - x) * window->channels),
             (const char *)(line + begin * window->channels),
             (end - begin) * window->channels * (int64_t)sizeof(float));
  return copy;
}

static bool is_inside(const WindowAxis *axis, int64_t position) {
  return position >= 0 && position < axis->input;
}

static void find_border_patch(Finder *finder, Pixel pixel, int64_t row) {
  const Window *window = &finder->sweep->window;
  const int64_t left = window_origin(&window->width, pixel.x);
  int64_t slot = row;
  for (int64_t i = 0; i < window->depth.size; i++) {
    const int64_t z = window_origin(&window->depth, pixel.z) + i * window->depth.dilation;
    for (int64_t j = 0; j < window->height.size; j++) {
      const int64_t y = window_origin(&window->height, pixel.y) + j * window->height.dilation;
      const float *line = is_inside(&window->depth, z) && is_inside(&window->height, y)
                              ? line_at(finder, pixel.image, z, y)
                              : NULL;
      if (finder->sweep->joins_taps) {
        finder->starts[slot] = joined_piece(finder, line, left);
        slot += finder->rows;
        continue;
      }
      for (int64_t k = 0; k < window->width.size; k++, slot += finder->rows) {
        const int64_t x = left + k * window->width.dilation;
        finder->starts[slot] =
            line && is_inside(&window->width, x) ? line + x * window->channels : finder->zeros;
      }
    }
  }
}

static void find_interior_patches(const Finder *finder, Pixel pixel, int64_t count, int64_t row) {
  const Window *window = &finder->sweep->window;
  const float *first = line_at(finder, pixel.image, window_origin(&window->depth, pixel.z),
                               window_origin(&window->height, pixel.y)) +
                       window_origin(&window->width, pixel.x) * window->channels;
  const int64_t step = count > 1 ? window->width.stride * window->channels : 0;
  for (int64_t piece = 0; piece < finder->count; piece++) {
    const float **starts = finder->starts + piece * finder->rows + row;
    const float *start = first + finder->offsets[piece];
    for (int64_t i = 0; i < count; i++) starts[i] = start + i * step;
  }
}

static void find_targets(const Sweep *sweep, Pixel pixel, int64_t count, int64_t *offsets) {
  const int64_t plane =
      pixel.image * sweep->depth.target_length + target_at(&sweep->depth, pixel.z);
  const int64_t line = plane * sweep->height.target_length + target_at(&sweep->height, pixel.y);
  const int64_t first = line * sweep->width.target_length + target_at(&sweep->width, pixel.x);
  for (int64_t i = 0; i < count; i++) {
    offsets[i] = (first + i * sweep->width.target_step) * sweep->target_channels;
  }
}

static bool span_has(Span span, int64_t index) { return index >= span.begin && index < span.end; }

static void advance(const Window *window, Pixel *pixel, int64_t count) {
  if ((pixel->x += count) < window->width.output) return;
  pixel->x = 0;
  if (++pixel->y < window->height.output) return;
  pixel->y = 0;
  if (++pixel->z < window->depth.output) return;
  pixel->z = 0;
  pixel->image++;
}

Pieces find_patches(const Sweep *sweep, const float *source, Span pixels, void *memory) {
  const Window *window = &sweep->window;
  const int64_t rows = pixels.end - pixels.begin,
                joined = sweep->joins_taps ? window->width.size : 1;
  const int64_t taps = window->depth.size * window->height.size * window->width.size;
  const int64_t count = MAX(taps / joined, 1);
  int64_t *offsets = memory, *b_rows = offsets + count, *targets = b_rows + count;
  const float **starts = (const float **)(targets + rows);
  float *zeros = (float *)(starts + count * rows);
  memset(zeros, 0, (size_t)(joined * window->channels) * sizeof *zeros);
  Finder finder = {sweep,
                   source,
                   rows,
                   count,
                   joined * sweep->group_channels,
                   starts,
                   offsets,
                   zeros,
                   zeros + joined * window->channels};
  number_pieces(sweep, offsets, b_rows);
  if (taps == 0) b_rows[0] = 0;

  const Span deep = window_interior(&window->depth), down = window_interior(&window->height),
             across = window_interior(&window->width);
  const int64_t line = pixels.begin / window->width.output, plane = line / window->height.output;
  Pixel pixel = {plane / window->depth.output, plane % window->depth.output,
                 line % window->height.output, pixels.begin % window->width.output};
  for (int64_t row = 0, run; row < rows; row += run) {
    if (taps > 0 && span_has(across, pixel.x) && span_has(down, pixel.y) &&
        span_has(deep, pixel.z)) {
      run = MIN(across.end - pixel.x, rows - row);
      find_interior_patches(&finder, pixel, run, row);
    } else {
      run = 1;
      find_border_patch(&finder, pixel, row);
    }
    if (taps == 0) starts[row] = zeros;
    find_targets(sweep, pixel, run, targets + row);
    advance(window, &pixel, run);
  }
  return (Pieces){count, taps > 0 ? finder.length : 0, starts, 0, b_rows, targets};
}
