// Ops that find the distinct elements, or slices, of a tensor, or those that another lacks.
#include "base/hash.h"
#include "base/memory.h"
#include "base/pace.h"
#include "kernels/convert.h"
#include "kernels/order.h"
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"
#include "tensor/string_element.h"

// The input is [outer, length, inner], and the slices along the middle axis are compared. A
// complex number counts as two real ones.
typedef struct {
  int axis;
  int64_t outer, length, inner, parts;
  DType part_type;
  int table_bits;
} UniqueParams;

static bool find_axis(OpCall *call, int *axis) {
  const Shape *shape = input_shape(call, 0);
  *axis = UNKNOWN;
  if (call->input_count > 1) {
    Shape vector;
    if (!input_of_rank(call, 1, 1, &vector)) return false;
    REQUIRE(call, vector.dims[0] <= 1, "'axis' must have at most one element, but has shape %s",
            shape_text(&vector).text);
    if (vector.dims[0] != 0) {
      const Tensor *value = input_value(call, 1);
      return !value || shape->rank == UNKNOWN ||
             resolve_axis(call, tensor_int(value, 0), shape->rank, axis);
    }
  }
  Shape vector;
  *axis = 0;
  return input_of_rank(call, 0, 1, &vector);
}

// Sets the params, and reserves the scratch for Classes.
static void plan_classes(OpCall *call, const Shape *shape, int axis) {
  const DType type = call->inputs[0]->type;
  UniqueParams *params = NEW_PARAMS(call, UniqueParams);
  *params = (UniqueParams){.axis = axis,
                           .outer = shape_count(shape) == 0 ? 0 : shape_product(shape, 0, axis),
                           .length = shape->dims[axis],
                           .inner = shape_product(shape, axis + 1, shape->rank),
                           .parts = dtype_in(type, DTYPES_COMPLEX) ? 2 : 1,
                           .part_type = type == DT_COMPLEX64    ? DT_FLOAT
                                        : type == DT_COMPLEX128 ? DT_DOUBLE
                                                                : type,
                           .table_bits = 1};
  while ((int64_t)1 << params->table_bits < 2 * params->length) params->table_bits++;
  call->scratch_size =
      sizeof(int64_t) * (size_t)(shape_count(shape) * params->parts + 2 * params->length +
                                 ((int64_t)1 << params->table_bits));
}

static bool infer_unique(OpCall *call) {
  const Tensor *x = call->inputs[0];
  REQUIRE(call, !dtype_in(x->type, DTYPES_OBJECT), "%s elements cannot be compared",
          dtype_name(x->type));
  for (int i = 1; i < call->output_count; i++) call->outputs[i].shape = shape_unknown(1);
  int axis;
  if (!find_axis(call, &axis)) return false;
  if (axis == UNKNOWN) return true;
  const Shape shape = x->shape.rank == UNKNOWN ? shape_unknown(1) : x->shape;
  call->outputs[0].shape = shape;
  call->outputs[0].shape.dims[axis] = UNKNOWN;
  call->outputs[1].shape.dims[0] = shape.dims[axis];
  if (!shape_is_known(&shape)) return true;
  plan_classes(call, &shape, axis);
  return check_indices_fit(call, call->outputs[1].type, shape.dims[axis] + 1);
}

typedef struct {
  const UniqueParams *params;
  const String *strings;  // NULL for numbers.
  uint64_t *keys;         // Equal for equal elements.
  int64_t *numbers;       // Of each slice's class, counted in order of appearance.
  int64_t *firsts;        // The first slice of each class.
  int64_t *table;         // The same plus one, by hash.
  int64_t count;
} Classes;

static void make_keys(const Classes *classes, const Tensor *x) {
  const int64_t count = tensor_count(x) * classes->params->parts;
  if (!classes->strings) {
    order_keys(classes->params->part_type, classes->keys, x->data, count);
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    const Bytes bytes = string_bytes(&classes->strings[i]);
    Hash hash = {0};
    hash_add_bytes(&hash, bytes.data, bytes.size);
    classes->keys[i] = hash.low;
  }
}

