// What the rules for calls, branches and loops share.
#pragma once

#include "autodiff/derivative.h"

// A constant or an input that stands for a value of the copy, or NULL if the node must give it out.
// `inputs` has an entry for each parameter, and NULL for one that it does not stand for.
Term known_outside(const Copy *copy, Term need, const Term *inputs);

// Fails unless the copy has as many results as the step has outputs.
bool check_results(const Backward *backward, const Copy *copy);

void differentiate_loop(Backward *backward);
