// Parts of tensors: their text, their keys, and copies between them.
#include "formats/checkpoint/part.h"

#include <stdlib.h>

#include "base/macros.h"
#include "formats/message.h"

Part part_covering(const Shape *whole) {
  Part part = {.whole = *whole};
  for (int axis = 0; axis < whole->rank; axis++) part.lengths[axis] = UNKNOWN;
  return part;
}

Shape part_shape(const Part *part) {
  Shape shape = part->whole;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (part->lengths[axis] != UNKNOWN) shape.dims[axis] = part->lengths[axis];
  }
  return shape;
}

static bool lies_within(const Part *part) {
  const Shape shape = part_shape(part);
  for (int axis = 0; axis < shape.rank; axis++) {
    if (part->starts[axis] < 0 || shape.dims[axis] < 0 ||
        part->starts[axis] > part->whole.dims[axis] - shape.dims[axis]) {
      return false;
    }
  }
  return true;
}

static bool take_char(char **rest, char wanted) { return **rest == wanted && ++*rest; }

static bool take_number(char **rest, int64_t *number) {
  if (**rest < '0' || **rest > '9') return false;
  *number = strtoll(*rest, rest, 10);
  return true;
}

static bool parse_part(Part *part, char *rest) {
  Shape whole = {0};
  while (strchr(rest, ' ')) {
    if (whole.rank == MAX_RANK || !take_number(&rest, &whole.dims[whole.rank++]) ||
        !take_char(&rest, ' ')) {
      return false;
    }
  }
  *part = part_covering(&whole);
  for (int axis = 0; axis < whole.rank; axis++) {
    if (axis && !take_char(&rest, ':')) return false;
    if (take_char(&rest, '-')) continue;
    if (!take_number(&rest, &part->starts[axis]) || !take_char(&rest, ',') ||
        !take_number(&rest, &part->lengths[axis])) {
      return false;
    }
  }
  return !*rest && lies_within(part);
}

bool part_parse(Part *part, Bytes text, Error *error) {
  char line[MAX_RANK * 64] = "";
  memcpy(line, text.data, MIN(text.size, sizeof line - 1));
  if (strlen(line) == text.size && parse_part(part, line)) {
    return shape_check_size(&part->whole, error);
  }
  return FAIL(error, CODE_INVALID_ARGUMENT,
              "'%s' is not a shape and a slice within it, such as '10 4 0,5:-'", line);
}

bool part_from_proto(Part *part, const Shape *whole, const Pb__TensorSliceProto *proto,
                     Error *error) {
  *part = part_covering(whole);
  const bool has_rank = proto->n_extent == (size_t)whole->rank;
  for (int axis = 0; has_rank && axis < whole->rank; axis++) {
    part->starts[axis] = proto->extent[axis]->start;
    if (proto->extent[axis]->has_length_case) part->lengths[axis] = proto->extent[axis]->length;
  }
  return (has_rank && lies_within(part)) ||
         FAIL(error, CODE_DATA_LOSS, "a stored slice lies outside %s", shape_text(whole).text);
}

Pb__TensorSliceProto *part_to_proto(const Part *part, Arena *arena) {
  Pb__TensorSliceProto *proto = message_create(&pb__tensor_slice_proto__descriptor, arena);
  if (!proto) return NULL;
  proto->n_extent = (size_t)part->whole.rank;
  proto->extent =
      message_create_list(&pb__tensor_slice_proto__extent__descriptor, proto->n_extent, arena);
  if (!proto->extent) return NULL;
  for (int axis = 0; axis < part->whole.rank; axis++) {
    if (part->lengths[axis] == UNKNOWN) continue;
    proto->extent[axis]->start = part->starts[axis];
    proto->extent[axis]->length = part->lengths[axis];
    proto->extent[axis]->has_length_case = PB__TENSOR_SLICE_PROTO__EXTENT__HAS_LENGTH_LENGTH;
  }
  return proto;
}

// TensorFlow's order-preserving code: big-endian, after as many one bits as it has bytes.
static char *put_signed(char *out, int64_t value) {
  const int64_t magnitude = value < 0 ? ~value : value;
  int size = 1;
  while (size < 9 && magnitude >> (7 * size - 1)) size++;
  const unsigned marks = 0xffffU << (16 - size);
  for (int i = 0; i < size; i++) {
    const unsigned mark = i < 2 ? marks >> (8 - 8 * i) : 0;
    *out++ = (char)((unsigned)(value >> MIN(8 * (size - 1 - i), 63)) ^ mark);
  }
  return out;
}

bool part_key(const Part *part, Bytes name, Arena *arena, Bytes *key) {
  char *start = arena_alloc(arena, 2 * name.size + 6 + (size_t)MAX_RANK * 18, 1), *out = start;
  if (!start) return false;
  *out++ = 0;  // Sorts parts before all names.
  for (size_t i = 0; i < name.size; i++) {
    *out++ = name.data[i];
    if (name.data[i] == 0 || name.data[i] == '\xff') *out++ = (char)~name.data[i];
  }
  *out++ = 0;
  *out++ = 1;
  *out++ = (char)(part->whole.rank > 0);  // The size of the rank.
  if (part->whole.rank) *out++ = (char)part->whole.rank;
  for (int axis = 0; axis < part->whole.rank; axis++) {
    out = put_signed(put_signed(out, part->starts[axis]), part->lengths[axis]);
  }
  *key = (Bytes){start, (size_t)(out - start)};
  return true;
}

Part parts_overlap(const Part *a, const Part *b) {
  const Shape a_shape = part_shape(a), b_shape = part_shape(b);
  Part overlap = {.whole = a->whole};
  for (int axis = 0; axis < a->whole.rank; axis++) {
    const int64_t end =
        MIN(a->starts[axis] + a_shape.dims[axis], b->starts[axis] + b_shape.dims[axis]);
    overlap.starts[axis] = MAX(a->starts[axis], b->starts[axis]);
    overlap.lengths[axis] = MAX(end - overlap.starts[axis], 0);
  }
  return overlap;
}

// Where the overlap's element `index` lies in the tensor that holds `part`.
static char *locate(const Part *overlap, int64_t index, const Part *part, const Tensor *tensor) {
  int64_t position = 0, stride = 1;
  for (int axis = part->whole.rank - 1; axis >= 0; axis--) {
    const int64_t length = MAX(overlap->lengths[axis], 1);
    position += (overlap->starts[axis] - part->starts[axis] + index % length) * stride;
    index /= length;
    stride *= tensor->shape.dims[axis];
  }
  return (char *)tensor->data + (size_t)position * dtype_size(tensor->type);
}

bool part_copy(const Part *from, const Tensor *source, const Part *to, const Tensor *target) {
  const Part overlap = parts_overlap(from, to);
  const Shape shape = part_shape(&overlap);
  const int64_t count = shape_count(&shape), row = shape.rank ? shape.dims[shape.rank - 1] : 1;
  for (int64_t i = 0; i < count; i += row) {
    if (!elements_assign(target->type, locate(&overlap, i, to, target),
                         locate(&overlap, i, from, source), row)) {
      return false;
    }
  }
  return true;
}
