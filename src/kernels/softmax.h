// Softmax over rows of float32 or float64.
#pragma once

#include "tensor/dtype.h"

// `output` may be `input`.
void softmax(DType type, void *output, const void *input, int64_t rows, int64_t width,
             bool takes_log, int threads);

// The cross-entropy of each row's softmax against its labels, and the gradient by the logits.
typedef struct {
  DType type;
  int64_t rows, width;
  const void *logits;
  // Probabilities, or NULL to use `classes`.
  const void *labels;
  // One valid class for each row.
  const int64_t *classes;
  void *losses, *gradients;
} CrossEntropy;

void cross_entropy(const CrossEntropy *problem, int threads);

// What softmax.simd.c gives.
typedef struct {
  // The softmax of one row. Gives the sum of exp(x - largest) that it divided by.
  float (*row)(float *output, const float *input, int64_t width, float *largest);
  void (*rows)(float *output, const float *input, int64_t rows, int64_t width, bool takes_log);
} SoftmaxKernels;
