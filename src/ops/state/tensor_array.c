// TF1's arrays and stacks of tensors. Each lives as long as its handle. An op on an array takes a
// `flow` scalar that orders it after earlier writes, and carries what is known of the items (Held).
#include <inttypes.h>

#include "ops/family.h"
#include "ops/state/handle.h"
#include "ops/state/named_handle.h"
#include "ops/state/variant.h"

typedef struct {
  DType type;
  Shape item_shape;
  bool grows, has_one_shape;
} ArrayOptions;

typedef struct TensorArray {
  Object object;
  Storage *memory;  // Holds this struct.
  Mutex lock;
  bool grows, has_one_shape;
  Sequence items;
  // The arrays of its gradients, each for one source. Writing to one adds to what it holds.
  struct TensorArray *gradients, *next_gradient;
  bool is_gradient;
  Hash source;
} TensorArray;

static void destroy_array(Object *object) {
  TensorArray *array = (TensorArray *)object;
  sequence_free(&array->items);
  object_release((Object *)array->gradients);
  object_release((Object *)array->next_gradient);
  mutex_destroy(&array->lock);
  storage_release(array->memory);
}

static bool takes_objects(const Object *object) {
  const DType type = ((const TensorArray *)object)->items.type;
  return type == DT_INVALID || dtype_in(type, DTYPES_OBJECT);
}

static const ObjectKind array_kind = {"tensor array", destroy_array, takes_objects};

static const Held *flow_held(const OpCall *call) { return input_held(call, call->input_count - 1); }

static bool check_index_rank(OpCall *call, int rank) {
  Shape shape;
  return input_of_rank(call, 1, rank, &shape);
}

// Before V3 a handle is two strings, or a reference to them, and comes without a flow.
static bool is_named(const ArgDef *handle) { return handle->type == DT_STRING; }

static bool infer_handle(OpCall *call) {
  if (!is_named(call->def->outputs)) return infer_scalars(call);
  if (call->def->outputs->is_ref) {
    output_variable(call, DT_STRING, &SHAPE(2));
  } else {
    call->outputs[0].shape = SHAPE(2);
  }
  return true;
}

static bool infer_new(OpCall *call) {
  ArrayOptions *options = NEW_PARAMS(call, ArrayOptions);
  *options =
      (ArrayOptions){op_attr(call, "dtype")->type, *op_attr(call, "element_shape")->shape,
                     op_flag(call, "dynamic_size"), op_flag(call, "identical_element_shapes")};
  Shape scalar;
  if (!input_of_rank(call, 0, 0, &scalar)) return false;
  const bool has_length = call->inputs[0]->data && !options->grows;
  const int64_t length = has_length ? MAX(tensor_int(call->inputs[0], 0), UNKNOWN) : UNKNOWN;
  if (!is_named(call->def->outputs)) {
    output_hold(
        call, 1,
        &(Held){options->type, .is_unset = true, .shape = options->item_shape, .length = length});
  }
  return infer_handle(call);
}

static TensorArray *create_array(OpCall *call, const ArrayOptions *options, int64_t length) {
  Storage *memory = storage_create(op_pool(call), DT_UINT8, sizeof(TensorArray));
  if (!memory) return out_of_memory(call->error), NULL;
  TensorArray *array = memory->data;
  *array = (TensorArray){.memory = memory,
                         .grows = options->grows,
                         .has_one_shape = options->has_one_shape,
                         .items = {options->type, options->item_shape, .length = length}};
  object_init(&array->object, &array_kind);
  mutex_init(&array->lock);
  return array;
}

// Takes over the reference, and takes NULL too.
static bool output_array(OpCall *call, TensorArray *array) {
  if (array && is_named(call->def->outputs)) return output_named_handle(call, &array->object);
  if (!array || !output_object(call, 0, &array->object) || !output_allocate(call, 1, &(Shape){0})) {
    return false;
  }
  *(float *)call->outputs[1].data = 0;
  return true;
}

