// Lists of tensors.
//
// These rules only peek at values that are already known, and `run` reads them again. Asking for
// them would put off planning until run time, when nothing is known of a list's contents.
#include <inttypes.h>

#include "ops/family.h"
#include "ops/state/variant.h"

typedef Variant List;

static List *output_list(OpCall *call, DType type, const Shape *item_shape) {
  return output_variant(call, &list_kind, type, item_shape);
}

static List *input_list(OpCall *call, int index) { return input_variant(call, index, &list_kind); }

// Makes output 0 a list with the items of input 0, for the op to change.
static List *list_to_change(OpCall *call) {
  List *old = input_list(call, 0);
  if (!old) return NULL;
  if (input_is_donated(call, 0) && ref_is_only(&old->object.references)) {
    call->outputs[0] = tensor_share(call->inputs[0]);
    call->outputs[0].shape.rank = 0;
    return old;
  }
  List *list = output_list(call, old->items.type, &old->items.item_shape);
  if (list) list->limit = old->limit;
  return list && sequence_extend(call, &list->items, &old->items) ? list : NULL;
}

static bool check_scalar(OpCall *call, int index) {
  REQUIRE(call, dims_compatible(shape_count(input_shape(call, index)), 1),
          "'%s' must be a scalar, but has shape %s", call->def->inputs[index].name,
          shape_text(input_shape(call, index)).text);
  return true;
}

static int32_t scalar_at(const OpCall *call, int index) {
  return *(const int32_t *)call->inputs[index]->data;
}

// UNKNOWN while the value is.
static bool peek_length(OpCall *call, int index, int64_t *length) {
  if (!check_scalar(call, index)) return false;
  *length = call->inputs[index]->data ? scalar_at(call, index) : UNKNOWN;
  REQUIRE(call, !call->inputs[index]->data || *length >= 0,
          "the length must not be negative, but is %" PRId64, *length);
  return true;
}

// A vector of dimensions that may be -1, or the scalar -1 for any rank.
static bool peek_item_shape(OpCall *call, int index, Shape *shape) {
  const Tensor *dims = call->inputs[index];
  const int64_t rank = dims->shape.rank == 1 ? dims->shape.dims[0] : UNKNOWN;
  REQUIRE(call,
          dims->shape.rank <= 1 && rank <= MAX_RANK &&
              (dims->shape.rank || !dims->data || tensor_int(dims, 0) == -1),
          "'element_shape' must be -1 or a vector of at most %d dimensions", MAX_RANK);
  const Held *spelled = dims->data || rank < 0 ? NULL : input_held(call, index);
  *shape = spelled ? spelled->shape : shape_unknown((int)rank);
  for (int i = 0; dims->data && i < rank; i++) {
    shape->dims[i] = tensor_int(dims, i);
    REQUIRE(call, shape->dims[i] >= UNKNOWN, "'element_shape' has the dimension %" PRId64,
            shape->dims[i]);
  }
  return true;
}

static int64_t held_length(const OpCall *call, int index) {
  return input_held(call, index) ? input_held(call, index)->length : UNKNOWN;
}

static bool gives_list(OpCall *call, Held held) {
  call->outputs[0].shape.rank = 0;
  output_hold(call, 0, &held);
  return true;
}

// Input 0 with another length.
static bool gives_resized(OpCall *call, int64_t length) {
  Held held = input_held(call, 0) ? *input_held(call, 0) : (Held){0};
  held.length = length;
  return gives_list(call, held);
}

enum { WITH_LENGTH, WITH_LIMIT };

static bool infer_new(OpCall *call) {
  Held held = {*NEW_PARAMS(call, DType) = op_attr(call, "element_dtype")->type, .is_unset = true};
  return peek_item_shape(call, 0, &held.shape) &&
         (op_variant(call) == WITH_LIMIT ? check_scalar(call, 1)
                                         : peek_length(call, 1, &held.length)) &&
         gives_list(call, held);
}

static bool run_new(OpCall *call) {
  Shape shape;
  List *list = peek_item_shape(call, 0, &shape)
                   ? output_list(call, *(const DType *)call->params, &shape)
                   : NULL;
  if (!list) return false;
  if (op_variant(call) == WITH_LENGTH) return peek_length(call, 1, &list->items.length);
  list->limit = scalar_at(call, 1);
  return true;
}

// The ops that cut input 0 into a new list.
enum { FROM_ROWS, FROM_PIECES, FROM_INDEXED_ROWS };

