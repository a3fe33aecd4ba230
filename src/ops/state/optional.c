// Optionals: a tuple of tensors, or nothing. A branch hands its intermediate values to its gradient
// in them.
#include <inttypes.h>

#include "ops/family.h"
#include "ops/state/variant.h"

static bool run_from_value(OpCall *call) {
  Variant *optional = output_variant(call, &optional_kind, DT_INVALID, &(Shape){.rank = UNKNOWN});
  bool ok = optional;
  for (int i = 0; ok && i < call->input_count; i++) {
    ok = sequence_put(call, &optional->items, i, call->inputs[i]);
  }
  return ok;
}

static bool run_has_value(OpCall *call) {
  const Variant *optional = input_variant(call, 0, &optional_kind);
  if (optional) *(bool *)call->outputs[0].data = optional->items.length > 0;
  return optional;
}

static bool run_get_value(OpCall *call) {
  const Variant *optional = input_variant(call, 0, &optional_kind);
  if (!optional) return false;
  REQUIRE(call, optional->items.length > 0, "the optional has no value");
  REQUIRE(call, optional->items.length == call->output_count,
          "the optional has %" PRId64 " tensors, not %d", optional->items.length,
          call->output_count);
  for (int i = 0; i < call->output_count; i++) {
    if (!output_declared(call, i, sequence_item(&optional->items, i))) return false;
  }
  return true;
}

static const Op ops[] = {
    {"OptionalNone() -> (optional: variant)", "", "Makes an optional without a value.",
     .infer = infer_scalars, .run = run_from_value, .flags = OP_MAKES_OUTPUTS},
    {"OptionalFromValue(components: Toutput_types) -> (optional: variant)",
     "Toutput_types: list(type) >= 1", "Makes an optional that holds the tensors.",
     .infer = infer_scalars, .run = run_from_value, .flags = OP_MAKES_OUTPUTS | OP_ANY_RANK},
    {"OptionalHasValue(optional: variant) -> (has_value: bool)", "",
     "Tells whether an optional has a value.", .infer = infer_scalars, .run = run_has_value,
     .flags = OP_ANY_RANK},
    {"OptionalGetValue(optional: variant) -> (components: output_types)",
     "output_types: list(type) >= 1; output_shapes: list(shape) >= 1",
     "Gives the tensors that an optional holds.", .infer = infer_declared, .run = run_get_value,
     .flags = OP_MAKES_OUTPUTS | OP_ANY_RANK},
};
OP_FAMILY(optional, ops);
