// Cuts pooling into runs of like windows, and pools the types other than float32.
#include <float.h>
#include <string.h>

#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/image/combine.h"
#include "kernels/image/pool_simd.h"
#include "kernels/strided.h"
#include "tensor/tensor.h"

SIMD_DECLARE(const PoolKernels, pool_kernels);

enum { FLOAT_TAPS_PER_CYCLE = 4, TILE_BYTES = 4096, SMALL_STEP_BYTES = 512 };

typedef struct {
  const Pool *pooling;
  Tensor input;
  const void *gradient;  // NULL for the pooling itself.
  void *result;
  const void *picked;  // Only for pool_pick.
  int64_t period;      // These two are only for pool_locate.
  DType position_type;
} Job;

static bool is_greater(const Tensor *values, int64_t a, int64_t b) {
  if (dtype_in(values->type, DTYPES_FLOAT)) return tensor_real(values, a) > tensor_real(values, b);
  const int64_t left = tensor_int(values, a), right = tensor_int(values, b);
  return values->type == DT_UINT64 ? (uint64_t)left > (uint64_t)right : left > right;
}

static double reduce_doubles(const PoolRun *run, const double *window) {
  double sum = 0, best = -DBL_MAX;
  FOR_EACH_TAP(run->box, offset) {
    sum += window[offset];
    best = MAX(window[offset], best);
  }
  return run->kind == POOL_AVERAGE ? sum / (double)box_taps(&run->box) : best;
}

// Small pixels go several at a time, as one run of elements that includes those between windows.
static void maximise_integers(const Job *job, const PoolRun *run) {
  _Alignas(int64_t) char maxima[TILE_BYTES];
  const DType type = job->input.type;
  const int64_t size = (int64_t)dtype_size(type), pixel_size = run->channels * size;
  const int64_t step = run->window_stride * size;
  const int64_t together = step > SMALL_STEP_BYTES ? 1 : TILE_BYTES / MAX(step, 1);
  for (int64_t pixel = 0; pixel < run->pixels; pixel += together) {
    const int64_t count = MIN(together, run->pixels - pixel);
    const int64_t length = (count - 1) * run->window_stride + run->channels;
    const char *window = (const char *)job->input.data + run->input * size + pixel * step;
    char *target = (char *)job->result + run->output * size + pixel * pixel_size;
    char *best = count > 1 ? maxima : target;
    memcpy(best, window, (size_t)(length * size));
    FOR_EACH_TAP(run->box, offset) {
      if (offset > 0) combine(DO_MAXIMUM, type, best, window + offset * size, length);
    }
    for (int64_t i = 0; count > 1 && i < count; i++) {
      move_bytes(target + i * pixel_size, maxima + i * step, pixel_size);
    }
  }
}

static int64_t first_maximum(const Job *job, const PoolRun *run, int64_t input) {
  int64_t best = input;
  if (job->input.type == DT_FLOAT) {
    const float *window = (const float *)job->input.data + input;
    float largest = *window;
    FOR_EACH_TAP(run->box, offset) {
      // Without a branch, which would be random.
      best += (int64_t)(window[offset] > largest) * (input + offset - best);
      largest = MAX(window[offset], largest);
    }
    return best;
  }
  FOR_EACH_TAP(run->box, offset) {
    if (is_greater(&job->input, input + offset, best)) best = input + offset;
  }
  return best;
}

static void pick_element(const Job *job, const PoolRun *run, int64_t input, int64_t output) {
  const int64_t best = first_maximum(job, run, input), size = (int64_t)dtype_size(job->input.type);
  if (run->kind == POOL_MAX || job->input.type != DT_FLOAT) {
    memcpy((char *)job->result + output * size, (const char *)job->picked + best * size,
           (size_t)size);
    return;
  }
  const float *inputs = job->input.data, *values = job->picked;
  float sum = 0;
  FOR_EACH_TAP(run->box, offset) {
    if (inputs[best] - inputs[input + offset] < TIE_MARGIN) sum += values[input + offset];
  }
  ((float *)job->result)[output] = sum;
}

static void locate_element(const Job *job, const PoolRun *run, int64_t input, int64_t output) {
  const int64_t best = first_maximum(job, run, input);
  const int64_t position = best < job->period ? best : best % job->period;
  if (job->position_type == DT_INT64) {
    ((int64_t *)job->result)[output] = position;
  } else {
    ((int32_t *)job->result)[output] = (int32_t)position;
  }
}

static void spread_element(const Job *job, const PoolRun *run, int64_t input, int64_t output) {
  if (run->kind == POOL_AVERAGE) {
    const double part = ((const double *)job->gradient)[output] / (double)box_taps(&run->box);
    FOR_EACH_TAP(run->box, offset) { ((double *)job->result)[input + offset] += part; }
    return;
  }
  const int64_t best = first_maximum(job, run, input), size = (int64_t)dtype_size(job->input.type);
  combine(DO_ADD, job->input.type, (char *)job->result + best * size,
          (const char *)job->gradient + output * size, 1);
}

static void pool_pixel(const Job *job, const PoolRun *run, int64_t input, int64_t output) {
  if (job->period) {
    for (int64_t c = 0; c < run->channels; c++) locate_element(job, run, input + c, output + c);
  } else if (job->picked) {
    for (int64_t c = 0; c < run->channels; c++) pick_element(job, run, input + c, output + c);
  } else if (job->gradient) {
    for (int64_t c = 0; c < run->channels; c++) spread_element(job, run, input + c, output + c);
  } else {
    const double *window = (const double *)job->input.data + input;
    double *results = (double *)job->result + output;
    for (int64_t c = 0; c < run->channels; c++) results[c] = reduce_doubles(run, window + c);
  }
}