// Where to start looking in the table, or -1 for a slice with NaN in it, which equals no other.
static int64_t home_slot(const Classes *classes, int64_t slice, int64_t mask) {
  Hash hash = {0};
  const UniqueParams *params = classes->params;
  const int64_t width = params->inner * params->parts;
  const bool is_float = dtype_in(params->part_type, DTYPES_FLOAT);
  for (int64_t outer = 0; outer < params->outer; outer++) {
    const uint64_t *keys = classes->keys + (outer * params->length + slice) * width;
    for (int64_t i = 0; i < width; i++) {
      if (is_float && keys[i] == ORDER_KEY_NAN) return -1;
      hash_add_word(&hash, keys[i]);
    }
  }
  return (int64_t)(hash.low & (uint64_t)mask);
}

static bool slices_equal(const Classes *classes, int64_t first, int64_t second) {
  const UniqueParams *params = classes->params;
  const int64_t width = params->inner * params->parts, distance = (second - first) * width;
  for (int64_t outer = 0; outer < params->outer; outer++) {
    const int64_t start = (outer * params->length + first) * width;
    for (int64_t i = start; i < start + width; i++) {
      if (classes->keys[i] != classes->keys[i + distance]) return false;
      if (classes->strings && !bytes_equal(string_bytes(&classes->strings[i]),
                                           string_bytes(&classes->strings[i + distance]))) {
        return false;
      }
    }
  }
  return true;
}

// False when stopped.
static bool classify(Classes *classes) {
  enum { LOOKAHEAD = 16, PROBE_CYCLES = 30, CLEARED_SLOTS = 1 << 16 };
  Pace pace = {0};
  const int64_t length = classes->params->length;
  const int64_t mask = ((int64_t)1 << classes->params->table_bits) - 1;
  for (int64_t slot = 0; slot <= mask; slot += CLEARED_SLOTS) {
    if (!keeps_going(&pace, CLEARED_SLOTS)) return false;
    memset(classes->table + slot, 0, (size_t)MIN(CLEARED_SLOTS, mask + 1) * sizeof *classes->table);
  }
  // Slots stand in for the numbers at first, so that the table can be fetched ahead.
  for (int64_t slice = 0; slice < length; slice++) {
    if (!keeps_going(&pace, PROBE_CYCLES)) return false;
    classes->numbers[slice] = home_slot(classes, slice, mask);
  }
  int64_t count = 0;
  for (int64_t slice = 0; slice < length; slice++) {
    if (!keeps_going(&pace, PROBE_CYCLES)) return false;
    if (slice + LOOKAHEAD < length) {
      __builtin_prefetch(&classes->table[classes->numbers[slice + LOOKAHEAD] & mask]);
    }
    int64_t number = count, slot = classes->numbers[slice];
    if (slot >= 0) {
      while (classes->table[slot] && !slices_equal(classes, classes->table[slot] - 1, slice)) {
        if (!keeps_going(&pace, PROBE_CYCLES)) return false;
        slot = (slot + 1) & mask;
      }
      if (classes->table[slot]) {
        number = classes->numbers[classes->table[slot] - 1];
      } else {
        classes->table[slot] = slice + 1;
      }
    }
    if (number == count) classes->firsts[count++] = slice;
    classes->numbers[slice] = number;
  }
  classes->count = count;
  return true;
}

// `memory` has the room that plan_classes reserved.
static bool find_classes(OpCall *call, const Tensor *x, void *memory, Classes *classes) {
  const UniqueParams *params = call->params;
  *classes = (Classes){params, x->type == DT_STRING ? x->data : NULL, .keys = memory};
  classes->numbers = (int64_t *)classes->keys + tensor_count(x) * params->parts;
  classes->firsts = classes->numbers + params->length;
  classes->table = classes->firsts + params->length;
  make_keys(classes, x);
  return classify(classes) || may_go_on(call->error);
}

// Output 0 gets these slices of input 0.
static bool output_slices(OpCall *call, const int64_t *slices, int64_t count) {
  const UniqueParams *params = call->params;
  const Tensor *x = call->inputs[0];
  Shape shape = x->shape;
  shape.dims[params->axis] = count;
  if (!output_allocate(call, 0, &shape)) return false;
  const int64_t size = params->inner * (int64_t)dtype_size(x->type);
  char *target = call->outputs[0].data;
  for (int64_t outer = 0; size * count > 0 && outer < params->outer; outer++) {
    for (int64_t i = 0; i < count; i++, target += size) {
      const int64_t slice = outer * params->length + slices[i];
      move_bytes(target, (const char *)x->data + slice * size, size);
    }
  }
  return elements_adopt(x->type, call->outputs[0].data, shape_count(&shape)) ||
         out_of_memory(call->error);
}

