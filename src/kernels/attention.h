// softmax(scale * Q K^T) V for many heads, a few rows of scores at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t count, stride;
} StridedAxis;

enum { MAX_HEAD_AXES = 4 };

// Where each head's matrix lies, in elements. The heads are counted through `head_axes`, of which
// the last moves fastest.
typedef struct {
  StridedAxis rows, columns;
  int64_t head_rank;
  StridedAxis head_axes[MAX_HEAD_AXES];
} HeadLayout;

typedef enum {
  ATTENTION_QUERY,  // queries x depth
  ATTENTION_KEY,    // depth x keys
  ATTENTION_VALUE,  // keys x width
  // These are optional, are queries x keys, and apply in this order.
  ATTENTION_BIAS,
  ATTENTION_SECOND_BIAS,
  ATTENTION_MASK,    // Of bool. Where it is false, the score is `fill`.
  ATTENTION_WEIGHT,  // Multiplies the probabilities.
  ATTENTION_OPERANDS,
} AttentionOperand;

// Nothing may be empty. The columns of the query and the output are adjacent, and those of the
// optional operands are adjacent or all the same element.
typedef struct {
  HeadLayout operands[ATTENTION_OPERANDS], output;
  float scale, fill;
  bool weight_selects;  // A weight of 0 then gives 0 even for a probability that is NaN.
} Attention;

int64_t head_count(const HeadLayout *layout);

size_t attention_scratch_size(const Attention *attention, int threads);

// An absent operand is NULL. `scratch` starts on a cache line.
void attend(const Attention *attention, float *output, const void *const *operands, void *scratch,
            int threads);

// Some rows of one head's scores, each padded to whole vectors. `operands` point to their first
// row.
typedef struct {
  const Attention *attention;
  const void *operands[ATTENTION_OPERANDS];
  float *scores;
  int64_t rows, keys, stride;
} ScoreBlock;

// What attention.simd.c gives.
typedef struct {
  // Turns scores into probabilities, but for a division by each row's total.
  void (*weigh)(const ScoreBlock *block, float *totals);
  void (*divide_rows)(float *rows, int64_t count, int64_t stride, int64_t width,
                      const float *totals);
} AttentionKernels;
