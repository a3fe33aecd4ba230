// What this process uses, and its signals.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// The bytes of memory that are resident now, and the most that ever were. 0 when unknown.
int64_t process_memory(void);
int64_t process_peak_memory(void);

bool is_terminal(FILE *stream);

// Signals that would end the process wait, as far as this thread goes, until the work is done.
bool with_signals_held(bool (*work)(void *context), void *context);