static bool run_new(OpCall *call) {
  const int64_t length = tensor_int(call->inputs[0], 0);
  REQUIRE(call, length >= 0, "the size must not be negative, but is %" PRId64, length);
  return output_array(call, create_array(call, call->params, length));
}

static bool infer_gradient(OpCall *call) {
  const Bytes source = op_attr(call, "source")->string;
  hash_add_bytes(NEW_PARAMS(call, Hash), source.data, source.size);
  return infer_handle(call);
}

static bool find_gradient(OpCall *call, TensorArray *array) {
  const Hash source = *(const Hash *)call->params;
  TensorArray *gradient = array->gradients;
  while (gradient && !hash_equal(gradient->source, source)) gradient = gradient->next_gradient;
  if (!gradient) {
    const ArrayOptions options = {.type = array->items.type, .item_shape = array->items.item_shape};
    if (!(gradient = create_array(call, &options, array->items.length))) return false;
    gradient->is_gradient = true;
    gradient->source = source;
    gradient->next_gradient = array->gradients;
    array->gradients = gradient;
    if (!sequences_add(call, &gradient->items, &array->items, NULL)) return false;
  }
  return output_array(call, (TensorArray *)object_retain(&gradient->object));
}

static bool gives_flow(OpCall *call, const Shape *item_shape) {
  const Held held = held_after_put(flow_held(call), item_shape);
  output_hold(call, 0, &held);
  return infer_scalars(call);
}

static bool infer_write(OpCall *call) {
  return check_index_rank(call, 0) && gives_flow(call, input_shape(call, 2));
}

static bool infer_scatter(OpCall *call) {
  Shape row;
  return check_index_rank(call, 1) && input_row_shape(call, 2, &row) && gives_flow(call, &row);
}

static bool infer_unpack(OpCall *call) {
  Shape row;
  return input_row_shape(call, 1, &row) && gives_flow(call, &row);
}

static bool infer_split(OpCall *call) {
  Shape piece;
  return input_piece_shape(call, 1, &piece) && gives_flow(call, &piece);
}

static bool check_writable(OpCall *call, const TensorArray *array, int64_t index) {
  if (!(array->grows && index >= 0) && !sequence_check_index(call, &array->items, index)) {
    return false;
  }
  REQUIRE(call, !sequence_item(&array->items, index), "item %" PRId64 " is already written", index);
  return true;
}

static bool finish_write(OpCall *call, TensorArray *array, const Tensor *indices) {
  const bool has_item = array->has_one_shape && indices && tensor_count(indices) > 0;
  if (has_item)
    array->items.item_shape = sequence_item(&array->items, tensor_int(indices, 0))->shape;
  *(float *)call->outputs[0].data = 0;
  return true;
}

static bool write_items(OpCall *call, TensorArray *array) {
  const Tensor *indices = call->inputs[1], *value = call->inputs[2];
  for (int64_t i = 0; i < tensor_count(indices); i++) {
    if (!check_writable(call, array, tensor_int(indices, i))) return false;
  }
  return (indices->shape.rank ? sequence_put_rows(call, &array->items, value, indices)
                              : sequence_put(call, &array->items, tensor_int(indices, 0), value)) &&
         finish_write(call, array, indices);
}

static bool check_all_writable(OpCall *call, const TensorArray *array, int64_t count,
                               const char *pieces) {
  REQUIRE(call, array->grows || count == array->items.length,
          "there are %" PRId64 " %s for an array of %" PRId64 " items", count, pieces,
          array->items.length);
  for (int64_t i = 0; i < MIN(count, array->items.stored); i++) {
    if (!check_writable(call, array, i)) return false;
  }
  return true;
}

static bool unpack_items(OpCall *call, TensorArray *array) {
  return check_all_writable(call, array, input_shape(call, 1)->dims[0], "rows") &&
         sequence_put_rows(call, &array->items, call->inputs[1], NULL) &&
         finish_write(call, array, NULL);
}

