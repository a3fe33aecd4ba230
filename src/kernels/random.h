// Random numbers from Philox4x32-10 (Salmon and others, 2011), drawn as TensorFlow draws them.
// Each element's place in the stream is fixed, so threads do not change the result.
#pragma once

#include "base/macros.h"
#include "base/pace.h"
#include "tensor/dtype.h"

// A place in a stream. Each value of the counter gives one block of four 32-bit words.
typedef struct {
  uint64_t key, counter[2];
} Philox;

ALWAYS_INLINE Philox philox_skip(Philox philox, uint64_t blocks) {
  philox.counter[0] += blocks;
  philox.counter[1] += philox.counter[0] < blocks;
  return philox;
}

ALWAYS_INLINE void philox_block(Philox philox, uint32_t *words) {
  uint32_t a = (uint32_t)philox.counter[0], b = (uint32_t)(philox.counter[0] >> 32);
  uint32_t c = (uint32_t)philox.counter[1], d = (uint32_t)(philox.counter[1] >> 32);
#pragma GCC unroll 10
  for (uint32_t round = 0; round < 10; round++) {
    const uint64_t from_a = (uint64_t)a * 0xD2511F53U, from_c = (uint64_t)c * 0xCD9E8D57U;
    a = (uint32_t)(from_c >> 32) ^ b ^ ((uint32_t)philox.key + round * 0x9E3779B9U);
    c = (uint32_t)(from_a >> 32) ^ d ^ ((uint32_t)(philox.key >> 32) + round * 0xBB67AE85U);
    b = (uint32_t)from_c;
    d = (uint32_t)from_a;
  }
  words[0] = a;
  words[1] = b;
  words[2] = c;
  words[3] = d;
}

// The start of the stream of a stateless op. Both halves of the seed affect all of it.
Philox philox_from_seed(uint64_t first, uint64_t second);

typedef enum {
  RANDOM_UNIFORM,  // Floats in [0, 1).
  RANDOM_NORMAL,
  RANDOM_TRUNCATED_NORMAL,  // Within two standard deviations.
  RANDOM_INTEGER,           // Of 32 or 64 bits.
} Distribution;

typedef struct {
  Philox philox;
  Distribution distribution;
  DType type;
  uint64_t lowest, range;  // Of integers. A range of 0 stands for all values.
  bool may_stop;           // By base/pace.h.
} Draw;

// Uses no more than RANDOM_BLOCKS_PER_ELEMENT blocks for each element.
enum { RANDOM_BLOCKS_PER_ELEMENT = 256 };
void random_fill(const Draw *draw, void *elements, int64_t count, int threads);

// Shuffles rows in place, with one word for each but the last. Without a `pace` it never stops.
void random_shuffle(Philox philox, void *rows, int64_t count, size_t row_size, Pace *pace);

// Draws `samples` classes for each row of logits, of which only the finite ones count. `sums` has
// room for one row. It stops by base/pace.h.
void random_classes(Philox philox, DType type, const void *logits, int64_t rows, int64_t classes,
                    DType result_type, void *results, int64_t samples, double *sums);
