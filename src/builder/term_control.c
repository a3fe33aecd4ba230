// Branches, loops and assertions over terms.
#include "builder/term_control.h"

#include "builder/control.h"
#include "builder/recorder.h"

typedef struct {
  Sheet *sheet;
  TermBody body;
  int input_count, output_count;
} Adapter;

static bool run_adapter(void *context, Builder *builder, const Operand *const *inputs,
                        Operand *outputs, Error *error) {
  (void)error;  // The sheet's.
  const Adapter *adapter = context;
  Sheet *sheet = adapter->sheet;
  Term *terms = terms_create(sheet, adapter->input_count + adapter->output_count);
  if (!terms) return false;
  for (int i = 0; i < adapter->input_count; i++) terms[i] = term_of(sheet, inputs[i]);
  Term *results = terms + adapter->input_count;
  Builder *outer = sheet->builder;
  sheet->builder = builder;
  adapter->body.write(sheet, adapter->body.context, terms, results);
  sheet->builder = outer;
  for (int i = 0; i < adapter->output_count && !sheet->has_failed; i++)
    outputs[i] = operand_share(&results[i]->operand);
  return !sheet->has_failed;
}

static Body body_of(Adapter *adapter) {
  return (Body){run_adapter, adapter, adapter->input_count, adapter->output_count};
}

static Operand *new_operands(Sheet *sheet, int count) {
  Operand *operands =
      sheet->has_failed ? NULL : operands_create(count, &sheet->arena, sheet->error);
  return sheet_check(sheet, operands) ? operands : NULL;
}

static Term *terms_of(Sheet *sheet, const Operand *operands, int count) {
  Term *terms = terms_create(sheet, count);
  for (int i = 0; terms && i < count; i++) terms[i] = term_of(sheet, &operands[i]);
  return sheet->has_failed ? NULL : terms;
}

Term *term_cond(Term condition, TermBody if_true, TermBody if_false, int output_count) {
  Sheet *sheet = condition->sheet;
  Operand *outputs = new_operands(sheet, output_count);
  if (!outputs) return NULL;
  Adapter first = {sheet, if_true, 0, output_count}, second = {sheet, if_false, 0, output_count};
  sheet_check(sheet, builder_cond(sheet->builder, &condition->operand, body_of(&first),
                                  body_of(&second), NULL, outputs, sheet->error));
  return terms_of(sheet, outputs, output_count);
}

Term *term_while(Sheet *sheet, TermBody condition, TermBody step, Terms initial) {
  const int count = initial.count;
  const Operand **inputs = SHEET_NEW(sheet, const Operand *, count);
  Operand *outputs = new_operands(sheet, count);
  if (!outputs) return NULL;
  for (int i = 0; i < count; i++) inputs[i] = &initial.items[i]->operand;
  Adapter test = {sheet, condition, count, 1}, turn = {sheet, step, count, count};
  sheet_check(sheet, builder_while(sheet->builder, body_of(&test), body_of(&turn), inputs, outputs,
                                   sheet->error));
  return terms_of(sheet, outputs, count);
}

Term term_asserting(Term x, Term holds, const char *message) {
  Sheet *sheet = x->sheet;
  const Term assertion = OP("Assert", holds, term_text(sheet, message));
  Builder *outer = sheet->builder;
  if (sheet->has_failed || !recorder_settings(outer)) return x;
  Recording after = *recorder_settings(outer);
  after.controls = &assertion->node;
  after.control_count = 1;
  sheet->builder = sheet_hold(sheet, recorder_create(&after, sheet->error));
  const Term checked = OP("Identity", x);
  sheet->builder = outer;
  return checked;
}
