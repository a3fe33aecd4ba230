// Keras's initializers and regularizers, written as for settings_parse.
#pragma once

#include "builder/term.h"

// Makes a float32 tensor: "glorot_uniform", "random_normal(stddev=0.1)", "constant(2)".
bool initializer_run(const char *text, const Shape *shape, uint64_t seed, Tensor *value,
                     Error *error);

// "" for none, "l2", "l1(0.001)" or "l1_l2(l1=0.1, l2=0.2)".
bool penalty_read(const char *text, double *l1, double *l2, Error *error);

// l1 * sum(|x|) + l2 * sum(x^2)
Term term_penalty(Term x, double l1, double l2);
