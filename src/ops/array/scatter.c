// Ops that change slices of a tensor by index.
#include "ops/array/scatter.h"

#include "base/pace.h"
#include "kernels/pointwise/formula.h"
#include "ops/array/coordinates.h"
#include "ops/array/region.h"
#include "ops/array/update.h"
#include "ops/family.h"
#include "tensor/string_element.h"

// The second of each pair is for bool.
static Formula formula_for(ScatterKind kind, DType type) {
  static const uint8_t operations[][2] = {
      [SCATTER_ADD] = {DO_ADD, DO_OR},      [SCATTER_SUB] = {DO_SUB, DO_NOT_EQUAL},
      [SCATTER_MUL] = {DO_MUL, DO_AND},     [SCATTER_DIV] = {DO_DIV, DO_DIV},
      [SCATTER_MIN] = {DO_MINIMUM, DO_AND}, [SCATTER_MAX] = {DO_MAXIMUM, DO_OR},
  };
  return formula_of(operations[kind][type == DT_BOOL], type);
}

bool combine_elements(ScatterKind kind, DType type, void *target, const void *updates,
                      int64_t count, Error *error) {
  if (kind == SCATTER_UPDATE) {
    return elements_assign(type, target, updates, count) || out_of_memory(error);
  }
  const Outcome outcome =
      formula_apply(formula_for(kind, type), target, target, updates, target, count);
  if (outcome == FORMULA_OUT_OF_MEMORY) return out_of_memory(error);
  return outcome == FORMULA_DONE ||
         FAIL(error, CODE_INVALID_ARGUMENT, "this arithmetic is not defined for the type %s",
              dtype_name(type));
}

static bool combine_with_scalar(OpCall *call, ScatterKind kind, char *target, const Tensor *scalar,
                                int64_t count) {
  enum { RUN = 64 };
  String repeated[RUN];  // Room for elements of any type.
  const size_t size = dtype_size(scalar->type);
  fill_elements(repeated, scalar->data, size, MIN(count, RUN), 1);
  for (int64_t done = 0; done < count; done += RUN) {
    if (!combine_elements(kind, scalar->type, target + (size_t)done * size, repeated,
                          MIN(count - done, RUN), call->error)) {
      return false;
    }
  }
  return true;
}

static bool scatter_slice(OpCall *call, ScatterKind kind, char *target, const Tensor *updates,
                          int64_t index, int64_t width) {
  if (updates->shape.rank == 0) return combine_with_scalar(call, kind, target, updates, width);
  const int64_t size = width * (int64_t)dtype_size(updates->type);
  const char *update = (const char *)updates->data + index * size;
  if (kind == SCATTER_UPDATE && dtype_is_plain(updates->type)) {
    move_bytes(target, update, size);
  } else if (kind == SCATTER_ADD && updates->type == DT_FLOAT && width < 8) {
    // Too short to be worth looking up a loop for, and common: counts and gradients.
    for (int64_t i = 0; i < width; i++) ((float *)target)[i] += ((const float *)update)[i];
  } else {
    return combine_elements(kind, updates->type, target, update, width, call->error);
  }
  return true;
}

// Skips the indices that are out of range. Only a scalar update can take far longer than reading
// the inputs does, so only that may stop midway.
static bool scatter_slices(OpCall *call, const Tensor *target, const Coordinates *coordinates,
                           const Tensor *updates, ScatterKind kind) {
  enum { LOOKAHEAD = 8 };
  const int64_t width = shape_product(&target->shape, coordinates->depth, target->shape.rank);
  const int64_t size = slice_size(target, coordinates->depth);
  char *data = target->data;
  int64_t slices[SLICE_BATCH];
  Pace pace = {0};
  for (int64_t first = 0; first < coordinates->count && width > 0; first += SLICE_BATCH) {
    const int64_t count = find_slices(coordinates, first, coordinates->count, slices);
    for (int64_t i = 0; i < count; i++) {
      if (i + LOOKAHEAD < count) __builtin_prefetch(data + MAX(slices[i + LOOKAHEAD], 0) * size, 1);
      if (slices[i] < 0) continue;
      if (updates->shape.rank == 0 && !may_go_on_after(&pace, width, call->error)) return false;
      if (!scatter_slice(call, kind, data + slices[i] * size, updates, first + i, width))
        return false;
    }
  }
  return true;
}

