// Time.
#pragma once

#include <stdint.h>

// Nanoseconds on a clock that never goes back.
int64_t clock_now(void);

// Nanoseconds since 1970.
int64_t clock_wall(void);
