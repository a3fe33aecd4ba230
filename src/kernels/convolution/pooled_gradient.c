// Each pooled output stands for one patch of the input. The filter's gradient adds that patch to
// its filter, and the input's gradient adds the filter to that patch.
//
// Each share of the images works on a padded copy of one image at a time, and on filters that are
// transposed: filter by filter, each row of taps is one run of whole vectors.
#include "kernels/convolution/pooled_gradient.h"

#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/matmul/block.h"

SIMD_DECLARE(FindMaxima, find_maxima);
SIMD_DECLARE(AddRuns, add_runs);

enum { CHUNK_PIXELS = 64, SLACK = 16 };

// Sizes are in floats.
typedef struct {
  const PooledConvolution *pooled;
  FindMaxima *find_maxima;
  AddRuns *add_runs;
  int64_t shares, filters, run, padded_run, filter_size, line_size, pixels;
  int64_t filters_size, image_size, places_size, lists_size, share_size;
  const PooledOperands *operands;
  float *scratch;
} Job;

typedef struct {
  float *filters, *image;
  int32_t *places, *listed_places;
  float *listed_factors;
} Share;

static int64_t padded_length(const WindowAxis *axis) {
  return MAX((axis->output - 1) * axis->stride + axis->size, axis->padding + axis->input);
}

static int64_t with_slack(int64_t floats) {
  return round_up(floats + SLACK, CACHE_LINE / sizeof(float));
}

static Job plan(const PooledConvolution *pooled, int threads) {
  const Window *window = &pooled->conv.window;
  Job job = {pooled,
             SIMD_SELECT(find_maxima),
             SIMD_SELECT(add_runs),
             MIN(threads, window->batch),
             pooled->conv.filters,
             .run = window->width.size * window->channels};
  job.padded_run = packed_columns(job.run);
  job.filter_size = window->height.size * job.padded_run;
  job.line_size = padded_length(&window->width) * window->channels;
  job.pixels = pooled->pool_height.output * pooled->pool_width.output;
  job.filters_size = with_slack(job.filters * job.filter_size);
  job.image_size = with_slack(padded_length(&window->height) * job.line_size);
  job.places_size = with_slack(CHUNK_PIXELS * job.filters);
  job.lists_size = with_slack(MOST_POOL_TAPS * job.filters);
  job.share_size = job.filters_size + job.image_size + job.places_size + 2 * job.lists_size;
  return job;
}

size_t pooled_gradient_scratch_size(const PooledConvolution *pooled, int threads) {
  const Job job = plan(pooled, threads);
  return (size_t)(job.shares * job.share_size) * sizeof(float);
}

static Share share_at(const Job *job, int64_t index) {
  float *filters = job->scratch + index * job->share_size, *image = filters + job->filters_size;
  float *places = image + job->image_size, *lists = places + job->places_size;
  return (Share){filters, image, (int32_t *)places, (int32_t *)lists, lists + job->lists_size};
}

// Where a weight of the filter's row `row`, which counts taps and channels, is in the first filter.
static int64_t transposed_place(const Job *job, int64_t row) {
  return row / job->run * job->padded_run + row % job->run;
}

// Where the input's first element is in the padded image.
static int64_t image_start(const Job *job) {
  const Window *window = &job->pooled->conv.window;
  return window->height.padding * job->line_size + window->width.padding * window->channels;
}

static void copy_lines(const Job *job, float *to, int64_t to_stride, const float *from,
                       int64_t from_stride) {
  const Window *window = &job->pooled->conv.window;
  for (int64_t y = 0; y < window->height.input; y++) {
    memcpy(to + y * to_stride, from + y * from_stride,
           (size_t)(window->width.input * window->channels) * sizeof *to);
  }
}

static Span covered(const WindowAxis *axis, int64_t output) {
  const int64_t origin = window_origin(axis, output);
  return (Span){MAX(origin, 0), MIN(origin + axis->size, axis->input)};
}

// Its taps are named by where their patches start in the padded image.
static PoolWindow window_at(const Job *job, int64_t image, int64_t pooled_y, int64_t pooled_x) {
  const Window *window = &job->pooled->conv.window;
  const Span down = covered(&job->pooled->pool_height, pooled_y),
             across = covered(&job->pooled->pool_width, pooled_x);
  const int64_t row_size = window->width.output * job->filters;
  const int64_t row_step = window->height.stride * job->line_size,
                column_step = window->width.stride * window->channels;
  return (PoolWindow){job->operands->features +
                          (image * window->height.output + down.begin) * row_size +
                          across.begin * job->filters,
                      down.end - down.begin,
                      across.end - across.begin,
                      job->filters,
                      row_size,
                      (int32_t)(down.begin * row_step + across.begin * column_step),
                      (int32_t)row_step,
                      (int32_t)column_step};
}

// A filter whose rows are one vector each is done in one go.
static void add_patches(const Job *job, Share share, const float *gradient, int64_t pixels) {
  const int64_t lanes = block_kernels()->lanes;
  const bool is_thin = job->padded_run == lanes;
  const int64_t length = is_thin ? job->filter_size : job->padded_run;
  for (int64_t start = 0, row = 0; start < job->filter_size; start += length, row++) {
    for (int64_t f = 0; f < job->filters; f++) {
      const WeightedRuns terms = {share.image + row * job->line_size, gradient + f,
                                  share.places + f, pixels, job->filters};
      job->add_runs(share.filters + f * job->filter_size + start, length,
                    is_thin ? job->line_size : lanes, &terms);
    }
  }
}

