// A builder that applies ops through another, and keeps what their gradients need. Calls, branches
// and loops run op by op. A tape over a tape gives higher orders. Thread-safe.
#pragma once

#include "autodiff/history.h"

// With one reference. It retains `inner`.
Builder *tape_create(Builder *inner, Error *error);

// What a tape applies its ops through, or NULL when the builder is no tape.
Builder *tape_inner(const Builder *builder);

// As graph_gradients, any number of times. The sheet's builder may be the tape. A
// tensor is known by its operand's id, and a variable by itself.
bool tape_gradients(Sheet *sheet, Builder *tape, Terms ys, const Term *seeds, Terms xs,
                    Gradient *gradients);

// Has the tape, and those that it is over, take `outputs` as made from `inputs` by one step with
// this rule. `outputs` are given new ids. The tapes retain `owner`, which holds the rule.
bool tape_record_custom(Builder *tape, const CustomRule *rule, Object *owner,
                        const Operand *const *inputs, int input_count, Operand *outputs,
                        int output_count, Error *error);

// A rule for an op that `expand` writes in other ops: it sets as many outputs as it gives, from the
// step's inputs.
typedef int (*Expansion)(const Backward *backward, const Term *inputs, Term *outputs);
void differentiate_expansion(Backward *backward, Expansion expand);
