// Resizes images row by row, and gives the gradients of that.
//
// The scratch holds a Sample for each column of the output, and then each worker's rows.
#include "kernels/image/resize.h"

#include <math.h>

#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/image/combine.h"
#include "kernels/image/resize_simd.h"
#include "kernels/strided.h"

SIMD_DECLARE(const ResizeKernels, resize_kernels);

enum { FLOATS_PER_LINE = 16 };

// Rounds just as TensorFlow does, since that decides which inputs are read.
static Sample sample_at(const Resize *resizing, const ResizeAxis *axis, int64_t output) {
  const int64_t ends = resizing->aligns_corners && axis->input > 1 && axis->output > 1;
  const float scale = (float)(axis->input - ends) / (float)(axis->output - ends);
  const float half = resizing->has_half_pixel_centers ? 0.5F : 0;
  const int64_t last = axis->input - 1;
  if (resizing->method == RESIZE_NEAREST) {
    const float center = ((float)output + half) * scale;
    const int64_t nearest = (int64_t)(resizing->aligns_corners ? roundf(center) : center);
    return (Sample){MIN(nearest, last), MIN(nearest, last), 0};
  }
  const float position = fmaf((float)output + half, scale, -half), below = floorf(position);
  const int64_t low = (int64_t)below, high = low + (position > below);
  return (Sample){MIN(MAX(low, 0), last), MIN(high, last), position - below};
}

static int64_t samples_size(const Resize *resizing) {
  return round_up(resizing->width.output, FLOATS_PER_LINE) * (int64_t)sizeof(Sample);
}

static int64_t row_room(const Resize *resizing, int64_t width) {
  return round_up(width * resizing->channels + ROW_SLACK, FLOATS_PER_LINE);
}

// Two sampled rows, and a row of the image as floats.
static int64_t floats_per_worker(const Resize *resizing) {
  if (resizing->method == RESIZE_NEAREST) return 0;
  return 2 * row_room(resizing, resizing->width.output) +
         (resizing->type == DT_FLOAT ? 0 : row_room(resizing, resizing->width.input));
}

size_t resize_scratch_size(const Resize *resizing, int threads) {
  // Rows so long that this would overflow are parts of tensors that no allocation can serve.
  const int64_t floats = MIN(floats_per_worker(resizing), (int64_t)1 << 48);
  return (size_t)(samples_size(resizing) + threads * floats * (int64_t)sizeof(float));
}

typedef struct {
  const Resize *resizing;
  const char *source;
  char *target;
  Sample *columns;
  float *rows;
} Job;

static Job start_job(const Resize *resizing, const void *source, void *target, void *scratch) {
  const Job job = {resizing, source, target, scratch,
                   (float *)((char *)scratch + samples_size(resizing))};
  for (int64_t x = 0; x < resizing->width.output; x++) {
    job.columns[x] = sample_at(resizing, &resizing->width, x);
  }
  return job;
}

// Rows of the output and of the image are both counted through the whole batch.
static Sample row_sample(const Resize *resizing, int64_t row) {
  const ResizeAxis *height = &resizing->height;
  const Sample sample = sample_at(resizing, height, row % height->output);
  const int64_t top = row / height->output * height->input;
  return (Sample){top + sample.low, top + sample.high, sample.fraction};
}

static int64_t pixel_size(const Resize *resizing) {
  return resizing->channels * (int64_t)dtype_size(resizing->type);
}

ALWAYS_INLINE void pick_pixels(char *target, const char *row, const Sample *columns, int64_t count,
                               int64_t size) {
  for (int64_t x = 0; x < count; x++)
    move_bytes(target + x * size, row + columns[x].low * size, size);
}

static void resize_nearest_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const ResizeAxis *width = &job->resizing->width;
  const int64_t size = pixel_size(job->resizing), row_size = width->output * size;
  for (int64_t row = begin, previous = -1; row < end; row++) {
    const int64_t nearest = row_sample(job->resizing, row).low;
    char *target = job->target + row * row_size;
    if (nearest == previous) {
      memcpy(target, target - row_size, (size_t)row_size);
    } else {
      WITH_CONSTANT_SIZE(size, pick_pixels, target, job->source + nearest * width->input * size,
                         job->columns, width->output);
    }
    previous = nearest;
  }
}

