// Attention against its definition.
#include "kernels/products.h"

#include "kernels/attention.h"

enum { HEADS = 3, THREADS = 2, MOST_KEYS = 300 };

typedef enum { PLAIN, CAUSAL, BLIND_ROWS, BIASED } Variant;

// The heads are interleaved, as in [rows, heads, columns].
static HeadLayout interleaved(int64_t rows, int64_t columns) {
  return (HeadLayout){{rows, HEADS * columns}, {columns, 1}, 1, {{HEADS, columns}}};
}

static int64_t place(const HeadLayout *layout, int64_t head, int64_t row, int64_t column) {
  return head * layout->head_axes[0].stride + row * layout->rows.stride +
         column * layout->columns.stride;
}

typedef struct {
  Attention plan;
  const void *operands[ATTENTION_OPERANDS];
} Problem;

static double element(const Problem *problem, AttentionOperand operand, int64_t head, int64_t row,
                      int64_t column) {
  const void *data = problem->operands[operand];
  if (!data) return operand == ATTENTION_MASK || operand == ATTENTION_WEIGHT;
  const int64_t at = place(&problem->plan.operands[operand], head, row, column);
  return operand == ATTENTION_MASK ? (double)((const bool *)data)[at] : ((const float *)data)[at];
}

static void check_row(const Problem *problem, const float *output, int64_t head, int64_t row) {
  const HeadLayout *key = &problem->plan.operands[ATTENTION_KEY], *result = &problem->plan.output;
  const int64_t keys = key->columns.count;
  double terms[MOST_KEYS], largest = -INFINITY, total = 0;
  for (int64_t k = 0; k < keys; k++) {
    double score = element(problem, ATTENTION_BIAS, head, row, k) +
                   element(problem, ATTENTION_SECOND_BIAS, head, row, k);
    for (int64_t d = 0; d < key->rows.count; d++) {
      score += problem->plan.scale * element(problem, ATTENTION_QUERY, head, row, d) *
               element(problem, ATTENTION_KEY, head, d, k);
    }
    terms[k] = element(problem, ATTENTION_MASK, head, row, k) != 0 ? score : problem->plan.fill;
    largest = fmax(largest, terms[k]);
  }
  for (int64_t k = 0; k < keys; k++) total += terms[k] = exp(terms[k] - largest);
  for (int64_t column = 0; column < result->columns.count; column++) {
    double sum = 0;
    for (int64_t k = 0; k < keys; k++) {
      sum += terms[k] / total * element(problem, ATTENTION_WEIGHT, head, row, k) *
             element(problem, ATTENTION_VALUE, head, k, column);
    }
    const int64_t at = place(result, head, row, column);
    assert_sum(output[at], sum, 0, at);
  }
}

static void check(int64_t queries, int64_t keys, int64_t depth, int64_t width, Variant variant) {
  const HeadLayout shared = {{queries, keys}, {keys, 1}, 1, {{HEADS, 0}}};
  Problem problem = {
      {.operands = {interleaved(queries, depth),
                    {{depth, 1}, {keys, HEADS * depth}, 1, {{HEADS, depth}}},
                    interleaved(keys, width),
                    shared,
                    {{queries, 1}, {keys, 0}, 1, {{HEADS, 0}}},
                    shared,
                    interleaved(queries, keys)},
       .output = interleaved(queries, width),
       .scale = 0.7F,
       .fill = -2e38F},
      {noise(HEADS * queries * depth), noise(HEADS * keys * depth), noise(HEADS * keys * width)}};
  if (variant == BIASED) {
    problem.operands[ATTENTION_BIAS] = noise(queries * keys);
    problem.operands[ATTENTION_SECOND_BIAS] = noise(queries);
    problem.operands[ATTENTION_WEIGHT] = noise(HEADS * queries * keys);
  } else if (variant != PLAIN) {
    bool *mask = exact_memory(queries * keys);
    for (int64_t i = 0; i < queries * keys; i++) {
      mask[i] = i % keys <= 3 * (i / keys) && (variant == CAUSAL || i / keys % 50 != 1);
    }
    problem.operands[ATTENTION_MASK] = mask;
  }
  float *output = noise(HEADS * queries * width);
  void *scratch = exact_memory(attention_scratch_size(&problem.plan, THREADS));
  attend(&problem.plan, output, problem.operands, scratch, THREADS);
  for (int64_t i = 0; i < HEADS * queries; i++) check_row(&problem, output, i % HEADS, i / HEADS);
  for (int i = 0; i < ATTENTION_OPERANDS; i++) mem_free((void *)problem.operands[i]);
  mem_free(output);
  mem_free(scratch);
}

static void every_variant_matches_at_every_size(void **state) {
  for (Variant variant = PLAIN; variant <= BIASED; variant++) {
    check(1, 1, 1, 1, variant);
    check(5, 3, 4, 2, variant);
    check(9, 32, 16, 35, variant);
    check(49, 21, 7, 16, variant);
    check(100, MOST_KEYS, 3, 5, variant);
  }
}

TEST_MAIN(cmocka_unit_test(every_variant_matches_at_every_size))
