// The caller's callbacks as bodies, and the outputs of what is built from them.
#pragma once

#include <beck/control.h>

#include "api/call.h"
#include "builder/body.h"

typedef struct {
  beck_scope scope;
  beck_body body;
  void *context;
  int input_count, output_count;
} Callback;

// The body borrows the callback.
Body body_of(Call *call, Callback *callback);

// The call's arena releases them.
Operand *new_outputs(Call *call, const beck_tensor *handles, int count);

// Shares them. Zeroes the handles if the call has failed.
void give_outputs(Call *call, const Operand *outputs, beck_tensor *handles, int count);
