// Discrete Fourier transforms of any length, in float32 and float64. They stop by base/pace.h.
#pragma once

#include "tensor/dtype.h"

// Transforms the middle axis of [outer, input_length, inner] into [outer, output length, inner].
// Input beyond what the transform needs is ignored, and there must be at least that much. A real
// signal has length / 2 + 1 complex bins. The inverse divides by the length.
typedef struct {
  int64_t length;  // Positive, like the others.
  int64_t outer, input_length, inner;
  bool is_double, is_real, is_inverse;
} Fft;

static inline int64_t fft_bins(const Fft *fft) {
  return fft->is_real ? fft->length / 2 + 1 : fft->length;
}

static inline int64_t fft_output_length(const Fft *fft) {
  return fft->is_inverse ? fft->length : fft_bins(fft);
}

size_t fft_scratch_size(const Fft *fft, int threads);

// `scratch` starts on a cache line. The output may be the input, if both have one shape and type.
void fft_run(const Fft *fft, void *output, const void *input, void *scratch, int threads);

// The rest is for callers that bring their lines a few at a time.

typedef struct {
  double real, imaginary;
} Root;

// exp(-2 pi i k / order), for k below `count`.
void unit_roots(Root *roots, int64_t count, int64_t order);

typedef struct {
  Fft fft;
  int64_t points;  // Of the complex transform: an even real signal is packed into half as many.
  int64_t padded;  // `points`, unless that has a prime factor above 7 and becomes a convolution.
  int64_t lanes;   // How many lines go through the passes together.
  int64_t plane;   // The room for the real or the imaginary parts of those.
  size_t tables_size, work_size;  // Both are whole cache lines.
  const Root *roots, *unpacking_roots, *chirp, *chirp_spectrum;
} FftPlan;

FftPlan fft_plan(const Fft *fft);

// Tables cost far less than one transform, so they are not cached. False when stopped.
bool fft_fill_tables(FftPlan *plan, void *tables, void *work);

// Roughly the cycles of one call of fft_lines.
static inline int64_t fft_group_cost(const FftPlan *plan) { return 8 * plan->padded * plan->lanes; }

// Transforms `count` of the outer * inner lines, which is at most plan->lanes.
typedef void FftLines(const FftPlan *plan, void *output, const void *input, int64_t first,
                      int64_t count, void *work);
FftLines fft_lines;
