// The op that element-wise work is fused into.
#include "ops/pointwise/fused.h"

#include "ops/pointwise/pointwise.h"

static bool infer_fused(OpCall *call) {
  const Shape *shape = op_attr(call, "shape")->shape;
  const Attr *constants = op_attr(call, "constants");
  const int64_t *fields = op_attr(call, "steps")->integers;
  const int64_t *first_columns = op_attr(call, "first_columns")->integers;
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = *shape;

  ChainSource sources[CHAIN_MAX_INPUTS];
  uint8_t types[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS] = {0};
  for (int i = 0; i < call->input_count; i++) {
    const Tensor *input = call->inputs[i];
    sources[i] = (ChainSource){&input->shape, input->type, first_columns[i] != WHOLE_INPUT,
                               first_columns[i]};
    types[i] = (uint8_t)input->type;
  }
  Chain *chain = new_chain(call, constants->count);
  for (int i = 0; i < chain->step_count; i++, fields += STEP_FIELD_COUNT) {
    ChainStep *step = &chain->steps[i];
    for (int k = 0; k < 3; k++) step->operands[k] = (uint8_t)fields[STEP_OPERANDS + k];
    step->output = (int8_t)fields[STEP_OUTPUT];
    step->formula = (Formula){(uint8_t)fields[STEP_OPERATION], types[step->operands[1]],
                              (uint8_t)fields[STEP_RESULT_TYPE], constants->reals[i]};
    types[call->input_count + i] = step->formula.result_type;
  }
  chain_plan(chain, shape, sources);
  return true;
}

static const Op ops[] = {
    {"_Pointwise(inputs: Tin) -> (outputs: Tout)",
     "Tin: list(type); Tout: list(type); shape: shape; steps: list(int); constants: list(float); "
     "first_columns: list(int)",
     "Runs a chain of element-wise formulas, of which the last gives output 0.",
     .infer = infer_fused, .run = run_chain, .flags = OP_IN_PLACE},
};

OP_FAMILY(fused, ops);
