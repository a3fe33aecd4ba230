// Ops that read and write the diagonals of matrices.
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"

// Diagonals `high` down to `low` of each matrix, packed as rows of `length` elements.
typedef struct {
  int64_t batch, rows, columns, low, high, length;
  bool right_aligns_upper, right_aligns_lower;
} Diagonals;

// NULL while `k` is unknown.
static bool read_band(OpCall *call, int k_input, Diagonals **result) {
  Diagonals *band = *result = NEW_PARAMS(call, Diagonals);
  const bool is_right = op_attr_is(call, "align", "RIGHT_RIGHT");
  band->right_aligns_upper = is_right || op_attr_is(call, "align", "RIGHT_LEFT");
  band->right_aligns_lower = is_right || op_attr_is(call, "align", "LEFT_RIGHT");
  if (k_input >= call->input_count) return true;
  const Tensor *k = input_value(call, k_input);
  if (!k) {
    *result = NULL;
    return true;
  }
  const int64_t count = tensor_count(k);
  REQUIRE(call, k->shape.rank <= 1 && (count == 1 || count == 2),
          "k must be one integer or two, but has shape %s", shape_text(&k->shape).text);
  band->low = tensor_int(k, 0);
  band->high = tensor_int(k, count - 1);
  REQUIRE(call, band->low <= band->high, "k must not fall, but is [%" PRId64 ", %" PRId64 "]",
          band->low, band->high);
  return true;
}

static int64_t diagonal_length(const Diagonals *band, int64_t low, int64_t high) {
  return MAX(MIN(band->rows + MIN(high, 0), band->columns - MAX(low, 0)), 0);
}

// Completes the band for these matrices, and gives the shape of its packed diagonals.
static bool fit_band(OpCall *call, const Shape *matrices, Diagonals *band, Shape *packed) {
  REQUIRE(call, matrices->rank >= 2, "the input must hold matrices, but has shape %s",
          shape_text(matrices).text);
  *packed = *matrices;
  packed->rank -= 2;
  band->batch = shape_count(packed);
  band->rows = matrices->dims[packed->rank];
  band->columns = matrices->dims[packed->rank + 1];
  band->length = UNKNOWN;
  if (band->rows != UNKNOWN && band->columns != UNKNOWN) {
    REQUIRE(call,
            (band->low > -band->rows || band->low == 0) &&
                (band->high < band->columns || band->high == 0),
            "the diagonals %" PRId64 " to %" PRId64 " lie outside matrices of shape %s", band->low,
            band->high, shape_text(matrices).text);
    band->length = diagonal_length(band, band->low, band->high);
  }
  if (band->low < band->high) packed->dims[packed->rank++] = band->high - band->low + 1;
  packed->dims[packed->rank++] = band->length;
  return true;
}

static bool infer_matrix_diag_part(OpCall *call) {
  Diagonals *band;
  if (call->input_count > 1 && !operand_of_rank(call, 2, 0, NULL)) return false;
  return read_band(call, 1, &band) &&
         (!band || fit_band(call, input_shape(call, 0), band, &call->outputs[0].shape));
}

static bool infer_matrix_set_diag(OpCall *call) {
  Diagonals *band;
  Shape packed;
  infer_same_shape(call);
  if (!read_band(call, 2, &band)) return false;
  if (!band) return true;
  if (!fit_band(call, input_shape(call, 0), band, &packed)) return false;
  REQUIRE(call, shapes_compatible(&packed, input_shape(call, 1)),
          "the diagonals must have shape %s, but have %s", shape_text(&packed).text,
          shape_text(input_shape(call, 1)).text);
  return true;
}

// Settles the sizes that are given as -1.
static bool size_matrix(OpCall *call, Diagonals *band) {
  const int64_t rows = band->length - MIN(band->high, 0);
  const int64_t columns = band->length + MAX(band->low, 0);
  if (band->rows == -1 && band->columns == -1) band->rows = band->columns = MAX(rows, columns);
  if (band->rows == -1) band->rows = rows;
  if (band->columns == -1) band->columns = columns;
  REQUIRE(call,
          band->rows >= rows && band->columns >= columns &&
              (band->rows == rows || band->columns == columns),
          "the diagonals fill %" PRId64 " rows or %" PRId64
          " columns, so they do not fit a %" PRId64 " x %" PRId64 " matrix",
          rows, columns, band->rows, band->columns);
  return true;
}

static bool infer_matrix_diag(OpCall *call) {
  Diagonals *band;
  if (!read_band(call, 1, &band)) return false;
  for (int i = 2; i < call->input_count; i++) {
    if (!operand_of_rank(call, i, 0, NULL)) return false;
  }
  if (!band) return true;
  const Shape *packed = input_shape(call, 0);
  const int64_t count = band->high - band->low + 1;
  Shape *matrices = &call->outputs[0].shape;
  *matrices = *packed;
  matrices->rank -= count > 1 ? 2 : 1;
  REQUIRE(
      call,
      matrices->rank >= 0 && (count == 1 || dims_compatible(packed->dims[matrices->rank], count)),
      "the shape %s does not hold the %" PRId64 " diagonals that k names", shape_text(packed).text,
      count);
  band->batch = shape_count(matrices);
  band->length = packed->dims[packed->rank - 1];
  band->rows = band->columns = UNKNOWN;
  if (call->input_count > 1 &&
      (!operand_scalar(call, 2, &band->rows) || !operand_scalar(call, 3, &band->columns))) {
    return false;
  }
  if (band->length != UNKNOWN && !call->lacks_values && !size_matrix(call, band)) return false;
  return shape_append(matrices, MAX(band->rows, UNKNOWN), call->error) &&
         shape_append(matrices, MAX(band->columns, UNKNOWN), call->error);
}

