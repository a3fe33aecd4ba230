// Local response normalisation over vectors of channels.
#include "kernels/image/local_response.h"

#include "base/pace.h"
#include "kernels/simd/vec_math.h"

// The first two cases are faster, and the first takes a negative base, as TensorFlow's does.
ALWAYS_INLINE Vec divide_by_power(Vec x, Vec base, float beta) {
  if (beta == 1) return x / base;
  if (beta == 0.5F) return x / vec_sqrt(base);
  return x * vec_exp(vec_log(base) * -beta);
}

ALWAYS_INLINE void store_squares(const LocalResponse *response, const float *pixel,
                                 float *squares) {
  for (int64_t c = 0; c < response->channels; c += LANES) {
    const Vec x = vec_load_first(pixel + c, MIN(LANES, response->channels - c));
    vec_store(squares + response->radius + c, x * x);
  }
}

ALWAYS_INLINE Vec sum_window(const float *first, int64_t radius) {
  Vec sum = vec_splat(0);
  for (int64_t tap = 0; tap <= 2 * radius; tap++) sum += vec_load(first + tap);
  return sum;
}

void SIMD_NAME(local_response_pixels)(const LocalResponse *response, const float *input,
                                      float *output, float *squares) {
  const int64_t channels = response->channels, radius = response->radius;
  memset(squares, 0, (size_t)local_response_room(response) * sizeof(float));
  Pace pace = {0};
  for (int64_t p = 0; p < response->pixels; p++, input += channels, output += channels) {
    store_squares(response, input, squares);
    for (int64_t c = 0; c < channels; c += LANES) {
      if (!keeps_going(&pace, 2 * radius)) return;
      const int64_t lanes = MIN(LANES, channels - c);
      const Vec base = response->bias + response->alpha * sum_window(squares + c, radius);
      vec_store_first(output + c,
                      divide_by_power(vec_load_first(input + c, lanes), base, response->beta),
                      lanes);
    }
  }
}

// dx = dy / base^beta - 2 alpha beta x (the sum of dy y / base over the window).
void SIMD_NAME(local_response_gradient_pixels)(const LocalResponse *response, const float *x,
                                               const float *y, const float *dy, float *dx,
                                               float *squares) {
  const int64_t channels = response->channels, radius = response->radius;
  const int64_t room = local_response_room(response);
  float *shares = squares + room / 2;
  memset(squares, 0, (size_t)room * sizeof(float));
  Pace pace = {0};
  for (int64_t start = 0; start < response->pixels * channels; start += channels) {
    store_squares(response, x + start, squares);
    for (int64_t c = 0; c < channels; c += LANES) {
      if (!keeps_going(&pace, 2 * radius)) return;
      const int64_t lanes = MIN(LANES, channels - c), at = start + c;
      const Vec base = response->bias + response->alpha * sum_window(squares + c, radius);
      const Vec given = vec_load_first(dy + at, lanes);
      vec_store_first(shares + radius + c, given * vec_load_first(y + at, lanes) / base, lanes);
      vec_store_first(dx + at, divide_by_power(given, base, response->beta), lanes);
    }
    for (int64_t c = 0; c < channels; c += LANES) {
      if (!keeps_going(&pace, 2 * radius)) return;
      const int64_t lanes = MIN(LANES, channels - c), at = start + c;
      const Vec factor = vec_load_first(x + at, lanes) * (-2 * response->alpha * response->beta);
      vec_store_first(
          dx + at, vec_fma(factor, sum_window(shares + c, radius), vec_load_first(dx + at, lanes)),
          lanes);
    }
  }
}
