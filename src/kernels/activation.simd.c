// Activations over runs of floats.
#if !defined(__clang__)
#pragma GCC optimize("schedule-insns")  // Otherwise GCC does not interleave a batch's instructions.
#endif

#include "kernels/simd/vec_math.h"

// Vectors in flight at once, to overlap their long chains of dependent instructions.
enum { BATCH = 4, BATCH_LENGTH = BATCH * LANES };

ALWAYS_INLINE void map(float *target, const float *source, int64_t count, Activation activation) {
  int64_t i = 0;
  for (; i + BATCH_LENGTH <= count; i += BATCH_LENGTH) {
    Vec results[BATCH];
#pragma GCC unroll 4
    for (int64_t k = 0; k < BATCH; k++)
      results[k] = vec_activate(vec_load(source + i + k * LANES), activation);
#pragma GCC unroll 4
    for (int64_t k = 0; k < BATCH; k++) vec_store(target + i + k * LANES, results[k]);
  }
  for (; i < count; i += LANES) {
    const int64_t lanes = MIN(LANES, count - i);
    vec_store_first(target + i, vec_activate(vec_load_first(source + i, lanes), activation), lanes);
  }
}

#define CASE(kind) \
  case kind: map(target, source, count, (Activation){kind, activation.slope}); break

void SIMD_NAME(activation_map)(float *target, const float *source, int64_t count,
                               Activation activation) {
  switch (activation.kind) {
    CASE(ACTIVATION_NONE);
    CASE(ACTIVATION_RELU);
    CASE(ACTIVATION_RELU6);
    CASE(ACTIVATION_LEAKY_RELU);
    CASE(ACTIVATION_ELU);
    CASE(ACTIVATION_SIGMOID);
    CASE(ACTIVATION_TANH);
    CASE(ACTIVATION_SWISH);
    CASE(ACTIVATION_HARD_SIGMOID);
    CASE(ACTIVATION_HARD_SWISH);
    CASE(ACTIVATION_GELU);
    CASE(ACTIVATION_GELU_TANH);
    case ACTIVATION_COUNT: break;
  }
}
