// Lends a run to several threads, and gathers what they leave.
#include "runtime/workers.h"

void workers_begin(Worker *workers, int count, const Run *run) {
  for (Worker *worker = workers; worker < workers + count; worker++) {
    memcpy(&worker->run, run, offsetof(Run, error));
    if (run->trace) worker->run.trace = &worker->trace;
    error_clear(&worker->run.error);
  }
}

bool workers_end(Worker *workers, int count, Run *run) {
  bool ok = true;
  for (int i = 0; i < count; i++) {
    if (run->trace && !trace_move_steps(run->trace, &workers[i].trace, i, count)) {
      ok = out_of_memory(&run->error);
    }
    if (workers[i].run.error.code == CODE_OK) continue;
    run->error = workers[i].run.error;
    ok = false;
  }
  return ok;
}
