// Finds the patches of an image that a convolution multiplies with its filter.
#include "kernels/convolution/patches.h"

#include "base/memory.h"
#include "kernels/strided.h"

// Below this, a tap is too short a piece to be worth the kernel's while.
enum { FEW_CHANNELS = 64 };
enum { SIGNAL_CHANNELS = 2 };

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
  return align_to_cache_line(taps * rows * sizeof(float *) + (taps + rows) * sizeof(int64_t) +
                             floats * sizeof(float));
}

typedef struct {
  const Sweep *sweep;
  const float *source;
  int64_t rows, length;
  const float *zeros;
  float *copies;  // Room for the pieces that lie partly in the padding.
} Finder;

// Consecutive pixels of one line.
typedef struct {
  int64_t image, z, y, x, count;
} Run;

static int64_t tap_at(const AxisPlacement *placement, int64_t index) {
  return placement->first_tap + index * placement->tap_step;
}

static int64_t target_at(const AxisPlacement *placement, int64_t index) {
  return placement->first_target + index * placement->target_step;
}

static int64_t pieces_across(const Sweep *sweep) {
  return sweep->joins_taps ? 1 : sweep->window.width.size;
}

static void find_filter_rows(const Sweep *sweep, int64_t *b_rows) {
  for (int64_t z = 0; z < sweep->window.depth.size; z++) {
    for (int64_t y = 0; y < sweep->window.height.size; y++) {
      const int64_t line =
          tap_at(&sweep->depth, z) * sweep->height.filter_length + tap_at(&sweep->height, y);
      for (int64_t x = 0; x < pieces_across(sweep); x++) {
        *b_rows++ =
            (line * sweep->width.filter_length + tap_at(&sweep->width, x)) * sweep->group_channels;
      }
    }
  }
}

// A piece from `x` on that is not wholly on the line.
static const float *padded_piece(Finder *finder, const float *line, int64_t x) {
  const Window *window = &finder->sweep->window;
  const int64_t begin = MAX(x, 0), end = MIN(x + window->width.size, window->width.input);
  if (!finder->sweep->joins_taps || begin >= end) return finder->zeros;
  float *copy = finder->copies;
  finder->copies += finder->length;
  move_bytes((char *)copy, (const char *)finder->zeros, finder->length * (int64_t)sizeof(float));
  move_bytes((char *)(copy + (begin - x) * window->channels),
             (const char *)(line + begin * window->channels),
             (end - begin) * window->channels * (int64_t)sizeof(float));
  return copy;
}

// One piece of each pixel in a run, whose first starts at `x`. `line` is NULL in the padding.
static void find_on_line(Finder *finder, const float *line, int64_t x, int64_t count,
                         const float **starts) {
  const WindowAxis *width = &finder->sweep->window.width;
  const int64_t stride = width->stride, channels = finder->sweep->window.channels;
  const int64_t last = width->input - (finder->sweep->joins_taps ? width->size : 1);
  int64_t i = 0;
  if (!line) {
    for (; i < count; i++) starts[i] = finder->zeros;
    return;
  }
  for (; i < count && x < 0; i++, x += stride) starts[i] = padded_piece(finder, line, x);
  for (; i < count && x <= last; i++, x += stride) starts[i] = line + x * channels;
  for (; i < count; i++, x += stride) starts[i] = padded_piece(finder, line, x);
}

static void find_starts(Finder *finder, Run run, const float **starts) {
  const Window *window = &finder->sweep->window;
  const WindowAxis *depth = &window->depth, *height = &window->height, *width = &window->width;
  for (int64_t i = 0; i < depth->size; i++) {
    const int64_t z = window_origin(depth, run.z) + i * depth->dilation;
    for (int64_t j = 0; j < height->size; j++) {
      const int64_t y = window_origin(height, run.y) + j * height->dilation;
      const float *line = NULL;
      if (z >= 0 && z < depth->input && y >= 0 && y < height->input) {
        const int64_t index = (run.image * depth->input + z) * height->input + y;
        line = finder->source + index * width->input * window->channels;
      }
      for (int64_t k = 0; k < pieces_across(finder->sweep); k++, starts += finder->rows) {
        find_on_line(finder, line, window_origin(width, run.x) + k * width->dilation, run.count,
                     starts);
      }
    }
  }
}

static void find_targets(const Sweep *sweep, Run run, int64_t *offsets) {
  const int64_t plane = run.image * sweep->depth.target_length + target_at(&sweep->depth, run.z);
  const int64_t line = plane * sweep->height.target_length + target_at(&sweep->height, run.y);
  const int64_t first = line * sweep->width.target_length + target_at(&sweep->width, run.x);
  const int64_t step = sweep->width.target_step, channels = sweep->target_channels;
  for (int64_t i = 0; i < run.count; i++) offsets[i] = (first + i * step) * channels;
}

static void next_line(const Window *window, Run *run) {
  run->x = 0;
  if (++run->y < window->height.output) return;
  run->y = 0;
  if (++run->z < window->depth.output) return;
  run->z = 0;
  run->image++;
}

Pieces find_patches(const Sweep *sweep, const float *source, Span pixels, void *memory) {
  const Window *window = &sweep->window;
  const int64_t rows = pixels.end - pixels.begin,
                joined = sweep->joins_taps ? window->width.size : 1;
  const int64_t count = window->depth.size * window->height.size * pieces_across(sweep);
  int64_t *targets = memory, *b_rows = targets + rows;
  const float **starts = (const float **)(b_rows + MAX(count, 1));
  float *zeros = (float *)(starts + MAX(count, 1) * rows);
  memset(zeros, 0, (size_t)(joined * window->channels) * sizeof *zeros);
  Finder finder = {sweep, source,
                   rows,  joined * sweep->group_channels,
                   zeros, zeros + joined * window->channels};
  find_filter_rows(sweep, b_rows);

  const int64_t line = pixels.begin / window->width.output, plane = line / window->height.output;
  Run run = {plane / window->depth.output, plane % window->depth.output,
             line % window->height.output, .x = pixels.begin % window->width.output};
  for (int64_t row = 0; row < rows; row += run.count, next_line(window, &run)) {
    run.count = MIN(window->width.output - run.x, rows - row);
    find_starts(&finder, run, starts + row);
    find_targets(sweep, run, targets + row);
  }
  if (count > 0)
    return (Pieces){
        count, finder.length, starts, 0, b_rows, targets, window->channels <= SIGNAL_CHANNELS};

  // No tap reaches these pixels of a transposed convolution.
  b_rows[0] = 0;
  find_on_line(&finder, NULL, 0, rows, starts);
  return (Pieces){1, 0, starts, 0, b_rows, targets, false};
}
