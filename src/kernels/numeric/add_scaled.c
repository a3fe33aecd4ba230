// Picks the build of add_scaled for this processor.
#include "kernels/numeric/add_scaled.h"

#include "kernels/dispatch.h"

typedef AddScaled *FindAddScaled(DType type);
SIMD_DECLARE(FindAddScaled, find_add_scaled);

AddScaled *add_scaled_for(DType type) { return SIMD_SELECT(find_add_scaled)(type); }
