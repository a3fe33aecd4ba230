// Runs tasks on the host's pool of threads.
#include "base/host_pool.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "base/float_mode.h"
#include "base/interrupt.h"
#include "base/macros.h"

HostPool host_pool;

// Many pools hang when a task waits for more tasks, so a task's own tasks stay on its thread.
static _Thread_local bool is_in_share;

typedef struct {
  Task task;
  void *context;
  const Interrupt *interrupt;  // The caller's.
  int64_t count;
  _Atomic int64_t next;
} Job;

static void run_share(void *pointer, int worker) {
  Job *job = pointer;
  const bool was_in_share = is_in_share;
  const FloatMode mode = enter_op_float_mode();
  const Interrupt *earlier_interrupt = current_interrupt;
  current_interrupt = job->interrupt;
  is_in_share = true;
  for (int64_t index; (index = job->next++) < job->count;) job->task(job->context, index, worker);
  is_in_share = was_in_share;
  current_interrupt = earlier_interrupt;
  restore_float_mode(mode);
}

void host_pool_for(int threads, int64_t count, Task task, void *context) {
  Job job = {task, context, current_interrupt, count, 0};
  threads = MIN(threads, host_pool.threads);
  if (threads <= 1 || is_in_share) {
    run_share(&job, 0);
  } else {
    host_pool.run(host_pool.context, run_share, &job, threads);
  }
}
