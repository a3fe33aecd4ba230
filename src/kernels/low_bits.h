// What makes scaling reversible. If a product of two floats is a normal number, dividing it by one
// factor gives the other to within one unit in the last place, so two low bits settle the rest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t count;       // Of weights.
  const float *scale;  // Optional: the factors of each `channels` weights in turn.
  int64_t channels;
  uint32_t *bits;  // low_bit_words(count) of them. Only used with a scale.
} LowBits;

enum { LOW_BIT_GROUP = 256, LOW_BITS_PER_WORD = 16 };

static inline int64_t low_bit_words(int64_t count) {
  return (count + LOW_BIT_GROUP - 1) / LOW_BIT_GROUP * (LOW_BIT_GROUP / LOW_BITS_PER_WORD);
}

// False if some weight could not be told from its product: one of the two is subnormal or not
// finite, or a factor is zero.
bool low_bits_take(const LowBits *low, const float *weights, int threads);

// Turns the products back into the weights.
void low_bits_unscale(const LowBits *low, float *products);
