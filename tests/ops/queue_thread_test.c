// Queues, alone and between two threads.
#include "support/interrupts.h"
#include "support/ops.h"

#include <pthread.h>

#include "ops/registry.h"
#include "runtime/eager.h"

static const DType number_and_text[] = {DT_INT32, DT_STRING};
#define NUMBERS types_attr("component_types", number_and_text, 1)
#define BOTH types_attr("component_types", number_and_text, 2)
#define COUNT(n) INTS(SCALAR, n)

static Attr shapes_of(const Shape *shapes, int count) {
  return (Attr){"shapes", ATTR_SHAPE, .is_list = true, .count = count, .shapes = shapes};
}

static const Tensor *queue_of_numbers(int capacity) {
  return run_op("FIFOQueueV2", NO_TENSORS,
                ATTRS(NUMBERS, shapes_of(&SCALAR, 1), int_attr("capacity", capacity)));
}

static void assert_size(const Tensor *queue, int size) {
  assert_tensor_equal(run_op("QueueSizeV2", TENSORS(queue), NO_ATTRS), COUNT(size));
}

static void elements_leave_in_order_until_it_is_closed(void **state) {
  const Tensor *queue = queue_of_numbers(-1);
  run_op("QueueEnqueueV2", TENSORS(queue, COUNT(1)), NO_ATTRS);
  run_op("QueueEnqueueManyV2", TENSORS(queue, INTS(SHAPE(5), 2, 3, 4, 5, 6)), NO_ATTRS);
  assert_tensor_equal(run_op("QueueDequeueV2", TENSORS(queue), ATTRS(NUMBERS)), COUNT(1));
  assert_tensor_equal(run_op("QueueDequeueManyV2", TENSORS(queue, COUNT(3)), ATTRS(NUMBERS)),
                      INTS(SHAPE(3), 2, 3, 4));
  assert_size(queue, 2);
  assert_tensor_equal(run_op("QueueIsClosedV2", TENSORS(queue), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 0));
  run_op("QueueCloseV2", TENSORS(queue), NO_ATTRS);
  assert_tensor_equal(run_op("QueueIsClosedV2", TENSORS(queue), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 1));
  assert_op_fails("QueueEnqueueV2", TENSORS(queue, COUNT(7)), NO_ATTRS, CODE_CANCELLED, "closed");
  assert_op_fails("QueueDequeueManyV2", TENSORS(queue, COUNT(3)), ATTRS(NUMBERS), CODE_OUT_OF_RANGE,
                  "2 of 3");
  assert_tensor_equal(run_op("QueueDequeueUpToV2", TENSORS(queue, COUNT(3)), ATTRS(NUMBERS)),
                      INTS(SHAPE(2), 5, 6));
  assert_op_fails("QueueDequeueUpToV2", TENSORS(queue, COUNT(3)), ATTRS(NUMBERS), CODE_OUT_OF_RANGE,
                  "0 of 3");
}

static void batches_are_padded(void **state) {
  const Shape shapes[] = {SHAPE(UNKNOWN, UNKNOWN), SHAPE(UNKNOWN)};
  const Tensor *queue = run_op("PaddingFIFOQueueV2", NO_TENSORS, ATTRS(BOTH, shapes_of(shapes, 2)));
  run_op("QueueEnqueueV2", TENSORS(queue, INTS(SHAPE(2, 1), 1, 2), STRINGS(SHAPE(1), "a")),
         NO_ATTRS);
  run_op("QueueEnqueueV2", TENSORS(queue, INTS(SHAPE(1, 2), 3, 4), STRINGS(SHAPE(2), "b", "c")),
         NO_ATTRS);
  const Tensor *batch = run_op("QueueDequeueManyV2", TENSORS(queue, COUNT(2)), ATTRS(BOTH));
  assert_tensor_equal(&batch[0], INTS(SHAPE(2, 2, 2), 1, 0, 2, 0, 3, 4, 0, 0));
  assert_tensor_equal(&batch[1], STRINGS(SHAPE(2, 2), "a", "", "b", "c"));
  batch = run_op("QueueDequeueManyV2", TENSORS(queue, COUNT(0)), ATTRS(BOTH));
  assert_string_equal(shape_text(&batch[0].shape).text, "[0,0,0]");
}

