// TF1's first-in, first-out queues of tuples of tensors. An op that finds its queue full or empty
// waits for another thread's run, or for the interrupt.
#include "base/pace.h"
#include "ops/state/handle.h"
#include "ops/state/sequence.h"
#include "ops/text/elements.h"

typedef struct {
  int width;  // The tensors in an element.
  const DType *types;
  const Shape *shapes;  // NULL allows any.
  int64_t capacity;
} QueueSpec;

typedef struct {
  LockedObject head;
  Arena arena;  // Holds the spec's lists.
  QueueSpec spec;
  Sequence items;  // The elements' tensors in a row. Those before `taken` are unset.
  int64_t taken;
  // By all dequeues. The queue may hold so many, or a large batch would never fill.
  int64_t awaited;
  int enqueuers;  // Under way. They may finish after the queue is closed, unless it refuses them.
  bool is_closed, refuses_enqueuers;
} Queue;

static void destroy_queue(Object *object) {
  Queue *queue = (Queue *)object;
  sequence_free(&queue->items);
  arena_free(&queue->arena);
  locked_object_free(object);
}

static bool takes_objects(const Object *object) {
  const QueueSpec *spec = &((const Queue *)object)->spec;
  bool takes = false;
  for (int i = 0; i < spec->width; i++) takes |= dtype_in(spec->types[i], DTYPES_OBJECT);
  return takes;
}

static const LockedKind queue_kind = {{"queue", destroy_queue, takes_objects}, sizeof(Queue)};

static Object *make_queue(const void *context) {
  const QueueSpec *given = context;
  Queue *queue = (Queue *)locked_object_create(&queue_kind);
  if (!queue) return NULL;
  QueueSpec *spec = &queue->spec;
  *spec = *given;
  queue->items.item_shape.rank = UNKNOWN;
  spec->types = ARENA_COPY(&queue->arena, given->types, given->width);
  if (given->shapes) spec->shapes = ARENA_COPY(&queue->arena, given->shapes, given->width);
  if (spec->types && (spec->shapes || !given->shapes)) return &queue->head.object;
  destroy_queue(&queue->head.object);
  return NULL;
}

enum { PLAIN, PADDING };

typedef struct {
  QueueSpec spec;
  SharedName name;
} HandleParams;

static bool infer_handle(OpCall *call) {
  const Attr *types = op_attr(call, "component_types"), *shapes = op_attr(call, "shapes");
  const int64_t capacity = op_attr(call, "capacity")->integer;
  const bool pads = op_variant(call) == PADDING;
  REQUIRE(call, shapes->count == types->count || (!shapes->count && !pads),
          "there are %d types, but %d shapes", types->count, shapes->count);
  for (int i = 0; i < shapes->count; i++) {
    const Shape *shape = &shapes->shapes[i];
    REQUIRE(call, pads ? shape->rank != UNKNOWN : shape_is_known(shape),
            "too much of the shape %s is unknown", shape_text(shape).text);
  }
  *NEW_PARAMS(call, HandleParams) =
      (HandleParams){{types->count, types->types, shapes->count ? shapes->shapes : NULL,
                      capacity < 0 ? INT32_MAX : capacity},
                     shared_name_of(call)};
  return infer_scalars(call);
}

static bool run_handle(OpCall *call) {
  const HandleParams *params = call->params;
  return output_named_object(call, params->name, &queue_kind.kind, make_queue, &params->spec);
}

static Queue *queue_input(OpCall *call) { return (Queue *)object_input(call, 0, &queue_kind.kind); }

static int64_t queue_size(const Queue *queue) {
  return (queue->items.length - queue->taken) / queue->spec.width;
}

static Tensor *component(const Queue *queue, int64_t element, int index) {
  return sequence_item(&queue->items, queue->taken + element * queue->spec.width + index);
}

// Lets other threads at the queue, whose lock is held before and after.
static bool let_others_in(OpCall *call, Queue *queue, int64_t turn) {
  mutex_unlock(&queue->head.lock);
  const bool ok = wait_a_little(turn, call->error);
  mutex_lock(&queue->head.lock);
  return ok;
}

// How many elements an op moves.
enum { ONE, MANY, UP_TO };

static bool infer_move(OpCall *call) {
  REQUIRE(call, op_attr(call, "timeout_ms")->integer == -1,
          "timeout_ms must be -1: give the run a time-out instead");
  return !call->output_count || scalar_operands(call, 1, call->input_count);
}

static bool check_width(OpCall *call, const Queue *queue, int width) {
  REQUIRE(call, width == queue->spec.width, "the queue has %d components, not %d",
          queue->spec.width, width);
  return true;
}

static bool check_type(OpCall *call, const Queue *queue, int index, DType type) {
  REQUIRE(call, type == queue->spec.types[index], "component %d of the queue is %s, not %s", index,
          dtype_name(queue->spec.types[index]), dtype_name(type));
  return true;
}