// Diag and DiagPart see a tensor as one square matrix.
static void describe_square(OpCall *call, const Shape *diagonal) {
  const int64_t size = shape_count(diagonal);
  *NEW_PARAMS(call, Diagonals) =
      (Diagonals){.batch = 1, .rows = size, .columns = size, .length = size};
}

static bool infer_diag(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  REQUIRE(call, shape->rank >= 1, "the diagonal must have rank 1 or more");
  describe_square(call, shape);
  return infer_same_shape(call) &&
         shape_extend(&call->outputs[0].shape, shape, 0, shape->rank, call->error);
}

static bool infer_diag_part(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  Shape *half = &call->outputs[0].shape, other = {0};
  *half = *shape;
  half->rank /= 2;
  REQUIRE(call,
          half->rank > 0 && shape_extend(&other, shape, half->rank, shape->rank, call->error) &&
              shape_merge(half, &other),
          "the input's shape must be two equal halves, but is %s", shape_text(shape).text);
  describe_square(call, half);
  return true;
}

static void move_diagonals(const OpCall *call, const Tensor *matrices, const Tensor *packed,
                           bool packs) {
  const Diagonals *band = call->params;
  const int64_t size = (int64_t)dtype_size(packed->type);
  if (tensor_count(packed) == 0) return;
  for (int64_t k = band->low; k <= band->high; k++) {
    const int64_t length = diagonal_length(band, k, k);
    if (length == 0) continue;
    const bool is_right = k > 0 ? band->right_aligns_upper : band->right_aligns_lower;
    const int64_t in_packed =
        (band->high - k) * band->length + (is_right ? band->length - length : 0);
    char *const starts[2] = {(char *)matrices->data + (k < 0 ? -k * band->columns : k) * size,
                             (char *)packed->data + in_packed * size};
    const int64_t sizes[2] = {band->rows * band->columns, tensor_count(packed) / band->batch};
    const int64_t steps[2] = {band->columns + 1, 1};
    StridedCopy copy;
    strided_begin(&copy, (size_t)size);
    strided_add_axis(&copy, band->batch, sizes[packs], sizes[!packs]);
    strided_add_axis(&copy, length, steps[packs], steps[!packs]);
    strided_copy(&copy, starts[packs], starts[!packs], call->threads);
  }
}

// With the last input, if the op has more than one, and otherwise with zeros.
static void pad_output(const OpCall *call) {
  const void *padding = call->input_count > 1 ? call->inputs[call->input_count - 1]->data : NULL;
  tensor_fill(call->outputs, padding, call->threads);
}

static bool run_diag(OpCall *call) {
  pad_output(call);
  move_diagonals(call, call->outputs, call->inputs[0], false);
  return true;
}

static bool run_diag_part(OpCall *call) {
  const Diagonals *band = call->params;
  if (band->low < band->high) pad_output(call);
  move_diagonals(call, call->inputs[0], call->outputs, true);
  return true;
}

static bool run_set_diag(OpCall *call) {
  copy_bytes(call->outputs[0].data, call->inputs[0]->data, tensor_size(call->outputs),
             call->threads);
  move_diagonals(call, call->outputs, call->inputs[1], false);
  return true;
}

#define ALIGN "; align: {'LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'} = 'RIGHT_LEFT'"
#define THREE_VERSIONS(name, inputs, band_inputs, output, summary, infer, run)                    \
  {name "(" inputs ") -> (" output ": T)", "T: type", summary, infer, run, OP_MOVES_ELEMENTS, 0}, \
      {name "V2(" inputs ", " band_inputs ") -> (" output ": T)",                                 \
       "T: type",                                                                                 \
       summary,                                                                                   \
       infer,                                                                                     \
       run,                                                                                       \
       OP_MOVES_ELEMENTS,                                                                         \
       0},                                                                                        \
  {                                                                                               \
    name "V3(" inputs ", " band_inputs ") -> (" output ": T)", "T: type" ALIGN, summary, infer,   \
        run, OP_MOVES_ELEMENTS, 0                                                                 \
  }
#define DIAG_TYPES "T: {floats, int32, int64, complex64, complex128}"

static const Op ops[] = {
    THREE_VERSIONS("MatrixDiag", "diagonal: T",
                   "k: int32, num_rows: int32, num_cols: int32, padding_value: T", "output",
                   "Builds matrices from their diagonals.", infer_matrix_diag, run_diag),
    THREE_VERSIONS("MatrixDiagPart", "input: T", "k: int32, padding_value: T", "diagonal",
                   "Gives the diagonals of matrices.", infer_matrix_diag_part, run_diag_part),
    THREE_VERSIONS("MatrixSetDiag", "input: T, diagonal: T", "k: int32", "output",
                   "Replaces the diagonals of matrices.", infer_matrix_set_diag, run_set_diag),
    {"Diag(diagonal: T) -> (output: T)", DIAG_TYPES,
     "Builds a tensor of twice the rank that is zero off its diagonal.", .infer = infer_diag,
     .run = run_diag},
    {"DiagPart(input: T) -> (diagonal: T)", DIAG_TYPES,
     "Gives the diagonal of a tensor of even rank.", .infer = infer_diag_part,
     .run = run_diag_part},
};

OP_FAMILY(diagonal, ops);