static bool split_items(OpCall *call, TensorArray *array) {
  return check_all_writable(call, array, tensor_count(call->inputs[2]), "lengths") &&
         sequence_put_pieces(call, &array->items, call->inputs[1], call->inputs[2]) &&
         finish_write(call, array, NULL);
}

// The params are the shape that later steps were planned for.
static bool infer_read(OpCall *call) {
  const Attr *declared = op_attr(call, "element_shape");
  Shape *item_shape = NEW_PARAMS(call, Shape), indices;
  *item_shape = declared ? *declared->shape : shape_unknown(UNKNOWN);
  merge_held_shape(item_shape, flow_held(call));
  if (!input_of_rank(call, 1, declared != NULL, &indices)) return false;
  if (!declared) call->outputs[0].shape = *item_shape;
  return !declared || output_stacked(call, 0, indices.dims[0], item_shape);
}

// TensorFlow's `clear_after_read` only saves memory, at the price of failing a second read.
static bool read_items(OpCall *call, TensorArray *array) {
  return sequence_stack(call, 0, &array->items, call->inputs[1], *(const Shape *)call->params);
}

static bool infer_pack(OpCall *call) {
  Shape *item_shape = NEW_PARAMS(call, Shape);
  *item_shape = *op_attr(call, "element_shape")->shape;
  return output_stacked(call, 0, UNKNOWN, item_shape);
}

static bool pack_items(OpCall *call, TensorArray *array) {
  return sequence_stack(call, 0, &array->items, NULL, *(const Shape *)call->params);
}

static bool infer_concat(OpCall *call) {
  const Shape *rest = op_attr(call, "element_shape_except0")->shape;
  if (!output_stacked(call, 0, UNKNOWN, rest)) return false;
  const Shape *item_shape = memcpy(NEW_PARAMS(call, Shape), &call->outputs[0].shape, sizeof(Shape));
  return outputs_concatenated(call, flow_held(call), item_shape);
}

static bool concat_items(OpCall *call, TensorArray *array) {
  return sequence_concat(call, &array->items, *(const Shape *)call->params, NULL);
}

static bool infer_size(OpCall *call) {
  const int64_t length = flow_held(call) ? flow_held(call)->length : UNKNOWN;
  output_hold(call, 0, &(Held){.type = DT_INT32, .shape = SHAPE(length)});
  return infer_scalars(call);
}

static bool count_items(OpCall *call, TensorArray *array) {
  *(int32_t *)call->outputs[0].data = (int32_t)array->items.length;
  return true;
}

static bool drop_items(OpCall *call, TensorArray *array) {
  (void)call;
  sequence_resize(&array->items, 0);
  return true;
}

static bool infer_new_stack(OpCall *call) {
  *NEW_PARAMS(call, ArrayOptions) =
      (ArrayOptions){.type = op_attr(call, "elem_type")->type, .item_shape.rank = UNKNOWN};
  return infer_scalars(call);
}

static bool run_new_stack(OpCall *call) {
  TensorArray *stack = create_array(call, call->params, 0);
  return stack && output_object(call, 0, &stack->object);
}

static bool infer_push(OpCall *call) {
  call->outputs[0].shape = *input_shape(call, 1);
  return true;
}

static bool push_item(OpCall *call, TensorArray *stack) {
  if (!sequence_put(call, &stack->items, stack->items.length, call->inputs[1])) return false;
  call->outputs[0] = tensor_share(sequence_item(&stack->items, stack->items.length - 1));
  return true;
}

static bool pop_item(OpCall *call, TensorArray *stack) {
  Sequence *items = &stack->items;
  const Tensor *last = items->length ? sequence_item(items, items->length - 1) : NULL;
  REQUIRE(call, last, "the stack is empty");
  if (!sequence_check_type(call, items, call->outputs[0].type)) return false;
  call->outputs[0] = tensor_share(last);
  sequence_resize(items, items->length - 1);
  return true;
}

typedef bool (*Action)(OpCall *call, TensorArray *array);

