// What attention does between and after its two matrix products.
#include "kernels/attention.h"
#include "kernels/simd/rows.h"

ALWAYS_INLINE void apply_floats(const ScoreBlock *block, AttentionOperand operand, int64_t row) {
  if (!block->operands[operand]) return;
  const HeadLayout *layout = &block->attention->operands[operand];
  const float *source = (const float *)block->operands[operand] + row * layout->rows.stride;
  const bool is_uniform = layout->columns.stride == 0;
  const int64_t keys = block->keys;
  float *scores = block->scores + row * block->stride;
  FOR_EACH_VECTOR(keys, {
    const Vec x = is_uniform ? vec_splat(*source) : vec_load_some(source + i, lanes);
    const Vec score = vec_load(scores + i);
    vec_store(scores + i, operand == ATTENTION_WEIGHT ? score * x : score + x);
  });
}

ALWAYS_INLINE VecInt load_mask(const uint8_t *mask) { return vec_load_bytes(mask) != 0; }

static void apply_mask(const ScoreBlock *block, int64_t row) {
  if (!block->operands[ATTENTION_MASK]) return;
  const HeadLayout *layout = &block->attention->operands[ATTENTION_MASK];
  const uint8_t *mask =
      (const uint8_t *)block->operands[ATTENTION_MASK] + row * layout->rows.stride;
  const Vec fill = vec_splat(block->attention->fill);
  const int64_t keys = block->keys;
  float *scores = block->scores + row * block->stride;
  if (layout->columns.stride == 0) {
    for (int64_t i = 0; !*mask && i < keys; i += LANES) vec_store(scores + i, fill);
  } else if (keys < LANES) {
    for (int64_t i = 0; i < keys; i++) scores[i] = mask[i] ? scores[i] : fill[0];
  } else {
    // The last vector overlaps the one before, and is loaded before that is stored.
    const Vec last =
        vec_select(load_mask(mask + keys - LANES), vec_load(scores + keys - LANES), fill);
    for (int64_t i = 0; i + LANES < keys; i += LANES) {
      vec_store(scores + i, vec_select(load_mask(mask + i), vec_load(scores + i), fill));
    }
    vec_store(scores + keys - LANES, last);
  }
}

// A row that is masked all over with -inf has no softmax, and models select 0 in its place.
static void select_from_undefined(const ScoreBlock *block, int64_t row) {
  const HeadLayout *layout = &block->attention->operands[ATTENTION_WEIGHT];
  const float *weights =
      (const float *)block->operands[ATTENTION_WEIGHT] + row * layout->rows.stride;
  float *scores = block->scores + row * block->stride;
  for (int64_t i = 0; i < block->keys; i++) {
    scores[i] = weights[i * layout->columns.stride] == 0 ? 0 : NAN;
  }
}

// The rows take each pass together, so that one's latency hides behind another's work.
static void weigh(const ScoreBlock *block, float *totals) {
  const int64_t padded = (block->keys + LANES - 1) / LANES * LANES, last = padded - LANES;
  for (int64_t row = 0; row < block->rows; row++) {
    apply_floats(block, ATTENTION_BIAS, row);
    apply_floats(block, ATTENTION_SECOND_BIAS, row);
    apply_mask(block, row);
  }
  for (int64_t row = 0; row < block->rows; row++) {
    float *scores = block->scores + row * block->stride;
    vec_store(scores + last,
              vec_pad(vec_load(scores + last), block->keys - last, vec_splat(-INFINITY)));
    totals[row] = row_largest(scores, padded, 1)[0];
  }
  for (int64_t row = 0; row < block->rows; row++) {
    float *scores = block->scores + row * block->stride;
    totals[row] = row_exponentiate(scores, scores, padded, vec_splat(totals[row]));
    apply_floats(block, ATTENTION_WEIGHT, row);
    if (block->attention->weight_selects && isnan(totals[row])) {
      select_from_undefined(block, row);
      totals[row] = 1;
    }
  }
}

static void divide_rows(float *rows, int64_t count, int64_t stride, int64_t width,
                        const float *totals) {
  for (int64_t row = 0; row < count; row++) row_scale(rows + row * stride, width, 1 / totals[row]);
}

const AttentionKernels SIMD_NAME(attention_kernels) = {weigh, divide_rows};
