// Activations over runs of floats.
#include "kernels/simd/vec_math.h"

ALWAYS_INLINE void map(float *target, const float *source, int64_t count, Activation activation) {
  int64_t i = 0;
  // Two vectors at a time, to overlap their long chains of dependent instructions.
  for (; i + LANES + LANES <= count; i += LANES + LANES) {
    const Vec first = vec_load(source + i), second = vec_load(source + i + LANES);
    vec_store(target + i, vec_activate(first, activation));
    vec_store(target + i + LANES, vec_activate(second, activation));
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
