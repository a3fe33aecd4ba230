// The threads that run one step's bodies at once. Each has an error and a trace of its own.
#pragma once

#include "runtime/frame.h"

typedef struct {
  Run run;
  Trace trace;
} Worker;

void workers_begin(Worker *workers, int count, const Run *run);

// Hands their steps to the run's trace. False if one failed, whose error the run then has.
bool workers_end(Worker *workers, int count, Run *run);
