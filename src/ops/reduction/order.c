// Ops that find the largest or smallest elements.
#include "kernels/order.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/sort.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

static bool infer_arg_search(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  Shape *result = &call->outputs[0].shape;
  *result = shape_unknown(MAX(shape->rank - 1, 0));
  if (shape->rank == 0) return true;  // As in TensorFlow, only running that fails.
  int axis;
  if (!input_as_axis(call, 1, shape->rank, &axis)) return false;
  if (axis == UNKNOWN) return true;
  for (int i = 0; i < result->rank; i++) result->dims[i] = shape->dims[i + (i >= axis)];
  REQUIRE(call, shape->dims[axis] != 0, "axis %d of shape %s is empty", axis,
          shape_text(shape).text);
  *NEW_PARAMS(call, ArgSearch) = (ArgSearch){.type = call->inputs[0]->type,
                                             .index_type = call->outputs[0].type,
                                             .outer = shape_product(shape, 0, axis),
                                             .length = shape->dims[axis],
                                             .inner = shape_product(shape, axis + 1, shape->rank),
                                             .seeks_smallest = op_variant(call)};
  return check_indices_fit(call, call->outputs[0].type, shape->dims[axis]);
}

static bool run_arg_search(OpCall *call) {
  REQUIRE(call, input_shape(call, 0)->rank > 0, "a scalar has no axis to search");
  find_extremes(call->params, call->outputs[0].data, call->inputs[0]->data, call->threads);
  return true;
}

static bool infer_top_k(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  REQUIRE(call, shape->rank >= 1, "the input must have rank 1 or more");
  const int64_t width = shape->dims[shape->rank - 1];
  int64_t k = call->input_count == 1 ? op_attr(call, "k")->integer : UNKNOWN;
  if (call->input_count > 1 && !input_as_count(call, 1, &k)) return false;
  REQUIRE(call, width == UNKNOWN || k <= width,
          "k is %" PRId64 ", but the last axis has only %" PRId64 " elements", k, width);
  call->outputs[0].shape = *shape;
  call->outputs[0].shape.dims[shape->rank - 1] = k;
  call->outputs[1].shape = call->outputs[0].shape;
  TopK *problem = NEW_PARAMS(call, TopK);
  *problem = (TopK){call->inputs[0]->type,
                    call->outputs[1].type,
                    shape_product(shape, 0, shape->rank - 1),
                    width,
                    k,
                    op_flag(call, "sorted")};
  if (k > 0 && shape_count(shape) > 0) {
    call->scratch_size = top_k_scratch_size(problem, call->threads);
  }
  return check_indices_fit(call, problem->index_type, width);
}

static bool run_top_k(OpCall *call) {
  if (tensor_count(&call->outputs[0]) == 0) return true;
  top_k(call->params, call->outputs[0].data, call->outputs[1].data, call->inputs[0]->data,
        call->scratch, call->threads);
  return true;
}

static bool infer_in_top_k(OpCall *call) {
  Shape predictions, targets, k;
  if (!input_of_rank(call, 0, 2, &predictions) || !input_of_rank(call, 1, 1, &targets))
    return false;
  if (call->input_count > 2 && !input_of_rank(call, 2, 0, &k)) return false;
  REQUIRE(call, dims_compatible(predictions.dims[0], targets.dims[0]),
          "predictions of shape %s need one target a row, but the targets have shape %s",
          shape_text(&predictions).text, shape_text(&targets).text);
  call->outputs[0].shape = SHAPE(MAX(predictions.dims[0], targets.dims[0]));
  if (call->input_count == 2) *NEW_PARAMS(call, int64_t) = op_attr(call, "k")->integer;
  return true;
}

// Ties at the boundary are all in. A row with a prediction that is not finite has no top k.
static bool is_in_top_k(const float *row, int64_t width, int64_t target, int64_t k) {
  if (target < 0 || target >= width) return false;
  int64_t better = 0;
  for (int64_t i = 0; i < width; i++) {
    if (!isfinite(row[i])) return false;
    better += row[i] > row[target];
  }
  return better < k;
}

static bool run_in_top_k(OpCall *call) {
  const int64_t k =
      call->input_count == 2 ? *(const int64_t *)call->params : tensor_int(call->inputs[2], 0);
  const int64_t rows = input_shape(call, 0)->dims[0], width = input_shape(call, 0)->dims[1];
  const float *predictions = call->inputs[0]->data;
  bool *results = call->outputs[0].data;
  for (int64_t row = 0; row < rows; row++) {
    results[row] =
        is_in_top_k(predictions + row * width, width, tensor_int(call->inputs[1], row), k);
  }
  return true;
}

#define ORDERED_TYPES "T: {realnumbertype, quantizedtype, bool}; "
#define TOP_K "Finds the k largest elements along the last axis, and their indices."
#define IN_TOP_K "Tells whether each row's target is among its k highest predictions."

static const Op ops[] = {
    {"ArgMax(input: T, dimension: Tidx) -> (output: output_type)",
     ORDERED_TYPES
     "Tidx: {int16, int32, int64} = int32; output_type: {int16, uint16, int32, int64} = int64",
     "Finds the index of the largest element along an axis.", .infer = infer_arg_search,
     .run = run_arg_search},
    {"ArgMin(input: T, dimension: Tidx) -> (output: output_type)",
     ORDERED_TYPES "Tidx: {int32, int64} = int32; output_type: {int32, int64} = int64",
     "Finds the index of the smallest element along an axis.", .infer = infer_arg_search,
     .run = run_arg_search, .variant = true},
    {"TopK(input: T) -> (values: T, indices: int32)",
     "k: int >= 0; sorted: bool = true; T: realnumbertype", TOP_K, .infer = infer_top_k,
     .run = run_top_k},
    {"TopKV2(input: T, k: Tk) -> (values: T, indices: index_type)",
     "sorted: bool = true; T: realnumbertype; Tk: {int16, int32, int64} = int32; "
     "index_type: {int16, int32, int64} = int32",
     TOP_K, .infer = infer_top_k, .run = run_top_k},
    {"InTopK(predictions: float, targets: T) -> (precision: bool)",
     "k: int; T: {int32, int64} = int32", IN_TOP_K, .infer = infer_in_top_k, .run = run_in_top_k,
     .flags = OP_ANY_RANK},
    {"InTopKV2(predictions: float, targets: T, k: T) -> (precision: bool)",
     "T: {int32, int64} = int32", IN_TOP_K, .infer = infer_in_top_k, .run = run_in_top_k,
     .flags = OP_ANY_RANK},
};

OP_FAMILY(order, ops);
