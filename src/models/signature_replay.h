// Runs a signature op by op, with the model's own variables, so that a tape sees all of it.
#pragma once

#include "builder/term.h"
#include "models/model.h"

// Gives the term that is to stand for a variable's handle.
typedef struct {
  Term (*find)(void *context, Variable *variable);
  void *context;
} HandleSource;

// The variables and other resources that the outputs need, in the graph's order.
Values signature_state(Sheet *sheet, const Signature *signature);

// Takes one term for each input, and gives one for each of the outputs at these places, or for all
// if `places` is NULL. `handles` may be NULL. NULL once anything has failed.
Term *signature_replay(Sheet *sheet, const Signature *signature, const Term *inputs,
                       const int *places, int count, const HandleSource *handles);
