// The common element-wise loops over complex64, as pairs of floats. The rest borrow complex128's.
#include <math.h>

#include "kernels/pointwise/loops.h"
#include "kernels/simd/simd.h"

Loops SIMD_NAME(float_loops);

Outcome SIMD_NAME(complex64_loops)(LOOP_PARAMETERS) {
  const float *a = first, *b = second;
  float *y = result;
  switch (formula.operation) {
    case DO_ADD:
    case DO_SUB:
    case DO_NEG:
      formula.type = formula.result_type = DT_FLOAT;
      return SIMD_NAME(float_loops)(formula, result, first, second, third, 2 * count);
    case DO_MUL:
      FOR_EACH_LANE(count) {
        const float real = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        y[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
        y[2 * i] = real;
      }
      return FORMULA_DONE;
    case DO_CONJ:
      FOR_EACH_LANE(count) y[2 * i] = a[2 * i], y[2 * i + 1] = -a[2 * i + 1];
      return FORMULA_DONE;
    case DO_REAL:
    case DO_IMAG:
      a += formula.operation == DO_IMAG;
      FOR_EACH_LANE(count) y[i] = a[2 * i];
      return FORMULA_DONE;
    case DO_ABS:  // The squares cannot overflow in doubles. An infinity wins over a NaN.
      FOR_EACH_LANE(count) {
        const double real = a[2 * i], imaginary = a[2 * i + 1];
        const float size = (float)sqrt(real * real + imaginary * imaginary);
        y[i] = ((fabs(real) == INFINITY) | (fabs(imaginary) == INFINITY)) ? INFINITY : size;
      }
      return FORMULA_DONE;
    default: return FORMULA_UNDEFINED;
  }
}
