// The engine's fused attention.
#include "ops/reduction/attention.h"

#include "ops/family.h"

static bool infer_attention(OpCall *call) {
  const Attr *plan = op_attr(call, "plan");
  REQUIRE(call, plan->string.size == sizeof(Attention), "'plan' must hold an Attention");
  Attention *attention = NEW_PARAMS(call, Attention);
  attention_from_attr(attention, plan);
  call->outputs[0].shape = *op_attr(call, "shape")->shape;
  call->scratch_size = attention_scratch_size(attention, call->threads);
  const HeadLayout *key = &attention->operands[ATTENTION_KEY], *output = &attention->output;
  call->flops = 2 * head_count(output) * output->rows.count * key->columns.count *
                (key->rows.count + output->columns.count);
  return true;
}

static bool run_attention(OpCall *call) {
  const void *operands[ATTENTION_OPERANDS];
  for (int i = 0, next = 0; i < ATTENTION_OPERANDS; i++) {
    operands[i] = attention_has(call->params, i) ? call->inputs[next++]->data : NULL;
  }
  attend(call->params, call->outputs[0].data, operands, call->scratch, call->threads);
  return true;
}

static const Op ops[] = {
    {"_Attention(operands: T) -> (output: float)", "T: list(type) >= 3; plan: string; shape: shape",
     "Scaled dot-product attention, on heads that are read and written where they lie.",
     .infer = infer_attention, .run = run_attention},
};

OP_FAMILY(attention, ops);
