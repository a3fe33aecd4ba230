// A sequence of tensors: what a list, an optional or a tensor array holds. Its memory comes from
// the op's pool, so a loop that has warmed up never calls the allocator.
#pragma once

#include "graph/op_call.h"

// An item without data is unset, and reads as zeros.
typedef struct {
  DType type;        // DT_INVALID allows any.
  Shape item_shape;  // What every item must fit.
  int64_t length;
  int64_t stored;  // Items from here on are unset, and take no memory.
  Storage *room;   // Of Tensor.
} Sequence;

void sequence_free(Sequence *sequence);

// NULL when it is unset.
static inline Tensor *sequence_item(const Sequence *sequence, int64_t index) {
  if (!sequence->room || index >= sequence->stored) return NULL;
  Tensor *item = (Tensor *)sequence->room->data + index;
  return item->data ? item : NULL;
}

void sequence_resize(Sequence *sequence, int64_t length);

// Takes off the first items, which are stored but unset. The others move up.
void sequence_drop_unset(Sequence *sequence, int64_t count);

// The rest are for an op's `run`.
bool sequence_check_index(OpCall *call, const Sequence *sequence, int64_t index);
bool sequence_check_type(OpCall *call, const Sequence *sequence, DType type);

// Keeps the item (tensor_keep), and lengthens the sequence if it must.
bool sequence_put(OpCall *call, Sequence *sequence, int64_t index, const Tensor *item);

// Adds the items of `other`, which is shared and not copied.
bool sequence_extend(OpCall *call, Sequence *sequence, const Sequence *other);

// Puts the rows of `whole` at the indices, or from 0 on if those are NULL.
bool sequence_put_rows(OpCall *call, Sequence *sequence, const Tensor *whole,
                       const Tensor *indices);

// Cuts `whole` along its first axis into items of these lengths, and puts them from 0 on.
bool sequence_put_pieces(OpCall *call, Sequence *sequence, const Tensor *whole,
                         const Tensor *lengths);

// Gives, as an output, the items at a scalar or vector of indices, or all items if that is NULL.
// They must fit `item_shape`, which also helps to settle the shape of unset ones.
bool sequence_stack(OpCall *call, int output, const Sequence *sequence, const Tensor *indices,
                    Shape item_shape);

// Gives all items joined along their first axis as output 0, and their lengths as output 1. They
// must fit `item_shape`. `unset_lengths` may be NULL.
bool sequence_concat(OpCall *call, const Sequence *sequence, Shape item_shape,
                     const Tensor *unset_lengths);

// For `infer`. See Held.

// The shape of one row, or of one piece of any length. The input must not be a scalar.
bool input_row_shape(OpCall *call, int index, Shape *row);
bool input_piece_shape(OpCall *call, int index, Shape *piece);

// What is known of a sequence after an item of this shape is put in. `before` may be NULL.
Held held_after_put(const Held *before, const Shape *item_shape);

// Adds what is known of the items to `item_shape`. Takes a NULL `held`.
void merge_held_shape(Shape *item_shape, const Held *held);

// Sets an output's shape to that of `count` items, stacked.
bool output_stacked(OpCall *call, int index, int64_t count, const Shape *item_shape);

// Sets the shapes of sequence_concat's outputs.
bool outputs_concatenated(OpCall *call, const Held *held, const Shape *item_shape);
