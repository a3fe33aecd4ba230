// Local response normalisation: x / (bias + alpha * sum of the squares of nearby channels)^beta.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t pixels, channels;
  int64_t radius;  // At most `channels`.
  float bias, alpha, beta;
} LocalResponse;

// The floats of scratch that each thread needs: two of a pixel's rows of terms, each between
// two margins of zeros.
static inline int64_t local_response_room(const LocalResponse *response) {
  const int64_t line = 16;
  return 2 * ((response->channels + 2 * response->radius) / line * line + 2 * line);
}

void local_response(const LocalResponse *response, const float *input, float *output,
                    float *scratch, int threads);

// The gradient of the input, from that of the output. It takes the same scratch.
void local_response_gradient(const LocalResponse *response, const float *input, const float *output,
                             const float *output_gradient, float *input_gradient, float *scratch,
                             int threads);
