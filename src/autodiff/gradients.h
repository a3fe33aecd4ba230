// Gradients in graphs. Their nodes are added through the sheet's recorder, and errors stick to the
// sheet. tape.h has the same for ops that run at once.
#pragma once

#include "builder/term.h"

// Dense, or else sparse: row i of `values` belongs to row indices[i], and repeats add up.
typedef struct {
  Term values;   // NULL when no gradient flows to what was asked for.
  Term indices;  // A vector of int32 or int64, or NULL.
} Gradient;

// Sets one gradient for each of `xs`: that of the sum of all of `ys`, whose elements are weighted
// by `seeds`. `seeds`, or any of them, may be NULL, for ones. For a resource, it is the gradient of
// its variable, summed over all reads. A call, If, Case or While on the way gains outputs, which
// carry its inner values to the gradient. False if anything has failed.
bool graph_gradients(Sheet *sheet, Terms ys, const Term *seeds, Terms xs, Gradient *gradients);

// The gradient with the shape of `x`, which may be a resource. NULL where none flows.
Term gradient_dense(Gradient gradient, Term x);

// Fails, with the name of what was asked for, where no gradient flows.
bool gradient_check_connected(Sheet *sheet, Gradient gradient, const char *name);

// The sum of a dense gradient, which may be NULL, and any other.
Term gradient_add(Term dense, Gradient other);
