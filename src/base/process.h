// What this process uses.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// The bytes of memory that are resident now, and the most that ever were. 0 when unknown.
int64_t process_memory(void);
int64_t process_peak_memory(void);

bool is_terminal(FILE *stream);
