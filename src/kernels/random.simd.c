// Philox and the Box-Muller transform over many elements at once.
#include "kernels/random_vectors.h"
#include "kernels/simd/vec_math.h"

static void blocks(Philox philox, uint32_t *words, int64_t count) {
  const uint64_t key = philox.key, low = philox.counter[0], high = philox.counter[1];
  FOR_EACH_LANE(count)
  philox_block(philox_skip((Philox){key, {low, high}}, (uint64_t)i), words + 4 * i);
}

static void uniforms(float *values, const uint32_t *words, int bits, int64_t count) {
  const uint32_t mask = (1U << bits) - 1;
  const float unit = 1 / (float)(mask + 1);
  FOR_EACH_LANE(count) values[i] = (float)(int32_t)(words[i] & mask) * unit;
}

static void normals(float *values, int64_t count) {
  const int64_t pairs = count / 2;
  float first[RANDOM_TILE / 2], second[RANDOM_TILE / 2];
  FOR_EACH_LANE(pairs) {
    first[i] = MAX(values[2 * i], (float)SMALLEST_RADIAL_DRAW);
    second[i] = (float)(2 * M_PI * values[2 * i + 1]);
  }
  for (int64_t i = 0; i < pairs; i += LANES) {
    const int64_t lanes = MIN(LANES, pairs - i);
    const Vec radius = vec_sqrt(-2 * vec_log(vec_load_first(first + i, lanes)));
    Vec sine, cosine;
    vec_sincos(vec_load_first(second + i, lanes), &sine, &cosine);
    vec_store(first + i, radius * sine);
    vec_store(second + i, radius * cosine);
  }
  FOR_EACH_LANE(pairs) {
    values[2 * i] = first[i];
    values[2 * i + 1] = second[i];
  }
}

const RandomVectors SIMD_NAME(random_vectors) = {blocks, uniforms, normals};
