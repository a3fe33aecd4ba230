// What this process uses.
#pragma once

#include <stdint.h>

// The bytes of memory that are resident now, and the most that ever were. 0 when unknown.
int64_t process_memory(void);
int64_t process_peak_memory(void);
