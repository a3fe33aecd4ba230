// The parts of random.c that are built for each instruction set.
#pragma once

#include "kernels/random.h"

enum { RANDOM_TILE = 512 };  // Words.

// TensorFlow keeps the radius of a Box-Muller pair finite by raising small draws to this.
#define SMALLEST_RADIAL_DRAW 1e-7

typedef struct {
  void (*blocks)(Philox philox, uint32_t *words, int64_t count);
  // From each word's lowest bits.
  void (*uniforms)(float *values, const uint32_t *words, int bits, int64_t count);
  // Turns pairs of uniform draws into normal ones. `count` is even, and at most RANDOM_TILE.
  void (*normals)(float *values, int64_t count);
} RandomVectors;
