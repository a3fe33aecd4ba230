// Branches and loops from C callbacks.
#include "builder/control.h"

#include "api/callback.h"

void beck_cond(beck_scope scope, beck_tensor condition, beck_body if_true, beck_body if_false,
               void *context, const beck_tensor *inputs, int input_count, beck_tensor *outputs,
               int output_count) {
  CALL(scope);
  const Body first = body_of(call, &(Callback){scope, if_true, context, input_count, output_count});
  const Body second =
      body_of(call, &(Callback){scope, if_false, context, input_count, output_count});
  const Operand *choice = pin_operand(call, condition);
  const Operand **arguments = pin_operands(call, inputs, input_count);
  Operand *results = new_outputs(call, outputs, output_count);
  Builder *builder = call_builder(call);
  if (builder) builder_cond(builder, choice, first, second, arguments, results, call->error);
  give_outputs(call, results, outputs, output_count);
}

void beck_while_loop(beck_scope scope, beck_body condition, beck_body step, void *context,
                     const beck_tensor *initial, int count, beck_tensor *results) {
  CALL(scope);
  const Body test = body_of(call, &(Callback){scope, condition, context, count, 1});
  const Body body = body_of(call, &(Callback){scope, step, context, count, count});
  const Operand **arguments = pin_operands(call, initial, count);
  Operand *outputs = new_outputs(call, results, count);
  Builder *builder = call_builder(call);
  if (builder) builder_while(builder, test, body, arguments, outputs, call->error);
  give_outputs(call, outputs, results, count);
}
