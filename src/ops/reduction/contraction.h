// Turns an Einsum equation into sums, transpositions and one batch of matrix products. The op
// carries the plan out, and a pass writes it as nodes.
#pragma once

#include "base/bytes.h"
#include "tensor/shape.h"

// Each axis has a label, which indexes the plan's sizes.
typedef struct {
  int count;
  uint8_t items[MAX_RANK];
} Labels;

// An operand's labels as it goes through the steps. Axes of one element are left out.
typedef struct {
  int input;
  Labels given;
  Labels diagonal;  // Each label once.
  Labels summed;    // Without those that nothing else has.
  Labels arranged;  // As matrices.
  bool is_transposed;
} ContractionOperand;

typedef struct {
  int64_t sizes[2 * MAX_RANK + 1];
  int operand_count;
  ContractionOperand operands[2];  // Left and right.
  int64_t batch, rows, depth, columns;
  Labels result;  // Of the products, or of a lone operand once it is summed.
  Labels output;
} Contraction;

// The shapes must have known ranks. The plan is whole only if they are known, and not empty.
// `weights` is the input to put on the right, or -1 for whichever saves a transposition.
bool contraction_plan(Contraction *plan, Shape *output_shape, Bytes equation,
                      const Shape *const *shapes, int count, int weights, Error *error);

// -1 when absent.
int labels_find(const Labels *labels, int label);
bool labels_equal(const Labels *a, const Labels *b);
Shape labels_shape(const Contraction *plan, const Labels *labels);
