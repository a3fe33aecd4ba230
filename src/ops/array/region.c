// Strided parts of dense tensors.
#include "ops/array/region.h"

#include "tensor/string_element.h"

void region_init(Region *region, const Shape *shape) {
  region->shape.rank = shape->rank;
  region->offset = 0;
  int64_t stride = 1;
  for (int i = shape->rank - 1; i >= 0; i--) {
    region->shape.dims[i] = shape->dims[i];
    region->strides[i] = stride;
    stride *= MAX(shape->dims[i], 0);
  }
}

bool region_broadcast(Region *region, const Shape *from, const Shape *to) {
  Region dense;
  region_init(&dense, from);
  *region = (Region){.shape = *to};
  for (int i = from->rank - 1, axis = to->rank - 1; i >= 0; i--, axis--) {
    if (from->dims[i] == 1) continue;
    if (axis < 0 || !dims_compatible(from->dims[i], to->dims[axis])) return false;
    region->strides[axis] = dense.strides[i];
    if (from->dims[i] >= 0) region->shape.dims[axis] = from->dims[i];
  }
  return true;
}

int64_t region_position(const Region *region, int64_t index) {
  int64_t position = region->offset;
  for (int i = region->shape.rank - 1; i >= 0; i--) {
    position += index % region->shape.dims[i] * region->strides[i];
    index /= region->shape.dims[i];
  }
  return position;
}

void region_copy(const Tensor *target, const Region *to, const void *source, const Region *from,
                 int threads) {
  StridedCopy copy;
  strided_begin(&copy, dtype_size(target->type));
  for (int i = 0; i < to->shape.rank; i++) {
    strided_add_axis(&copy, to->shape.dims[i], to->strides[i], from->strides[i]);
  }
  if (copy.count == 0) return;
  strided_copy(&copy, (char *)target->data + to->offset * copy.element_size,
               (const char *)source + from->offset * copy.element_size, threads);
}

static const String zero_element;  // No element is larger.

void region_fill(const Tensor *target, const Region *region, const void *element, int threads) {
  static const Region one_element;
  region_copy(target, region, element ? element : &zero_element, &one_element, threads);
}

void tensor_fill(const Tensor *target, const void *element, int threads) {
  fill_elements(target->data, element ? element : &zero_element, dtype_size(target->type),
                tensor_count(target), threads);
}

typedef struct {
  int64_t offset;  // In bytes.
  StridedCopy copy;
} CopyParams;

_Static_assert(sizeof(CopyParams) <= PARAMS_CAPACITY, "a copy must fit in an op's params");

bool plan_loops(OpCall *call, int rank, const int64_t *counts, const int64_t *source_strides,
                int64_t offset) {
  const Shape *shape = &call->outputs[0].shape;
  if (!shape_check_size(shape, call->error)) return false;
  if (call->lacks_values || !shape_is_known(shape) || !shape_is_known(input_shape(call, 0))) {
    return true;
  }
  if (shape_count(shape) == 0) {
    outputs_view_input(call, 0);
    return true;
  }
  int64_t target_strides[STRIDED_MAX_AXES];
  dense_strides(rank, counts, target_strides);
  // Only the axes in use are written and kept: clearing all would double a small op's cost.
  CopyParams *params = call->params;
  strided_begin(&params->copy, dtype_size(call->outputs[0].type));
  for (int i = 0; i < rank; i++) {
    strided_add_axis(&params->copy, counts[i], target_strides[i], source_strides[i]);
  }
  params->offset = offset * params->copy.element_size;
  call->params_size = (size_t)((char *)&params->copy.axes[params->copy.rank] - (char *)params);
  if (strided_is_contiguous(&params->copy)) outputs_view_input(call, (size_t)params->offset);
  return true;
}

bool plan_region(OpCall *call, const Region *region) {
  call->outputs[0].shape = region->shape;
  return plan_loops(call, region->shape.rank, region->shape.dims, region->strides, region->offset);
}

bool run_copy(OpCall *call) {
  const CopyParams *params = call->params;
  strided_copy(&params->copy, call->outputs[0].data,
               (const char *)call->inputs[0]->data + params->offset, call->threads);
  return true;
}
