// Normalisation as sums over channels, followed by one pass that scales and shifts.
#include "kernels/normalize.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"

SIMD_DECLARE(const NormalizeKernels, normalize_kernels);

// Sums are taken in parts whose number depends only on the layout, never on the threads.
enum { MAX_PARTS = 32, PART_ELEMENTS = 8192, PART_ROWS = 16, SPARE_VECTORS = 3 };

static int64_t part_count(ChannelLayout layout) {
  const int64_t rows = layout.outer * layout.inner;
  const int64_t wanted = MIN(rows / PART_ROWS, rows * layout.channels / PART_ELEMENTS);
  return MAX(1, MIN(MIN(wanted, layout.outer), MAX_PARTS));
}

// The scratch memory holds two sums a channel for each part, and then some spare vectors.
static float *spare_vector(ChannelLayout layout, void *scratch, int index) {
  return (float *)((double *)scratch + part_count(layout) * 2 * layout.channels) +
         index * layout.channels;
}

size_t channel_scratch_size(ChannelLayout layout) {
  return (size_t)layout.channels *
         ((size_t)part_count(layout) * 2 * sizeof(double) + SPARE_VECTORS * sizeof(float));
}

typedef struct {
  ChannelLayout layout;
  ChannelTerms terms;
  const float *x, *w;
  float *y;
  double *sums;
} ChannelJob;

static void sum_parts(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const ChannelJob *job = context;
  const int64_t parts = part_count(job->layout), channels = job->layout.channels;
  for (int64_t part = begin; part < end; part++) {
    const int64_t first = job->layout.outer * part / parts;
    const int64_t at = first * channels * job->layout.inner;
    ChannelLayout layout = job->layout;
    layout.outer = job->layout.outer * (part + 1) / parts - first;
    double *sums = job->sums + part * 2 * channels;
    memset(sums, 0, (size_t)channels * 2 * sizeof *sums);
    SIMD_SELECT(normalize_kernels)->sums(layout, &job->terms, sums, job->x + at, job->w + at);
  }
}

// Leaves what NormalizeKernels.sums describes at the start of the scratch memory.
static const double *channel_sums(ChannelLayout layout, ChannelTerms terms, const float *x,
                                  const float *w, void *scratch, int threads) {
  ChannelJob job = {layout, terms, x, w, .sums = scratch};
  const int64_t parts = part_count(layout), count = 2 * layout.channels;
  parallel_ranges(threads, parts, layout.outer / parts * layout.channels * layout.inner / 2,
                  sum_parts, &job);
  for (int64_t part = 1; part < parts; part++) {
    for (int64_t i = 0; i < count; i++) job.sums[i] += job.sums[part * count + i];
  }
  return job.sums;
}

static void combine_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const ChannelJob *job = context;
  const ChannelLayout layout = {end - begin, job->layout.channels, job->layout.inner};
  const int64_t at = begin * layout.channels * layout.inner;
  SIMD_SELECT(normalize_kernels)
      ->combine(layout, &job->terms, job->y + at, job->x + at, job->w ? job->w + at : NULL);
}

static void combine(ChannelJob job, int threads) {
  parallel_ranges(threads, job.layout.outer, 4 + job.layout.channels * job.layout.inner / 2,
                  combine_range, &job);
}

// Gives each channel the average over its group.
static void average_groups(ChannelLayout layout, int64_t group_size, float *averages,
                           const double *sums) {
  for (int64_t first = 0; first < layout.channels; first += group_size) {
    double sum = 0;
    for (int64_t c = first; c < first + group_size; c++) sum += sums[c];
    const float average = (float)(sum / (double)(layout.outer * layout.inner * group_size));
    for (int64_t c = first; c < first + group_size; c++) averages[c] = average;
  }
}

static void group_moments(ChannelLayout layout, int64_t group_size, bool centers, float *mean,
                          float *variance, const float *x, void *scratch, int threads) {
  const ChannelTerms terms = {.x_center = mean, .w_center = mean};
  memset(mean, 0, (size_t)layout.channels * sizeof *mean);
  if (centers) {
    average_groups(layout, group_size, mean, channel_sums(layout, terms, x, x, scratch, threads));
  }
  average_groups(layout, group_size, variance,
                 channel_sums(layout, terms, x, x, scratch, threads) + layout.channels);
}

