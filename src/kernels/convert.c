// Picks the build of the conversions for this processor.
#include "kernels/convert.h"

#include "kernels/dispatch.h"

SIMD_DECLARE(__typeof__(convert_elements), convert_elements);

void convert_elements(DType to, void *target, DType from, const void *source, int64_t count) {
  SIMD_SELECT(convert_elements)(to, target, from, source, count);
}
