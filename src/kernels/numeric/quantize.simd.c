// Rounds floats to the levels that a quantized type could hold.
#include <tgmath.h>

#include "kernels/numeric/quantize.h"
#include "kernels/simd/simd.h"

#define ROUND_AS(Type, scaled, rounded)                                                       \
  do {                                                                                        \
    const Type low = (Type)levels->low, high = (Type)levels->high, zero = (Type)levels->zero; \
    const Type origin = (Type)levels->origin;                                                 \
    const Type step = (Type)levels->step;                                                     \
    FOR_EACH_LANE(count) {                                                                    \
      const Type given = ((const Type *)x)[i], below = given > high ? high : given;           \
      const Type shifted = (below < low ? low : below) - origin, level = (scaled)-zero;       \
      ((Type *)y)[i] = (rounded)*step;                                                        \
    }                                                                                         \
  } while (0)

void SIMD_NAME(round_to_levels)(const Levels *levels, DType type, void *y, const void *x,
                                int64_t count) {
  const double scale = levels->scale;
  if (levels->divides) {
    ROUND_AS(float, shifted / step, floor(level + 0.5F));
  } else if (type == DT_FLOAT && levels->rounds_to_even) {
    ROUND_AS(float, shifted *(float)scale, rint(level));
  } else if (type == DT_FLOAT) {
    ROUND_AS(float, shifted *(float)scale, floor(level + 0.5F));
  } else if (levels->rounds_to_even) {
    ROUND_AS(double, shifted *scale, rint(level));
  } else {
    ROUND_AS(double, shifted *scale, floor(level + 0.5));
  }
}
