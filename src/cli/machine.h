// What this machine can do at best, which bounds the time of a step from below.
#pragma once

#include <stdint.h>

enum { LARGEST_SIZE_CLASS = 28 };

// Set `threads`. The rates are per nanosecond, and are measured on first need.
typedef struct {
  int threads;
  double flops;
  double bandwidths[LARGEST_SIZE_CLASS + 1];  // Over 2^i bytes.
} Machine;

double machine_flops(Machine *machine);

// Nanoseconds to read so many bytes, from the nearest level of memory that holds them.
double reading_time(Machine *machine, int64_t bytes);