static bool run_unique(OpCall *call) {
  const UniqueParams *params = call->params;
  Classes classes;
  if (!find_classes(call, call->inputs[0], call->scratch, &classes)) return false;
  const int64_t count = classes.count;
  const DType index_type = call->outputs[1].type;
  convert_elements(index_type, call->outputs[1].data, DT_INT64, classes.numbers, params->length);
  if (!output_slices(call, classes.firsts, count)) return false;
  if (call->output_count == 2) return true;
  if (!output_allocate(call, 2, &SHAPE(count))) return false;
  int64_t *sizes = memset(classes.table, 0, (size_t)count * sizeof *sizes);
  for (int64_t slice = 0; slice < params->length; slice++) sizes[classes.numbers[slice]]++;
  convert_elements(index_type, call->outputs[2].data, DT_INT64, sizes, count);
  return true;
}

// The scratch starts with y and x as one list.
static bool infer_list_diff(OpCall *call) {
  Shape x, y;
  const DType type = call->inputs[0]->type;
  if (!input_of_rank(call, 0, 1, &x) || !input_of_rank(call, 1, 1, &y)) return false;
  REQUIRE(call, type == DT_STRING || dtype_in(type, DTYPES_FLOAT | DTYPES_INTEGER),
          "the lists must hold real numbers or strings, but hold %s", dtype_name(type));
  call->outputs[0].shape = call->outputs[1].shape = SHAPE(UNKNOWN);
  const int64_t length = dims_add(x.dims[0], y.dims[0]);
  if (length != UNKNOWN) {
    plan_classes(call, &SHAPE(length), 0);
    call->scratch_size += align_to_cache_line((size_t)length * dtype_size(type));
  }
  return check_indices_fit(call, call->outputs[1].type, x.dims[0]);
}

// An element of x stays if its class first appears after y.
static bool run_list_diff(OpCall *call) {
  const Tensor *x = call->inputs[0], *y = call->inputs[1];
  const int64_t length = tensor_count(x), start = tensor_count(y);
  char *scratch = call->scratch;
  const Tensor both = {.type = x->type, .data = scratch, .shape = SHAPE(start + length)};
  copy_bytes(scratch, y->data, tensor_size(y), call->threads);
  copy_bytes(scratch + tensor_size(y), x->data, tensor_size(x), call->threads);
  Classes classes;
  if (!find_classes(call, &both, scratch + align_to_cache_line(tensor_size(&both)), &classes)) {
    return false;
  }
  int64_t *positions = classes.table, count = 0;
  for (int64_t i = 0; i < length; i++) {
    if (classes.firsts[classes.numbers[start + i]] >= start) positions[count++] = i;
  }
  if (!output_slices(call, positions, count) || !output_allocate(call, 1, &SHAPE(count))) {
    return false;
  }
  convert_elements(call->outputs[1].type, call->outputs[1].data, DT_INT64, positions, count);
  return true;
}

#define UNIQUE(signature, axis_attr, summary)                                    \
  {                                                                              \
    signature, "T: type; " axis_attr "out_idx: {int32, int64} = int32", summary, \
        .infer = infer_unique, .run = run_unique, .flags = OP_ANY_RANK           \
  }
#define AXIS "Taxis: {int32, int64} = int64; "

static const Op ops[] = {
    UNIQUE("Unique(x: T) -> (y: T, idx: out_idx)", "",
           "Finds the distinct elements of a vector, and each element's place among them."),
    UNIQUE("UniqueV2(x: T, axis: Taxis) -> (y: T, idx: out_idx)", AXIS,
           "Finds the distinct slices along an axis, and each slice's place among them."),
    UNIQUE("UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx)", "",
           "Finds the distinct elements of a vector, and how often each occurs."),
    UNIQUE("UniqueWithCountsV2(x: T, axis: Taxis) -> (y: T, idx: out_idx, count: out_idx)", AXIS,
           "Finds the distinct slices along an axis, and how often each occurs."),
    {"ListDiff(x: T, y: T) -> (out: T, idx: out_idx)", "T: type; out_idx: {int32, int64} = int32",
     "Gives the elements of x that are not in y, and their positions.", .infer = infer_list_diff,
     .run = run_list_diff, .flags = OP_ANY_RANK},
};

OP_FAMILY(unique, ops);
