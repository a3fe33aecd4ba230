// Picks the build of the activations for this processor.
#include "kernels/activation.h"

#include "kernels/dispatch.h"

SIMD_DECLARE(__typeof__(activation_map), activation_map);

void activation_map(float *target, const float *source, int64_t count, Activation activation) {
  SIMD_SELECT(activation_map)(target, source, count, activation);
}
