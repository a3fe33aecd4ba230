// The loops of each fold over each wide type.
#include <math.h>

#include "kernels/fold.h"
#include "kernels/pointwise/special.h"
#include "kernels/simd/simd.h"

typedef double _Complex Complex;

#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define LARGER_OR_NAN(a, b) (((b) > (a)) | isnan(b) ? (b) : (a))
#define SMALLER_OR_NAN(a, b) (((b) < (a)) | isnan(b) ? (b) : (a))

#define DEFINE_LOOPS(name, Type, combine)                                          \
  static void accumulate_##name(void *totals, const void *values, int64_t count) { \
    __typeof__(Type) *total = totals;                                              \
    const Type *value = values;                                                    \
    FOR_EACH_LANE(count) total[i] = combine(total[i], value[i]);                   \
  }                                                                                \
  static void run_##name(void *values, int64_t count, int64_t step) {              \
    __typeof__(Type) *value = values;                                              \
    Type total = *value;                                                           \
    for (int64_t i = 1; i < count; i++) {                                          \
      total = combine(total, value[i * step]);                                     \
      value[i * step] = total;                                                     \
    }                                                                              \
  }

#define DEFINE_ARITHMETIC(name, Type) \
  DEFINE_LOOPS(sum_##name, Type, SUM) DEFINE_LOOPS(product_##name, Type, PRODUCT)
#define DEFINE_ORDER(name, Type, larger, smaller) \
  DEFINE_LOOPS(max_##name, Type, larger) DEFINE_LOOPS(min_##name, Type, smaller)

DEFINE_ARITHMETIC(float, float)
DEFINE_ARITHMETIC(double, double)
DEFINE_ARITHMETIC(complex, Complex)
DEFINE_ARITHMETIC(uint32, uint32_t)
DEFINE_ARITHMETIC(uint64, uint64_t)
DEFINE_ORDER(float, float, LARGER_OR_NAN, SMALLER_OR_NAN)
DEFINE_ORDER(double, double, LARGER_OR_NAN, SMALLER_OR_NAN)
DEFINE_ORDER(uint8, uint8_t, MAX, MIN)
DEFINE_ORDER(int32, int32_t, MAX, MIN)
DEFINE_ORDER(int64, int64_t, MAX, MIN)
DEFINE_ORDER(uint64, uint64_t, MAX, MIN)
DEFINE_LOOPS(log_sum_exp, double, log_add)

#define LOOPS(name) \
  { accumulate_##name, run_##name }
#define ARITHMETIC(name) [FOLD_SUM] = LOOPS(sum_##name), [FOLD_PRODUCT] = LOOPS(product_##name)
#define ORDER(name) [FOLD_MAX] = LOOPS(max_##name), [FOLD_MIN] = LOOPS(min_##name)

static FoldLoops find_loops(DType wide_type, Fold fold) {
  static const FoldLoops table[][FOLD_COUNT] = {
      [DT_FLOAT] = {ARITHMETIC(float), ORDER(float)},
      [DT_DOUBLE] = {ARITHMETIC(double), ORDER(double), [FOLD_LOG_SUM_EXP] = LOOPS(log_sum_exp)},
      [DT_COMPLEX128] = {ARITHMETIC(complex)},
      [DT_BOOL] = {ORDER(uint8)},
      [DT_UINT8] = {ORDER(uint8)},
      [DT_INT32] = {ARITHMETIC(uint32), ORDER(int32)},
      [DT_INT64] = {ARITHMETIC(uint64), ORDER(int64)},
      [DT_UINT64] = {ARITHMETIC(uint64), ORDER(uint64)},
  };
  return table[wide_type][fold];
}

static void divide_floats(float *values, int64_t count, float divisor) {
  FOR_EACH_LANE(count) values[i] /= divisor;
}

const FoldKernels SIMD_NAME(fold_kernels) = {find_loops, divide_floats};
