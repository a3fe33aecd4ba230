// Calling models.
#include <beck/model.h>

#include "api/model.h"
#include "api/terms.h"
#include "autodiff/tape.h"
#include "models/signature_replay.h"

static bool check_port_count(Call *call, Ports ports, const void *items, int count,
                             const char *what) {
  if (!check_array(call, items, count, what)) return false;
  if (count == ports.count) return true;
  error_set(call->error, CODE_INVALID_ARGUMENT, "the number of %s is %d, but the signature has %d",
            what, count, ports.count);
  for (int i = 0; i < ports.count; i++) {
    error_append(call->error, "%s'%s'", i ? ", " : ": ", ports.items[i].name);
  }
  return false;
}

static const Tensor **pin_inputs(Call *call, const Signature *signature, const beck_tensor *inputs,
                                 int count) {
  if (!signature || !check_port_count(call, signature->inputs, inputs, count, "inputs"))
    return NULL;
  const Tensor **tensors = CALL_SCRATCH(call, const Tensor *, count);
  for (int i = 0; tensors && i < count; i++) {
    tensors[i] = pin_tensor(call, inputs[i], signature->inputs.items[i].type);
  }
  return call_ok(call) ? tensors : NULL;
}

void beck_model_prepare(beck_scope scope, beck_model model, const beck_shape *shapes, int count) {
  CALL(scope);
  const Signature *signature = pin_signature(call, model);
  if (!signature ||
      (count && !check_port_count(call, signature->inputs, shapes, count, "shapes"))) {
    return;
  }
  Tensor *tensors = CALL_NEW(call, Tensor, count);
  const Tensor **inputs = CALL_NEW(call, const Tensor *, count);
  for (int i = 0; tensors && inputs && i < count; i++) {
    inputs[i] = &tensors[i];
    describe_tensor(call, (beck_type)signature->inputs.items[i].type, &shapes[i], &tensors[i]);
  }
  if (call_ok(call)) signature_prepare(signature, count ? inputs : NULL, call->error);
}

static bool is_on_tape(const Call *call) {
  return call_ok(call) && tape_inner(call->slot->scope.recorder);
}

// `feeds` are the tensors of `inputs`, with their types settled. `places` are as
// signature_replay's.
static void run_on_tape(Call *call, beck_scope scope, const Signature *signature,
                        const beck_tensor *inputs, const Tensor *const *feeds, const int *places,
                        beck_tensor *outputs, int count) {
  Sheet *sheet =
      signature_check_inputs(signature, feeds, call->error) ? call_sheet(call, scope) : NULL;
  const Terms given = pin_terms(call, sheet, inputs, signature->inputs.count);
  Term *arguments = CALL_NEW(call, Term, given.count);
  if (!arguments) return;
  for (int i = 0; i < given.count; i++) arguments[i] = term_cast(given.items[i], feeds[i]->type);
  const Term *results = signature_replay(sheet, signature, arguments, places, count, NULL);
  for (int i = 0; results && i < count; i++) outputs[i] = give_term(call, results[i]);
}

void beck_model_run(beck_scope scope, beck_model model, const beck_tensor *inputs, int input_count,
                    beck_tensor *outputs, int output_count) {
  CALL(scope);
  const Signature *signature = pin_signature(call, model);
  const Tensor **feeds = pin_inputs(call, signature, inputs, input_count);
  Tensor *results =
      feeds && check_port_count(call, signature->outputs, outputs, output_count, "outputs")
          ? CALL_NEW(call, Tensor, output_count)
          : NULL;
  if (results && is_on_tape(call)) {
    run_on_tape(call, scope, signature, inputs, feeds, NULL, outputs, output_count);
  } else if (results && signature_run(signature, feeds, results, NULL, call->error)) {
    for (int i = 0; i < output_count; i++) outputs[i] = give_tensor(call, &results[i]);
  }
  zero_on_failure(call, outputs, output_count);
}

beck_tensor beck_model_call(beck_scope scope, beck_model model, beck_tensor input) {
  beck_tensor output;
  beck_model_run(scope, model, &input, 1, &output, 1);
  return output;
}

static const Tensor **pin_named_inputs(Call *call, const Signature *signature,
                                       const beck_named_tensor *inputs, int count) {
  if (!signature || !check_array(call, inputs, count, "inputs")) return NULL;
  const Tensor **tensors = CALL_NEW(call, const Tensor *, signature->inputs.count);
  for (int i = 0; tensors && i < count && check_given(call, inputs[i].name, "an input's name");
       i++) {
    const int place = signature_find_input(signature, inputs[i].name, call->error);
    if (place >= 0 && CHECK(call, !tensors[place], "input '%s' is given twice", inputs[i].name)) {
      tensors[place] = pin_tensor(call, inputs[i].tensor, signature->inputs.items[place].type);
    }
  }
  return call_ok(call) && signature_check_inputs(signature, tensors, call->error) ? tensors : NULL;
}

