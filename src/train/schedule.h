// Keras's schedules for the learning rate.
#pragma once

#include "builder/term.h"

// The rate after `step` steps, from the first rate. Both are float32 scalars. `text` is as for
// settings_parse: "cosine_decay(1000)".
Term schedule_rate(const char *text, Term rate, Term step);

// Whether schedule_rate would take the text.
bool schedule_check(const char *text, Error *error);
