// Runs the caller's callbacks in scopes of their own.
#include "api/callback.h"

static void lend_inputs(beck_scope scope, const Operand *const *inputs, beck_tensor *handles,
                        int count) {
  CALL(scope);
  for (int i = 0; i < count; i++) handles[i] = give_share(call, inputs[i]);
}

static bool run_callback(void *context, Builder *builder, const Operand *const *inputs,
                         Operand *outputs, Error *error) {
  const Callback *callback = context;
  CALL(callback->scope);
  if (!call->slot) return FAIL(error, CODE_CANCELLED, "the scope was closed");
  const beck_scope inner = give_scope(call, (Builder *)object_retain(&builder->object));
  beck_tensor *given = CALL_NEW(call, beck_tensor, callback->input_count);
  beck_tensor *taken = CALL_NEW(call, beck_tensor, callback->output_count);
  if (given && taken) lend_inputs(inner, inputs, given, callback->input_count);
  if (call_ok(call)) callback->body(inner, given, taken, callback->context);
  for (int i = 0; taken && call_ok(call) && i < callback->output_count; i++) {
    const Operand *output = pin_operand(call, taken[i]);
    if (output) outputs[i] = operand_share(output);
    if (!output) error_add_context(error, "output %d of the callback", i);
  }
  beck_scope_close(inner);
  return call_ok(call);
}

Body body_of(Call *call, Callback *callback) {
  CHECK(call, callback->body, "a callback is NULL");
  return (Body){run_callback, callback, callback->input_count, callback->output_count};
}

Operand *new_outputs(Call *call, const beck_tensor *handles, int count) {
  return check_array(call, handles, count, "outputs")
             ? operands_create(count, &call->arena, call->error)
             : NULL;
}

void give_outputs(Call *call, const Operand *outputs, beck_tensor *handles, int count) {
  for (int i = 0; outputs && call_ok(call) && i < count; i++) {
    handles[i] = give_share(call, &outputs[i]);
  }
  zero_on_failure(call, handles, count);
}
