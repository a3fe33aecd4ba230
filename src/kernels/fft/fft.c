// Plans Fourier transforms, and shares their lines among threads.
#include "kernels/fft/fft.h"

#include <math.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"

SIMD_DECLARE(FftLines, fft_float_lines);
SIMD_DECLARE(FftLines, fft_double_lines);

// Doubles the table with each sine and cosine, so a root is a product of few exact ones.
void unit_roots(Root *roots, int64_t count, int64_t order) {
  roots[0] = (Root){1, 0};
  Pace pace = {0};
  for (int64_t known = 1; known < count && keeps_going(&pace, 4 * known); known *= 2) {
    const double angle = -2 * M_PI * (double)known / (double)order;
    const Root turn = {cos(angle), sin(angle)};
    for (int64_t k = 0; k < MIN(known, count - known); k++) {
      roots[known + k] = (Root){roots[k].real * turn.real - roots[k].imaginary * turn.imaginary,
                                roots[k].real * turn.imaginary + roots[k].imaginary * turn.real};
    }
  }
}

static bool has_small_factors(int64_t n) {
  n >>= __builtin_ctzll((uint64_t)n);
  for (int64_t prime = 3; prime <= 7; prime += 2) {
    while (n % prime == 0) n /= prime;
  }
  return n == 1;
}

// The first of 4, 5, 6 or 7 times a power of two that holds a convolution of two such runs.
static int64_t convolution_length(int64_t points) {
  int64_t step = 1;
  while (8 * step < 2 * points) step *= 2;
  return round_up(2 * points, step);
}

// All but the size of the tables, and the room for making them.
static FftPlan plan_passes(const Fft *fft) {
  FftPlan plan = {.fft = *fft};
  plan.points = fft->is_real && fft->length % 2 == 0 ? fft->length / 2 : fft->length;
  plan.padded = has_small_factors(plan.points) ? plan.points : convolution_length(plan.points);
  const int64_t size = fft->is_double ? 8 : 4, line_lanes = CACHE_LINE / size;
  const int64_t lines = fft->outer * fft->inner;
  plan.lanes = plan.padded > 1 << 14 || lines < 4 ? 1 : MIN(lines / 4 * 4, line_lanes);
  // The odd number of cache lines keeps the four planes in different sets of the cache.
  plan.plane = (divide_up((plan.padded + 1) * plan.lanes, line_lanes) | 3) * line_lanes;
  plan.work_size = (size_t)(4 * plan.plane * size);
  return plan;
}

static FftPlan plan_chirp(int64_t padded) {
  return plan_passes(&(Fft){padded, 1, padded, 1, .is_double = true});
}

FftPlan fft_plan(const Fft *fft) {
  FftPlan plan = plan_passes(fft);
  int64_t roots = plan.padded + plan.points + 1;
  if (plan.padded != plan.points) {
    roots += plan.points + plan.padded;
    plan.work_size = MAX(plan.work_size, plan_chirp(plan.padded).work_size);
  }
  plan.tables_size = align_to_cache_line((size_t)roots * sizeof(Root));
  return plan;
}

// Bluestein's: with the chirp c[k] = exp(-pi i k^2 / n), X = c * convolution(c * x, conj(c)).
static bool fill_chirp(FftPlan *plan, Root *chirp, void *work) {
  const int64_t points = plan->points, padded = plan->padded;
  Root *spectrum = chirp + points;
  unit_roots(spectrum, 2 * points, 2 * points);
  Pace pace = {0};
  for (int64_t k = 0, square = 0; k < points; k++) {
    if (!keeps_going(&pace, 30)) return false;
    chirp[k] = spectrum[square];
    square = (square + 2 * k + 1) % (2 * points);
  }
  memset(spectrum, 0, (size_t)padded * sizeof *spectrum);
  for (int64_t k = 0; k < points; k++) {
    spectrum[k] = spectrum[(padded - k) % padded] =
        (Root){chirp[k].real / (double)padded, -chirp[k].imaginary / (double)padded};
  }
  FftPlan whole = plan_chirp(padded);
  whole.roots = plan->roots;
  fft_lines(&whole, spectrum, spectrum, 0, 1, work);
  plan->chirp = chirp;
  plan->chirp_spectrum = spectrum;
  return keeps_going(&pace, 8 * padded);
}

bool fft_fill_tables(FftPlan *plan, void *tables, void *work) {
  Root *roots = tables, *unpacking = roots + plan->padded;
  unit_roots(roots, plan->padded, plan->padded);
  if (plan->points < plan->fft.length) unit_roots(unpacking, plan->points + 1, plan->fft.length);
  plan->roots = roots;
  plan->unpacking_roots = unpacking;
  return plan->padded == plan->points || fill_chirp(plan, unpacking + plan->points + 1, work);
}

void fft_lines(const FftPlan *plan, void *output, const void *input, int64_t first, int64_t count,
               void *work) {
  (plan->fft.is_double ? SIMD_SELECT(fft_double_lines) : SIMD_SELECT(fft_float_lines))(
      plan, output, input, first, count, work);
}

static int64_t group_count(const FftPlan *plan) {
  return divide_up(plan->fft.outer * plan->fft.inner, plan->lanes);
}

static int useful_threads(const FftPlan *plan, int threads) {
  return (int)MIN(threads, group_count(plan));
}

size_t fft_scratch_size(const Fft *fft, int threads) {
  const FftPlan plan = fft_plan(fft);
  return plan.tables_size + (size_t)useful_threads(&plan, threads) * plan.work_size;
}

typedef struct {
  FftPlan plan;
  void *output;
  const void *input;
  char *work;
} Job;

static void transform_groups(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const FftPlan *plan = &job->plan;
  Pace pace = {0};
  for (int64_t i = begin; i < end && keeps_going(&pace, fft_group_cost(plan)); i++) {
    const int64_t first = i * plan->lanes;
    fft_lines(plan, job->output, job->input, first,
              MIN(plan->lanes, plan->fft.outer * plan->fft.inner - first),
              job->work + (size_t)worker * plan->work_size);
  }
}

void fft_run(const Fft *fft, void *output, const void *input, void *scratch, int threads) {
  Job job = {fft_plan(fft), output, input, scratch};
  job.work += job.plan.tables_size;
  if (!fft_fill_tables(&job.plan, scratch, job.work)) return;
  parallel_ranges(useful_threads(&job.plan, threads), group_count(&job.plan),
                  fft_group_cost(&job.plan), transform_groups, &job);
}
