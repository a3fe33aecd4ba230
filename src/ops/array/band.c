// The op that keeps a band of each matrix's diagonals.
#include "base/parallel.h"
#include "ops/array/operands.h"
#include "ops/family.h"

static bool infer_band_part(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  REQUIRE(call, shape->rank >= 2 || shape->rank == UNKNOWN,
          "the input must hold matrices, but has the shape %s", shape_text(shape).text);
  return operand_of_rank(call, 1, 0, NULL) && operand_of_rank(call, 2, 0, NULL) &&
         infer_same_shape(call);
}

typedef struct {
  char *target;
  const char *source;
  int64_t rows, columns, lower, upper;
  size_t element_size;
} Band;

static void keep_band(void *context, int64_t first, int64_t last, int worker) {
  (void)worker;
  const Band *band = context;
  const size_t size = band->element_size, width = (size_t)band->columns * size;
  for (int64_t i = first; i < last; i++) {
    const int64_t row = i % band->rows, stop = MIN(row + band->upper + 1, band->columns);
    const size_t begin = (size_t)MIN(MAX(row - band->lower, 0), stop) * size;
    const size_t end = (size_t)stop * size;
    char *target = band->target + (size_t)i * width;
    memset(target, 0, begin);
    memcpy(target + begin, band->source + (size_t)i * width + begin, end - begin);
    memset(target + end, 0, width - end);
  }
}

static bool run_band_part(OpCall *call) {
  const Tensor *input = call->inputs[0];
  const int rank = input->shape.rank;
  const int64_t rows = input->shape.dims[rank - 2], columns = input->shape.dims[rank - 1];
  const int64_t lower = index_at(call->inputs[1], 0), upper = index_at(call->inputs[2], 0);
  REQUIRE(call, lower <= rows && upper <= columns,
          "%" PRId64 " lower and %" PRId64 " upper diagonals do not fit the shape %s", lower, upper,
          shape_text(&input->shape).text);
  if (tensor_count(input) == 0) return true;
  Band band = {.target = call->outputs[0].data,
               .source = input->data,
               .rows = rows,
               .columns = columns,
               .lower = lower < 0 ? rows : lower,
               .upper = upper < 0 ? columns : upper,
               .element_size = dtype_size(input->type)};
  parallel_ranges(call->threads, tensor_count(input) / columns,
                  slice_size(input, rank - 1) / 8 + 30, keep_band, &band);
  return true;
}

static const Op ops[] = {
    {"MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T)",
     "T: type; Tindex: {int32, int64} = int64",
     "Zeroes all but some diagonals below and above the main one. A negative count keeps all.",
     .infer = infer_band_part, .run = run_band_part, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(band, ops);
