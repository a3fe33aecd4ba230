// The gradients of the SparseSegment ops. V2 gives only the rows that are not zero.
#include <math.h>

#include "base/pace.h"
#include "kernels/numeric/add_scaled.h"
#include "kernels/sort.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

enum { SUM, MEAN, ROOT };

static bool gives_rows(const OpCall *call) { return call->output_count == 2; }

// The scratch holds the size of each segment, and for V2 each index's place and room to sort them.
static bool infer_gradient(OpCall *call) {
  const Shape *gradient = input_shape(call, 0);
  Shape indices, ids, *result = &call->outputs[0].shape;
  REQUIRE(call, gradient->rank >= 1, "the gradient must have rank 1 or more");
  *result = *gradient;
  if (!input_of_rank(call, 1, 1, &indices) || !input_of_rank(call, 2, 1, &ids) ||
      !input_as_count(call, 3, result->dims)) {
    return false;
  }
  REQUIRE(call, shapes_compatible(&indices, &ids),
          "segment ids of shape %s do not fit indices of shape %s", shape_text(&ids).text,
          shape_text(&indices).text);
  call->scratch_size = (size_t)(MAX(gradient->dims[0], 0) + 1) * sizeof(int64_t);
  if (gives_rows(call)) {
    call->scratch_size += (size_t)MAX(ids.dims[0], 0) * (sizeof(int64_t) + 2 * sizeof(Candidate));
    result->dims[0] = UNKNOWN;
    call->outputs[1].shape = SHAPE(UNKNOWN);
  }
  return true;
}

static bool count_segments(OpCall *call, int64_t *sizes) {
  const int64_t segments = input_shape(call, 0)->dims[0], rows = tensor_int(call->inputs[3], 0);
  memset(sizes, 0, (size_t)segments * sizeof *sizes);
  for (int64_t i = 0; i < tensor_count(call->inputs[1]); i++) {
    const int64_t row = index_at(call->inputs[1], i), id = index_at(call->inputs[2], i);
    REQUIRE(call, row >= 0 && row < rows,
            "indices[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, row, rows);
    REQUIRE(call, id >= 0 && id < segments,
            "segment_ids[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, id,
            segments);
    sizes[id]++;
  }
  return true;
}

// Lists the distinct rows in output 1, and gives each index's place among them.
static bool output_rows(OpCall *call, int64_t *places) {
  const int64_t count = tensor_count(call->inputs[1]);
  Candidate *sorted = (Candidate *)(places + count);
  for (int64_t i = 0; i < count; i++) {
    sorted[i] = (Candidate){~(uint64_t)index_at(call->inputs[1], i), i};
  }
  if (!sort_candidates(sorted, sorted + count, count)) return may_go_on(call->error);
  Shape shape = *input_shape(call, 0);
  shape.dims[0] = 0;
  for (int64_t i = 0; i < count; i++) {
    shape.dims[0] += i == 0 || sorted[i].key != sorted[i - 1].key;
    places[sorted[i].index] = shape.dims[0] - 1;
  }
  if (!output_allocate(call, 0, &shape) || !output_allocate(call, 1, &SHAPE(shape.dims[0])))
    return false;
  for (int64_t i = 0; i < count; i++) {
    tensor_set_int(&call->outputs[1], places[i], index_at(call->inputs[1], i));
  }
  return true;
}

static bool run_gradient(OpCall *call) {
  const Tensor *gradient = call->inputs[0], *result = &call->outputs[0];
  int64_t *sizes = call->scratch, *places = sizes + gradient->shape.dims[0];
  if (!count_segments(call, sizes) || (gives_rows(call) && !output_rows(call, places)))
    return false;
  memset(result->data, 0, tensor_size(result));
  AddScaled *const add_scaled = add_scaled_for(result->type);
  const int64_t size = slice_size(result, 1),
                width = shape_product(&result->shape, 1, result->shape.rank);
  Pace pace = {0};
  for (int64_t i = 0; i < tensor_count(call->inputs[1]) && keeps_going(&pace, 30 + width); i++) {
    const int64_t row = gives_rows(call) ? places[i] : index_at(call->inputs[1], i);
    const int64_t id = index_at(call->inputs[2], i);
    const double count = op_variant(call) == SUM ? 1 : (double)sizes[id];
    const double share = 1 / (op_variant(call) == ROOT ? sqrt(count) : count);
    const float float_share = (float)share;
    add_scaled((char *)result->data + row * size,
               result->type == DT_FLOAT ? (const void *)&float_share : &share,
               (const char *)gradient->data + id * size, width);
  }
  return true;
}

#define GRADIENT_OP(name, version, rest, summary, how)                                    \
  {                                                                                       \
    "SparseSegment" name "Grad" version                                                   \
    "(grad: T, indices: Tidx, segment_ids: Tsegmentids, " rest,                           \
        "T: floats; Tidx: {int32, int64} = int32; Tsegmentids: {int32, int64} = int32",   \
        "Gives the gradient of SparseSegment" name summary, infer_gradient, run_gradient, \
        OP_WIDENS_HALVES, how                                                             \
  }
#define GRADIENT_OPS(name, how)                                                            \
  GRADIENT_OP(name, "", "output_dim0: int32) -> (output: T)", ".", how),                   \
      GRADIENT_OP(name, "V2",                                                              \
                  "dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx)", \
                  ", for the rows that it read.", how)

static const Op ops[] = {GRADIENT_OPS("Sum", SUM), GRADIENT_OPS("Mean", MEAN),
                         GRADIENT_OPS("SqrtN", ROOT)};

OP_FAMILY(segment_gradient, ops);
