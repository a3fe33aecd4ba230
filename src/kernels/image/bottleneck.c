// Runs the layers of a bottleneck band by band. Rows are counted through the whole batch.
#include "kernels/image/bottleneck.h"

#include <string.h>

#include "base/parallel.h"
#include "kernels/image/excite.h"
#include "kernels/matmul.h"

typedef struct {
  const Bottleneck *block;
  float *scratch;
  float *filtered;  // The depthwise convolution's whole output, or NULL if bands are projected.
} Job;

typedef struct {
  Span channels;
  float *expanded, *filtered;
  Span held;  // The rows that are in `expanded`.
} Part;

// Keeps the rows that the band before has left, and works out the others. Bands only move down.
static void expand(const Bottleneck *block, Part *part, Span rows) {
  const ChannelMix *mix = &block->expansion;
  const int64_t width = block->middle.window.width.input, depth = mix->outer_channels;
  const int64_t channel = part->channels.begin, channels = part->channels.end - channel;
  const int64_t row_size = width * channels;
  const Span held = part->held;
  const int64_t kept = MAX(MIN(held.end, rows.end) - rows.begin, 0);
  if (kept > 0) {
    memmove(part->expanded, part->expanded + (rows.begin - held.begin) * row_size,
            (size_t)(kept * row_size) * sizeof(float));
  }
  const int64_t first = rows.begin + kept;
  matmul(
      &(Matmul){(rows.end - first) * width, depth, channels,
                block->middle.input + first * width * depth, depth, mix->weights + channel * depth,
                .c = part->expanded + kept * row_size, .c_stride = channels,
                .epilogue = epilogue_at(mix->epilogue, channel, 0), mix->skips_zeros},
      1);
  part->held = rows;
}

static void project(const Bottleneck *block, const float *filtered, Span rows, int threads) {
  const ChannelMix *mix = &block->projection;
  const int64_t width = block->middle.window.width.output, channels = block->middle.window.channels;
  const int64_t units = mix->outer_channels, offset = rows.begin * width * units;
  matmul(&(Matmul){(rows.end - rows.begin) * width, channels, units, filtered, channels,
                   mix->weights, .c = block->middle.output + offset, .c_stride = units,
                   .epilogue = epilogue_at(mix->epilogue, 0, offset), mix->skips_zeros},
         threads);
}

// The band's rows start at these rows of the block's input and output.
static void run_band(const Job *job, Part *part, const WindowAxis *height, int64_t first_input,
                     int64_t first_output) {
  const Bottleneck *block = job->block;
  const WindowAxis *width = &block->middle.window.width;
  const int64_t stride = block->middle.window.channels, channel = part->channels.begin;
  const int64_t channels = part->channels.end - channel, row_size = width->output * stride;
  Depthwise band = block->middle;
  band.window = (Window){1, channels, UNIT_AXIS, *height, *width};
  band.filter += channel;
  if (band.bias) band.bias += channel;
  band.output = job->filtered ? job->filtered + first_output * row_size + channel : part->filtered;
  const bool expands = block->expansion.outer_channels;
  if (expands) expand(block, part, (Span){first_input, first_input + height->input});
  band.input =
      expands ? part->expanded : band.input + first_input * width->input * stride + channel;
  depthwise_band(&band, (PixelStrides){expands ? channels : stride, stride});

  for (int64_t y = 0; block->row_means && y < height->output; y++) {
    average_pixels(block->row_means + (first_output + y) * stride + channel,
                   band.output + y * row_size, width->output, stride, channels);
  }
  if (!job->filtered) {
    project(block, part->filtered, (Span){first_output, first_output + height->output}, 1);
  }
}

static Span slice_at(const Bottleneck *block, int64_t index) {
  const int64_t channels = block->middle.window.channels, step = block->plan.slice_step;
  const int64_t steps = divide_up(channels, step), slices = block->plan.slices;
  return (Span){steps * index / slices * step, MIN(steps * (index + 1) / slices * step, channels)};
}

static void run_part(void *context, int64_t index, int worker) {
  const Job *job = context;
  const BottleneckPlan *plan = &job->block->plan;
  float *scratch = job->scratch + worker * (plan->expanded_size + plan->filtered_size);
  Part part = {slice_at(job->block, index % plan->slices), scratch,
               .filtered = scratch + plan->expanded_size};
  const WindowAxis *height = &job->block->middle.window.height;
  const int64_t rows = job->block->middle.window.batch * height->output;
  const int64_t row_part = index / plan->slices, end = rows * (row_part + 1) / plan->row_parts;
  for (int64_t row = rows * row_part / plan->row_parts, count; row < end; row += count) {
    const int64_t y = row % height->output, left = MIN(end - row, height->output - y);
    count = divide_up(left, divide_up(left, plan->band_rows));
    int64_t first_input;
    const WindowAxis band = window_band(height, (Span){y, y + count}, &first_input);
    run_band(job, &part, &band, row / height->output * height->input + first_input, row);
  }
}

void bottleneck(const Bottleneck *block, void *scratch) {
  const BottleneckPlan *plan = &block->plan;
  const bool projects = block->projection.outer_channels, waits = projects && plan->slices > 1;
  Job job = {block, scratch, projects ? NULL : block->middle.output};
  if (waits) job.filtered = job.scratch + plan->threads * plan->expanded_size;
  parallel_for(plan->threads, plan->row_parts * plan->slices, run_part, &job);
  if (waits) {
    const Window *window = &block->middle.window;
    project(block, job.filtered, (Span){0, window->batch * window->height.output}, plan->threads);
  }
}