static bool add_to_gradient(OpCall *call, TensorArray *gradient, Action write) {
  const Sequence *items = &gradient->items;
  TensorArray term = {.items = {items->type, items->item_shape, .length = items->length}};
  const bool ok = write(call, &term) && sequences_add(call, &gradient->items, items, &term.items);
  sequence_free(&term.items);
  return ok;
}

enum { WRITE, SPLIT, UNPACK, READ, PACK, CONCAT, COUNT, DROP, GRADIENT, PUSH, POP };

static bool act_on(OpCall *call, Object *object) {
  static const Action actions[] = {
      [WRITE] = write_items,      [SPLIT] = split_items, [READ] = read_items,
      [CONCAT] = concat_items,    [COUNT] = count_items, [DROP] = drop_items,
      [GRADIENT] = find_gradient, [PUSH] = push_item,    [POP] = pop_item,
      [UNPACK] = unpack_items,    [PACK] = pack_items};
  REQUIRE(call, object && object->kind == &array_kind, "the handle is not an array's or a stack's");
  TensorArray *array = (TensorArray *)object;
  const int kind = op_variant(call);
  mutex_lock(&array->lock);
  const bool ok = array->is_gradient && (kind == WRITE || kind == SPLIT || kind == UNPACK)
                      ? add_to_gradient(call, array, actions[kind])
                      : actions[kind](call, array);
  mutex_unlock(&array->lock);
  return ok;
}

static bool run_on_array(OpCall *call) {
  const Tensor *handle = call->inputs[0];
  if (!is_named(call->def->inputs)) {
    return act_on(call, tensor_count(handle) > 0 ? *(Object **)handle->data : NULL);
  }
  Object *object = named_handle_input(call);
  const bool ok = object && act_on(call, object);
  object_release(object);
  return ok;
}

enum { READS = OP_STATEFUL | OP_ANY_RANK, WRITES = OP_HAS_EFFECT | OP_ANY_RANK };

#define OLDER_ATTRS \
  "dynamic_size: bool = false; clear_after_read: bool = true; tensor_array_name: string = ''"

// `rest` is the signature after the handle.
#define VERSION(name, handle, rest, ...) \
  { "TensorArray" name "(handle: " handle rest, __VA_ARGS__ }
#define IN_EACH_VERSION(name, ...)                                                      \
  VERSION(name, "Ref(string)", __VA_ARGS__), VERSION(name "V2", "string", __VA_ARGS__), \
      VERSION(name "V3", "resource", __VA_ARGS__)