void channel_moments(ChannelLayout layout, float *mean, float *variance, const float *x,
                     void *scratch, int threads) {
  group_moments(layout, 1, true, mean, variance, x, scratch, threads);
}

static float inverse_deviation(const BatchNorm *norm, int64_t channel) {
  return 1 / sqrtf(norm->variance[channel] + norm->epsilon);
}

void batch_norm(const BatchNorm *norm, float *y, const float *x, void *scratch, int threads) {
  float *factor = spare_vector(norm->layout, scratch, 0);
  for (int64_t c = 0; c < norm->layout.channels; c++) {
    factor[c] = norm->scale[c] * inverse_deviation(norm, c);
  }
  const ChannelTerms terms = {.x_center = norm->mean, .x_scale = factor, .offset = norm->offset};
  combine((ChannelJob){norm->layout, terms, .x = x, .y = y}, threads);
}

void batch_norm_gradient(const BatchNorm *norm, bool is_training, float *dx, float *dscale,
                         float *doffset, const float *dy, const float *x, void *scratch,
                         int threads) {
  const ChannelLayout layout = norm->layout;
  float *dy_scale = spare_vector(layout, scratch, 0), *x_scale = spare_vector(layout, scratch, 1);
  float *offset = spare_vector(layout, scratch, 2);
  memset(offset, 0, (size_t)layout.channels * sizeof *offset);
  const double *sums = channel_sums(
      layout, (ChannelTerms){.x_center = norm->mean, .w_center = offset}, x, dy, scratch, threads);
  const float count = (float)(layout.outer * layout.inner);
  for (int64_t c = 0; c < layout.channels; c++) {
    const float inverse = inverse_deviation(norm, c);
    doffset[c] = (float)sums[c];
    dscale[c] = (float)sums[layout.channels + c] * inverse;
    dy_scale[c] = norm->scale[c] * inverse;
    if (!is_training) continue;
    x_scale[c] = -dy_scale[c] * inverse * dscale[c] / count;
    offset[c] = -dy_scale[c] * doffset[c] / count;
  }
  if (is_training) {
    const ChannelTerms terms = {
        .x_center = norm->mean, .x_scale = x_scale, .w_scale = dy_scale, .offset = offset};
    combine((ChannelJob){layout, terms, .x = x, .w = dy, .y = dx}, threads);
  } else {
    const ChannelTerms terms = {.x_center = offset, .x_scale = dy_scale, .offset = offset};
    combine((ChannelJob){layout, terms, .x = dy, .y = dx}, threads);
  }
}

static ChannelLayout sample_layout(const GroupNorm *norm) {
  return (ChannelLayout){norm->length, norm->groups * norm->group_size, 1};
}

static bool is_by_rows(const GroupNorm *norm) { return norm->length == 1 && norm->groups == 1; }

size_t group_norm_scratch_size(const GroupNorm *norm) {
  return is_by_rows(norm) ? 0 : channel_scratch_size(sample_layout(norm));
}

typedef struct {
  const GroupNorm *norm;
  float *y;
  const float *x, *scale, *offset;
} RowJob;

static void normalize_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const RowJob *job = context;
  SIMD_SELECT(normalize_kernels)
      ->rows(job->norm, job->y, job->x, job->scale, job->offset, begin, end);
}

void group_norm(const GroupNorm *norm, float *y, const float *x, const float *scale,
                const float *offset, void *scratch, int threads) {
  if (is_by_rows(norm)) {
    RowJob job = {norm, y, x, scale, offset};
    parallel_ranges(threads, norm->samples, 30 + norm->group_size, normalize_range, &job);
    return;
  }
  const ChannelLayout layout = sample_layout(norm);
  float *mean = spare_vector(layout, scratch, 1), *variance = spare_vector(layout, scratch, 2);
  const BatchNorm sample_norm = {layout, norm->epsilon, scale, offset, mean, variance};
  for (int64_t sample = 0; sample < norm->samples; sample++) {
    const int64_t at = sample * layout.outer * layout.channels;
    group_moments(layout, norm->group_size, norm->centers, mean, variance, x + at, scratch,
                  threads);
    batch_norm(&sample_norm, y + at, x + at, scratch, threads);
  }
}