// The updates have the indices' first `index_rank` axes, and then the target's from `depth` on.
static bool check_updates(OpCall *call, const Shape *target, const Shape *indices, int index_rank,
                          int64_t depth, const Shape *updates) {
  REQUIRE(call, depth <= target->rank, "indices of %" PRId64 " coordinates do not fit the shape %s",
          depth, shape_text(target).text);
  Shape expected = *indices;
  expected.rank = index_rank;
  if (!shape_extend(&expected, target, (int)depth, target->rank, call->error)) return false;
  REQUIRE(call, shapes_compatible(&expected, updates),
          "for indices of shape %s into %s, the updates must have the shape %s, not %s",
          shape_text(indices).text, shape_text(target).text, shape_text(&expected).text,
          shape_text(updates).text);
  return true;
}

static bool check_values(OpCall *call, const Tensor *target, const Tensor *updates,
                         ScatterKind kind) {
  REQUIRE(call, target->type == updates->type, "a %s tensor cannot take %s updates",
          dtype_name(target->type), dtype_name(updates->type));
  if (kind != SCATTER_DIV || !dtype_in(updates->type, DTYPES_INTEGER)) return true;
  for (int64_t i = 0, count = tensor_count(updates); i < count; i++) {
    REQUIRE(call, index_at(updates, i) != 0, "integer division by zero, in update %" PRId64, i);
  }
  return true;
}

bool scatter_rows(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                  ScatterKind kind) {
  const Shape any = {.rank = UNKNOWN};
  const Coordinates coordinates = {indices, target->shape.dims, 1, tensor_count(indices)};
  return check_updates(call, &target->shape, &indices->shape, indices->shape.rank, 1,
                       updates->shape.rank == 0 ? &any : &updates->shape) &&
         check_values(call, target, updates, kind) &&
         coordinates_check(&coordinates, call->error) &&
         scatter_slices(call, target, &coordinates, updates, kind);
}

bool scatter_nd(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                ScatterKind kind, bool ignores_bad_indices) {
  const Shape *shape = &indices->shape;
  REQUIRE(call, shape->rank > 0, "'indices' must not be a scalar");
  // As in TensorFlow, a vector is a list of indices with one coordinate each.
  const int index_rank = MAX(shape->rank - 1, 1);
  const int64_t depth = shape->rank > 1 ? shape->dims[index_rank] : 1;
  if (!check_updates(call, &target->shape, shape, index_rank, depth, &updates->shape)) return false;
  const Coordinates coordinates = {indices, target->shape.dims, (int)depth,
                                   shape_product(shape, 0, index_rank)};
  return check_values(call, target, updates, kind) &&
         (ignores_bad_indices || coordinates_check(&coordinates, call->error)) &&
         scatter_slices(call, target, &coordinates, updates, kind);
}

// Output 0 has its shape. The updates follow the indices among the inputs.
static bool infer_scatter(OpCall *call, int indices_input) {
  const Shape *target = &call->outputs[0].shape, *indices = input_shape(call, indices_input);
  if (!read_bad_indices_policy(call, NEW_PARAMS(call, bool))) return false;
  if (indices->rank < 0 || target->rank < 0) return true;
  REQUIRE(call, indices->rank >= 2 && target->rank >= 1,
          "indices of shape %s cannot scatter into %s: they need two axes, and it needs one",
          shape_text(indices).text, shape_text(target).text);
  const int last = indices->rank - 1;
  REQUIRE(call, indices->dims[last] != 0, "each index must have at least one coordinate");
  return indices->dims[last] < 0 || check_updates(call, target, indices, last, indices->dims[last],
                                                  input_shape(call, indices_input + 1));
}

static bool infer_scatter_nd(OpCall *call) {
  return input_as_shape(call, 2, &call->outputs[0].shape) && infer_scatter(call, 0);
}

static bool run_scatter_nd(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  tensor_fill(output, NULL, call->threads);
  return scatter_nd(call, output, call->inputs[0], call->inputs[1], SCATTER_ADD,
                    *(const bool *)call->params);
}

