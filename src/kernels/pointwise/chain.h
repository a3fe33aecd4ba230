// Element-wise formulas with broadcasting, alone or feeding one another. A chain is interpreted
// over tiles that fit the first cache, so only its inputs and outputs touch memory.
#pragma once

#include "kernels/pointwise/formula.h"
#include "tensor/shape.h"

enum { CHAIN_MAX_INPUTS = 12, CHAIN_MAX_STEPS = 28, CHAIN_MAX_OUTPUTS = 4, CHAIN_TEMPORARY = -1 };

typedef struct {
  Formula formula;
  // Numbers of values: the inputs come first, and then the steps' results. See formula_apply.
  uint8_t operands[3];
  int8_t output;  // Which one the result is, or CHAIN_TEMPORARY.
} ChainStep;

// What chain_plan is told about an input.
typedef struct {
  const Shape *shape;  // Broadcasts to the outputs' shape, but for the last axis of a slice.
  DType type;
  bool is_slice;  // Only as many columns are read as the outputs have, from `first_column` on.
  int64_t first_column;
} ChainSource;

typedef struct {
  int64_t first_column, row_length;  // Both are 0 unless it is a slice.
  uint16_t repeats;                  // A bit for each of the chain's axes that it lacks.
  uint8_t element_size;
  uint8_t buffer;  // Where its part of a tile is gathered when that is not one run.
} ChainInput;

// The caller fills in the counts and the steps, and chain_plan the rest. It holds no pointers.
typedef struct {
  int input_count, step_count;
  int64_t count, cost;
  bool is_direct;  // One step, on inputs that are as large as its output.
  bool streams;    // The last step's output is too large for the caches, and bypasses them.
  ChainStep steps[CHAIN_MAX_STEPS];
  uint8_t step_buffers[CHAIN_MAX_STEPS];
  ChainInput inputs[CHAIN_MAX_INPUTS];
  // The outputs' shape, with axes merged. A tile is `tile_span` indexes of `tile_axis`, each of
  // which stands for `span_count` elements.
  int rank, tile_axis;
  int64_t tile_span, span_count, buffer_size;
  int64_t dims[MAX_RANK];
} Chain;

// All outputs have this shape.
void chain_plan(Chain *chain, const Shape *shape, const ChainSource *sources);

// The last step gives output 0, which may be an input of its own shape and type.
Outcome chain_run(const Chain *chain, void *const *outputs, const void *const *inputs, int threads);
