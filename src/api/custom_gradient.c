// Gradients that the caller writes.
#include <beck/gradient.h>

#include "api/callback.h"
#include "api/graph.h"
#include "api/terms.h"
#include "autodiff/custom.h"
#include "autodiff/rule.h"
#include "autodiff/tape.h"

typedef struct {
  Object object;
  CustomRule rule;
  Callback callback;  // Its scope is that of each call for gradients.
} CallerRule;

static void destroy_rule(Object *object) { mem_free(object); }

static const ObjectKind rule_kind = {"custom gradient", .destroy = destroy_rule};

static void write_rule(const CustomRule *rule, Backward *backward) {
  Callback callback =
      ((const CallerRule *)((const char *)rule - offsetof(CallerRule, rule)))->callback;
  callback.scope = ((const CallSheet *)backward->sheet)->scope;
  CALL(callback.scope);
  differentiate_by_body(backward, body_of(call, &callback));
}

static void put_on_tapes(Call *call, Builder *tape, Callback backward, const Operand **inputs,
                         Operand *outputs, int output_count) {
  CallerRule *own = check_memory(call, MEM_NEW(CallerRule, 1));
  if (!own) return;
  *own = (CallerRule){.rule.write = write_rule, .callback = backward};
  object_init(&own->object, &rule_kind);
  tape_record_custom(tape, &own->rule, &own->object, inputs, backward.output_count, outputs,
                     output_count, call->error);
  object_release(&own->object);
}

void beck_custom_gradient(beck_scope scope, beck_body forward, beck_body backward, void *context,
                          const beck_tensor *inputs, int input_count, beck_tensor *outputs,
                          int output_count) {
  CALL(scope);
  const Operand **arguments = pin_operands(call, inputs, input_count);
  Operand *results = new_outputs(call, outputs, output_count);
  Callback back = {scope, backward, context, results ? input_count + 2 * output_count : 0,
                   input_count};
  const Body there = body_of(call, &(Callback){scope, forward, context, input_count, output_count});
  const Body home = body_of(call, &back);
  Builder *builder = call_builder(call), *untaped = builder;
  while (tape_inner(untaped)) untaped = tape_inner(untaped);
  if (builder && there.run(there.context, untaped, arguments, results, call->error)) {
    if (tape_inner(builder)) put_on_tapes(call, builder, back, arguments, results, output_count);
    if (call_recording(call))
      record_custom_gradient(builder, home, arguments, results, output_count, call->error);
  }
  give_outputs(call, results, outputs, output_count);
}
