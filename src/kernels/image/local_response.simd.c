// Local response normalisation over vectors of channels.
#include "kernels/image/local_response.h"

#include "kernels/simd/vec_math.h"

// The first two cases are faster, and the first takes a negative base, as TensorFlow's does.
ALWAYS_INLINE Vec divide_by_power(Vec x, Vec base, float beta) {
  if (beta == 1) return x / base;
  if (beta == 0.5F) return x / vec_sqrt(base);
  return x * vec_exp(vec_log(base) * -beta);
}

void SIMD_NAME(local_response_pixels)(const LocalResponse *response, const float *input,
                                      float *output, float *squares) {
  const int64_t channels = response->channels, radius = response->radius;
  memset(squares, 0, (size_t)local_response_room(response) * sizeof(float));
  for (int64_t p = 0; p < response->pixels; p++, input += channels, output += channels) {
    for (int64_t c = 0; c < channels; c += LANES) {
      const Vec x = vec_load_first(input + c, MIN(LANES, channels - c));
      vec_store(squares + radius + c, x * x);
    }
    for (int64_t c = 0; c < channels; c += LANES) {
      Vec sum = vec_splat(0);
      for (int64_t tap = 0; tap <= 2 * radius; tap++) sum += vec_load(squares + c + tap);
      const int64_t lanes = MIN(LANES, channels - c);
      const Vec base = response->bias + response->alpha * sum;
      vec_store_first(output + c,
                      divide_by_power(vec_load_first(input + c, lanes), base, response->beta),
                      lanes);
    }
  }
}