static const int *find_outputs(Call *call, const Signature *signature,
                               const beck_named_tensor *outputs, int count) {
  int *places = check_array(call, outputs, count, "outputs") ? CALL_NEW(call, int, count) : NULL;
  for (int i = 0; places && i < count && check_given(call, outputs[i].name, "an output's name");
       i++) {
    places[i] = signature_find_output(signature, outputs[i].name, call->error);
  }
  return call_ok(call) ? places : NULL;
}

static void run_named_on_tape(Call *call, beck_scope scope, const Signature *signature,
                              const beck_named_tensor *inputs, int input_count,
                              const Tensor *const *feeds, const int *places,
                              beck_named_tensor *outputs, int count) {
  beck_tensor *ordered = CALL_NEW(call, beck_tensor, input_count),
              *results = CALL_NEW(call, beck_tensor, count);
  for (int i = 0; results && i < input_count; i++)
    ordered[signature_find_input(signature, inputs[i].name, call->error)] = inputs[i].tensor;
  if (results) run_on_tape(call, scope, signature, ordered, feeds, places, results, count);
  for (int i = 0; i < count; i++) outputs[i].tensor = call_ok(call) ? results[i] : (beck_tensor){0};
}

void beck_model_run_named(beck_scope scope, beck_model model, const beck_named_tensor *inputs,
                          int input_count, beck_named_tensor *outputs, int output_count) {
  CALL(scope);
  const Signature *signature = pin_signature(call, model);
  const Tensor **feeds = pin_named_inputs(call, signature, inputs, input_count);
  const int *places = find_outputs(call, signature, outputs, output_count);
  if (is_on_tape(call)) {
    run_named_on_tape(call, scope, signature, inputs, input_count, feeds, places, outputs,
                      output_count);
    return;
  }
  Program *program =
      places ? signature_program_for(signature, places, output_count, call->error) : NULL;
  Tensor *results = CALL_NEW(call, Tensor, output_count);
  const bool has_run =
      program && results && program_run(program, feeds, results, NULL, call->error);
  for (int i = 0; outputs && i < output_count; i++) {
    outputs[i].tensor = has_run ? give_tensor(call, &results[i]) : (beck_tensor){0};
  }
}

static bool overlap(const Tensor *a, const Tensor *b) {
  const uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
  return a_start <= b_start ? b_start - a_start < tensor_size(a) && tensor_count(b)
                            : a_start - b_start < tensor_size(b) && tensor_count(a);
}

static bool check_buffer(Call *call, const Signature *signature, const Tensor *const *feeds,
                         const Tensor *buffers, int place) {
  const Tensor *buffer = &buffers[place];
  const char *name = signature->outputs.items[place].name;
  bool overlaps = false;
  for (int i = 0; i < signature->inputs.count; i++) overlaps |= overlap(buffer, feeds[i]);
  for (int i = 0; i < place; i++) overlaps |= overlap(buffer, &buffers[i]);
  return CHECK(call, buffer->storage->is_wrapped,
               "output '%s' must be made by beck_tensor_wrap, since no other tensor may change",
               name) &&
         CHECK(call, !overlaps, "output '%s' overlaps another tensor of the call", name);
}

void beck_model_run_into(beck_scope scope, beck_model model, const beck_tensor *inputs,
                         int input_count, const beck_tensor *outputs, int output_count) {
  CALL(scope);
  const Signature *signature = pin_signature(call, model);
  const Tensor **feeds = pin_inputs(call, signature, inputs, input_count);
  if (!feeds || !check_port_count(call, signature->outputs, outputs, output_count, "outputs"))
    return;
  Tensor *buffers = CALL_SCRATCH(call, Tensor, output_count);
  for (int i = 0; buffers && i < output_count; i++) {
    const Tensor *buffer = pin_tensor(call, outputs[i], DT_INVALID);
    if (!buffer) return;
    buffers[i] = *buffer;
    check_buffer(call, signature, feeds, buffers, i);
  }
  if (call_ok(call)) signature_run(signature, feeds, buffers, NULL, call->error);
}

static void cancel(Object *object) {
  session_cancel(model_session(((SharedModel *)object)->model));
}

void beck_model_cancel(beck_model model) { visit_object(model.id, KIND_MODEL, cancel); }
