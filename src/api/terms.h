// Sheets that last as a call does, and terms as its arguments and results.
#pragma once

#include "api/call.h"
#include "builder/term.h"

typedef struct {
  Sheet sheet;
  beck_scope scope;  // For callbacks.
} CallSheet;

// Over the scope's builder, with the call's error. NULL if the call has failed.
Sheet *call_sheet(Call *call, beck_scope scope);

// None if the call has failed.
Terms pin_terms(Call *call, Sheet *sheet, const beck_tensor *tensors, int count);

// A zeroed handle for NULL.
beck_tensor give_term(Call *call, Term term);
