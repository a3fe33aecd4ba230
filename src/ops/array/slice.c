// Ops that read or write a box within a tensor.
#include "ops/array/slice.h"

#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/array/update.h"
#include "ops/family.h"

// A region of a vector that spells a shape spells a part of it.
static bool plan_slice(OpCall *call, const Region *region) {
  Shape entries;
  if (!call->lacks_values && region->shape.rank <= 1 && spelled_by_input(call, 0, &entries)) {
    Shape part = {.rank = (int)shape_count(&region->shape)};
    const int64_t step = region->shape.rank == 1 ? region->strides[0] : 0;
    for (int i = 0; i < part.rank; i++) part.dims[i] = entries.dims[region->offset + i * step];
    output_spells(call, 0, &part);
  }
  return plan_region(call, region);
}

static bool infer_slice(OpCall *call) {
  Shape shape = *input_shape(call, 0), spelled;
  if (!operand_per_axis(call, 1, &shape) || !operand_per_axis(call, 2, &shape)) return false;
  const Tensor *begins = input_value(call, 1), *sizes = input_value(call, 2);
  if (!sizes && !spelled_by_input(call, 2, &spelled)) spelled = shape_unknown(shape.rank);
  Region region;
  region_init(&region, &shape);
  for (int i = 0; i < shape.rank; i++) {
    const int64_t dim = shape.dims[i], begin = begins ? index_at(begins, i) : 0;
    const int64_t size = sizes ? index_at(sizes, i) : spelled.dims[i];
    REQUIRE(call, begin >= 0 && size >= -1 && (dim < 0 || dims_add(begin, MAX(size, 0)) <= dim),
            "begin %" PRId64 " and size %" PRId64 " are not within axis %d of the shape %s", begin,
            size, i, shape_text(&shape).text);
    if (dim < 0 || call->lacks_values) {
      region.shape.dims[i] = size < 0 && dim >= 0 && begins && sizes ? dim - begin : size;
    } else {
      region_narrow(&region, i, begin, size < 0 ? dim - begin : size, 1);
    }
  }
  return plan_slice(call, &region);
}

// SLICE_MASK_ATTRS come last, which spares a small slice five searches by name.
SliceMasks slice_masks(const OpCall *call) {
  const Attr *masks = &call->attrs[call->def->attr_count - 5];
  return (SliceMasks){(uint32_t)masks[0].integer, (uint32_t)masks[1].integer,
                      (uint32_t)masks[2].integer, (uint32_t)masks[3].integer,
                      (uint32_t)masks[4].integer};
}

static bool has_bit(uint32_t mask, int bit) { return mask >> bit & 1; }

static bool append_axis(OpCall *call, Region *region, int64_t dim, int64_t stride) {
  if (!shape_append(&region->shape, dim, call->error)) return false;
  region->strides[region->shape.rank - 1] = stride;
  return true;
}

// Python's rule: a negative bound counts from the end, and one outside the axis stops at its edge.
static int64_t clamp_bound(int64_t bound, int64_t dim, int64_t step) {
  const int64_t position = bound < 0 ? bound + dim : bound;
  return step > 0 ? MIN(MAX(position, 0), dim) : MIN(MAX(position, -1), dim - 1);
}

// Narrows an axis of `whole` as entry `entry` of the begin, end and strides says.
static bool slice_axis(OpCall *call, const SliceMasks *masks, int entry, Region *whole, int axis) {
  const Tensor *begins = call->inputs[1], *ends = call->inputs[2], *steps = call->inputs[3];
  const int64_t dim = whole->shape.dims[axis], step = steps->data ? index_at(steps, entry) : 1;
  REQUIRE(call, step != 0, "stride %d must not be 0", entry);
  whole->shape.dims[axis] = UNKNOWN;
  if (has_bit(masks->shrink_axis, entry)) {
    REQUIRE(call, step > 0, "stride %d belongs to a single index, and must not be negative", entry);
    if (dim < 0 || !begins->data) return true;
    const int64_t index = index_at(begins, entry);
    REQUIRE(call, index >= -dim && index < dim,
            "the index %" PRId64 " is outside axis %d, which has the size %" PRId64, index, axis,
            dim);
    region_narrow(whole, axis, index < 0 ? index + dim : index, 1, 1);
    return true;
  }
  const bool from_start = has_bit(masks->begin, entry), to_end = has_bit(masks->end, entry);
  if (dim < 0 || !steps->data || (!from_start && !begins->data) || (!to_end && !ends->data)) {
    return true;
  }
  const int64_t first = step > 0 ? 0 : dim - 1, past_last = step > 0 ? dim : -1;
  const int64_t begin = from_start ? first : clamp_bound(index_at(begins, entry), dim, step);
  const int64_t end = to_end ? past_last : clamp_bound(index_at(ends, entry), dim, step);
  const int64_t reach = step > 0 ? end - begin - 1 : end - begin + 1;
  const bool is_empty = step > 0 ? end <= begin : end >= begin;
  region_narrow(whole, axis, begin, is_empty ? 0 : reach / step + 1, step);
  return true;
}

// The number of entries in the begin, end and strides, or UNKNOWN.
static bool count_entries(OpCall *call, const SliceMasks *masks, int *count) {
  int64_t common = UNKNOWN, length;
  for (int i = 1; i <= 3; i++) {
    if (!operand_of_rank(call, i, 1, &length)) return false;
    REQUIRE(call, dims_compatible(length, common) && length < 32,
            "'begin', 'end' and 'strides' must have one length below 32, but one has %" PRId64,
            length);
    common = MAX(common, length);
  }
  REQUIRE(call, (masks->ellipsis & (masks->ellipsis - 1)) == 0,
          "a slice may have only one ellipsis");
  *count = (int)common;
  return true;
}