static void pool_run(const Job *job, const PoolRun *run) {
  const bool only_pools = !job->gradient && !job->picked && !job->period;
  if (only_pools && !dtype_in(job->input.type, DTYPES_FLOAT)) {
    maximise_integers(job, run);
  } else if (job->input.type != DT_FLOAT || job->picked || job->period) {
    for (int64_t pixel = 0; pixel < run->pixels; pixel++) {
      pool_pixel(job, run, run->input + pixel * run->window_stride,
                 run->output + pixel * run->channels);
    }
  } else if (job->gradient) {
    SIMD_SELECT(pool_kernels)->spread(run, job->input.data, job->gradient, job->result);
  } else {
    SIMD_SELECT(pool_kernels)->reduce(run, job->input.data, job->result);
  }
}

// Gives the first input under an output's window, and how many there are.
static int64_t first_covered(const WindowAxis *axis, int64_t output, int64_t *count) {
  const int64_t origin = window_origin(axis, output), first = MAX(origin, 0);
  *count = MIN(origin + axis->size, axis->input) - first;
  return first;
}

// Rows of the output are counted through all planes and images.
static void pool_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const Window *window = &job->pooling->window;
  const WindowAxis *depth = &window->depth, *height = &window->height, *width = &window->width;
  const int64_t channels = window->channels, row_size = width->input * channels;
  const Span interior = window_interior(width);
  const int64_t pixel_cost = window_cost(window, channels);
  const int64_t longest_run = divide_up(CYCLES_BETWEEN_LOOKS, pixel_cost);
  Pace pace = {0};
  PoolRun run = {job->pooling->kind,
                 {0, 0, 0, height->input * row_size, row_size, channels},
                 .channels = channels,
                 .window_stride = MIN(width->stride, width->input) * channels};
  for (int64_t row = begin; row < end; row++) {
    const int64_t plane = row / height->output, image = plane / depth->output;
    const int64_t z = first_covered(depth, plane % depth->output, &run.box.planes);
    const int64_t y = first_covered(height, row % height->output, &run.box.rows);
    const int64_t corner = (image * depth->input + z) * run.box.plane_stride + y * row_size;
    for (int64_t x = 0; x < width->output; x += run.pixels) {
      const bool is_interior = x >= interior.begin && x < interior.end;
      run.pixels = is_interior ? MIN(interior.end - x, longest_run) : 1;
      if (!keeps_going(&pace, run.pixels * pixel_cost)) return;
      run.input = corner + first_covered(width, x, &run.box.columns) * channels;
      run.output = (row * width->output + x) * channels;
      pool_run(job, &run);
    }
  }
}

static int64_t rows_per_image(const Window *window) {
  return window->depth.output * window->height.output;
}

static int64_t cost_of_rows(const Pool *pooling, int64_t rows) {
  const Window *window = &pooling->window;
  const int64_t taps = window_cost(window, rows * window->width.output * window->channels);
  return pooling->type == DT_FLOAT ? divide_up(taps, FLOAT_TAPS_PER_CYCLE) : taps;
}

static void pool_all_rows(Job job, int threads) {
  const Window *window = &job.pooling->window;
  if (window->channels == 0 || window->width.output == 0) return;
  parallel_ranges(threads, window->batch * rows_per_image(window), cost_of_rows(job.pooling, 1),
                  pool_rows, &job);
}

void pool_pick(const Pool *pooling, const void *input, const void *values, void *result,
               int threads) {
  pool_all_rows(
      (Job){pooling, {pooling->type, .data = (void *)input}, .result = result, .picked = values},
      threads);
}

void pool_locate(const Pool *pooling, const void *input, int64_t period, DType position_type,
                 void *positions, int threads) {
  pool_all_rows((Job){pooling,
                      {pooling->type, .data = (void *)input},
                      .result = positions,
                      .period = period,
                      .position_type = position_type},
                threads);
}

void pool(const Pool *pooling, const void *input, void *output, int threads) {
  pool_pick(pooling, input, NULL, output, threads);
}

// Windows overlap, so one thread has all of an image.
static void spread_images(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Window *window = &job->pooling->window;
  const int64_t size = window->depth.input * window->height.input * window->width.input *
                       window->channels * (int64_t)dtype_size(job->pooling->type);
  const int64_t rows = rows_per_image(window);
  const int64_t cost = cost_of_rows(job->pooling, rows);
  Pace pace = {0};
  for (int64_t image = begin; size > 0 && image < end && keeps_going(&pace, cost); image++) {
    memset((char *)job->result + image * size, 0, (size_t)size);
    pool_rows(context, image * rows, (image + 1) * rows, worker);
  }
}

void pool_gradient(const Pool *pooling, const void *input, const void *output_gradient,
                   void *result, int threads) {
  const Window *window = &pooling->window;
  Job job = {pooling, {pooling->type, .data = (void *)input}, output_gradient, .result = result};
  parallel_ranges(threads, window->batch, 2 * cost_of_rows(pooling, rows_per_image(window)),
                  spread_images, &job);
}
