// The host's own pool of threads, which takes the place of Beck's workers.
#pragma once

#include "base/parallel.h"

typedef struct {
  // Calls share(job, i) for each i below `count`, and returns when all have returned.
  void (*run)(void *context, void (*share)(void *job, int index), void *job, int count);
  void *context;
  int threads;
} HostPool;

// Zeroed unless the host has set it.
extern HostPool host_pool;

// As parallel_for.
void host_pool_for(int threads, int64_t count, Task task, void *context);
