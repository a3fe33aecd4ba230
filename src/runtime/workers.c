// Lends a run to several threads, and gathers what they leave.
#include "runtime/workers.h"

void workers_begin(Worker *workers, int count, const Run *run) {
  for (Worker *worker = workers; worker < workers + count; worker++) {
    memcpy(&worker->run, run, offsetof(Run, error));
    if (run->trace) worker->run.trace = &worker->trace;
    error_clear(&worker->run.error);
  }
}

static bool move_steps(Trace *target, Trace *source, int worker, int count) {
  bool ok = true;
  for (int i = 0; ok && i < source->steps.count; i++) {
    TracedStep step = source->steps.items[i];
    step.name = arena_text(&target->arena, bytes_of(step.name));
    step.worker = worker;
    step.workers = count;
    ok = step.name && ARRAY_PUSH(&target->arena, &target->steps, step);
  }
  arena_free(&source->arena);
  *source = (Trace){0};
  return ok;
}

bool workers_end(Worker *workers, int count, Run *run) {
  bool ok = true;
  for (int i = 0; i < count; i++) {
    if (run->trace && !move_steps(run->trace, &workers[i].trace, i, count)) {
      ok = out_of_memory(&run->error);
    }
    if (workers[i].run.error.code == CODE_OK) continue;
    run->error = workers[i].run.error;
    ok = false;
  }
  return ok;
}
