// Works out each filter's taps, and applies them down the columns and then along the rows.
//
// Positions are rounded just as TensorFlow rounds them, since that decides which inputs are read.
#include "kernels/image/resample.h"

#include <float.h>
#include <math.h>

#include "base/macros.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/numeric/add_scaled.h"

SIMD_DECLARE(const ResampleKernels, resample_kernels);

enum { FLOATS_PER_LINE = 16, CUBIC_STEPS = 1024 };

static float filter_radius(Filter filter) {
  static const float radii[] = {1, 3, 5, 1.5F, 1, 1, 2, 2};
  return radii[filter];
}

static float cubic(float a, float x) {
  return x >= 2   ? 0
         : x >= 1 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
                  : ((a + 2) * x - (a + 3)) * x * x + 1;
}

static float filter_weight(Filter filter, float x) {
  const float radius = filter_radius(filter), pi = (float)M_PI;
  switch (filter) {
    case FILTER_GAUSSIAN: return x >= radius ? 0 : expf(-2 * x * x);
    case FILTER_BOX: return x < 0.5F ? 1 : x == 0.5F ? 0.5F : 0;
    case FILTER_TRIANGLE: return x < 1 ? 1 - x : 0;
    case FILTER_KEYS_CUBIC: return cubic(-0.5F, x);
    case FILTER_MITCHELL_CUBIC:
      return x >= 2   ? 0
             : x >= 1 ? ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9
                      : (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
    default:
      return x > radius  ? 0
             : x <= 1e-3 ? 1
                         : radius * sinf(pi * x) * sinf(pi * x / radius) / (pi * pi * x * x);
  }
}

// How far apart, in inputs, the outputs lie.
static float spacing(const Resample *resampling, const ResampleAxis *axis) {
  if (resampling->filter < FILTER_BICUBIC) return 1 / axis->scale;
  const int64_t ends = resampling->aligns_corners && axis->output > 1;
  return (float)(axis->input - ends) / (float)(axis->output - ends);
}

static float filter_stretch(const Resample *resampling, const ResampleAxis *axis) {
  return resampling->antialiases ? fmaxf(spacing(resampling, axis), 1) : 1;
}

static int64_t span_of(const Resample *resampling, const ResampleAxis *axis) {
  const Filter filter = resampling->filter;
  const double width = filter == FILTER_BICUBIC ? 2
                       : filter == FILTER_AREA
                           ? spacing(resampling, axis) + 1
                           : 2 * filter_radius(filter) * filter_stretch(resampling, axis);
  return (int64_t)fmin(ceil(width) + 2, (double)axis->input);
}

static int64_t clamp_position(float position, const ResampleAxis *axis) {
  return MIN((int64_t)fminf(fmaxf(position, 0), 0x1p60F), axis->input - 1);
}

// Positions must come in order, with no gaps.
static void add_tap(const Taps *taps, int64_t output, int64_t position, float weight) {
  if (taps->counts[output] == 0) taps->firsts[output] = position;
  const int64_t tap = MIN(position - taps->firsts[output], taps->span - 1);
  taps->weights[output * taps->span + tap] += weight;
  taps->counts[output] = tap + 1;
}

static void normalize_taps(const Taps *taps, int64_t output) {
  float *weights = taps->weights + output * taps->span, total = 0;
  for (int64_t i = 0; i < taps->counts[output]; i++) total += weights[i];
  const float scale = fabsf(total) >= 1000 * FLT_MIN ? 1 / total : 0;
  for (int64_t i = 0; i < taps->counts[output]; i++) weights[i] *= scale;
}

// With half-pixel centers, taps beyond the edge are dropped. Without, they repeat the edge.
static void bicubic_taps(const Resample *resampling, const ResampleAxis *axis, const Taps *taps,
                         int64_t output) {
  const bool is_centered = resampling->has_half_pixel_centers;
  const float half = is_centered ? 0.5F : 0;
  const float position = fmaf((float)output + half, spacing(resampling, axis), -half);
  const float below = floorf(position);
  const float fraction = rintf((position - below) * CUBIC_STEPS) / CUBIC_STEPS;
  for (int i = -1; i <= 2; i++) {
    const int64_t wanted = (int64_t)below + i, input = MIN(MAX(wanted, 0), axis->input - 1);
    if (is_centered && input != wanted) continue;
    add_tap(taps, output, input, cubic(is_centered ? -0.5F : -0.75F, fabsf((float)i - fraction)));
  }
  if (is_centered) normalize_taps(taps, output);
}

static void area_taps(const Resample *resampling, const ResampleAxis *axis, const Taps *taps,
                      int64_t output) {
  const float step = spacing(resampling, axis);
  const float begin = (float)output * step, end = (float)(output + 1) * step;
  if (step == 0) add_tap(taps, output, 0, 1);
  for (int64_t i = (int64_t)begin; i < (int64_t)ceilf(end); i++) {
    const float overlap = fminf((float)(i + 1), end) - fmaxf((float)i, begin);
    add_tap(taps, output, MIN(i, axis->input - 1), overlap / step);
  }
}

static void filter_taps(const Resample *resampling, const ResampleAxis *axis, const Taps *taps,
                        int64_t output) {
  const float step = spacing(resampling, axis), stretch = filter_stretch(resampling, axis);
  const float center = ((float)output + 0.5F) * step - step * axis->translation;
  if (!(center >= 0 && center <= (float)axis->input)) return;
  const float reach = filter_radius(resampling->filter) * stretch;
  const int64_t last = clamp_position(floorf(center + reach - 0.5F), axis);
  for (int64_t i = clamp_position(ceilf(center - reach - 0.5F), axis); i <= last; i++) {
    const float distance = fabsf(((float)i + 0.5F - center) * (1 / stretch));
    add_tap(taps, output, i, filter_weight(resampling->filter, distance));
  }
  normalize_taps(taps, output);
}

// Sizes are doubles until they are known to be modest.
static double taps_size(const Resample *resampling, const ResampleAxis *axis) {
  return (double)round_up(axis->output, FLOATS_PER_LINE) *
         (2.0 * sizeof(int64_t) + (double)span_of(resampling, axis) * sizeof(float));
}

static Taps make_taps(const Resample *resampling, const ResampleAxis *axis, char **next) {
  const size_t size = (size_t)taps_size(resampling, axis);
  int64_t *integers = memset(*next, 0, size);
  *next += size;
  const Taps taps = {span_of(resampling, axis), integers, integers + axis->output,
                     (float *)(integers + 2 * axis->output)};
  for (int64_t i = 0; i < axis->output; i++) {
    (resampling->filter == FILTER_BICUBIC ? bicubic_taps
     : resampling->filter == FILTER_AREA  ? area_taps
                                          : filter_taps)(resampling, axis, &taps, i);
  }
  return taps;
}

static int64_t row_length(const Resample *resampling) {
  return resampling->width.input * resampling->channels;
}

// A worker has two rows of floats and one of doubles.
static int64_t row_room(const Resample *resampling) {
  return round_up(row_length(resampling), FLOATS_PER_LINE) + FLOATS_PER_LINE;
}

size_t resample_scratch_size(const Resample *resampling, int threads) {
  return (size_t)fmin(taps_size(resampling, &resampling->height) +
                          taps_size(resampling, &resampling->width) +
                          16.0 * threads * (double)row_room(resampling),
                      0x1p60);
}

typedef struct {
  const Resample *resampling;
  const void *source;
  void *target;
  Taps rows, columns;
  float *memory;
} Job;

static Job start_job(const Resample *resampling, const void *source, void *target, char *scratch) {
  Job job = {.resampling = resampling, .source = source, .target = target};
  job.rows = make_taps(resampling, &resampling->height, &scratch);
  job.columns = make_taps(resampling, &resampling->width, &scratch);
  job.memory = (float *)scratch;
  return job;
}

static int64_t row_cost(const Job *job) {
  return job->rows.span * row_length(job->resampling) / 8 +
         job->columns.span * job->resampling->width.output;
}

static void resample_rows(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Resample *resampling = job->resampling;
  const ResampleKernels *kernels = SIMD_SELECT(resample_kernels);
  const int64_t length = row_length(resampling), width = resampling->width.output;
  const int64_t room = row_room(resampling), size = length * (int64_t)dtype_size(resampling->type);
  float *mixed = job->memory + 4 * room * worker, *converted = mixed + room;
  memset(mixed, 0, (size_t)room * sizeof *mixed);
  Pace pace = {0};
  for (int64_t row = begin; row < end && keeps_going(&pace, row_cost(job)); row++) {
    const int64_t y = row % resampling->height.output, count = job->rows.counts[y];
    const int64_t top = row / resampling->height.output * resampling->height.input;
    const char *first = (const char *)job->source + (top + job->rows.firsts[y]) * size;
    const float *weights = job->rows.weights + y * job->rows.span;
    if (resampling->type == DT_FLOAT || count == 0) {
      kernels->mix_rows(mixed, (const float *)first, weights, count, length, false);
    } else {
      for (int64_t i = 0; i < count; i++) {
        convert_elements(DT_FLOAT, converted, resampling->type, first + i * size, length);
        kernels->mix_rows(mixed, converted, weights + i, 1, length, i > 0);
      }
    }
    kernels->mix_pixels((float *)job->target + row * width * resampling->channels, mixed,
                        &job->columns, width, resampling->channels);
  }
}

void resample(const Resample *resampling, const void *image, float *samples, void *scratch,
              int threads) {
  Job job = start_job(resampling, image, samples, scratch);
  parallel_ranges(threads, resampling->batch * resampling->height.output, row_cost(&job),
                  resample_rows, &job);
}

static void spread_pixels(const Job *job, float *row, const float *gradient) {
  const int64_t channels = job->resampling->channels;
  memset(row, 0, (size_t)row_length(job->resampling) * sizeof *row);
  for (int64_t x = 0; x < job->resampling->width.output; x++, gradient += channels) {
    float *pixel = row + job->columns.firsts[x] * channels;
    for (int64_t tap = 0; tap < job->columns.counts[x]; tap++, pixel += channels) {
      const float weight = job->columns.weights[x * job->columns.span + tap];
      for (int64_t c = 0; c < channels; c++) pixel[c] += weight * gradient[c];
    }
  }
}

static void spread_images(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Resample *resampling = job->resampling;
  const DType type = resampling->type;
  const int64_t length = row_length(resampling), size = length * (int64_t)dtype_size(type);
  const int64_t room = row_room(resampling), height = resampling->height.output;
  float *spread = job->memory + 4 * room * worker, *typed = spread + room;
  AddScaled *const add_scaled = add_scaled_for(type);
  Pace pace = {0};
  for (int64_t image = begin; image < end; image++) {
    char *top = (char *)job->target + image * resampling->height.input * size;
    memset(top, 0, (size_t)(resampling->height.input * size));
    for (int64_t y = 0; y < height; y++) {
      if (!keeps_going(&pace, row_cost(job))) return;
      spread_pixels(job, spread,
                    (const float *)job->source +
                        (image * height + y) * resampling->width.output * resampling->channels);
      convert_elements(type, typed, DT_FLOAT, spread, length);
      for (int64_t tap = 0; tap < job->rows.counts[y]; tap++) {
        double weight;
        convert_elements(type, &weight, DT_FLOAT, &job->rows.weights[y * job->rows.span + tap], 1);
        add_scaled(top + (job->rows.firsts[y] + tap) * size, &weight, typed, length);
      }
    }
  }
}

void resample_gradient(const Resample *resampling, const float *samples_gradient,
                       void *image_gradient, void *scratch, int threads) {
  Job job = start_job(resampling, samples_gradient, image_gradient, scratch);
  parallel_ranges(threads, resampling->batch, row_cost(&job) * resampling->height.output,
                  spread_images, &job);
}