static int shape_input(const OpCall *call) { return op_variant(call) == FROM_INDEXED_ROWS ? 2 : 1; }

static bool infer_cut(OpCall *call) {
  const bool has_pieces = op_variant(call) == FROM_PIECES;
  Held held = {call->inputs[0]->type, .length = UNKNOWN};
  Shape item_shape;
  if (!peek_item_shape(call, shape_input(call), &held.shape) ||
      !(has_pieces ? input_piece_shape : input_row_shape)(call, 0, &item_shape) ||
      (call->input_count == 4 && !check_scalar(call, 3))) {
    return false;
  }
  REQUIRE(call, shape_merge(&held.shape, &item_shape),
          "'element_shape' is %s, but the items have shape %s", shape_text(&held.shape).text,
          shape_text(&item_shape).text);
  const Shape *counted = input_shape(call, has_pieces ? 2 : 0);
  if (op_variant(call) != FROM_INDEXED_ROWS && counted->rank > 0) held.length = counted->dims[0];
  return gives_list(call, held);
}

static bool run_cut(OpCall *call) {
  const Tensor *whole = call->inputs[0];
  Shape shape;
  List *list = peek_item_shape(call, shape_input(call), &shape)
                   ? output_list(call, whole->type, &shape)
                   : NULL;
  if (!list) return false;
  Sequence *items = &list->items;
  if (op_variant(call) == FROM_ROWS) return sequence_put_rows(call, items, whole, NULL);
  if (op_variant(call) == FROM_PIECES)
    return sequence_put_pieces(call, items, whole, call->inputs[2]);
  const int64_t length = call->input_count == 4 ? scalar_at(call, 3) : UNKNOWN;
  REQUIRE(call, length >= UNKNOWN, "'num_elements' must be -1 or more, but is %" PRId64, length);
  items->length = MAX(length, 0);
  for (int64_t i = 0; length >= 0 && i < tensor_count(call->inputs[1]); i++) {
    if (!sequence_check_index(call, items, tensor_int(call->inputs[1], i))) return false;
  }
  return sequence_put_rows(call, items, whole, call->inputs[1]);
}

static bool infer_scatter_into(OpCall *call) {
  Shape row;
  if (!input_row_shape(call, 1, &row)) return false;
  Held held = held_after_put(input_held(call, 0), &row);
  held.length = UNKNOWN;
  return gives_list(call, held);
}

static bool run_scatter_into(OpCall *call) {
  List *list = list_to_change(call);
  return list && sequence_put_rows(call, &list->items, call->inputs[1], call->inputs[2]);
}

static bool infer_set(OpCall *call) {
  const bool grows = *NEW_PARAMS(call, bool) = op_flag(call, "resize_if_index_out_of_bounds");
  Held held = held_after_put(input_held(call, 0), input_shape(call, 2));
  if (grows) held.length = UNKNOWN;
  return check_scalar(call, 1) && gives_list(call, held);
}

static bool run_set(OpCall *call) {
  List *list = list_to_change(call);
  const int32_t index = scalar_at(call, 1);
  return list && (*(const bool *)call->params || sequence_check_index(call, &list->items, index)) &&
         sequence_put(call, &list->items, index, call->inputs[2]);
}

static bool infer_push(OpCall *call) {
  Held held = held_after_put(input_held(call, 0), input_shape(call, 1));
  held.length += held.length >= 0;
  return gives_list(call, held);
}

static bool run_push(OpCall *call) {
  List *list = list_to_change(call);
  if (!list) return false;
  REQUIRE(call, list->items.length < (list->limit < 0 ? INT32_MAX : list->limit),
          "the list is full, with %" PRId64 " items", list->items.length);
  return sequence_put(call, &list->items, list->items.length, call->inputs[1]);
}

// For the ops that read items. Their last input is a shape that the items must fit.
typedef struct {
  Shape item_shape;  // Later steps were planned for items of this shape.
  int64_t length;    // And for a list of this length, unless it is UNKNOWN.
} ReadParams;

static ReadParams *expect_items(OpCall *call) {
  ReadParams *params = NEW_PARAMS(call, ReadParams);
  params->length = UNKNOWN;
  if (!peek_item_shape(call, call->input_count - 1, &params->item_shape)) return NULL;
  merge_held_shape(&params->item_shape, input_held(call, 0));
  return params;
}

