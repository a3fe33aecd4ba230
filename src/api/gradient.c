// Tapes and gradients.
#include <beck/gradient.h>

#include "api/graph.h"
#include "api/terms.h"
#include "autodiff/tape.h"
#include "ops/variable.h"

beck_scope beck_tape_open(beck_scope scope) {
  CALL(scope);
  if (call_recording(call)) return beck_scope_nest(scope);
  Builder *inner = call_builder(call);
  return give_scope(call, inner ? tape_create(inner, call->error) : NULL);
}

static void append_name(Error *error, Term x, int index) {
  const Tensor *tensor = term_tensor(x);
  Error ignored;
  const Variable *variable =
      tensor->type == DT_RESOURCE && tensor->data ? variable_of(tensor, &ignored) : NULL;
  if (x->node || variable) {
    error_append(error, "'%s'", variable ? variable->name : x->node->name);
  } else {
    error_append(error, "tensor %d (%s %s)", index, dtype_name(tensor->type),
                 shape_text(&tensor->shape).text);
  }
}

static void check_connected(Call *call, Terms xs, const Gradient *gradients) {
  for (int i = 0; i < xs.count; i++) {
    if (gradients[i].values) continue;
    if (call_ok(call)) {
      error_set(call->error, CODE_INVALID_ARGUMENT, "the loss is not connected to ");
    } else {
      error_append(call->error, ", ");
    }
    append_name(call->error, xs.items[i], i);
  }
  if (call_ok(call)) return;
  error_append(call->error,
               ": gradients flow only through floating-point ops of this tape or graph");
}

// The request gives all but `xs`.
static void differentiate(Call *call, Sheet *sheet, const beck_gradient_request *request, Terms xs,
                          beck_tensor *values, beck_tensor *rows) {
  const Terms ys = pin_terms(call, sheet, request->ys, request->y_count);
  const Terms seeds = request->seeds ? pin_terms(call, sheet, request->seeds, ys.count) : NO_TERMS;
  Gradient *gradients =
      check_array(call, values, xs.count, "gradients") ? CALL_NEW(call, Gradient, xs.count) : NULL;
  if (!gradients || !xs.items) return;
  if (tape_inner(sheet->builder)) {
    tape_gradients(sheet, sheet->builder, ys, seeds.items, xs, gradients);
  } else if (CHECK(call, call_recording(call),
                   "gradients need a graph scope, or one from beck_tape_open")) {
    graph_gradients(sheet, ys, seeds.items, xs, gradients);
  }
  if (call_ok(call) && !request->allows_unconnected) check_connected(call, xs, gradients);
  for (int i = 0; i < xs.count && call_ok(call); i++) {
    values[i] =
        give_term(call, rows ? gradients[i].values : gradient_dense(gradients[i], xs.items[i]));
    if (rows) rows[i] = give_term(call, gradients[i].indices);
  }
}

void beck_differentiate(beck_scope scope, const beck_gradient_request *request,
                        beck_tensor *gradients, beck_tensor *rows) {
  CALL(scope);
  check_given(call, request, "the request");
  if (!request) return;
  Sheet *sheet = call_sheet(call, scope);
  differentiate(call, sheet, request, pin_terms(call, sheet, request->xs, request->x_count),
                gradients, rows);
  zero_on_failure(call, gradients, request->x_count);
  zero_on_failure(call, rows, request->x_count);
}

void beck_gradients(beck_scope scope, beck_tensor y, const beck_tensor *xs, int count,
                    beck_tensor *gradients) {
  beck_differentiate(scope, &(beck_gradient_request){&y, 1, .xs = xs, .x_count = count}, gradients,
                     NULL);
}

beck_tensor beck_gradient(beck_scope scope, beck_tensor y, beck_tensor x) {
  beck_tensor gradient;
  beck_gradients(scope, y, &x, 1, &gradient);
  return gradient;
}

void beck_variable_gradients(beck_scope scope, beck_tensor y, const beck_variable *variables,
                             int count, beck_tensor *gradients) {
  CALL(scope);
  Sheet *sheet = call_sheet(call, scope);
  Term *xs = check_array(call, variables, count, "variables") ? CALL_NEW(call, Term, count) : NULL;
  for (int i = 0; xs && i < count; i++) {
    const Slot *slot = pin(call, variables[i].id, KIND_VARIABLE);
    if (slot) xs[i] = term_of(sheet, &slot->operand);
  }
  differentiate(call, sheet, &(beck_gradient_request){.ys = &y, .y_count = 1}, (Terms){xs, count},
                gradients, NULL);
  zero_on_failure(call, gradients, count);
}
