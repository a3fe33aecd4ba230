// The machine's measured rates.
#include "cli/machine.h"

#include "kernels/peak.h"

enum { SMALLEST_SIZE_CLASS = 14 };

double machine_flops(Machine *machine) {
  if (machine->flops == 0) machine->flops = peak_flops(machine->threads);
  return machine->flops;
}

// Rounding the size down can only raise the rate, so the time stays a lower bound.
double reading_time(Machine *machine, int64_t bytes) {
  int size_class = SMALLEST_SIZE_CLASS;
  while (size_class < LARGEST_SIZE_CLASS && bytes >> (size_class + 1)) size_class++;
  double *rate = &machine->bandwidths[size_class];
  if (*rate == 0) *rate = peak_bandwidth((size_t)1 << size_class, machine->threads);
  return *rate > 0 ? (double)bytes / *rate : 0;
}