static bool wanted_shape(OpCall *call, int index, Shape *shape) {
  const Shape *planned = &((const ReadParams *)call->params)->item_shape;
  if (!peek_item_shape(call, index, shape)) return false;
  REQUIRE(call, shape_merge(shape, planned), "'element_shape' is %s, but the items have shape %s",
          shape_text(shape).text, shape_text(planned).text);
  return true;
}

static bool read_items(OpCall *call, int output, const List *list, const Tensor *indices) {
  Shape shape;
  return list && wanted_shape(call, call->input_count - 1, &shape) &&
         sequence_stack(call, output, &list->items, indices, shape);
}

static bool infer_get(OpCall *call) {
  const ReadParams *params = expect_items(call);
  if (params) call->outputs[0].shape = params->item_shape;
  return params && check_scalar(call, 1);
}

static bool run_get(OpCall *call) {
  return read_items(call, 0, input_list(call, 0),
                    &(Tensor){DT_INT32, call->inputs[1]->data, NULL, {0}});
}

static bool infer_gather(OpCall *call) {
  const ReadParams *params = expect_items(call);
  Shape indices;
  return params && input_of_rank(call, 1, 1, &indices) &&
         output_stacked(call, 0, indices.dims[0], &params->item_shape);
}

static bool run_gather(OpCall *call) {
  return read_items(call, 0, input_list(call, 0), call->inputs[1]);
}

static bool infer_stack(OpCall *call) {
  ReadParams *params = expect_items(call);
  if (!params) return false;
  const int64_t stated = op_attr(call, "num_elements")->integer;
  params->length = stated >= 0 ? stated : held_length(call, 0);
  return output_stacked(call, 0, params->length, &params->item_shape);
}

static bool run_stack(OpCall *call) {
  const List *list = input_list(call, 0);
  const int64_t length = ((const ReadParams *)call->params)->length;
  REQUIRE(call, !list || dims_compatible(length, list->items.length),
          "the list must have %" PRId64 " items, but has %" PRId64, length, list->items.length);
  return read_items(call, 0, list, NULL);
}

static bool infer_pop(OpCall *call) {
  const ReadParams *params = expect_items(call);
  if (params) call->outputs[1].shape = params->item_shape;
  return params && gives_resized(call, MAX(held_length(call, 0) - 1, UNKNOWN));
}

static bool run_pop(OpCall *call) {
  List *list = list_to_change(call);
  if (!list) return false;
  REQUIRE(call, list->items.length > 0, "the list is empty");
  int32_t last = (int32_t)(list->items.length - 1);
  if (!read_items(call, 1, list, &(Tensor){.type = DT_INT32, .data = &last})) return false;
  sequence_resize(&list->items, last);
  return true;
}

// The older op has the items' shape as an attribute.
static bool infer_concat(OpCall *call) {
  Shape *shape = &NEW_PARAMS(call, ReadParams)->item_shape;
  if (call->input_count == 1) {
    *shape = *op_attr(call, "element_shape")->shape;
  } else if (!peek_item_shape(call, 1, shape)) {
    return false;
  }
  return outputs_concatenated(call, input_held(call, 0), shape);
}

static bool run_concat(OpCall *call) {
  const List *list = input_list(call, 0);
  const bool has_inputs = call->input_count > 1;
  Shape shape = ((const ReadParams *)call->params)->item_shape;
  return list && (!has_inputs || wanted_shape(call, 1, &shape)) &&
         sequence_concat(call, &list->items, shape, has_inputs ? call->inputs[2] : NULL);
}

static bool infer_concat_lists(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  REQUIRE(call, shape_merge(shape, input_shape(call, 1)), "the inputs have shapes %s and %s",
          shape_text(shape).text, shape_text(input_shape(call, 1)).text);
  *NEW_PARAMS(call, DType) = op_attr(call, "element_dtype")->type;
  return true;
}

static bool append_list(OpCall *call, Sequence *items, Object *object) {
  const List *list = as_variant(call, object, &list_kind);
  if (!list || !sequence_check_type(call, &list->items, items->type)) return false;
  REQUIRE(call, shape_merge(&items->item_shape, &list->items.item_shape),
          "the lists hold items of shapes %s and %s", shape_text(&items->item_shape).text,
          shape_text(&list->items.item_shape).text);
  return sequence_extend(call, items, &list->items);
}

