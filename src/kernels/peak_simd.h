// The loops that peak.c times. They leave their result in `sink`, so that they must be run.
#pragma once

#include <stdint.h>

typedef struct {
  // Gives the operations done.
  int64_t (*multiply)(int64_t turns, volatile float *sink);
  // `count` is a multiple of 256.
  void (*read)(const float *data, int64_t count, volatile float *sink);
} PeakKernels;