static void what_does_not_fit_is_refused(void **state) {
  const Tensor *queue = queue_of_numbers(-1);
  assert_op_fails("QueueEnqueueV2", TENSORS(queue, FLOATS(SCALAR, 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "int32, not float32");
  assert_op_fails("QueueEnqueueV2", TENSORS(queue, INTS(SHAPE(1), 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "must have shape []");
  assert_op_fails("QueueEnqueueManyV2", TENSORS(queue, COUNT(1)), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "rows");
  assert_op_fails("QueueDequeueV2", TENSORS(queue), ATTRS(BOTH), CODE_INVALID_ARGUMENT,
                  "1 components, not 2");
  assert_op_fails("QueueDequeueManyV2",
                  TENSORS(run_op("FIFOQueueV2", NO_TENSORS, ATTRS(NUMBERS)), COUNT(1)),
                  ATTRS(NUMBERS), CODE_INVALID_ARGUMENT, "with shapes");
  assert_size(queue, 0);
}

static void a_wait_times_out_and_loses_nothing(void **state) {
  const Tensor *queue = queue_of_numbers(1);
  run_op("QueueEnqueueV2", TENSORS(queue, COUNT(1)), NO_ATTRS);
  time_out_after(5);
  assert_op_fails("QueueDequeueManyV2", TENSORS(queue, COUNT(2)), ATTRS(NUMBERS),
                  CODE_DEADLINE_EXCEEDED, "time-out");
  time_out_after(5);
  assert_op_fails("QueueEnqueueV2", TENSORS(queue, COUNT(2)), NO_ATTRS, CODE_DEADLINE_EXCEEDED,
                  "time-out");
  never_time_out();
  assert_tensor_equal(run_op("QueueDequeueV2", TENSORS(queue), ATTRS(NUMBERS)), COUNT(1));
  assert_size(queue, 0);
}

// Only the name's own bytes count, whatever follows them.
static void a_name_is_shared(void **state) {
  Attr name = string_attr("shared_name", "queue one");
  name.string.size = strlen("queue");
  run_op("QueueEnqueueV2",
         TENSORS(run_op("FIFOQueueV2", NO_TENSORS, ATTRS(NUMBERS, name)), COUNT(1)), NO_ATTRS);
  assert_size(
      run_op("FIFOQueueV2", NO_TENSORS, ATTRS(NUMBERS, string_attr("shared_name", "queue"))), 1);
}

typedef struct {
  const Tensor *inputs[2];
  Error error;
} Producer;

static void *enqueue_many(void *context) {
  Producer *producer = context;
  Eager *eager = eager_create(1, &producer->error);
  const EagerOp op = {op_find(bytes_of("QueueEnqueueManyV2")), NO_ATTRS, producer->inputs,
                      .input_count = 2};
  if (eager) eager_execute(eager, &op, NULL, &(int){0}, &producer->error);
  eager_destroy(eager);
  return NULL;
}

// Gives the producer's code, after it has met a queue that is closed while it waits.
static Code produce_past_closing(bool cancels) {
  const Tensor *queue = queue_of_numbers(2);
  Producer producer = {.inputs = {queue, INTS(SHAPE(8), 1, 2, 3, 4, 5, 6, 7, 8)}};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, enqueue_many, &producer), 0);
  assert_tensor_equal(run_op("QueueDequeueManyV2", TENSORS(queue, COUNT(3)), ATTRS(NUMBERS)),
                      INTS(SHAPE(3), 1, 2, 3));
  run_op("QueueCloseV2", TENSORS(queue), ATTRS(bool_attr("cancel_pending_enqueues", cancels)));
  if (!cancels) {
    assert_tensor_equal(run_op("QueueDequeueUpToV2", TENSORS(queue, COUNT(9)), ATTRS(NUMBERS)),
                        INTS(SHAPE(5), 4, 5, 6, 7, 8));
  }
  pthread_join(thread, NULL);
  return producer.error.code;
}

static void batches_may_be_larger_than_the_queue(void **state) {
  assert_int_equal(produce_past_closing(false), CODE_OK);
  assert_int_equal(produce_past_closing(true), CODE_CANCELLED);
}

TEST_MAIN(cmocka_unit_test(elements_leave_in_order_until_it_is_closed),
          cmocka_unit_test(batches_are_padded), cmocka_unit_test(what_does_not_fit_is_refused),
          cmocka_unit_test(a_wait_times_out_and_loses_nothing), cmocka_unit_test(a_name_is_shared),
          cmocka_unit_test(batches_may_be_larger_than_the_queue))
