// Sequences of tensors.
#include "ops/state/sequence.h"

#include <inttypes.h>

#include "base/macros.h"
#include "tensor/object.h"

// So that a loop over a list of the usual length finds room for all of it at once.
enum { FIRST_ROOM = 256 };

static Tensor *items_of(const Sequence *sequence) { return sequence->room->data; }

void sequence_resize(Sequence *sequence, int64_t length) {
  while (sequence->stored > length) tensor_release(&items_of(sequence)[--sequence->stored]);
  sequence->length = length;
}

void sequence_drop_unset(Sequence *sequence, int64_t count) {
  if (!count) return;
  sequence->length -= count;
  sequence->stored -= count;
  memmove(items_of(sequence), items_of(sequence) + count,
          (size_t)sequence->stored * sizeof(Tensor));
}

void sequence_free(Sequence *sequence) {
  sequence_resize(sequence, 0);
  storage_release(sequence->room);
}

bool sequence_check_index(OpCall *call, const Sequence *sequence, int64_t index) {
  REQUIRE(call, index >= 0 && index < sequence->length,
          "the index %" PRId64 " is outside a list of %" PRId64 " items", index, sequence->length);
  return true;
}

bool sequence_check_type(OpCall *call, const Sequence *sequence, DType type) {
  REQUIRE(call, sequence->type == type, "the list holds %s, not %s", dtype_name(sequence->type),
          dtype_name(type));
  return true;
}

static bool store_up_to(OpCall *call, Sequence *sequence, int64_t count) {
  const int64_t capacity = sequence->room ? (int64_t)(sequence->room->size / sizeof(Tensor)) : 0;
  if (count > capacity) {
    const int64_t ample = MAX(2 * capacity, MIN(sequence->length, FIRST_ROOM));
    Storage *room =
        storage_create(op_pool(call), DT_UINT8, (size_t)MAX(count, ample) * sizeof(Tensor));
    if (!room) return out_of_memory(call->error);
    if (capacity) memcpy(room->data, items_of(sequence), (size_t)sequence->stored * sizeof(Tensor));
    storage_release(sequence->room);
    sequence->room = room;
  }
  for (; sequence->stored < count; sequence->stored++) {
    items_of(sequence)[sequence->stored].data = NULL;
    items_of(sequence)[sequence->stored].storage = NULL;
  }
  sequence->length = MAX(sequence->length, count);
  return true;
}

static bool check_item(OpCall *call, const Sequence *sequence, DType type, const Shape *shape) {
  REQUIRE(call, shapes_compatible(&sequence->item_shape, shape),
          "the list holds items of shape %s, not %s", shape_text(&sequence->item_shape).text,
          shape_text(shape).text);
  return !sequence->type || sequence_check_type(call, sequence, type);
}

// Counted references would never free state that holds itself. Only sequences can hold handles, and
// every cycle passes through the handle of a resource that takes objects.
static bool check_makes_no_cycle(OpCall *call, const Tensor *item) {
  for (int64_t i = 0; item->type == DT_RESOURCE && i < tensor_count(item); i++) {
    const Object *object = ((Object *const *)item->data)[i];
    REQUIRE(call, !object || !object->kind->takes_objects || !object->kind->takes_objects(object),
            "the handle of this %s cannot be stored, since it could come to hold itself",
            object->kind->name);
  }
  return true;
}

bool sequence_put(OpCall *call, Sequence *sequence, int64_t index, const Tensor *item) {
  Tensor kept;
  if ((index < 0 && !sequence_check_index(call, sequence, index)) ||
      !check_item(call, sequence, item->type, &item->shape) || !check_makes_no_cycle(call, item) ||
      !store_up_to(call, sequence, index + 1) ||
      !tensor_keep(&kept, item, op_pool(call), call->error)) {
    return false;
  }
  tensor_release(&items_of(sequence)[index]);
  items_of(sequence)[index] = kept;
  return true;
}

bool sequence_extend(OpCall *call, Sequence *sequence, const Sequence *other) {
  const int64_t first = sequence->length;
  REQUIRE(call, other->length <= INT32_MAX - first, "the list would have over 2^31 items");
  sequence->length += other->length;
  if (other->stored && !store_up_to(call, sequence, first + other->stored)) return false;
  for (int64_t i = 0; i < other->stored; i++) {
    const Tensor *item = sequence_item(other, i);
    if (item) items_of(sequence)[first + i] = tensor_share(item);
  }
  return true;
}

