// Sums of many tensors, and of a tensor and a bias.
#include <inttypes.h>

#include "base/pace.h"
#include "base/parallel.h"
#include "ops/pointwise/pointwise.h"
#include "ops/state/variant.h"

static bool infer_bias_add(OpCall *call) {
  Shape *shape = &call->outputs[0].shape, bias;
  *shape = *input_shape(call, 0);
  if (!input_of_rank(call, 1, 1, &bias)) return false;
  if (shape->rank == UNKNOWN) return true;
  REQUIRE(call, shape->rank >= 2, "the value has shape %s, but needs at least 2 dimensions",
          shape_text(shape).text);
  const int axis = op_attr_is(call, "data_format", "NCHW") ? 1 : shape->rank - 1;
  REQUIRE(call, dims_compatible(bias.dims[0], shape->dims[axis]),
          "the bias has %" PRId64 " elements, but the value, of shape %s, has %" PRId64 " channels",
          bias.dims[0], shape_text(shape).text, shape->dims[axis]);
  shape->dims[axis] = MAX(shape->dims[axis], bias.dims[0]);
  while (bias.rank < shape->rank - axis) bias.dims[bias.rank++] = 1;
  plan_formula(call, (const Shape *[]){shape, &bias});
  return true;
}

static bool infer_sum(OpCall *call) {
  if (!merge_input_shapes(call, 0)) return false;
  Shape *shape = &call->outputs[0].shape;
  const Attr *declared = op_attr(call, "shape");
  REQUIRE(call, !declared || shape_merge(shape, declared->shape),
          "the inputs have shape %s, but the attribute says %s", shape_text(shape).text,
          shape_text(declared->shape).text);
  if (call->input_count == 1) outputs_view_input(call, 0);
  return true;
}

enum { SUM_TILE = 16 * FORMULA_BLOCK };

static void sum_tiles(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Tensor *output = &call->outputs[0];
  const int64_t count = tensor_count(output);
  Pace pace = {0};
  for (int64_t start = begin * SUM_TILE; start < end * SUM_TILE; start += SUM_TILE) {
    if (!keeps_going(&pace, (int64_t)SUM_TILE * call->input_count)) return;
    const size_t offset = (size_t)start * dtype_size(output->type);
    char *sum = (char *)output->data + offset;
    const char *so_far = (const char *)call->inputs[0]->data + offset;
    for (int i = 1; i < call->input_count; i++, so_far = sum) {
      const char *term = (const char *)call->inputs[i]->data + offset;
      formula_apply(formula_of(DO_ADD, output->type), sum, so_far, term, so_far,
                    MIN(SUM_TILE, count - start));
    }
  }
}

static bool run_sum(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  if (output->type == DT_VARIANT) return run_variant_sum(call);
  const int64_t cost = formula_cost(formula_of(DO_ADD, output->type)) * (SUM_TILE / FORMULA_BLOCK) *
                       call->input_count;
  parallel_ranges(call->threads, divide_up(tensor_count(output), SUM_TILE), cost, sum_tiles, call);
  return true;
}

static const Op ops[] = {
    {"BiasAdd(value: T, bias: T) -> (output: T)",
     "T: numbertype; data_format: {'NHWC', 'NCHW'} = 'NHWC'", "Adds a number to each channel.",
     infer_bias_add, run_chain, OP_IN_PLACE | OP_ANY_RANK, DO_ADD},
    {"BiasAddV1(value: T, bias: T) -> (output: T)", "T: numbertype",
     "Is an older name for BiasAdd, with the channels last.", infer_bias_add, run_chain,
     OP_IN_PLACE | OP_ANY_RANK, DO_ADD},
    {"AddN(inputs: N * T) -> (sum: T)", "N: int >= 1; T: {numbertype, variant}",
     "Adds tensors of one shape.", .infer = infer_sum, .run = run_sum, .flags = OP_ANY_RANK},
    {"AccumulateNV2(inputs: N * T) -> (sum: T)", "N: int >= 1; T: numbertype; shape: shape",
     "Is AddN with a declared shape.", .infer = infer_sum, .run = run_sum, .flags = OP_ANY_RANK},
};

OP_FAMILY(sums, ops);
