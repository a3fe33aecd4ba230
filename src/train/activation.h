// Keras's activations.
#pragma once

#include "builder/term.h"

// `text` is as for settings_parse: "relu", "gelu(approximate=true)".
Term term_activate(Term x, const char *text);
