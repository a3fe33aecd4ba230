// What the tests of matrix products and convolutions share.
#pragma once

#include "support/test.h"

#include <math.h>

#include "base/macros.h"
#include "base/memory.h"
#include "kernels/activation.h"

// Exactly as large as asked for, so that a sanitizer sees any access past the end.
static inline void *exact_memory(size_t size) {
  void *memory = mem_alloc_aligned(size);
  if (!memory) FAIL_TEST("out of memory");
  return memory;
}

// Seeded, in [-1, 1).
static inline float *noise(int64_t count) {
  static uint32_t state = 1;
  float *values = exact_memory((size_t)count * sizeof *values);
  for (int64_t i = 0; i < count; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = (float)(state >> 8) * 0x1p-23F - 1;
  }
  return values;
}

// Leaves two thirds as zeros, so that skipping them pays with any instruction set.
static inline void rectify(float *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) values[i] = values[i] > 1.0F / 3 ? values[i] : 0;
}

static const ActivationKind tested_activations[] = {ACTIVATION_NONE, ACTIVATION_RELU,
                                                    ACTIVATION_RELU6, ACTIVATION_LEAKY_RELU};

static inline double finish(double sum, Epilogue epilogue, int64_t channel, int64_t position) {
  if (epilogue.bias) sum += epilogue.bias[channel];
  if (epilogue.residual) sum += epilogue.residual[position];
  switch (epilogue.activation.kind) {
    case ACTIVATION_RELU: return fmax(sum, 0);
    case ACTIVATION_RELU6: return fmin(fmax(sum, 0), 6);
    case ACTIVATION_LEAKY_RELU: return sum < 0 ? sum * epilogue.activation.slope : sum;
    default: return sum;
  }
}

// A sum of `depth` products of noise grows with the root of the depth, and so does its rounding.
static inline void assert_sum(double actual, double expected, int64_t depth, int64_t position) {
  if (!(fabs(actual - expected) <= 1e-5 * sqrt((double)depth + 1))) {
    FAIL_TEST("element %ld is %.9g, not %.9g", (long)position, actual, expected);
  }
}
