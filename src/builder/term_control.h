// Branches, loops and assertions over terms.
#pragma once

#include "builder/term.h"

// Code that fills `outputs` with terms of the sheet, whose builder is the body's meanwhile. It may
// use terms from outside.
typedef struct {
  void (*write)(Sheet *sheet, const void *context, const Term *inputs, Term *outputs);
  const void *context;
} TermBody;

// Both give their outputs, or NULL once anything has failed. A branch has no inputs.
Term *term_cond(Term condition, TermBody if_true, TermBody if_false, int output_count);
Term *term_while(Sheet *sheet, TermBody condition, TermBody step, Terms initial);

// `x`, for a run in which the scalar `holds` is true. Any other fails with the message.
Term term_asserting(Term x, Term holds, const char *message);
