// Ops whose outputs' sizes depend on the values of their inputs.
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"

// The bits of an element of which one is set unless it is zero. A float's sign is not among them.
static uint64_t magnitude_bits(DType type) {
  if (type == DT_COMPLEX64) return 0x7fffffff7fffffff;
  if (!dtype_in(type, DTYPES_FLOAT | DTYPES_COMPLEX)) return UINT64_MAX;
  return (uint64_t)INT64_MAX >> (64 - 8 * MIN(dtype_size(type), 8));
}

ALWAYS_INLINE bool is_set(const char *element, uint64_t bits, int64_t size) {
  uint64_t words[2] = {0, 0};
  memcpy(words, element, (size_t)MIN(size, 16));
  return (words[0] | words[1]) & bits;
}

ALWAYS_INLINE int64_t count_set(const Tensor *input, int64_t size) {
  const uint64_t bits = magnitude_bits(input->type);
  const char *elements = input->data;
  int64_t found = 0;
  for (int64_t i = 0, count = tensor_count(input); i < count; i++) {
    found += is_set(elements + i * size, bits, size);
  }
  return found;
}

// Writes each position and moves on only past those that are set, since a branch would be random.
ALWAYS_INLINE void list_set(const Tensor *input, const Tensor *output, int64_t size) {
  const uint64_t bits = magnitude_bits(input->type);
  const int last = input->shape.rank - 1;
  const int64_t width = input->shape.dims[last];
  const char *element = input->data;
  int64_t row[MAX_RANK] = {0}, *next = output->data;
  const int64_t *end = next + tensor_count(output);
  while (next < end) {
    int64_t *first = next;
    for (int64_t column = 0; column < width && next < end; column++, element += size) {
      next[last] = column;
      next += (int64_t)is_set(element, bits, size) * (last + 1);
    }
    for (int i = 0; i < last; i++) {
      for (int64_t *entry = first; entry < next; entry += last + 1) entry[i] = row[i];
    }
    for (int i = last - 1; i >= 0 && ++row[i] == input->shape.dims[i]; i--) row[i] = 0;
  }
}

static bool infer_where(OpCall *call) {
  REQUIRE(call, input_shape(call, 0)->rank != 0, "a scalar has no coordinates");
  call->outputs[0].shape = SHAPE(UNKNOWN, input_shape(call, 0)->rank);
  return true;
}

static bool run_where(OpCall *call) {
  const Tensor *input = call->inputs[0];
  const int64_t size = (int64_t)dtype_size(input->type);
  const int64_t found = WITH_CONSTANT_SIZE(size, count_set, input);
  if (!output_allocate(call, 0, &SHAPE(found, input->shape.rank))) return false;
  WITH_CONSTANT_SIZE(size, list_set, input, &call->outputs[0]);
  return true;
}

// The shape of a list of the slices of `data` that each go with one index.
static bool slice_list_shape(OpCall *call, const Shape *data, const Shape *indices, Shape *list) {
  list->rank = UNKNOWN;
  if (data->rank < 0 || indices->rank < 0) return true;
  Shape start = *data;
  start.rank = MIN(data->rank, indices->rank);
  REQUIRE(call, shapes_compatible(&start, indices),
          "the data's shape %s must start with that of its indices, %s", shape_text(data).text,
          shape_text(indices).text);
  *list = SHAPE(UNKNOWN);
  return shape_extend(list, data, indices->rank, data->rank, call->error);
}

static bool infer_partition(OpCall *call) {
  Shape shape;
  if (!slice_list_shape(call, input_shape(call, 0), input_shape(call, 1), &shape)) return false;
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = shape;
  call->scratch_size = (size_t)call->output_count * sizeof(int64_t);
  return true;
}

static bool run_partition(OpCall *call) {
  const Tensor *data = call->inputs[0], *partitions = call->inputs[1];
  const int32_t *parts = partitions->data;
  const int64_t count = tensor_count(partitions), size = slice_size(data, partitions->shape.rank);
  int64_t *filled = memset(call->scratch, 0, (size_t)call->output_count * sizeof *filled);
  for (int64_t i = 0; i < count; i++) {
    REQUIRE(call, parts[i] >= 0 && parts[i] < call->output_count,
            "partitions[%" PRId64 "] = %d is not in [0, %d)", i, parts[i], call->output_count);
    filled[parts[i]]++;
  }
  Shape shape;
  if (!slice_list_shape(call, &data->shape, &partitions->shape, &shape)) return false;
  for (int i = 0; i < call->output_count; i++) {
    shape.dims[0] = filled[i];
    filled[i] = 0;
    if (!output_allocate(call, i, &shape)) return false;
  }
  for (int64_t i = 0; i < count; i++) {
    move_bytes((char *)call->outputs[parts[i]].data + filled[parts[i]]++ * size,
               (const char *)data->data + i * size, size);
  }
  return true;
}

// The length is one more than the largest index, or UNKNOWN while some are not at hand.
static bool infer_stitch(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  const int count = call->input_count / 2;
  int64_t length = 0;
  for (int i = 0; i < count; i++) {
    const Tensor *indices = call->inputs[i];
    Shape list;
    if (!slice_list_shape(call, input_shape(call, count + i), &indices->shape, &list)) return false;
    REQUIRE(call, shape_merge(shape, &list), "the slices of data %d make %s, but the others %s", i,
            shape_text(&list).text, shape_text(shape).text);
    if (!input_value(call, i)) length = UNKNOWN;
    for (int64_t j = length < 0 ? 0 : tensor_count(indices); j-- > 0;) {
      const int64_t index = ((const int32_t *)indices->data)[j];
      REQUIRE(call, index >= 0, "indices %d hold %" PRId64 ", which is negative", i, index);
      length = MAX(length, index + 1);
    }
  }
  if (shape->rank > 0) shape->dims[0] = length;
  return true;
}

static bool run_stitch(OpCall *call) {
  const int count = call->input_count / 2;
  const Tensor *output = &call->outputs[0];
  const int64_t size = slice_size(output, 1);
  tensor_fill(output, NULL, call->threads);
  for (int i = 0; i < count; i++) {
    const int32_t *indices = call->inputs[i]->data;
    const char *slices = call->inputs[count + i]->data;
    for (int64_t j = 0, end = tensor_count(call->inputs[i]); j < end; j++) {
      move_bytes((char *)output->data + indices[j] * size, slices + j * size, size);
    }
  }
  return true;
}

static const Op ops[] = {
    {"Where(input: T) -> (index: int64)", "T: {numbertype, bool} = bool",
     "Lists the coordinates of the elements that are not zero.", .infer = infer_where,
     .run = run_where, .flags = OP_ANY_RANK},
    {"DynamicPartition(data: T, partitions: int32) -> (outputs: num_partitions * T)",
     "num_partitions: int >= 1; T: type", "Deals slices out to the outputs that indices name.",
     .infer = infer_partition, .run = run_partition, .flags = OP_MOVES_ELEMENTS},
    {"DynamicStitch(indices: N * int32, data: N * T) -> (merged: T)", "N: int >= 1; T: type",
     "Puts slices at the positions that indices name. Of two at one position, the later stays.",
     .infer = infer_stitch, .run = run_stitch, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"ParallelDynamicStitch(indices: N * int32, data: N * T) -> (merged: T)",
     "N: int >= 1; T: type", "The same as DynamicStitch.", .infer = infer_stitch, .run = run_stitch,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(partition, ops);