bool sequence_put_rows(OpCall *call, Sequence *sequence, const Tensor *whole,
                       const Tensor *indices) {
  const int64_t count = whole->shape.dims[0];
  REQUIRE(call, count <= INT32_MAX, "the list would have over 2^31 items");
  REQUIRE(call, !indices || (indices->shape.rank == 1 && indices->shape.dims[0] == count),
          "there must be an index for each of the %" PRId64 " rows, but their shape is %s", count,
          shape_text(&indices->shape).text);
  Tensor row;
  if (!tensor_keep(&row, whole, op_pool(call), call->error)) return false;
  row.shape.rank--;
  memcpy(row.shape.dims, whole->shape.dims + 1, (size_t)row.shape.rank * sizeof(int64_t));
  bool ok = check_item(call, sequence, row.type, &row.shape) &&
            (indices || store_up_to(call, sequence, count));
  for (int64_t i = 0; ok && i < count; i++) {
    ok = sequence_put(call, sequence, indices ? tensor_int(indices, i) : i, &row);
    row.data = (char *)row.data + tensor_size(&row);
  }
  tensor_release(&row);
  return ok;
}

bool sequence_put_pieces(OpCall *call, Sequence *sequence, const Tensor *whole,
                         const Tensor *lengths) {
  const int64_t count = tensor_count(lengths), *length = lengths->data;
  int64_t left = whole->shape.dims[0];
  for (int64_t i = 0; i < count && left >= 0; i++) left = length[i] < 0 ? -1 : left - length[i];
  REQUIRE(call, lengths->shape.rank == 1 && left == 0,
          "the lengths must be a vector of counts that add up to %" PRId64, whole->shape.dims[0]);
  Tensor piece;
  if (!tensor_keep(&piece, whole, op_pool(call), call->error)) return false;
  bool ok = true;
  for (int64_t i = 0; ok && i < count; i++) {
    piece.shape.dims[0] = length[i];
    ok = sequence_put(call, sequence, i, &piece);
    piece.data = (char *)piece.data + tensor_size(&piece);
  }
  tensor_release(&piece);
  return ok;
}

static bool merge_item_shape(OpCall *call, Shape *shape, const Shape *other) {
  REQUIRE(call, shape_merge(shape, other), "the items must have shape %s, but have %s",
          shape_text(shape).text, shape_text(other).text);
  return true;
}

static bool check_settled(OpCall *call, const Shape *shape) {
  REQUIRE(call, shape_is_known(shape),
          "items that were never set need a whole shape, but only %s is known",
          shape_text(shape).text);
  return true;
}

// Writes `count` elements of an item, or zeros for NULL, and moves `next` past them.
static bool emit_elements(OpCall *call, DType type, char **next, const Tensor *item,
                          int64_t count) {
  char *target = *next;
  *next += (size_t)count * dtype_size(type);
  if (item) return elements_assign(type, target, item->data, count) || out_of_memory(call->error);
  if (!dtype_is_plain(type)) elements_free(type, target, count);
  memset(target, 0, (size_t)(*next - target));
  return true;
}

bool sequence_stack(OpCall *call, int output, const Sequence *sequence, const Tensor *indices,
                    Shape item_shape) {
  const int64_t count = indices ? tensor_count(indices) : sequence->length;
  const int32_t *index = indices ? indices->data : NULL;
  if (!sequence_check_type(call, sequence, call->outputs[output].type) ||
      !merge_item_shape(call, &item_shape, &sequence->item_shape)) {
    return false;
  }
  for (int64_t i = 0; i < (index ? count : sequence->stored); i++) {
    if (index && !sequence_check_index(call, sequence, index[i])) return false;
    const Tensor *item = sequence_item(sequence, index ? index[i] : i);
    if (item && !merge_item_shape(call, &item_shape, &item->shape)) return false;
  }
  // As in TensorFlow, unset items take after the others if nothing else gives their shape.
  const bool is_settled = shape_is_known(&item_shape);
  for (int64_t i = 0; !is_settled && i < sequence->stored; i++) {
    const Tensor *item = sequence_item(sequence, i);
    if (item && !merge_item_shape(call, &item_shape, &item->shape)) return false;
  }
  if (!check_settled(call, &item_shape)) return false;
  Shape shape = {.rank = !indices || indices->shape.rank > 0, .dims = {count}};
  for (int axis = 0; axis < item_shape.rank; axis++) {
    if (!shape_append(&shape, item_shape.dims[axis], call->error)) return false;
  }
  if (!output_allocate(call, output, &shape)) return false;
  char *next = call->outputs[output].data;
  const int64_t item_count = shape_count(&item_shape);
  for (int64_t i = 0; item_count && i < count; i++) {
    const Tensor *item = sequence_item(sequence, index ? index[i] : i);
    if (!emit_elements(call, sequence->type, &next, item, item_count)) return false;
  }
  return true;
}

