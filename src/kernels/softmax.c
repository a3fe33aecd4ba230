// Softmax and cross-entropy over threads, and their float64 path.
#include "kernels/softmax.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/pointwise/formula.h"

SIMD_DECLARE(const SoftmaxKernels, softmax_kernels);

// log softmax(x) = x - largest - log_total.
typedef struct {
  double largest, log_total;
} Normalizer;

static Normalizer double_row(double *output, const double *input, int64_t width, bool takes_log) {
  enum { TILE = 256 };
  double largest = -INFINITY, total = 0;
  for (int64_t i = 0; i < width; i++) largest = MAX(input[i], largest);
  for (int64_t start = 0; start < width; start += TILE) {
    double terms[TILE];
    const int64_t count = MIN(TILE, width - start);
    for (int64_t i = 0; i < count; i++) terms[i] = input[start + i] - largest;
    exponentiate_doubles(terms, count);
    for (int64_t i = 0; i < count; i++) total += terms[i];
    if (!takes_log) memcpy(output + start, terms, (size_t)count * sizeof *terms);
  }
  const double log_total = log(total);
  for (int64_t i = 0; i < width; i++) {
    output[i] = takes_log ? input[i] - largest - log_total : output[i] / total;
  }
  return (Normalizer){largest, log_total};
}

static int64_t row_cost(DType type, int64_t width) {
  return 30 + width * (type == DT_FLOAT ? 2 : 30);
}

typedef struct {
  DType type;
  void *output;
  const void *input;
  int64_t width;
  bool takes_log;
} SoftmaxJob;

static void softmax_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const SoftmaxJob *job = context;
  const int64_t width = job->width;
  if (job->type == DT_FLOAT) {
    SIMD_SELECT(softmax_kernels)
        ->rows((float *)job->output + begin * width, (const float *)job->input + begin * width,
               end - begin, width, job->takes_log);
    return;
  }
  for (int64_t i = begin * width; i < end * width; i += width) {
    double_row((double *)job->output + i, (const double *)job->input + i, width, job->takes_log);
  }
}

void softmax(DType type, void *output, const void *input, int64_t rows, int64_t width,
             bool takes_log, int threads) {
  if (width == 0) return;
  SoftmaxJob job = {type, output, input, width, takes_log};
  parallel_ranges(threads, rows, row_cost(type, width), softmax_range, &job);
}

ALWAYS_INLINE double get(DType type, const void *data, int64_t index) {
  return type == DT_FLOAT ? ((const float *)data)[index] : ((const double *)data)[index];
}

ALWAYS_INLINE void set(DType type, void *data, int64_t index, double value) {
  if (type == DT_FLOAT) {
    ((float *)data)[index] = (float)value;
  } else {
    ((double *)data)[index] = value;
  }
}

ALWAYS_INLINE void cross_entropy_row(DType type, const CrossEntropy *problem, int64_t row) {
  const int64_t width = problem->width, start = row * width;
  Normalizer normalizer;
  if (type == DT_FLOAT) {
    float largest;
    const float total = SIMD_SELECT(softmax_kernels)
                            ->row((float *)problem->gradients + start,
                                  (const float *)problem->logits + start, width, &largest);
    normalizer = (Normalizer){largest, logf(total)};
  } else {
    normalizer = double_row((double *)problem->gradients + start,
                            (const double *)problem->logits + start, width, false);
  }
  const int64_t first = problem->labels ? start : start + problem->classes[row];
  const int64_t end = problem->labels ? start + width : first + 1;
  double loss = 0;
  for (int64_t i = first; i < end; i++) {
    const double label = problem->labels ? get(type, problem->labels, i) : 1;
    loss += label * (normalizer.log_total - (get(type, problem->logits, i) - normalizer.largest));
    set(type, problem->gradients, i, get(type, problem->gradients, i) - label);
  }
  set(type, problem->losses, row, loss);
}

static void cross_entropy_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const CrossEntropy *problem = context;
  for (int64_t row = begin; row < end; row++) {
    if (problem->type == DT_FLOAT) {
      cross_entropy_row(DT_FLOAT, problem, row);
    } else {
      cross_entropy_row(DT_DOUBLE, problem, row);
    }
  }
}

void cross_entropy(const CrossEntropy *problem, int threads) {
  parallel_ranges(threads, problem->rows, 2 * row_cost(problem->type, problem->width),
                  cross_entropy_range, (void *)problem);
}