static bool run_concat_lists(OpCall *call) {
  for (int64_t i = 0; i < tensor_count(&call->outputs[0]); i++) {
    List *list = variant_create(call, (Object **)call->outputs[0].data + i, &list_kind,
                                *(const DType *)call->params, &(Shape){.rank = UNKNOWN});
    if (!list || !append_list(call, &list->items, ((Object **)call->inputs[0]->data)[i]) ||
        !append_list(call, &list->items, ((Object **)call->inputs[1]->data)[i])) {
      return false;
    }
  }
  return true;
}

static bool infer_push_batch(OpCall *call) {
  Shape row, *shape = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 1, shape) || !input_row_shape(call, 1, &row)) return false;
  const Shape *rows = input_shape(call, 1);
  REQUIRE(call, rows->rank < 0 || shape_merge(shape, &SHAPE(rows->dims[0])),
          "there are %" PRId64 " lists, but the tensor has shape %s", shape->dims[0],
          shape_text(rows).text);
  *NEW_PARAMS(call, Shape) = row;
  return true;
}

static bool run_push_batch(OpCall *call) {
  Tensor row = {call->inputs[1]->type, call->inputs[1]->data, NULL, *(const Shape *)call->params};
  for (int64_t i = 0; i < tensor_count(&call->outputs[0]); i++) {
    List *list = variant_create(call, (Object **)call->outputs[0].data + i, &list_kind, row.type,
                                &(Shape){.rank = UNKNOWN});
    if (!list || !append_list(call, &list->items, ((Object **)call->inputs[0]->data)[i]) ||
        !sequence_put(call, &list->items, list->items.length, &row)) {
      return false;
    }
    row.data = (char *)row.data + tensor_size(&row);
  }
  return true;
}

static bool infer_resize(OpCall *call) {
  int64_t length;
  return peek_length(call, 1, &length) && gives_resized(call, length);
}

static bool run_resize(OpCall *call) {
  int64_t length;
  List *list = peek_length(call, 1, &length) ? list_to_change(call) : NULL;
  if (list) sequence_resize(&list->items, length);
  return list;
}

static bool infer_length(OpCall *call) {
  output_hold(call, 0, &(Held){.type = DT_INT32, .shape = SHAPE(held_length(call, 0))});
  return infer_scalars(call);
}

static bool run_length(OpCall *call) {
  const List *list = input_list(call, 0);
  if (list) *(int32_t *)call->outputs[0].data = (int32_t)list->items.length;
  return list;
}

static bool run_item_shape(OpCall *call) {
  const List *list = input_list(call, 0);
  if (!list) return false;
  const Shape *shape = &list->items.item_shape;
  if (!output_allocate(call, 0, shape->rank < 0 ? &(Shape){0} : &SHAPE(shape->rank))) return false;
  for (int i = 0; i < tensor_count(&call->outputs[0]); i++) {
    tensor_set_real(&call->outputs[0], i, shape->rank < 0 ? -1 : (double)shape->dims[i]);
  }
  return true;
}

enum { MAKES_LIST = OP_ANY_RANK | OP_MAKES_OUTPUTS };

#define ITEMS "element_dtype: type"
#define SHAPED_ITEMS ITEMS "; shape_type: {int32, int64}"

