// Softmax over rows of float32.
#include "kernels/softmax.h"

#include "kernels/simd/rows.h"

// Short rows take each pass together, so that one's latency hides behind another's work.
enum { ROWS_TOGETHER = 8, LONGEST_SHORT_ROW = 256 };

// Rows up to this long would leave lanes idle, so each lane takes a row of its own.
enum { LONGEST_LANE_ROW = 12 };

ALWAYS_INLINE void softmax_by_lane(float *y, const float *x, int64_t width, int64_t lanes) {
  Vec terms[LONGEST_LANE_ROW], largest = vec_splat(-INFINITY), total = {0};
  for (int64_t j = 0; j < width; j++) {
    terms[j] = vec_load_strided(x + j, width, lanes);
    largest = vec_max(terms[j], largest);
  }
  for (int64_t j = 0; j < width; j++) {
    terms[j] = vec_exp_bounded(terms[j] - largest);
    total += terms[j];
  }
  const Vec factor = 1 / total;
  for (int64_t j = 0; j < width; j++) vec_store_strided(y + j, width, terms[j] * factor, lanes);
}

static void softmax_lane_rows(float *output, const float *input, int64_t rows, int64_t width) {
  FOR_EACH_VECTOR(rows, softmax_by_lane(output + i * width, input + i * width, width, lanes));
}

static void softmax_rows(float *output, const float *input, int64_t rows, int64_t width,
                         bool takes_log) {
  if (width <= LONGEST_LANE_ROW && !takes_log) {
    softmax_lane_rows(output, input, rows, width);
    return;
  }
  const int64_t step = width <= LONGEST_SHORT_ROW ? ROWS_TOGETHER : 1;
  for (int64_t first = 0; first < rows; first += step) {
    const int64_t count = MIN(step, rows - first);
    const float *x = input + first * width;
    float *y = output + first * width;
    Vec largest[ROWS_TOGETHER];
    float totals[ROWS_TOGETHER];
    for (int64_t r = 0; r < count; r++) largest[r] = row_largest(x + r * width, width, 1);
    for (int64_t r = 0; r < count; r++) {
      totals[r] =
          row_exponentiate(takes_log ? NULL : y + r * width, x + r * width, width, largest[r]);
    }
    for (int64_t r = 0; r < count; r++, x += width, y += width) {
      if (takes_log) {
        const float log_total = logf(totals[r]);
        FOR_EACH_VECTOR(width, {
          vec_store_some(y + i, vec_load_some(x + i, lanes) - largest[r] - log_total, lanes);
        });
      } else {
        row_scale(y, width, 1 / totals[r]);
      }
    }
  }
}

static float normalize_row(float *output, const float *input, int64_t width, float *largest) {
  const Vec top = row_largest(input, width, 1);
  const float total = row_exponentiate(output, input, width, top);
  row_scale(output, width, 1 / total);
  *largest = top[0];
  return total;
}

const SoftmaxKernels SIMD_NAME(softmax_kernels) = {normalize_row, softmax_rows};
