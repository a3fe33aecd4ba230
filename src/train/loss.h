// Keras's losses.
#pragma once

#include "builder/term.h"

// The loss of each sample, which has the prediction's shape without its last axis. `text` is as for
// settings_parse: "mse", "sparse_categorical_crossentropy(from_logits=true)".
Term loss_of_samples(const char *text, Term truth, Term prediction);

// Whether loss_of_samples would take the text.
bool loss_check(const char *text, Error *error);

// Whether `name` is that of a loss.
bool loss_exists(const char *name);

// The weights of `losses`, with their shape, or NULL when all count alike. Both arguments may be
// NULL, and `sample_weights` may lack the last axes.
Term loss_weights(Term losses, Term sample_weights, Term mask);

// Their weighted sum over their number, where only those count that the mask keeps.
Term loss_mean(Term losses, Term sample_weights, Term mask);

// `truth` with this rank, where that takes a last axis of 1 more or less.
Term truth_like(Term truth, int rank);
