// The float32 matrix product C = epilogue(A * B), with B packed beforehand.
//
// Nothing here allocates. With `threads` of 1 all work stays on the calling thread, so these can be
// called from inside a task.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/activation.h"

// Element (i, j) is at data[i * row_stride + j * column_stride].
typedef struct {
  const float *data;
  int64_t rows, columns;
  int64_t row_stride, column_stride;
  // Optional: rows come in layers of `layer_rows`, which start `layer_stride` apart.
  int64_t layer_rows, layer_stride;
  const float *scale;  // Optional: a factor for each column.
} Matrix;

// Rounds up to whole vectors. A packed matrix takes rows * packed_columns(columns) floats.
int64_t packed_columns(int64_t columns);

// The layout depends on the instruction set. `packed` should start on a cache line. Says whether
// all that it packed is finite.
bool pack_matrix(float *packed, const Matrix *matrix, int threads);

// A is rows x depth, B is depth x columns, and C is rows x columns. Strides lead from a row to the
// next, in floats. The residual has C's stride, and may be C itself. C must not overlap A or B.
typedef struct {
  int64_t rows, depth, columns;
  const float *a;
  int64_t a_stride;
  const float *b;
  // 0 when B is packed. Otherwise it is read where it lies, which pays for a few rows of A or a
  // small B, and needs columns == packed_columns(columns).
  int64_t b_stride;
  float *c;
  int64_t c_stride;
  Epilogue epilogue;
  // Lets the zeros of A be passed over. That changes no result if B, which is packed, is finite.
  bool skips_zeros;
} Matmul;

void matmul(const Matmul *product, int threads);
