// Attention by blocks of queries. Keys and values are packed in chunks, so that a block can stop at
// the last key that its mask lets it see.
#include "kernels/attention.h"

#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/matmul.h"

SIMD_DECLARE(const AttentionKernels, attention_kernels);

enum { BLOCK_ROWS = 48, CHUNK_KEYS = 128 };

// A masked score this low has a probability of exactly 0 beside any score that a model computes.
#define VANISHING_SCORE (-1e30F)

typedef struct {
  const Attention *attention;
  float *output;
  const void *const *operands;
  float *scratch;
  int64_t queries, depth, keys, width;
  int64_t score_stride, keys_size, values_size, worker_size;  // In floats.
  float scales[CHUNK_KEYS];
} AttentionJob;

// One worker's packed copy of a head's keys and values.
typedef struct {
  const float *key, *value;
  float *keys, *values;
  int64_t count;  // Of the keys packed so far.
} PackedHead;

int64_t head_count(const HeadLayout *layout) {
  int64_t count = 1;
  for (int i = 0; i < layout->head_rank; i++) count *= layout->head_axes[i].count;
  return count;
}

static int64_t offset_of(const HeadLayout *layout, int64_t head, int64_t row) {
  int64_t offset = row * layout->rows.stride;
  for (int64_t i = layout->head_rank - 1; i >= 0; i--) {
    offset += head % layout->head_axes[i].count * layout->head_axes[i].stride;
    head /= layout->head_axes[i].count;
  }
  return offset;
}

static void measure(AttentionJob *job, const Attention *attention) {
  enum { LINE_FLOATS = CACHE_LINE / sizeof(float) };
  job->attention = attention;
  job->queries = attention->output.rows.count;
  job->depth = attention->operands[ATTENTION_KEY].rows.count;
  job->keys = attention->operands[ATTENTION_KEY].columns.count;
  job->width = attention->output.columns.count;
  // An odd number of cache lines keeps the rows from competing for the same sets.
  job->score_stride = (divide_up(job->keys, LINE_FLOATS) | 1) * LINE_FLOATS;
  job->keys_size = round_up(job->depth * packed_columns(job->keys), LINE_FLOATS);
  job->values_size = round_up(job->keys * packed_columns(job->width), LINE_FLOATS);
  job->worker_size =
      job->keys_size + job->values_size + MIN(BLOCK_ROWS, job->queries) * job->score_stride;
}

size_t attention_scratch_size(const Attention *attention, int threads) {
  AttentionJob job;
  measure(&job, attention);
  return (size_t)(job.worker_size * threads) * sizeof(float);
}

// How many keys the block must look at. A row that sees none gives them all the same weight.
static int64_t visible_keys(const AttentionJob *job, const ScoreBlock *block) {
  const HeadLayout *layout = &job->attention->operands[ATTENTION_MASK];
  const bool *mask = block->operands[ATTENTION_MASK];
  if (!mask || job->keys <= CHUNK_KEYS || layout->columns.stride == 0 ||
      !(job->attention->fill <= VANISHING_SCORE)) {
    return job->keys;
  }
  int64_t visible = 0;
  for (int64_t row = 0; row < block->rows; row++, mask += layout->rows.stride) {
    if (!memchr(mask, true, (size_t)job->keys)) return job->keys;
    while (visible < job->keys && memchr(mask + visible, true, (size_t)(job->keys - visible))) {
      visible = MIN(visible + CHUNK_KEYS, job->keys);
    }
  }
  return visible;
}

static void pack_up_to(const AttentionJob *job, PackedHead *head, int64_t keys) {
  const HeadLayout *key = &job->attention->operands[ATTENTION_KEY];
  const HeadLayout *value = &job->attention->operands[ATTENTION_VALUE];
  for (; head->count < keys; head->count += CHUNK_KEYS) {
    const int64_t first = head->count, count = MIN(CHUNK_KEYS, job->keys - first);
    pack_matrix(head->keys + first * job->depth,
                &(Matrix){head->key + first * key->columns.stride, job->depth, count,
                          key->rows.stride, key->columns.stride, .scale = job->scales},
                1);
    pack_matrix(head->values + first * packed_columns(job->width),
                &(Matrix){head->value + first * value->rows.stride, count, job->width,
                          value->rows.stride, .column_stride = value->columns.stride},
                1);
  }
}

