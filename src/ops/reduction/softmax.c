// Softmax, and the cross-entropy losses built on it.
#include "kernels/softmax.h"

#include <inttypes.h>

#include "kernels/convert.h"
#include "kernels/strided.h"
#include "ops/family.h"

static bool infer_softmax(OpCall *call) {
  REQUIRE(call, input_shape(call, 0)->rank >= 1, "the logits must have rank 1 or more");
  return infer_same_shape(call);
}

static bool run_softmax(OpCall *call) {
  const Tensor *logits = call->inputs[0];
  const int last = logits->shape.rank - 1;
  softmax(logits->type, call->outputs[0].data, logits->data, shape_product(&logits->shape, 0, last),
          logits->shape.dims[last], op_variant(call), call->threads);
  return true;
}

static void set_loss_shapes(OpCall *call, const Shape *logits) {
  call->outputs[0].shape = SHAPE(logits->dims[0]);
  call->outputs[1].shape = *logits;
}

static CrossEntropy loss_problem(const OpCall *call) {
  const Tensor *gradients = &call->outputs[1];
  return (CrossEntropy){.type = gradients->type,
                        .rows = gradients->shape.dims[0],
                        .width = gradients->shape.dims[1],
                        .logits = call->inputs[0]->data,
                        .losses = call->outputs[0].data,
                        .gradients = gradients->data};
}

static bool infer_dense_loss(OpCall *call) {
  const Shape *logits = input_shape(call, 0), *labels = input_shape(call, 1);
  Shape both = shape_unknown(2);
  if (logits->rank != UNKNOWN && labels->rank != UNKNOWN) {
    REQUIRE(call, shape_broadcast(logits, labels, &both) && both.rank == 2,
            "logits of shape %s and labels of shape %s must broadcast to [batch, classes]",
            shape_text(logits).text, shape_text(labels).text);
  }
  if (!shape_check_size(&both, call->error)) return false;
  set_loss_shapes(call, &both);
  if (shape_is_known(&both) && !shape_equal(logits, labels)) {
    call->scratch_size = 2 * tensor_size(&call->outputs[1]);
  }
  return true;
}

// Gives `target`, filled with the tensor broadcast to the problem's shape.
static const void *broadcast_into(void *target, const Tensor *tensor, const CrossEntropy *problem) {
  const Shape *shape = &tensor->shape;
  const int64_t width = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
  StridedCopy copy;
  strided_begin(&copy, dtype_size(tensor->type));
  strided_add_axis(&copy, problem->rows, problem->width,
                   shape->rank == 2 && shape->dims[0] > 1 ? width : 0);
  strided_add_axis(&copy, problem->width, 1, width > 1);
  strided_copy(&copy, target, tensor->data, 1);
  return target;
}

static bool run_dense_loss(OpCall *call) {
  CrossEntropy problem = loss_problem(call);
  problem.labels = call->inputs[1]->data;
  const size_t size = tensor_size(&call->outputs[1]);
  if (size > 0 && !shape_equal(input_shape(call, 0), input_shape(call, 1))) {
    problem.logits = broadcast_into(call->scratch, call->inputs[0], &problem);
    problem.labels = broadcast_into((char *)call->scratch + size, call->inputs[1], &problem);
  }
  cross_entropy(&problem, call->threads);
  return true;
}

static bool infer_sparse_loss(OpCall *call) {
  Shape logits, labels;
  if (!input_of_rank(call, 0, 2, &logits) || !input_of_rank(call, 1, 1, &labels)) return false;
  REQUIRE(call, dims_compatible(logits.dims[0], labels.dims[0]),
          "logits of shape %s need one label a row, but the labels have shape %s",
          shape_text(&logits).text, shape_text(&labels).text);
  REQUIRE(call, logits.dims[1] != 0, "the logits must have at least one class");
  logits.dims[0] = MAX(logits.dims[0], labels.dims[0]);
  set_loss_shapes(call, &logits);
  call->scratch_size = (size_t)MAX(logits.dims[0], 0) * sizeof(int64_t);
  return true;
}

static bool run_sparse_loss(OpCall *call) {
  CrossEntropy problem = loss_problem(call);
  int64_t *classes = call->scratch;
  if (problem.rows == 0) return true;
  convert_elements(DT_INT64, classes, call->inputs[1]->type, call->inputs[1]->data, problem.rows);
  for (int64_t row = 0; row < problem.rows; row++) {
    REQUIRE(call, classes[row] >= 0 && classes[row] < problem.width,
            "labels[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", row,
            classes[row], problem.width);
  }
  problem.classes = classes;
  cross_entropy(&problem, call->threads);
  return true;
}

static const Op ops[] = {
    {"Softmax(logits: T) -> (softmax: T)", "T: floats",
     "Turns logits into probabilities along the last axis.", .infer = infer_softmax,
     .run = run_softmax, .flags = OP_WIDENS_HALVES | OP_IN_PLACE},
    {"LogSoftmax(logits: T) -> (logsoftmax: T)", "T: floats",
     "Turns logits into log-probabilities along the last axis.", .infer = infer_softmax,
     .run = run_softmax, .flags = OP_WIDENS_HALVES | OP_IN_PLACE, .variant = true},
    {"SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T)", "T: floats",
     "Gives each row's cross-entropy against a distribution, and its gradient.",
     .infer = infer_dense_loss, .run = run_dense_loss, .flags = OP_WIDENS_HALVES | OP_ANY_RANK},
    {"SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, backprop: T)",
     "T: floats; Tlabels: {int32, int64} = int64",
     "Gives each row's cross-entropy against one class, and its gradient.",
     .infer = infer_sparse_loss, .run = run_sparse_loss, .flags = OP_WIDENS_HALVES | OP_ANY_RANK},
};

OP_FAMILY(softmax, ops);