// A component of one of the elements that the op is given. It borrows the input's reference.
static Tensor given_component(const OpCall *call, int64_t element, int index) {
  Tensor item = *call->inputs[1 + index];
  if (op_variant(call) == ONE) return item;
  item.data = (char *)item.data + element * slice_size(&item, 1);
  shape_remove(&item.shape, 0);
  return item;
}

static bool check_given(OpCall *call, const Queue *queue) {
  if (!check_width(call, queue, call->input_count - 1)) return false;
  for (int i = 0; i < queue->spec.width; i++) {
    const Shape *shape = input_shape(call, 1 + i), *first = input_shape(call, 1);
    REQUIRE(call, op_variant(call) == ONE || (shape->rank > 0 && shape->dims[0] == first->dims[0]),
            "the components need the same number of rows, but have the shapes %s and %s",
            shape_text(first).text, shape_text(shape).text);
    const Tensor item = given_component(call, 0, i);
    if (!check_type(call, queue, i, item.type)) return false;
    REQUIRE(call, !queue->spec.shapes || shapes_compatible(&item.shape, &queue->spec.shapes[i]),
            "component %d must have shape %s, but has %s", i,
            shape_text(&queue->spec.shapes[i]).text, shape_text(&item.shape).text);
  }
  return true;
}

static bool add_element(OpCall *call, Queue *queue, int64_t element) {
  const int64_t length = queue->items.length;
  for (int i = 0; i < queue->spec.width; i++) {
    const Tensor item = given_component(call, element, i);
    if (sequence_put(call, &queue->items, length + i, &item)) continue;
    sequence_resize(&queue->items, length);
    return false;
  }
  return true;
}

static bool refuse_as_closed(OpCall *call) {
  return FAIL(call->error, CODE_CANCELLED, "the queue is closed");
}

static bool add_elements(OpCall *call, Queue *queue) {
  const int64_t count = op_variant(call) == ONE ? 1 : input_shape(call, 1)->dims[0];
  Pace pace = {0};
  for (int64_t i = 0; i < count; i++) {
    for (int64_t turn = 0; queue_size(queue) >= MAX(queue->spec.capacity, queue->awaited); turn++) {
      if (!let_others_in(call, queue, turn)) return false;
      if (queue->refuses_enqueuers) return refuse_as_closed(call);
    }
    if (!may_go_on_after(&pace, 200, call->error) || !add_element(call, queue, i)) return false;
  }
  return true;
}

static bool run_enqueue(OpCall *call) {
  Queue *queue = queue_input(call);
  if (!queue || !check_given(call, queue)) return false;
  mutex_lock(&queue->head.lock);
  queue->enqueuers++;
  const bool ok = queue->is_closed ? refuse_as_closed(call) : add_elements(call, queue);
  queue->enqueuers--;
  mutex_unlock(&queue->head.lock);
  return ok;
}

// Copies the item's axes from `axis` on, to the start of the batch's longer ones.
static bool copy_padded(const Tensor *batch, int64_t to, const Tensor *item, int64_t from, int axis,
                        Error *error) {
  const int rank = item->shape.rank;
  const int64_t step = shape_product(&item->shape, axis + 1, rank);
  const int64_t padded_step = shape_product(&batch->shape, axis + 2, rank + 1);
  if (step == padded_step)
    return copy_elements(batch, to, item, from, shape_product(&item->shape, axis, rank), error);
  for (int64_t i = 0; step && i < item->shape.dims[axis]; i++) {
    if (!copy_padded(batch, to + i * padded_step, item, from + i * step, axis + 1, error))
      return false;
  }
  return true;
}

static bool output_batch(OpCall *call, const Queue *queue, int index, int64_t count) {
  Shape shape = queue->spec.shapes[index];
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = MAX(shape.dims[axis], 0);
    for (int64_t i = 0; i < count; i++)
      shape.dims[axis] = MAX(shape.dims[axis], component(queue, i, index)->shape.dims[axis]);
  }
  if (!shape_insert(&shape, 0, count, call->error) || !output_allocate(call, index, &shape))
    return false;
  const Tensor *batch = &call->outputs[index];
  if (dtype_is_plain(batch->type)) memset(batch->data, 0, tensor_size(batch));
  for (int64_t i = 0, step = shape_product(&shape, 1, shape.rank); i < count; i++) {
    if (!copy_padded(batch, i * step, component(queue, i, index), 0, 0, call->error)) return false;
  }
  return true;
}

// Nothing leaves the queue until all outputs are made.
static bool take_elements(OpCall *call, Queue *queue, int64_t count) {
  for (int i = 0; i < call->output_count; i++) {
    if (op_variant(call) == ONE) {
      call->outputs[i] = tensor_share(component(queue, 0, i));
    } else if (!output_batch(call, queue, i, count)) {
      return false;
    }
  }
  for (int64_t left = count * queue->spec.width; left > 0; left--)
    tensor_release(sequence_item(&queue->items, queue->taken++));
  if (2 * queue->taken >= queue->items.length) {
    sequence_drop_unset(&queue->items, queue->taken);
    queue->taken = 0;
  }
  return true;
}

