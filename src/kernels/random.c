// Turns Philox's words into samples.
#include "kernels/random.h"

#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/pointwise/formula.h"
#include "kernels/random_vectors.h"

SIMD_DECLARE(const RandomVectors, random_vectors);

static uint64_t join_words(const uint32_t *words) { return words[0] | (uint64_t)words[1] << 32; }

Philox philox_from_seed(uint64_t first, uint64_t second) {
  uint32_t mixed[4];
  philox_block((Philox){0x02461e293ec8f720, {first, second}}, mixed);
  return (Philox){join_words(mixed), {0, join_words(mixed + 2)}};
}

// For those that take an unknown number of words.
typedef struct {
  Philox philox;
  uint32_t block[4];
  unsigned taken;
} WordStream;

static const uint32_t *take_words(WordStream *stream, unsigned count) {
  if (stream->taken % 4 == 0) {
    philox_block(stream->philox, stream->block);
    stream->philox = philox_skip(stream->philox, 1);
  }
  stream->taken += count;
  return &stream->block[(stream->taken - count) % 4];
}

static double uniform_double(const uint32_t *words) {
  return (double)((int64_t)(words[0] & 0xfffff) << 32 | words[1]) * 0x1p-52;
}

static void normal_doubles(const uint32_t *block, double *pair) {
  const double radius = sqrt(-2 * log(fmax(uniform_double(block), SMALLEST_RADIAL_DRAW)));
  const double angle = 2 * M_PI * uniform_double(block + 2);
  pair[0] = radius * sin(angle);
  pair[1] = radius * cos(angle);
}

static void normal_floats(const uint32_t *words, float *values, int64_t count) {
  SIMD_SELECT(random_vectors)->uniforms(values, words, FLT_MANT_DIG - 1, count);
  SIMD_SELECT(random_vectors)->normals(values, count);
}

typedef union {
  uint32_t words[RANDOM_TILE];
  uint64_t long_words[RANDOM_TILE / 2];
  float floats[RANDOM_TILE];
  double doubles[RANDOM_TILE / 2];
} Samples;

// Each pair of doubles, and each four floats, draws from a stretch of the stream that is its own.
static Philox stretch_of(const Draw *draw, int64_t element) {
  return philox_skip(draw->philox, (uint64_t)element * (RANDOM_BLOCKS_PER_ELEMENT / 4));
}

static void truncated_doubles(const Draw *draw, int64_t start, int64_t count, double *values) {
  for (int64_t i = 0; i < count;) {
    WordStream stream = {.philox = stretch_of(draw, start + i)};
    for (const int64_t end = i + 2; i < end;) {
      double pair[2];
      normal_doubles(take_words(&stream, 4), pair);
      for (int k = 0; k < 2 && i < end; k++) {
        if (fabs(pair[k]) < 2) values[i++] = pair[k];
      }
    }
  }
}

// Works in rounds. In each, every group that still lacks samples draws one more block.
static void truncated_floats(const Draw *draw, int64_t start, int64_t count, float *values) {
  int64_t next[RANDOM_TILE / 4], waiting = divide_up(count, 4);
  for (int64_t i = 0; i < waiting; i++) next[i] = 4 * i;
  for (uint64_t round = 0; waiting > 0; round++) {
    Samples drawn, normal;
    for (int64_t i = 0; i < waiting; i++) {
      philox_block(philox_skip(stretch_of(draw, start + next[i] / 4 * 4), round),
                   &drawn.words[4 * i]);
    }
    normal_floats(drawn.words, normal.floats, 4 * waiting);
    int64_t still_waiting = 0;
    for (int64_t i = 0; i < waiting; i++) {
      int64_t at = next[i];
      const int64_t end = at / 4 * 4 + 4;
      for (int k = 0; k < 4 && at < end; k++) {
        values[at] = normal.floats[4 * i + k];
        at += fabsf(values[at]) < 2;
      }
      if (at < end) next[still_waiting++] = at;
    }
    waiting = still_waiting;
  }
}

static void draw_integers(const Draw *draw, const uint32_t *words, int64_t count,
                          Samples *samples) {
  for (int64_t i = 0; i < count; i++) {
    if (dtype_size(draw->type) == sizeof(uint32_t)) {
      const uint32_t range = (uint32_t)draw->range;
      samples->words[i] = (uint32_t)draw->lowest + (range ? words[i] % range : words[i]);
    } else {
      const uint64_t bits = join_words(&words[2 * i]);
      samples->long_words[i] = draw->lowest + (draw->range ? bits % draw->range : bits);
    }
  }
}

static int64_t words_per_element(DType type) {
  return dtype_size(type) == sizeof(uint64_t) ? 2 : 1;
}