// Finds the region that inputs 1 to 3 select, as far as they and the shape are known.
static bool find_slice(OpCall *call, const SliceMasks *masks, const Shape *shape, Region *region) {
  int count, axis = 0;
  region->shape.rank = UNKNOWN;
  region->offset = 0;
  if (!count_entries(call, masks, &count)) return false;
  if (count < 0 || shape->rank < 0) return true;
  int left_over = shape->rank;  // The axes that an ellipsis stands for.
  for (int i = 0; i < count; i++) left_over -= !has_bit(masks->ellipsis | masks->new_axis, i);
  REQUIRE(call, left_over >= 0, "the slice indexes %d axes, but the tensor has the shape %s",
          shape->rank - left_over, shape_text(shape).text);
  Region whole;
  region_init(&whole, shape);
  region->shape.rank = 0;
  for (int i = 0; i <= count; i++) {
    int kept = 0;
    if (i == count || has_bit(masks->ellipsis, i)) {
      kept = left_over;
      left_over = 0;
    } else if (has_bit(masks->new_axis, i)) {
      if (!append_axis(call, region, 1, 0)) return false;
    } else {
      if (!slice_axis(call, masks, i, &whole, axis)) return false;
      kept = !has_bit(masks->shrink_axis, i);
      axis += !kept;
    }
    for (; kept > 0; kept--, axis++) {
      if (!append_axis(call, region, whole.shape.dims[axis], whole.strides[axis])) return false;
    }
  }
  region->offset = whole.offset;
  return true;
}

bool infer_slice_region(OpCall *call, const Shape *shape, Region *region) {
  const SliceMasks masks = slice_masks(call);
  for (int i = 1; i <= 3; i++) input_value(call, i);
  return find_slice(call, &masks, shape, region);
}

static bool infer_strided_slice(OpCall *call) {
  Region region;
  return infer_slice_region(call, input_shape(call, 0), &region) && plan_slice(call, &region);
}

static bool infer_strided_slice_grad(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  Region *region = NEW_PARAMS(call, Region);
  if (!input_as_shape(call, 0, shape) || !shape_check_size(shape, call->error) ||
      !infer_slice_region(call, shape, region)) {
    return false;
  }
  REQUIRE(call, shapes_compatible(&region->shape, input_shape(call, 4)),
          "'dy' has the shape %s, but the slice has %s", shape_text(input_shape(call, 4)).text,
          shape_text(&region->shape).text);
  return true;
}

static bool run_strided_slice_grad(OpCall *call) {
  Region dense;
  region_init(&dense, input_shape(call, 4));
  tensor_fill(&call->outputs[0], NULL, call->threads);
  region_copy(&call->outputs[0], call->params, call->inputs[4]->data, &dense, call->threads);
  return true;
}

bool assign_strided_slice(OpCall *call, const SliceMasks *masks, const Tensor *target) {
  const Tensor *value = call->inputs[4];
  Region to, from;
  if (!find_slice(call, masks, &target->shape, &to)) return false;
  const int64_t count = shape_count(&to.shape), size = (int64_t)dtype_size(target->type);
  if (count <= 0) return true;
  REQUIRE(call, region_broadcast(&from, &value->shape, &to.shape),
          "a value of shape %s cannot be assigned to a slice of shape %s",
          shape_text(&value->shape).text, shape_text(&to.shape).text);
  if (dtype_is_plain(target->type)) {
    region_copy(target, &to, value->data, &from, call->threads);
    return true;
  }
  for (int64_t i = 0; i < count; i++) {
    if (!elements_assign(target->type, (char *)target->data + region_position(&to, i) * size,
                         (const char *)value->data + region_position(&from, i) * size, 1)) {
      return out_of_memory(call->error);
    }
  }
  return true;
}

static bool infer_strided_slice_update(OpCall *call) {
  *NEW_PARAMS(call, SliceMasks) = slice_masks(call);
  return infer_same_shape(call);
}

static bool run_strided_slice_update(OpCall *call) {
  return output_for_update(call) && assign_strided_slice(call, call->params, &call->outputs[0]);
}

static const Op ops[] = {
    {"Slice(input: T, begin: Index, size: Index) -> (output: T)", "T: type; Index: {int32, int64}",
     "Takes a box out of a tensor. A size of -1 reaches to the end.", .infer = infer_slice,
     .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T)",
     "T: type; Index: {int16, int32, int64}; " SLICE_MASK_ATTRS,
     "Indexes a tensor as Python does, with ranges, single indices, new axes and an ellipsis.",
     .infer = infer_strided_slice, .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"StridedSliceGrad(shape: Index, begin: Index, end: Index, strides: Index, dy: T) -> "
     "(output: T)",
     "T: type; Index: {int32, int64}; " SLICE_MASK_ATTRS,
     "Puts a gradient where its strided slice came from, among zeros.",
     .infer = infer_strided_slice_grad, .run = run_strided_slice_grad,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"TensorStridedSliceUpdate(input: T, begin: Index, end: Index, strides: Index, value: T) -> "
     "(output: T)",
     "T: type; Index: {int32, int64}; " SLICE_MASK_ATTRS,
     "Gives a tensor with a strided slice replaced by a value, which is broadcast.",
     .infer = infer_strided_slice_update, .run = run_strided_slice_update,
     .flags = OP_MAKES_OUTPUTS | OP_ANY_RANK},
};

OP_FAMILY(slice, ops);
