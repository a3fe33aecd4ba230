// Keeps what scaling would lose of some weights, and undoes the scaling.
#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/macros.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/low_bits_simd.h"

SIMD_DECLARE(const LowBitKernels, low_bit_kernels);

typedef struct {
  const LowBits *low;
  const float *weights;
  float range[2];  // Of the weights whose products are well inside the normal numbers.
  atomic_bool is_exact;
} Taking;

static void take_groups(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Taking *job = context;
  const LowBits *low = job->low;
  const int64_t first = begin * LOW_BIT_GROUP, count = MIN(end * LOW_BIT_GROUP, low->count) - first;
  uint32_t *bits = low->scale ? low->bits + first / LOW_BITS_PER_WORD : NULL;
  if (!SIMD_SELECT(low_bit_kernels)->take(job->weights + first, count, job->range, bits)) {
    job->is_exact = false;
  }
}

bool low_bits_take(const LowBits *low, const float *weights, int threads) {
  float least = 1, most = 1;
  for (int64_t i = 0; low->scale && i < low->channels; i++) {
    if (!isnormal(low->scale[i])) return false;
    least = MIN(least, fabsf(low->scale[i]));
    most = MAX(most, fabsf(low->scale[i]));
  }
  Taking job = {low, weights, {4 * FLT_MIN / least, FLT_MAX / 4 / most}, true};
  parallel_ranges(threads, divide_up(low->count, LOW_BIT_GROUP), LOW_BIT_GROUP, take_groups, &job);
  return job.is_exact;
}

void low_bits_unscale(const LowBits *low, float *products) {
  if (!low->scale) return;
  for (float *row = products; row < products + low->count; row += low->channels) {
    for (int64_t i = 0; i < low->channels; i++) row[i] /= low->scale[i];
  }
  SIMD_SELECT(low_bit_kernels)->correct(products, low->count, low->bits);
}
