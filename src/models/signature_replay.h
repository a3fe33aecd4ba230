// Runs a signature op by op, with the model's own variables, so that a tape sees all of it.
#pragma once

#include "builder/term.h"
#include "models/model.h"

// Takes one term for each input, and gives one for each of the outputs at these places, or for all
// if `places` is NULL. NULL once anything has failed.
Term *signature_replay(Sheet *sheet, const Signature *signature, const Term *inputs,
                       const int *places, int count);
