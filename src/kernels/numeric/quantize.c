// Picks the build of round_to_levels for this processor.
#include "kernels/numeric/quantize.h"

#include "kernels/dispatch.h"

SIMD_DECLARE(RoundToLevels, round_to_levels);

void round_to_levels(const Levels *levels, DType type, void *y, const void *x, int64_t count) {
  SIMD_SELECT(round_to_levels)(levels, type, y, x, count);
}
