// Gradients that a body gives.
#include "autodiff/custom.h"

void give_checked(Backward *backward, int input, Term gradient) {
  const Term x = backward->x[input];
  if (!backward->wants[input]) return;
  if (!dtype_in(term_type(x), DTYPES_OBJECT))
    gradient = shaped_like(gradient, x, "a custom gradient");
  backward->dx[input].values = OP("Identity", gradient);  // It may be a constant.
}

void differentiate_by_body(Backward *backward, Body gradient) {
  Sheet *sheet = backward->sheet;
  const int x_count = backward->step->input_count, y_count = backward->step->output_count;
  const Operand **inputs = SHEET_NEW(sheet, const Operand *, gradient.input_count);
  if (!inputs) return;
  for (int i = 0; i < x_count; i++) inputs[i] = &backward->x[i]->operand;
  for (int i = 0; i < y_count; i++) {
    inputs[x_count + i] = &backward->y[i]->operand;
    inputs[x_count + y_count + i] = &rule_dy(backward, i)->operand;
  }
  Operand *outputs =
      sheet->has_failed ? NULL : operands_create(x_count, &sheet->arena, sheet->error);
  if (!sheet_check(sheet, outputs && gradient.run(gradient.context, sheet->builder, inputs, outputs,
                                                  sheet->error)))
    return;
  for (int i = 0; i < x_count; i++) give_checked(backward, i, term_of(sheet, &outputs[i]));
}

static const Function *add_function(Sheet *sheet, Library *library, const Graph *graph,
                                    FunctionSpec spec) {
  spec.appends_hash = spec.orders_stateful_nodes = true;
  const Function *function =
      sheet->has_failed ? NULL : library_add_part(library, graph, &spec, sheet->error);
  return sheet_check(sheet, function) ? function : NULL;
}

// The call takes the inputs, the outputs and what the body captured. Its gradient function takes
// those and then the seeds, and gives any value for all but the inputs.
static const Function *add_functions(Sheet *sheet, Library *library, const Graph *body, int x_count,
                                     int y_count) {
  const int seeds_begin = x_count + y_count, total = body->parameters.count,
            taken = total - y_count;
  Value *inputs = SHEET_NEW(sheet, Value, total), *results = SHEET_NEW(sheet, Value, taken);
  if (!results) return NULL;
  for (int i = 0; i < total; i++) {
    const int place = i < seeds_begin ? i : i < taken ? i + y_count : i - taken + seeds_begin;
    inputs[i] = node_output(body->parameters.items[place], 0);
    if (i < taken) results[i] = i < x_count ? body->results.items[i] : inputs[i];
  }
  const FunctionSpec back = {"custom_gradient", .inputs = {inputs, total},
                             .outputs = {results, taken}};
  const Function *gradient = add_function(sheet, library, body, back);
  if (!gradient) return NULL;
  const FunctionSpec pass = {function_signature(gradient)->name, .lists_nodes = true,
                             .inputs = {inputs, taken}, .outputs = {inputs + x_count, y_count}};
  const Function *function = add_function(sheet, library, body, pass);
  return function && sheet_check(sheet,
                                 library_set_gradient(library, function_signature(function)->name,
                                                      pass.name, sheet->error))
             ? function
             : NULL;
}

static Term call_with_gradient(Sheet *sheet, Body gradient, const Operand *const *inputs,
                               const Operand *outputs, int y_count) {
  const int x_count = gradient.output_count;
  Parameter *parameters = SHEET_NEW(sheet, Parameter, gradient.input_count);
  for (int i = 0; parameters && i < gradient.input_count; i++) {
    const Tensor *tensor =
        operand_tensor(i < x_count ? inputs[i] : &outputs[(i - x_count) % y_count]);
    parameters[i] = (Parameter){tensor->type, tensor->shape, NULL};
  }
  const Canvas *canvas = parameters ? body_record(sheet->builder, gradient, parameters, NULL,
                                                  &sheet->arena, sheet->error)
                                    : NULL;
  Library *library = canvas ? library_in_arena(&sheet->arena, sheet->error) : NULL;
  if (!sheet_check(sheet, library) || !library) return &sheet->failure;
  const Function *function = add_functions(sheet, library, canvas->graph, x_count, y_count);
  const int count = x_count + y_count + canvas->captures.count;
  Term *arguments = terms_create(sheet, count);
  if (!arguments) return &sheet->failure;
  for (int i = 0; i < x_count; i++) arguments[i] = term_of(sheet, inputs[i]);
  for (int i = 0; i < count - x_count; i++) {
    const Operand *source =
        i < y_count ? &outputs[i] : &canvas->captures.items[i - y_count]->source;
    arguments[x_count + i] = OP("StopGradient", term_of(sheet, source));
  }
  return term_apply_def(sheet, function_signature(function), (Terms){arguments, count}, NO_ATTRS,
                        library);
}

bool record_custom_gradient(Builder *recorder, Body gradient, const Operand *const *inputs,
                            Operand *outputs, int output_count, Error *error) {
  if (!output_count) return true;
  Sheet sheet;
  sheet_open(&sheet, recorder, error);
  const Term first = call_with_gradient(&sheet, gradient, inputs, outputs, output_count);
  for (int i = 0; i < output_count; i++) {
    const Attrs shape = ATTRS(shape_attr("shape", &operand_tensor(&outputs[i])->shape));
    const Term output = OP_WITH("EnsureShape", shape, term_output(first, i));
    if (sheet.has_failed) break;
    operand_release(&outputs[i]);
    outputs[i] = operand_share(&output->operand);
  }
  return sheet_close(&sheet);
}