// Merges all but the first dimension of `other` into `shape`.
static bool merge_piece_shape(OpCall *call, Shape *shape, Shape other) {
  REQUIRE(call, other.rank != 0, "scalars cannot be concatenated");
  other.dims[0] = UNKNOWN;
  return merge_item_shape(call, shape, &other);
}

// The first dimension that all items have, or UNKNOWN.
static int64_t usual_length(const Sequence *sequence, const Shape *item_shape) {
  int64_t usual = item_shape->rank > 0 ? item_shape->dims[0] : UNKNOWN;
  for (int64_t i = 0; i < sequence->stored; i++) {
    const Tensor *item = sequence_item(sequence, i);
    if (!item || !item->shape.rank) continue;
    if (!dims_compatible(usual, item->shape.dims[0])) return UNKNOWN;
    usual = item->shape.dims[0];
  }
  return usual;
}

bool sequence_concat(OpCall *call, const Sequence *sequence, Shape item_shape,
                     const Tensor *unset_lengths) {
  Shape shape = {.rank = UNKNOWN};
  if (!sequence_check_type(call, sequence, call->outputs[0].type) ||
      !merge_item_shape(call, &item_shape, &sequence->item_shape) ||
      !merge_piece_shape(call, &shape, item_shape) ||
      !output_allocate(call, 1, &SHAPE(sequence->length))) {
    return false;
  }
  const int64_t given = unset_lengths ? tensor_count(unset_lengths) : 0;
  const int64_t usual = usual_length(sequence, &item_shape);
  int64_t *lengths = call->outputs[1].data, total = 0;
  for (int64_t i = 0; i < sequence->length; i++) {
    const Tensor *item = sequence_item(sequence, i);
    if (item && !merge_piece_shape(call, &shape, item->shape)) return false;
    REQUIRE(call, !item || shapes_compatible(&item->shape, &item_shape),
            "the items must have shape %s, but one has %s", shape_text(&item_shape).text,
            shape_text(&item->shape).text);
    lengths[i] = item ? item->shape.dims[0] : i < given ? tensor_int(unset_lengths, i) : usual;
    REQUIRE(call, lengths[i] >= 0 && !__builtin_add_overflow(total, lengths[i], &total),
            "item %" PRId64 " was never set, and has no valid length", i);
  }
  shape.dims[0] = total;
  if (!check_settled(call, &shape) || !output_allocate(call, 0, &shape)) return false;
  char *next = call->outputs[0].data;
  const int64_t row = shape_product(&shape, 1, shape.rank);
  for (int64_t i = 0; i < sequence->length; i++) {
    if (!emit_elements(call, sequence->type, &next, sequence_item(sequence, i), lengths[i] * row)) {
      return false;
    }
  }
  return true;
}

bool input_piece_shape(OpCall *call, int index, Shape *piece) {
  *piece = *input_shape(call, index);
  REQUIRE(call, piece->rank != 0, "a scalar cannot be cut into items");
  piece->dims[0] = UNKNOWN;
  return true;
}

bool input_row_shape(OpCall *call, int index, Shape *row) {
  if (!input_piece_shape(call, index, row)) return false;
  if (row->rank > 0) memmove(row->dims, row->dims + 1, (size_t)--row->rank * sizeof *row->dims);
  return true;
}

Held held_after_put(const Held *before, const Shape *item_shape) {
  if (!before) return (Held){0};
  Held after = *before;
  if (after.is_unset) {
    shape_merge(&after.shape, item_shape);
  } else {
    shape_relax(&after.shape, item_shape);
  }
  after.is_unset = false;
  return after;
}

void merge_held_shape(Shape *item_shape, const Held *held) {
  if (held) shape_merge(item_shape, &held->shape);
}

bool output_stacked(OpCall *call, int index, int64_t count, const Shape *item_shape) {
  if (item_shape->rank == UNKNOWN) return true;
  Shape *shape = &call->outputs[index].shape;
  *shape = SHAPE(count);
  for (int axis = 0; axis < item_shape->rank; axis++) {
    if (!shape_append(shape, item_shape->dims[axis], call->error)) return false;
  }
  return true;
}

bool outputs_concatenated(OpCall *call, const Held *held, const Shape *item_shape) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *item_shape;
  merge_held_shape(shape, held);
  REQUIRE(call, shape->rank != 0, "scalars cannot be concatenated");
  shape->dims[0] = UNKNOWN;
  call->outputs[1].shape = SHAPE(held ? held->length : UNKNOWN);
  return true;
}
