// Picks the build of change_colors for this processor.
#include "kernels/image/color.h"

#include "kernels/dispatch.h"

SIMD_DECLARE(ChangeColors, change_colors);

void change_colors(ColorChange change, double amount, DType type, void *target, const void *source,
                   int64_t pixels) {
  SIMD_SELECT(change_colors)(change, amount, type, target, source, pixels);
}
