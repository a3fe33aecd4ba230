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

static void apply_mask(const ScoreBlock *block, int64_t row) {
  if (!block->operands[ATTENTION_MASK]) return;
  const HeadLayout *layout = &block->attention->operands[ATTENTION_MASK];
  const uint8_t *mask =
      (const uint8_t *)block->operands[ATTENTION_MASK] + row * layout->rows.stride;
  const float fill = block->attention->fill;
  const int64_t keys = block->keys;
  float *scores = block->scores + row * block->stride;
  if (layout->columns.stride != 0) {
    FOR_EACH_LANE(keys) {
      const float score = scores[i];
      scores[i] = mask[i] ? score : fill;
    }
  } else if (!*mask) {
    FOR_EACH_LANE(keys) scores[i] = fill;
  }
}

// The rows take each pass together, so that one's latency hides behind another's work.
static void weigh(const ScoreBlock *block, float *totals) {
  for (int64_t row = 0; row < block->rows; row++) {
    apply_floats(block, ATTENTION_BIAS, row);
    apply_floats(block, ATTENTION_SECOND_BIAS, row);
    apply_mask(block, row);
    totals[row] = row_largest(block->scores + row * block->stride, block->keys, 1)[0];
  }
  for (int64_t row = 0; row < block->rows; row++) {
    float *scores = block->scores + row * block->stride;
    totals[row] = row_exponentiate(scores, scores, block->keys, vec_splat(totals[row]));
    apply_floats(block, ATTENTION_WEIGHT, row);
  }
}

static void divide_rows(float *rows, int64_t count, int64_t stride, int64_t width,
                        const float *totals) {
  for (int64_t row = 0; row < count; row++) row_scale(rows + row * stride, width, 1 / totals[row]);
}

const AttentionKernels SIMD_NAME(attention_kernels) = {weigh, divide_rows};