static const Op ops[] = {
    {"TensorArrayV3(size: int32) -> (handle: resource, flow: float)",
     "dtype: type; element_shape: shape = unknown; dynamic_size: bool = false; "
     "clear_after_read: bool = true; identical_element_shapes: bool = false; "
     "tensor_array_name: string = ''",
     "Makes an array whose items can each be written once, and read any number of times.",
     .infer = infer_new, .run = run_new, .flags = READS | OP_MAKES_OUTPUTS},
    {"TensorArrayV2(size: int32) -> (handle: string)",
     "dtype: type; element_shape: shape = unknown; " OLDER_ATTRS,
     "TensorArrayV3, with a handle of strings.", .infer = infer_new, .run = run_new,
     .flags = READS | OP_MAKES_OUTPUTS},
    {"TensorArray(size: int32) -> (handle: Ref(string))",
     "dtype: type; " OLDER_ATTRS "; element_shape: shape = unknown",
     "TensorArrayV2, with a reference to the handle.", .infer = infer_new, .run = run_new,
     .flags = READS | OP_MAKES_OUTPUTS},
    IN_EACH_VERSION("Write", ", index: int32, value: T, flow_in: float) -> (flow_out: float)",
                    "T: type", "Writes one item of an array.", infer_write, run_on_array, WRITES,
                    WRITE),
    IN_EACH_VERSION("Scatter", ", indices: int32, value: T, flow_in: float) -> (flow_out: float)",
                    "T: type", "Writes a tensor's rows to the items at the indices.", infer_scatter,
                    run_on_array, WRITES, WRITE),
    IN_EACH_VERSION("Split", ", value: T, lengths: int64, flow_in: float) -> (flow_out: float)",
                    "T: type", "Writes runs of a tensor's rows to the items.", infer_split,
                    run_on_array, WRITES, SPLIT),
    IN_EACH_VERSION("Read", ", index: int32, flow_in: float) -> (value: dtype)", "dtype: type",
                    "Gives one item of an array.", infer_read, run_on_array, READS, READ),
    IN_EACH_VERSION("Gather", ", indices: int32, flow_in: float) -> (value: dtype)",
                    "dtype: type; element_shape: shape = unknown",
                    "Stacks the items at the indices.", infer_read, run_on_array, READS, READ),
    IN_EACH_VERSION("Concat", ", flow_in: float) -> (value: dtype, lengths: int64)",
                    "dtype: type; element_shape_except0: shape = unknown",
                    "Joins the items of an array along their first axis.", infer_concat,
                    run_on_array, READS, CONCAT),
    IN_EACH_VERSION("Size", ", flow_in: float) -> (size: int32)", "", "Counts an array's items.",
                    infer_size, run_on_array, READS, COUNT),
    IN_EACH_VERSION("Close", ") -> ()", "", "Frees an array's items.", NULL, run_on_array, WRITES,
                    DROP),
    {"TensorArrayUnpack(handle: Ref(string), value: T, flow_in: float) -> (flow_out: float)",
     "T: type", "Writes a tensor's rows to the items.", .infer = infer_unpack, .run = run_on_array,
     .flags = WRITES, .variant = UNPACK},
    {"TensorArrayPack(handle: Ref(string), flow_in: float) -> (value: dtype)",
     "dtype: type; element_shape: shape = unknown", "Stacks all items of an array.",
     .infer = infer_pack, .run = run_on_array, .flags = READS, .variant = PACK},
    {"TensorArrayGrad(handle: string, flow_in: float) -> (grad_handle: Ref(string))",
     "source: string", "TensorArrayGradV2, with a reference to the handle.",
     .infer = infer_gradient, .run = run_on_array, .flags = READS | OP_MAKES_OUTPUTS,
     .variant = GRADIENT},
    {"TensorArrayGradV2(handle: string, flow_in: float) -> (grad_handle: string)", "source: string",
     "TensorArrayGradV3, with handles of strings.", .infer = infer_gradient, .run = run_on_array,
     .flags = READS | OP_MAKES_OUTPUTS, .variant = GRADIENT},
    {"TensorArrayGradV3(handle: resource, flow_in: float) -> (grad_handle: resource, flow_out: "
     "float)",
     "source: string", "Gives the array that sums an array's gradients from one source.",
     .infer = infer_gradient, .run = run_on_array, .flags = READS | OP_MAKES_OUTPUTS,
     .variant = GRADIENT},
    {"StackV2(max_size: int32) -> (handle: resource)", "elem_type: type; stack_name: string = ''",
     "Makes a stack of any size, for the values that a loop's gradient needs.",
     .infer = infer_new_stack, .run = run_new_stack, .flags = READS | OP_MAKES_OUTPUTS},
    {"StackPushV2(handle: resource, elem: T) -> (output: T)", "T: type; swap_memory: bool = false",
     "Puts a tensor on a stack, and gives it.", .infer = infer_push, .run = run_on_array,
     .flags = WRITES | OP_MAKES_OUTPUTS, .variant = PUSH},
    {"StackPopV2(handle: resource) -> (elem: elem_type)", "elem_type: type",
     "Takes the top tensor off a stack.", .run = run_on_array, .flags = WRITES | OP_MAKES_OUTPUTS,
     .variant = POP},
    {"StackCloseV2(handle: resource) -> ()", "", "Frees a stack's tensors.", .run = run_on_array,
     .flags = WRITES, .variant = DROP},
};
OP_FAMILY(tensor_array, ops);
