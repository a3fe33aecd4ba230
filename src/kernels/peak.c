// Measures the machine's best rates of arithmetic and of reading.
#include "kernels/peak.h"

#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/peak_simd.h"

enum { TRIALS = 5, TURNS = 1 << 17, FLOATS_PER_TRIAL = 1 << 21, GRAIN = 256 };

SIMD_DECLARE(const PeakKernels, peak_kernels);

typedef struct {
  float *data;
  int64_t share;  // Floats for each thread.
  _Atomic int64_t work;
} Trial;

static double best_rate(int threads, Task task, Trial *trial) {
  double best = 0;
  for (int i = 0; i < TRIALS; i++) {
    trial->work = 0;
    const int64_t start = clock_now();
    parallel_for(threads, threads, task, trial);
    const double rate = (double)trial->work / (double)(clock_now() - start + 1);
    best = MAX(best, rate);
  }
  return best;
}

static void multiply_task(void *context, int64_t index, int worker) {
  (void)index, (void)worker;
  volatile float sink = 0;
  ((Trial *)context)->work += SIMD_SELECT(peak_kernels)->multiply(TURNS, &sink);
}

double peak_flops(int threads) { return best_rate(threads, multiply_task, &(Trial){0}); }

static void read_task(void *context, int64_t index, int worker) {
  (void)worker;
  Trial *trial = context;
  const PeakKernels *kernels = SIMD_SELECT(peak_kernels);
  volatile float sink;
  int64_t done = 0;
  for (; done < FLOATS_PER_TRIAL; done += trial->share) {
    kernels->read(trial->data + index * trial->share, trial->share, &sink);
  }
  trial->work += done * (int64_t)sizeof(float);
}

double peak_bandwidth(size_t size, int threads) {
  Trial trial = {.share = round_up((int64_t)(size / sizeof(float)) / threads + 1, GRAIN)};
  size = (size_t)(trial.share * threads) * sizeof(float);
  trial.data = mem_alloc_aligned(size);
  if (!trial.data) return 0;
  memset(trial.data, 0, size);  // Untouched pages would all be one page.
  const double rate = best_rate(threads, read_task, &trial);
  mem_free(trial.data);
  return rate;
}
