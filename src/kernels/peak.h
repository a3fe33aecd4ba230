// What this machine can do at best, measured now. Each call takes some milliseconds.
#pragma once

#include <stddef.h>

// float32 operations per nanosecond, counting two for a multiply-add.
double peak_flops(int threads);

// Bytes per nanosecond, when the threads read `size` bytes over and over. 0 when out of memory.
double peak_bandwidth(size_t size, int threads);
