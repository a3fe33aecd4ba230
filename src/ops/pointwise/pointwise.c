// Shape rules and execution for the element-wise ops.
#include "ops/pointwise/pointwise.h"

// Fills the formula in place: reading it back whole, just after its bytes were set, would stall.
ALWAYS_INLINE void set_formula(Formula *formula, const OpDef *def, Attrs attrs, DType type,
                               DType result_type) {
  formula->operation = (uint8_t)def->op.variant;
  formula->type = (uint8_t)type;
  formula->result_type = (uint8_t)result_type;
  formula->constant = 0;
  switch (def->op.variant) {
    case DO_COPY: formula->operation = (uint8_t)attrs_find(attrs, "kind")->integer; break;
    case DO_LEAKY_RELU:
    case DO_LEAKY_RELU_GRAD: formula->constant = attrs_find(attrs, "alpha")->real; break;
    case DO_APPROXIMATE_EQUAL: formula->constant = attrs_find(attrs, "tolerance")->real; break;
    case DO_LEFT_SHIFT:
    case DO_RIGHT_SHIFT: formula->constant = (float)(8 * dtype_size(type) - 1); break;
    default: break;
  }
}

bool op_as_formula(const OpDef *def, Attrs attrs, DType type, DType result_type, Formula *formula) {
  const Attr *is_strict = attrs_find(attrs, "incompatible_shape_error");
  if (!def || (is_strict && !is_strict->boolean)) return false;
  const bool is_plain_cast =
      same_text(def->name, "Cast") && !attrs_find(attrs, "Truncate")->boolean;
  if (!is_plain_cast && def->op.infer != infer_broadcasting && def->op.infer != infer_matching) {
    return false;
  }
  set_formula(formula, def, attrs, type, result_type);
  return true;
}

void plan_formula(OpCall *call, const Shape *const *shapes) {
  const Tensor *output = &call->outputs[0];
  if (!shape_is_known(&output->shape)) return;
  const int count = call->input_count;
  ChainSource sources[3];
  for (int i = 0; i < count; i++) {
    const Shape *shape = shapes ? shapes[i] : input_shape(call, i);
    if (!shape_is_known(shape)) return;
    sources[i] = (ChainSource){.shape = shape, .type = call->inputs[i]->type};
  }
  const Attrs attrs = {call->attrs, call->def->attr_count};
  Chain *chain = new_chain(call, 1);
  ChainStep *step = &chain->steps[0];
  *step = (ChainStep){.operands = {0, count > 1 ? 1 : 0, count > 2 ? 2 : 0}};
  set_formula(&step->formula, call->def, attrs, call->inputs[count - 1]->type, output->type);
  chain_plan(chain, &output->shape, sources);
}

bool infer_broadcasting(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  for (int i = 1; i < call->input_count; i++) {
    const Shape *other = input_shape(call, i);
    if (shape_equal(shape, other)) continue;
    if (shape_broadcast(shape, other, shape)) {
      if (!shape_check_size(shape, call->error)) return false;
      continue;
    }
    const Attr *is_strict = op_attr(call, "incompatible_shape_error");
    REQUIRE(
        call, is_strict && !is_strict->boolean,
        "shapes %s and %s do not broadcast; from the last dimension back, sizes must be equal or 1",
        shape_text(shape).text, shape_text(other).text);
    *shape = (Shape){0};
    new_chain(call, 0);
    return true;
  }
  if (shape_is_known(shape)) {
    plan_formula(call, NULL);
  } else if (op_attr(call, "incompatible_shape_error") &&
             !op_flag(call, "incompatible_shape_error") && input_shape(call, 0)->rank > 0 &&
             input_shape(call, 1)->rank > 0) {
    shape->rank = UNKNOWN;
  }
  return true;
}

bool merge_input_shapes(OpCall *call, int first) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, first);
  for (int i = first + 1; i < call->input_count; i++) {
    REQUIRE(call, shape_merge(shape, input_shape(call, i)),
            "input %d has shape %s, but must have that of input %d, %s", i,
            shape_text(input_shape(call, i)).text, first, shape_text(shape).text);
  }
  return true;
}

bool infer_matching(OpCall *call) {
  if (!merge_input_shapes(call, 0)) return false;
  plan_formula(call, NULL);
  return true;
}

bool report_outcome(OpCall *call, Outcome outcome) {
  if (outcome == FORMULA_DONE) return true;
  if (outcome == FORMULA_OUT_OF_MEMORY) return out_of_memory(call->error);
  REQUIRE(call, outcome != FORMULA_DIVISION_BY_ZERO, "integer division by zero");
  REQUIRE(call, outcome != FORMULA_NEGATIVE_POWER,
          "an integer cannot be raised to a negative power; cast it to a float first");
  return FAIL(call->error, CODE_UNIMPLEMENTED, "the op is not defined for %s",
              dtype_name(call->inputs[0]->type));
}

bool run_chain(OpCall *call) {
  const Chain *chain = call->params;
  if (chain->step_count == 0) {  // A lenient comparison of shapes that do not broadcast.
    *(bool *)call->outputs[0].data = op_variant(call) == DO_NOT_EQUAL;
    return true;
  }
  const void *inputs[CHAIN_MAX_INPUTS];
  void *outputs[CHAIN_MAX_OUTPUTS];
  for (int i = 0; i < call->input_count; i++) inputs[i] = call->inputs[i]->data;
  for (int i = 0; i < call->output_count; i++) outputs[i] = call->outputs[i].data;
  return report_outcome(call, chain_run(chain, outputs, inputs, call->threads));
}