static bool infer_tensor_scatter(OpCall *call) {
  return infer_same_shape(call) && infer_scatter(call, 1);
}

static bool run_tensor_scatter(OpCall *call) {
  return output_for_update(call) &&
         scatter_nd(call, &call->outputs[0], call->inputs[1], call->inputs[2],
                    (ScatterKind)op_variant(call), *(const bool *)call->params);
}

static bool infer_in_place(OpCall *call) {
  int64_t count;
  if (!operand_of_rank(call, 1, 1, &count)) return false;
  REQUIRE(call, input_shape(call, 0)->rank != 0, "'x' must not be a scalar");
  call->scratch_size = (size_t)MAX(count, 0) * sizeof(int64_t);
  return infer_same_shape(call);
}

// The indices wrap around.
static bool run_in_place(OpCall *call) {
  const int64_t rows = input_shape(call, 0)->dims[0];
  const Tensor indices = {DT_INT64, call->scratch, NULL, *input_shape(call, 1)};
  for (int64_t i = 0; i < tensor_count(&indices); i++) {
    tensor_set_int(&indices, i, rows ? (index_at(call->inputs[1], i) % rows + rows) % rows : 0);
  }
  return output_for_update(call) && scatter_rows(call, &call->outputs[0], &indices, call->inputs[2],
                                                 (ScatterKind)op_variant(call));
}

#define IN_PLACE(name, summary, kind)                                                          \
  {                                                                                            \
    name "(x: T, i: int32, v: T) -> (y: T)", "T: type", summary, infer_in_place, run_in_place, \
        OP_MAKES_OUTPUTS | OP_ANY_RANK, kind                                                   \
  }

#define TENSOR_SCATTER(name, index_types, summary, kind)                                \
  {                                                                                     \
    name "(tensor: T, indices: Tindices, updates: T) -> (output: T)",                   \
        "T: type; Tindices: " index_types "; bad_indices_policy: string = ''", summary, \
        .infer = infer_tensor_scatter, .run = run_tensor_scatter,                       \
        .flags = OP_MAKES_OUTPUTS | OP_ANY_RANK, .variant = (kind)                      \
  }

static const Op ops[] = {
    {"ScatterNd(indices: Tindices, updates: T, shape: Tindices) -> (output: T)",
     "T: type; Tindices: {int16, int32, int64}; bad_indices_policy: string = ''",
     "Adds elements or slices to a tensor of zeros, at their coordinates.",
     .infer = infer_scatter_nd, .run = run_scatter_nd, .flags = OP_ANY_RANK},
    {"ScatterNdNonAliasingAdd(input: T, indices: Tindices, updates: T) -> (output: T)",
     "T: {numbertype, bool}; Tindices: {int32, int64}; bad_indices_policy: string = ''",
     "Does what TensorScatterAdd does.", .infer = infer_tensor_scatter, .run = run_tensor_scatter,
     .flags = OP_MAKES_OUTPUTS | OP_ANY_RANK, .variant = SCATTER_ADD},
    IN_PLACE("InplaceUpdate", "Gives a tensor with some rows replaced.", SCATTER_UPDATE),
    IN_PLACE("InplaceAdd", "Gives a tensor with v added to some rows.", SCATTER_ADD),
    IN_PLACE("InplaceSub", "Gives a tensor with v subtracted from some rows.", SCATTER_SUB),
    TENSOR_SCATTER("TensorScatterUpdate", "{int16, int32, int64, uint16}",
                   "Gives a tensor with the slices at some coordinates replaced.", SCATTER_UPDATE),
    TENSOR_SCATTER("TensorScatterAdd", "{int32, int64}",
                   "Gives a tensor with slices added at some coordinates.", SCATTER_ADD),
    TENSOR_SCATTER("TensorScatterSub", "{int32, int64}",
                   "Gives a tensor with slices subtracted at some coordinates.", SCATTER_SUB),
    TENSOR_SCATTER("TensorScatterMin", "{int32, int64}",
                   "Gives a tensor lowered to the updates at some coordinates.", SCATTER_MIN),
    TENSOR_SCATTER("TensorScatterMax", "{int32, int64}",
                   "Gives a tensor raised to the updates at some coordinates.", SCATTER_MAX),
};

OP_FAMILY(scatter, ops);