static const Op ops[] = {
    {"EmptyTensorList(element_shape: shape_type, max_num_elements: int32) -> (handle: variant)",
     SHAPED_ITEMS, "Makes an empty list.", .infer = infer_new, .run = run_new, .flags = MAKES_LIST,
     .variant = WITH_LIMIT},
    {"TensorListReserve(element_shape: shape_type, num_elements: int32) -> (handle: variant)",
     SHAPED_ITEMS, "Makes a list of unset items, which read as zeros.", .infer = infer_new,
     .run = run_new, .flags = MAKES_LIST, .variant = WITH_LENGTH},
    {"TensorListFromTensor(tensor: element_dtype, element_shape: shape_type) -> "
     "(output_handle: variant)",
     SHAPED_ITEMS, "Makes a list of a tensor's rows.", .infer = infer_cut, .run = run_cut,
     .flags = MAKES_LIST, .variant = FROM_ROWS},
    {"TensorListSplit(tensor: element_dtype, element_shape: shape_type, lengths: int64) -> "
     "(output_handle: variant)",
     SHAPED_ITEMS, "Makes a list of runs of a tensor's rows.", .infer = infer_cut, .run = run_cut,
     .flags = MAKES_LIST, .variant = FROM_PIECES},
    {"TensorListScatter(tensor: element_dtype, indices: int32, element_shape: shape_type) -> "
     "(output_handle: variant)",
     SHAPED_ITEMS, "Makes a list with a tensor's rows at the indices.", .infer = infer_cut,
     .run = run_cut, .flags = MAKES_LIST, .variant = FROM_INDEXED_ROWS},
    {"TensorListScatterV2(tensor: element_dtype, indices: int32, element_shape: shape_type, "
     "num_elements: int32) -> (output_handle: variant)",
     SHAPED_ITEMS, "TensorListScatter into a list of a given length.", .infer = infer_cut,
     .run = run_cut, .flags = MAKES_LIST, .variant = FROM_INDEXED_ROWS},
    {"TensorListScatterIntoExistingList(input_handle: variant, tensor: element_dtype, "
     "indices: int32) -> (output_handle: variant)",
     ITEMS, "Gives the list with a tensor's rows at the indices.", .infer = infer_scatter_into,
     .run = run_scatter_into, .flags = MAKES_LIST},
    {"TensorListSetItem(input_handle: variant, index: int32, item: element_dtype) -> "
     "(output_handle: variant)",
     ITEMS "; resize_if_index_out_of_bounds: bool = false",
     "Gives the list with one item replaced.", .infer = infer_set, .run = run_set,
     .flags = MAKES_LIST},
    {"TensorListPushBack(input_handle: variant, tensor: element_dtype) -> (output_handle: variant)",
     ITEMS, "Gives the list with an item added at its end.", .infer = infer_push, .run = run_push,
     .flags = MAKES_LIST},
    {"TensorListPushBackBatch(input_handles: variant, tensor: element_dtype) -> "
     "(output_handles: variant)",
     ITEMS, "Gives each list of a vector with one row of the tensor added at its end.",
     .infer = infer_push_batch, .run = run_push_batch, .flags = OP_ANY_RANK},
    {"TensorListPopBack(input_handle: variant, element_shape: int32) -> "
     "(output_handle: variant, tensor: element_dtype)",
     ITEMS, "Gives the list without its last item, and that item.", .infer = infer_pop,
     .run = run_pop, .flags = MAKES_LIST},
    {"TensorListResize(input_handle: variant, size: int32) -> (output_handle: variant)", "",
     "Gives the list cut short, or lengthened with unset items.", .infer = infer_resize,
     .run = run_resize, .flags = MAKES_LIST},
    {"TensorListConcatLists(input_a: variant, input_b: variant) -> (output: variant)", ITEMS,
     "Gives the items of one list followed by those of another.", .infer = infer_concat_lists,
     .run = run_concat_lists, .flags = OP_ANY_RANK},
    {"TensorListGetItem(input_handle: variant, index: int32, element_shape: int32) -> "
     "(item: element_dtype)",
     ITEMS, "Gives one item of a list.", .infer = infer_get, .run = run_get, .flags = OP_ANY_RANK},
    {"TensorListGather(input_handle: variant, indices: int32, element_shape: int32) -> "
     "(values: element_dtype)",
     ITEMS, "Stacks the items at the indices.", .infer = infer_gather, .run = run_gather,
     .flags = OP_ANY_RANK},
    {"TensorListStack(input_handle: variant, element_shape: int32) -> (tensor: element_dtype)",
     ITEMS "; num_elements: int = -1", "Stacks all the items of a list.", .infer = infer_stack,
     .run = run_stack, .flags = OP_ANY_RANK},
    {"TensorListConcatV2(input_handle: variant, element_shape: shape_type, leading_dims: int64) -> "
     "(tensor: element_dtype, lengths: int64)",
     SHAPED_ITEMS, "Joins the items of a list along their first axis.", .infer = infer_concat,
     .run = run_concat, .flags = OP_ANY_RANK},
    {"TensorListConcat(input_handle: variant) -> (tensor: element_dtype, lengths: int64)",
     ITEMS "; element_shape: shape = unknown", "TensorListConcatV2 with the shape as an attribute.",
     .infer = infer_concat, .run = run_concat, .flags = OP_ANY_RANK},
    {"TensorListLength(input_handle: variant) -> (length: int32)", "", "Counts a list's items.",
     .infer = infer_length, .run = run_length, .flags = OP_ANY_RANK},
    {"TensorListElementShape(input_handle: variant) -> (element_shape: shape_type)",
     "shape_type: {int32, int64}", "Gives the shape that a list declares for its items.",
     .run = run_item_shape},
};
OP_FAMILY(tensor_list, ops);
