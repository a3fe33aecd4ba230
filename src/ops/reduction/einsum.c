// Einsum.
#include "base/memory.h"
#include "kernels/batch_matmul.h"
#include "kernels/reduce.h"
#include "kernels/strided.h"
#include "ops/family.h"
#include "ops/reduction/contraction.h"

// Walks through the plan's steps. Without memory it only measures the scratch that they take.
typedef struct {
  const Contraction *plan;
  DType type;
  int threads;
  char *scratch;
  size_t used;
} Steps;

static void *take_bytes(Steps *steps, size_t size) {
  void *block = steps->scratch ? steps->scratch + steps->used : NULL;
  steps->used += align_to_cache_line(size);
  return block;
}

static void *take_array(Steps *steps, const Labels *labels) {
  const Shape shape = labels_shape(steps->plan, labels);
  return take_bytes(steps, (size_t)shape_count(&shape) * dtype_size(steps->type));
}

// Along the diagonal, if the label is repeated.
static int64_t label_stride(const Contraction *plan, const Labels *labels, int label) {
  int64_t total = 0, stride = 1;
  for (int i = labels->count - 1; i >= 0; i--) {
    if (labels->items[i] == label) total += stride;
    stride *= plan->sizes[labels->items[i]];
  }
  return total;
}

static void copy_by_label(const Steps *steps, void *target, const Labels *to, const void *source,
                          const Labels *from) {
  StridedCopy copy;
  strided_begin(&copy, dtype_size(steps->type));
  for (int i = 0; i < to->count; i++) {
    const int label = to->items[i];
    if (labels_find(to, label) < i) continue;
    strided_add_axis(&copy, steps->plan->sizes[label], label_stride(steps->plan, to, label),
                     label_stride(steps->plan, from, label));
  }
  strided_copy(&copy, target, source, steps->threads);
}

static const void *rearrange(Steps *steps, const Labels *to, const void *data, const Labels *from) {
  if (labels_equal(to, from)) return data;
  void *target = take_array(steps, to);
  if (target) copy_by_label(steps, target, to, data, from);
  return target;
}

static const void *sum_away(Steps *steps, const Labels *to, const void *data, const Labels *from) {
  if (labels_equal(to, from)) return data;
  ReduceAxes axes = {.rank = from->count};
  for (int i = 0; i < from->count; i++) {
    axes.dims[i] = steps->plan->sizes[from->items[i]];
    if (labels_find(to, from->items[i]) < 0) axes.reduced |= 1U << i;
  }
  void *target = take_array(steps, to);
  void *scratch = take_bytes(steps, reduce_scratch_size(REDUCE_SUM, steps->type, &axes));
  if (target) reduce(REDUCE_SUM, steps->type, &axes, target, data, scratch, steps->threads);
  return target;
}

static const void *prepare(Steps *steps, const OpCall *call, const ContractionOperand *operand) {
  const void *data = call->inputs[operand->input]->data;
  data = rearrange(steps, &operand->diagonal, data, &operand->given);
  data = sum_away(steps, &operand->summed, data, &operand->diagonal);
  return rearrange(steps, &operand->arranged, data, &operand->summed);
}

// Gives the plan's result. That is in `output` when the two have the same labels and it can be.
static const void *contract(Steps *steps, const OpCall *call, void *output) {
  const Contraction *plan = steps->plan;
  const void *left = prepare(steps, call, &plan->operands[0]);
  if (plan->operand_count == 1) return left;
  const void *right = prepare(steps, call, &plan->operands[1]);
  const BatchMatmul product = {.type = steps->type,
                               .rows = plan->rows,
                               .depth = plan->depth,
                               .columns = plan->columns,
                               .transposes_a = plan->operands[0].is_transposed,
                               .transposes_b = plan->operands[1].is_transposed,
                               .batch_rank = 1,
                               .batch = {{plan->batch, 1, 1}}};
  void *result =
      labels_equal(&plan->result, &plan->output) ? output : take_array(steps, &plan->result);
  void *scratch = take_bytes(steps, batch_matmul_scratch_size(&product, steps->threads));
  if (result) batch_matmul(&product, result, left, right, scratch, steps->threads);
  return result;
}

static bool inputs_have_elements(const OpCall *call) {
  return tensor_count(call->inputs[0]) > 0 && tensor_count(call->inputs[call->input_count - 1]) > 0;
}

static bool infer_einsum(OpCall *call) {
  const DType type = call->inputs[0]->type;
  REQUIRE(call, dtype_in(type, DTYPES_FLOAT | DTYPES_INTEGER | DTYPES_COMPLEX),
          "the inputs must be numbers, not %s", dtype_name(type));
  Contraction *plan = NEW_PARAMS(call, Contraction);
  const Shape *shapes[] = {input_shape(call, 0), input_shape(call, call->input_count - 1)};
  if (!contraction_plan(plan, &call->outputs[0].shape, op_attr(call, "equation")->string, shapes,
                        call->input_count, -1, call->error)) {
    return false;
  }
  if (!inputs_have_elements(call)) return true;
  Steps steps = {plan, type, call->threads, NULL, 0};
  contract(&steps, call, NULL);
  call->scratch_size = steps.used;
  if (plan->operand_count == 2) {
    call->flops = multiply_add_flops(plan->batch * plan->rows * plan->columns, plan->depth);
  }
  return true;
}

static bool run_einsum(OpCall *call) {
  const Contraction *plan = call->params;
  const Tensor *output = &call->outputs[0];
  const bool has_work = inputs_have_elements(call);
  if (!has_work || plan->output.count > plan->result.count) {
    memset(output->data, 0, tensor_size(output));
  }
  if (!has_work) return true;
  Steps steps = {plan, output->type, call->threads, call->scratch, 0};
  const void *result = contract(&steps, call, output->data);
  if (result != output->data) {
    copy_by_label(&steps, output->data, &plan->output, result, &plan->result);
  }
  return true;
}

static const Op ops[] = {
    {"Einsum(inputs: N * T) -> (output: T)", "equation: string; N: int >= 1; T: type",
     "Multiplies, sums and transposes one or two tensors as an equation of labelled axes says.",
     .infer = infer_einsum, .run = run_einsum, .flags = OP_WIDENS_HALVES},
};

OP_FAMILY(einsum, ops);