static int64_t pixel_cost(const Job *job) { return job->filters * job->filter_size / 4; }

static void add_to_filters(const Job *job, Share share, int64_t image, Pace *pace) {
  const Window *window = &job->pooled->conv.window;
  const int64_t line = window->width.input * window->channels;
  copy_lines(job, share.image + image_start(job), job->line_size,
             job->operands->source + image * window->height.input * line, line);
  for (int64_t first = 0, y = 0, x = 0; first < job->pixels; first += CHUNK_PIXELS) {
    const int64_t pixels = MIN(CHUNK_PIXELS, job->pixels - first);
    if (!keeps_going(pace, pixels * pixel_cost(job))) return;
    for (int64_t i = 0; i < pixels; i++) {
      const PoolWindow pool = window_at(job, image, y, x);
      job->find_maxima(share.places + i * job->filters, &pool);
      if (++x == job->pooled->pool_width.output) x = 0, y++;
    }
    add_patches(job, share, job->operands->gradient + (image * job->pixels + first) * job->filters,
                pixels);
  }
}

// Lists the filters by the tap where their maximum is, and leaves out those without a gradient.
static void spread_window(const Job *job, Share share, PoolWindow pool, const float *gradient) {
  PoolWindow numbered = pool;
  numbered.first_place = 0;
  numbered.row_step = (int32_t)pool.columns;
  numbered.column_step = 1;
  job->find_maxima(share.places, &numbered);
  int64_t counts[MOST_POOL_TAPS] = {0};
  for (int64_t f = 0; f < job->filters; f++) {
    const int64_t tap = share.places[f], entry = tap * job->filters + counts[tap];
    share.listed_places[entry] = (int32_t)(f * job->filter_size);
    share.listed_factors[entry] = gradient[f];
    counts[tap] += gradient[f] != 0;
  }
  const int64_t lanes = block_kernels()->lanes;
  for (int64_t y = 0, tap = 0; y < pool.rows; y++) {
    for (int64_t x = 0; x < pool.columns; x++, tap++) {
      float *patch = share.image + pool.first_place + y * pool.row_step + x * pool.column_step;
      WeightedRuns terms = {share.filters, share.listed_factors + tap * job->filters,
                            share.listed_places + tap * job->filters, counts[tap], 1};
      for (int64_t row = 0; terms.count && row < job->pooled->conv.window.height.size; row++) {
        terms.source = share.filters + row * job->padded_run;
        job->add_runs(patch + row * job->line_size, job->padded_run, lanes, &terms);
      }
    }
  }
}

static void find_image_gradient(const Job *job, Share share, int64_t image, Pace *pace) {
  const Window *window = &job->pooled->conv.window;
  const float *gradient = job->operands->gradient + image * job->pixels * job->filters;
  memset(share.image, 0, (size_t)job->image_size * sizeof(float));
  for (int64_t y = 0; y < job->pooled->pool_height.output; y++) {
    for (int64_t x = 0; x < job->pooled->pool_width.output; x++, gradient += job->filters) {
      if (!keeps_going(pace, pixel_cost(job))) return;
      spread_window(job, share, window_at(job, image, y, x), gradient);
    }
  }
  const int64_t line = window->width.input * window->channels;
  copy_lines(job, job->operands->result + image * window->height.input * line, line,
             share.image + image_start(job), job->line_size);
}

static int64_t filter_rows(const Job *job) {
  return job->pooled->conv.window.height.size * job->run;
}

static void run_share(void *context, int64_t index, int worker) {
  (void)worker;
  const Job *job = context;
  const Share share = share_at(job, index);
  const bool is_transposed = job->pooled->conv.direction == CONV_TRANSPOSED;
  memset(share.filters, 0, (size_t)(job->filters_size + job->image_size) * sizeof(float));
  for (int64_t row = 0; is_transposed && row < filter_rows(job); row++) {
    float *first = share.filters + transposed_place(job, row);
    for (int64_t f = 0; f < job->filters; f++)
      first[f * job->filter_size] = job->operands->source[row * job->filters + f];
  }
  const int64_t batch = job->pooled->conv.window.batch;
  Pace pace = {0};
  for (int64_t image = batch * index / job->shares; image < batch * (index + 1) / job->shares;
       image++) {
    (is_transposed ? find_image_gradient : add_to_filters)(job, share, image, &pace);
  }
}

static void add_up_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  for (int64_t row = begin; row < end; row++) {
    float *total = job->operands->result + row * job->filters;
    memset(total, 0, (size_t)job->filters * sizeof *total);
    for (int64_t index = 0; index < job->shares; index++) {
      const float *first = share_at(job, index).filters + transposed_place(job, row);
      for (int64_t f = 0; f < job->filters; f++) total[f] += first[f * job->filter_size];
    }
  }
}

void pooled_gradient(const PooledConvolution *pooled, const PooledOperands *operands, void *scratch,
                     int threads) {
  Job job = plan(pooled, threads);
  job.operands = operands;
  job.scratch = scratch;
  parallel_for(threads, job.shares, run_share, &job);
  if (pooled->conv.direction == CONV_TRANSPOSED) return;
  parallel_ranges(threads, filter_rows(&job), 2 * job.shares * job.filters, add_up_rows, &job);
}
