// Runs the layers of a bottleneck band by band. Rows are counted through the whole batch.
#include "kernels/image/bottleneck.h"

#include <string.h>

#include "base/cpu.h"
#include "base/parallel.h"
#include "kernels/matmul.h"

enum {
  FLOATS_PER_LINE = 16,
  MIN_BAND_PIXELS = 48,  // Every band reads all the weights.
  MAX_PARTS_PER_THREAD = 4,
  ROWS_PER_SPARE_PART = 32,
  // Sending an element through the shared cache takes about as long as this many multiply-adds.
  COST_OF_SHARING = 48,
};

// How the work is cut up, and the floats that one worker needs for the two inner images.
typedef struct {
  int64_t parts;  // 0 runs one whole layer after another, each on all threads.
  int64_t band_rows, expanded_size, filtered_size;
} Plan;

static int64_t input_rows_for(const WindowAxis *height, int64_t output_rows) {
  return (output_rows - 1) * height->stride + (height->size - 1) * height->dilation + 1;
}

// The multiply-adds for each inner element that are lost by giving each thread its own rows. Those
// at a border are expanded on both sides of it, and some threads have a row more than others.
static double waste_of_parts(const Bottleneck *block, int threads) {
  const WindowAxis *height = &block->middle.window.height;
  const int64_t batch = block->middle.window.batch, rows = batch * height->output;
  const double depth = (double)block->expansion.outer_channels;
  const double units = (double)block->projection.outer_channels;
  const double halo = (double)input_rows_for(height, 1) / (double)height->stride - 1;
  const double repeated = batch % threads == 0 ? 0 : MAX(halo, 0) * (threads - 1);
  const double idle = (double)(round_up(rows, threads) - rows);
  return (repeated * depth + idle * (depth + units)) / (double)rows;
}

static Plan plan_bottleneck(const Bottleneck *block, int threads) {
  const Window *window = &block->middle.window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const int64_t rows = window->batch * height->output;
  const int64_t expanded_row =
      block->expansion.outer_channels ? width->input * window->channels : 0;
  const int64_t filtered_row =
      block->projection.outer_channels ? width->output * window->channels : 0;
  int64_t parts = 0, output_rows = rows, input_rows = window->batch * height->input;
  if (waste_of_parts(block, threads) <= COST_OF_SHARING) {
    const int64_t each = divide_up(rows, (int64_t)threads * ROWS_PER_SPARE_PART);
    parts = threads == 1 ? 1 : threads * MIN(each, MAX_PARTS_PER_THREAD);
    const int64_t room = (int64_t)(cpu_cache_size(2) / 4 / sizeof(float));
    const int64_t per_row = MIN(height->stride, height->input) * expanded_row + filtered_row;
    const int64_t fitting = room / MAX(per_row, 1);
    output_rows = MIN(MAX(fitting, divide_up(MIN_BAND_PIXELS, width->output)), height->output);
    input_rows = MIN(input_rows_for(height, output_rows), height->input);
  }
  return (Plan){parts, output_rows, round_up(input_rows * expanded_row, FLOATS_PER_LINE),
                round_up(output_rows * filtered_row, FLOATS_PER_LINE)};
}

size_t bottleneck_scratch_size(const Bottleneck *block, int threads) {
  const Plan plan = plan_bottleneck(block, threads);
  const int64_t floats = (plan.parts ? threads : 1) * (plan.expanded_size + plan.filtered_size);
  return (size_t)floats * sizeof(float);
}

typedef struct {
  const Bottleneck *block;
  Plan plan;
  float *scratch;
} Job;

typedef struct {
  float *expanded, *filtered;
  Span held;  // The rows that are in `expanded`.
  int threads;
} Worker;

// Keeps the rows that the band before has left, and works out the others. Bands only move down.
static void expand(const Bottleneck *block, Worker *worker, Span rows) {
  const ChannelMix *mix = &block->expansion;
  const int64_t width = block->middle.window.width.input, channels = block->middle.window.channels;
  const int64_t row_size = width * channels, depth = mix->outer_channels;
  const Span held = worker->held;
  const int64_t kept = MAX(MIN(held.end, rows.end) - rows.begin, 0);
  if (kept > 0) {
    memmove(worker->expanded, worker->expanded + (rows.begin - held.begin) * row_size,
            (size_t)(kept * row_size) * sizeof(float));
  }
  const int64_t first = rows.begin + kept;
  matmul(&(Matmul){(rows.end - first) * width, depth, channels,
                   block->middle.input + first * width * depth, depth, mix->weights,
                   .c = worker->expanded + kept * row_size, .c_stride = channels,
                   .epilogue = mix->epilogue},
         worker->threads);
  worker->held = rows;
}

static void project(const Bottleneck *block, const Worker *worker, Span rows) {
  const ChannelMix *mix = &block->projection;
  const int64_t width = block->middle.window.width.output, channels = block->middle.window.channels;
  const int64_t units = mix->outer_channels, offset = rows.begin * width * units;
  Epilogue epilogue = mix->epilogue;
  if (epilogue.residual) epilogue.residual += offset;
  matmul(&(Matmul){(rows.end - rows.begin) * width, channels, units, worker->filtered, channels,
                   mix->weights, .c = block->middle.output + offset, .c_stride = units,
                   .epilogue = epilogue},
         worker->threads);
}

// The window's rows start at these rows of the block's input and output.
static void run_band(const Bottleneck *block, Worker *worker, const Window *window,
                     int64_t first_input, int64_t first_output) {
  const bool expands = block->expansion.outer_channels, projects = block->projection.outer_channels;
  Depthwise band = block->middle;
  band.window = *window;
  band.input = expands ? worker->expanded
                       : band.input + first_input * window->width.input * window->channels;
  band.output = projects ? worker->filtered
                         : band.output + first_output * window->width.output * window->channels;
  if (expands) {
    expand(block, worker, (Span){first_input, first_input + window->batch * window->height.input});
  }
  depthwise(&band, worker->threads);
  if (projects) {
    project(block, worker,
            (Span){first_output, first_output + window->batch * window->height.output});
  }
}

static void run_part(void *context, int64_t part, int worker_index) {
  const Job *job = context;
  const Plan *plan = &job->plan;
  float *scratch = job->scratch + worker_index * (plan->expanded_size + plan->filtered_size);
  Worker worker = {scratch, scratch + plan->expanded_size, .threads = 1};
  const WindowAxis *height = &job->block->middle.window.height;
  Window band = job->block->middle.window;
  const int64_t rows = band.batch * height->output, end = rows * (part + 1) / plan->parts;
  band.batch = 1;
  for (int64_t row = rows * part / plan->parts; row < end; row += band.height.output) {
    const int64_t y = row % height->output, left = MIN(end - row, height->output - y);
    const int64_t count = divide_up(left, divide_up(left, plan->band_rows));
    int64_t first_input;
    band.height = window_band(height, (Span){y, y + count}, &first_input);
    run_band(job->block, &worker, &band, row / height->output * height->input + first_input, row);
  }
}

void bottleneck(const Bottleneck *block, void *scratch, int threads) {
  Job job = {block, plan_bottleneck(block, threads), scratch};
  if (job.plan.parts) {
    parallel_for(threads, job.plan.parts, run_part, &job);
  } else {
    Worker all = {job.scratch, job.scratch + job.plan.expanded_size, .threads = threads};
    run_band(block, &all, &block->middle.window, 0, 0);
  }
}