// Gives floats for the 16-bit types. May draw a few more than `count`.
static void draw_tile(const Draw *draw, int64_t start, int64_t count, Samples *samples) {
  const bool is_double = draw->type == DT_DOUBLE;
  if (draw->distribution == RANDOM_TRUNCATED_NORMAL) {
    if (is_double) truncated_doubles(draw, start, count, samples->doubles);
    if (!is_double) truncated_floats(draw, start, count, samples->floats);
    return;
  }
  uint32_t words[RANDOM_TILE];
  const int64_t width = words_per_element(draw->type), blocks = divide_up(count * width, 4);
  SIMD_SELECT(random_vectors)
      ->blocks(philox_skip(draw->philox, (uint64_t)(start * width / 4)), words, blocks);
  if (draw->distribution == RANDOM_INTEGER) {
    draw_integers(draw, words, count, samples);
  } else if (draw->distribution == RANDOM_NORMAL && is_double) {
    for (int64_t i = 0; i < blocks; i++) normal_doubles(&words[4 * i], &samples->doubles[2 * i]);
  } else if (draw->distribution == RANDOM_NORMAL) {
    normal_floats(words, samples->floats, 4 * blocks);
  } else if (is_double) {
    for (int64_t i = 0; i < count; i++) samples->doubles[i] = uniform_double(&words[2 * i]);
  } else {
    const int bits = draw->type == DT_HALF ? 10 : draw->type == DT_BFLOAT16 ? 7 : 23;
    SIMD_SELECT(random_vectors)->uniforms(samples->floats, words, bits, count);
  }
}

enum { TILE_CYCLES = 6 * RANDOM_TILE, DRAW_CYCLES = 50 };

typedef struct {
  const Draw *draw;
  char *elements;
  int64_t count, tile_length;
} Fill;

static void fill_tiles(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Fill *fill = context;
  const DType type = fill->draw->type;
  const size_t size = dtype_size(type);
  Pace pace = {0};
  for (int64_t tile = begin; tile < end; tile++) {
    if (fill->draw->may_stop && !keeps_going(&pace, TILE_CYCLES)) return;
    const int64_t start = tile * fill->tile_length,
                  count = MIN(fill->tile_length, fill->count - start);
    Samples samples;
    draw_tile(fill->draw, start, count, &samples);
    convert_elements(type, fill->elements + (size_t)start * size, size == 2 ? DT_FLOAT : type,
                     &samples, count);
  }
}

void random_fill(const Draw *draw, void *elements, int64_t count, int threads) {
  Fill fill = {draw, elements, count, RANDOM_TILE / words_per_element(draw->type)};
  parallel_ranges(threads, divide_up(count, fill.tile_length), TILE_CYCLES, fill_tiles, &fill);
}

static void swap_bytes(char *a, char *b, size_t size) {
  char kept[256];
  for (size_t at = 0; at < size && a != b; at += sizeof kept) {
    const size_t part = MIN(sizeof kept, size - at);
    memcpy(kept, a + at, part);
    memcpy(a + at, b + at, part);
    memcpy(b + at, kept, part);
  }
}

void random_shuffle(Philox philox, void *rows, int64_t count, size_t row_size, Pace *pace) {
  WordStream stream = {.philox = philox};
  char *row = rows;
  for (int64_t left = count; left > 1; left--, row += row_size) {
    if (pace && !keeps_going(pace, DRAW_CYCLES + (int64_t)row_size)) return;
    swap_bytes(row, row + (size_t)(*take_words(&stream, 1) % left) * row_size, row_size);
  }
}

// Turns logits into the running sums of their weights.
static void accumulate_weights(double *values, int64_t count) {
  double largest = -DBL_MAX, sum = 0;
  for (int64_t i = 0; i < count; i++) {
    if (isfinite(values[i]) && values[i] > largest) largest = values[i];
  }
  for (int64_t i = 0; i < count; i++) {
    values[i] = isfinite(values[i]) ? values[i] - largest : -INFINITY;
  }
  exponentiate_doubles(values, count);
  for (int64_t i = 0; i < count; i++) values[i] = sum += values[i];
}

static int64_t first_above(const double *sorted, int64_t count, double value) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (sorted[middle] > value) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

void random_classes(Philox philox, DType type, const void *logits, int64_t rows, int64_t classes,
                    DType result_type, void *results, int64_t samples, double *sums) {
  WordStream stream = {.philox = philox};
  Pace pace = {0};
  for (int64_t row = 0; row < rows && samples > 0 && keeps_going(&pace, 10 * classes); row++) {
    const char *row_logits = (const char *)logits + (size_t)(row * classes) * dtype_size(type);
    convert_elements(DT_DOUBLE, sums, type, row_logits, classes);
    accumulate_weights(sums, classes);
    for (int64_t i = row * samples; i < (row + 1) * samples && keeps_going(&pace, DRAW_CYCLES);
         i++) {
      const double share = uniform_double(take_words(&stream, 2)) * sums[classes - 1];
      const int64_t drawn = first_above(sums, classes, share);
      if (result_type == DT_INT32) {
        ((int32_t *)results)[i] = (int32_t)drawn;
      } else {
        ((int64_t *)results)[i] = drawn;
      }
    }
  }
}
