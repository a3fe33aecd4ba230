// What this process uses, and its signals.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// The bytes of memory that are resident now, and the most that ever were. 0 when unknown.
int64_t process_memory(void);
int64_t process_peak_memory(void);

// Once the first has been called, the second tells a destructor that it runs for the end of the
// process, and not for a dlclose.
void watch_for_exit(void);
bool is_exiting(void);

bool is_terminal(FILE *stream);

// Signals that would end the process wait, as far as this thread goes, until the work is done.
bool with_signals_held(bool (*work)(void *context), void *context);