static bool await_elements(OpCall *call, Queue *queue, int64_t wanted) {
  for (int64_t turn = 0; queue_size(queue) < wanted; turn++) {
    if (!queue->is_closed || queue->enqueuers) {
      if (!let_others_in(call, queue, turn)) return false;
      continue;
    }
    return (op_variant(call) == UP_TO && queue_size(queue) > 0) ||
           FAIL(call->error, CODE_OUT_OF_RANGE,
                "the queue is closed, and has %" PRId64 " of %" PRId64 " elements",
                queue_size(queue), wanted);
  }
  return true;
}

static bool run_dequeue(OpCall *call) {
  Queue *queue = queue_input(call);
  if (!queue || !check_width(call, queue, call->output_count)) return false;
  for (int i = 0; i < call->output_count; i++) {
    if (!check_type(call, queue, i, call->outputs[i].type)) return false;
  }
  const int64_t wanted = op_variant(call) == ONE ? 1 : tensor_int(call->inputs[1], 0);
  REQUIRE(call, wanted >= 0, "'n' must not be negative, but is %" PRId64, wanted);
  REQUIRE(call, op_variant(call) == ONE || queue->spec.shapes,
          "only a queue with shapes gives batches");
  mutex_lock(&queue->head.lock);
  queue->awaited += wanted;
  const bool ok = await_elements(call, queue, wanted) &&
                  take_elements(call, queue, MIN(wanted, queue_size(queue)));
  queue->awaited -= wanted;
  mutex_unlock(&queue->head.lock);
  return ok;
}

enum { CLOSE, SIZE, IS_CLOSED };

static bool infer_state(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_flag(call, "cancel_pending_enqueues");
  return infer_scalars(call);
}

static bool run_state(OpCall *call) {
  Queue *queue = queue_input(call);
  if (!queue) return false;
  mutex_lock(&queue->head.lock);
  if (op_variant(call) == CLOSE) {
    queue->is_closed = true;
    queue->refuses_enqueuers |= *(const bool *)call->params;
  } else {
    tensor_set_int(call->outputs, 0,
                   op_variant(call) == SIZE ? queue_size(queue) : queue->is_closed);
  }
  mutex_unlock(&queue->head.lock);
  return true;
}

#define COMPONENTS "component_types: list(type) >= 1"
#define NAMED "container: string = ''; shared_name: string = ''"
#define QUEUE_ATTRS COMPONENTS "; shapes: list(shape) >= 0 = []; capacity: int = -1; " NAMED
#define TIMEOUT "; timeout_ms: int = -1"
#define ENQUEUE \
  "(handle: resource, components: Tcomponents) -> ()", "Tcomponents: list(type) >= 1" TIMEOUT
#define DEQUEUE ") -> (components: component_types)", COMPONENTS TIMEOUT

enum { READS = OP_STATEFUL | OP_ANY_RANK, WRITES = OP_HAS_EFFECT | OP_ANY_RANK };

static const Op ops[] = {
    {"FIFOQueueV2() -> (handle: resource)", QUEUE_ATTRS, "Gives the handle of a queue.",
     infer_handle, run_handle, OP_STATEFUL | OP_MAKES_OUTPUTS, PLAIN},
    {"PaddingFIFOQueueV2() -> (handle: resource)", QUEUE_ATTRS,
     "Gives the handle of a queue that pads its batches with zeros.", infer_handle, run_handle,
     OP_STATEFUL | OP_MAKES_OUTPUTS, PADDING},
    {"QueueEnqueueV2" ENQUEUE, "Adds an element to a queue, once there is room.", infer_move,
     run_enqueue, WRITES, ONE},
    {"QueueEnqueueManyV2" ENQUEUE, "Adds each row to a queue, as there is room.", infer_move,
     run_enqueue, WRITES, MANY},
    {"QueueDequeueV2(handle: resource" DEQUEUE, "Takes a queue's oldest element, once it has one.",
     infer_move, run_dequeue, WRITES | OP_MAKES_OUTPUTS, ONE},
    {"QueueDequeueManyV2(handle: resource, n: int32" DEQUEUE,
     "Takes a batch of n elements, once the queue has them.", infer_move, run_dequeue,
     WRITES | OP_MAKES_OUTPUTS, MANY},
    {"QueueDequeueUpToV2(handle: resource, n: int32" DEQUEUE,
     "QueueDequeueManyV2, but a closed queue gives what is left.", infer_move, run_dequeue,
     WRITES | OP_MAKES_OUTPUTS, UP_TO},
    {"QueueCloseV2(handle: resource) -> ()", "cancel_pending_enqueues: bool = false",
     "Lets no more elements into a queue.", infer_state, run_state, WRITES, CLOSE},
    {"QueueSizeV2(handle: resource) -> (size: int32)", "", "Counts a queue's elements.",
     infer_state, run_state, READS, SIZE},
    {"QueueIsClosedV2(handle: resource) -> (is_closed: bool)", "",
     "Tells whether a queue is closed.", infer_state, run_state, READS, IS_CLOSED},
};
OP_FAMILY(queue, ops);