static void attend_block(const AttentionJob *job, const PackedHead *head, const ScoreBlock *block,
                         float *output) {
  const int64_t output_stride = job->attention->output.rows.stride;
  for (int64_t first = 0; first < block->keys; first += CHUNK_KEYS) {
    matmul(&(Matmul){.rows = block->rows,
                     .depth = job->depth,
                     .columns = packed_columns(MIN(CHUNK_KEYS, block->keys - first)),
                     .a = block->operands[ATTENTION_QUERY],
                     .a_stride = job->attention->operands[ATTENTION_QUERY].rows.stride,
                     .b = head->keys + first * job->depth,
                     .c = block->scores + first,
                     .c_stride = block->stride},
           1);
  }
  float totals[BLOCK_ROWS];
  SIMD_SELECT(attention_kernels)->weigh(block, totals);
  for (int64_t first = 0; first < block->keys; first += CHUNK_KEYS) {
    matmul(&(Matmul){.rows = block->rows,
                     .depth = MIN(CHUNK_KEYS, block->keys - first),
                     .columns = job->width,
                     .a = block->scores + first,
                     .a_stride = block->stride,
                     .b = head->values + first * packed_columns(job->width),
                     .c = output,
                     .c_stride = output_stride,
                     .epilogue.residual = first > 0 ? output : NULL},
           1);
  }
  SIMD_SELECT(attention_kernels)
      ->divide_rows(output, block->rows, output_stride, job->width, totals);
}

static const void *operand_at(const AttentionJob *job, int operand, int64_t head, int64_t row) {
  if (!job->operands[operand]) return NULL;
  const int64_t size = operand == ATTENTION_MASK ? sizeof(bool) : sizeof(float);
  return (const char *)job->operands[operand] +
         offset_of(&job->attention->operands[operand], head, row) * size;
}

// The items are the blocks of each head.
static void attend_range(void *context, int64_t begin, int64_t end, int worker) {
  const AttentionJob *job = context;
  const int64_t blocks = divide_up(job->queries, BLOCK_ROWS);
  float *scratch = job->scratch + worker * job->worker_size;
  PackedHead packed = {.keys = scratch, .values = scratch + job->keys_size};
  const int64_t block_cost = (job->keys_size + job->values_size) * (BLOCK_ROWS / 8);
  Pace pace = {0};
  for (int64_t item = begin; item < end && keeps_going(&pace, block_cost); item++) {
    const int64_t head = item / blocks, row = item % blocks * BLOCK_ROWS;
    ScoreBlock block = {.attention = job->attention,
                        .scores = packed.values + job->values_size,
                        .rows = MIN(BLOCK_ROWS, job->queries - row),
                        .stride = job->score_stride};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
      block.operands[i] =
          operand_at(job, i, head, i == ATTENTION_KEY || i == ATTENTION_VALUE ? 0 : row);
    }
    block.keys = visible_keys(job, &block);
    if (packed.key != block.operands[ATTENTION_KEY] ||
        packed.value != block.operands[ATTENTION_VALUE]) {
      packed.key = block.operands[ATTENTION_KEY];
      packed.value = block.operands[ATTENTION_VALUE];
      packed.count = 0;
    }
    pack_up_to(job, &packed, block.keys);
    attend_block(job, &packed, &block, job->output + offset_of(&job->attention->output, head, row));
  }
}

static void attend_heads(void *context, int64_t begin, int64_t end, int worker) {
  const int64_t blocks = divide_up(((const AttentionJob *)context)->queries, BLOCK_ROWS);
  attend_range(context, begin * blocks, end * blocks, worker);
}

void attend(const Attention *attention, float *output, const void *const *operands, void *scratch,
            int threads) {
  AttentionJob job = {.output = output, .operands = operands, .scratch = scratch};
  measure(&job, attention);
  for (int i = 0; i < CHUNK_KEYS; i++) job.scales[i] = attention->scale;
  const int64_t heads = head_count(&attention->output), blocks = divide_up(job.queries, BLOCK_ROWS);
  const int64_t head_cost = 200 + job.queries * job.keys * (job.depth + job.width + 32) / 16;
  // Threads that share a head each pack it, so they take whole heads when that is fair.
  if (heads % threads == 0 || heads >= 8 * (int64_t)threads) {
    parallel_ranges(threads, heads, head_cost, attend_heads, &job);
  } else {
    parallel_ranges(threads, heads * blocks, head_cost / blocks, attend_range, &job);
  }
}
