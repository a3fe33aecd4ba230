// Terms as a call's arguments and results.
#include "api/terms.h"

static void close_sheet(void *sheet) { sheet_close(sheet); }

Sheet *call_sheet(Call *call, beck_scope scope) {
  Builder *builder = call_builder(call);
  CallSheet *own = CALL_NEW(call, CallSheet, 1);
  if (!own) return NULL;
  own->scope = scope;
  sheet_open(&own->sheet, builder, call->error);
  return check_memory(call, arena_defer(&call->arena, close_sheet, own) ? &own->sheet : NULL);
}

Terms pin_terms(Call *call, Sheet *sheet, const beck_tensor *tensors, int count) {
  const Operand **operands = pin_operands(call, tensors, count);
  Term *terms = call_ok(call) ? terms_create(sheet, count) : NULL;
  for (int i = 0; terms && i < count; i++) terms[i] = term_of(sheet, operands[i]);
  return call_ok(call) ? (Terms){terms, count} : NO_TERMS;
}

beck_tensor give_term(Call *call, Term term) {
  return term && call_ok(call) ? give_share(call, &term->operand) : (beck_tensor){0};
}