// The last even and the last odd row of the image that a worker has sampled along its width.
typedef struct {
  int64_t indexes[2];
  float *memory;
} RowCache;

static const float *sampled_row(const Job *job, RowCache *cache, int64_t row) {
  const Resize *resizing = job->resizing;
  const int64_t room = row_room(resizing, resizing->width.output);
  float *sampled = cache->memory + row % 2 * room;
  if (cache->indexes[row % 2] == row) return sampled;
  cache->indexes[row % 2] = row;
  const void *source = job->source + row * resizing->width.input * pixel_size(resizing);
  if (resizing->type != DT_FLOAT) {
    float *floats = cache->memory + 2 * room;
    convert_elements(DT_FLOAT, floats, resizing->type, source,
                     resizing->width.input * resizing->channels);
    source = floats;
  }
  SIMD_SELECT(resize_kernels)
      ->sample_row(sampled, source, job->columns, resizing->width, resizing->channels);
  return sampled;
}

static void resize_bilinear_rows(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const int64_t count = job->resizing->width.output * job->resizing->channels;
  RowCache cache = {{-1, -1}, job->rows + worker * floats_per_worker(job->resizing)};
  for (int64_t row = begin; row < end; row++) {
    const Sample sample = row_sample(job->resizing, row);
    const float *low = sampled_row(job, &cache, sample.low);
    const float *high = sampled_row(job, &cache, sample.high);
    SIMD_SELECT(resize_kernels)
        ->blend_rows((float *)job->target + row * count, low, high, sample.fraction, count);
  }
}

void resize(const Resize *resizing, const void *image, void *resized, void *scratch, int threads) {
  const ResizeAxis *height = &resizing->height, *width = &resizing->width;
  const bool is_bilinear = resizing->method == RESIZE_BILINEAR;
  const int64_t rows = resizing->batch * height->output, count = width->output * resizing->channels;
  if (is_bilinear && height->input == height->output && width->input == width->output) {
    // Interpolating would turn an infinity into NaN.
    convert_elements(DT_FLOAT, resized, resizing->type, image, rows * count);
    return;
  }
  Job job = start_job(resizing, image, resized, scratch);
  parallel_ranges(threads, rows, count / 2 + 2 * width->output,
                  is_bilinear ? resize_bilinear_rows : resize_nearest_rows, &job);
}

static void spread_row(const Job *job, int64_t row) {
  const Resize *resizing = job->resizing;
  const int64_t size = pixel_size(resizing), width = resizing->width.output;
  const Sample y = row_sample(resizing, row);
  char *const rows[2] = {job->target + y.low * resizing->width.input * size,
                         job->target + y.high * resizing->width.input * size};
  for (int64_t column = 0; column < width; column++) {
    const Sample x = job->columns[column];
    const int64_t pixel = row * width + column;
    if (resizing->method == RESIZE_NEAREST) {
      combine(DO_ADD, resizing->type, rows[0] + x.low * size, job->source + pixel * size,
              resizing->channels);
      continue;
    }
    for (int corner = 0; corner < 4; corner++) {
      const int is_below = corner / 2, is_right = corner % 2;
      SIMD_SELECT(resize_kernels)
          ->add_shares(resizing->type == DT_DOUBLE,
                       rows[is_below] + (is_right ? x.high : x.low) * size,
                       (const float *)job->source + pixel * resizing->channels,
                       is_below ? y.fraction : 1 - y.fraction,
                       is_right ? x.fraction : 1 - x.fraction, resizing->channels);
    }
  }
}

static void spread_images(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const ResizeAxis *height = &job->resizing->height;
  const int64_t size = height->input * job->resizing->width.input * pixel_size(job->resizing);
  memset(job->target + begin * size, 0, (size_t)((end - begin) * size));
  for (int64_t row = begin * height->output; row < end * height->output; row++)
    spread_row(job, row);
}

void resize_gradient(const Resize *resizing, const void *resized_gradient, void *image_gradient,
                     void *scratch, int threads) {
  Job job = start_job(resizing, resized_gradient, image_gradient, scratch);
  const int64_t count = resizing->height.output * resizing->width.output * resizing->channels;
  parallel_ranges(threads, resizing->batch, 2 * count, spread_images, &job);
}
