// Runs that are fed and fetched in steps. A session keeps each until it is done.
#include "runtime/partial_run.h"

#include <stdio.h>

#include "compat/internal.h"

enum { HANDLE_SIZE = 32 };

struct PendingRun {
  PartialRun *run;
  PendingRun *next;
  char handle[HANDLE_SIZE];
};

void pending_run_remove(PendingRun **link) {
  PendingRun *pending = *link;
  *link = pending->next;
  partial_run_destroy(pending->run);
  mem_free(pending);
}

void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs, int input_count,
                         const TF_Output *outputs, int output_count, TF_Operation *const *targets,
                         int target_count, const char **handle, TF_Status *status) {
  static _Atomic unsigned long long last_number;
  REQUIRE_ARGUMENTS(status,
                    session && handle && HAS(inputs, input_count) && HAS(outputs, output_count) &&
                        HAS(targets, target_count), );
  *handle = NULL;
  if (!session_check_open(session, status)) return;
  const Endpoints all = {{inputs, input_count}, {outputs, output_count}, targets, target_count};
  if (!run_check_purpose(&all, status)) return;
  PartialRun *run = partial_run_create(session->session, session->graph, &all, status);
  if (!run) return;
  PendingRun *pending = MEM_NEW(PendingRun, 1);
  char *text = mem_alloc(HANDLE_SIZE);
  if (!pending || !text) {
    partial_run_destroy(run);
    mem_free(pending);
    mem_free(text);
    out_of_memory(status);
    return;
  }
  snprintf(pending->handle, HANDLE_SIZE, "partial/%llu", ++last_number);
  *handle = memcpy(text, pending->handle, HANDLE_SIZE);
  pending->run = run;
  mutex_lock(&session->pending_lock);
  pending->next = session->pending_runs;
  session->pending_runs = pending;
  mutex_unlock(&session->pending_lock);
}

static bool take_step(TF_Session *session, const char *handle, const Endpoints *request,
                      TF_Tensor *const *feeds, Tensor *fetches, Error *error) {
  PendingRun **link = &session->pending_runs;
  while (*link && !same_text((*link)->handle, handle)) link = &(*link)->next;
  if (!*link) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the session has no partial run '%s': it may be done",
                handle);
  }
  if (!partial_run_step((*link)->run, request, (const Tensor *const *)feeds, fetches, error))
    return false;
  if (partial_run_is_done((*link)->run)) pending_run_remove(link);
  return true;
}

void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                    TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                    TF_Tensor **output_values, int output_count, TF_Operation *const *targets,
                    int target_count, TF_Status *status) {
  const Endpoints request = {{inputs, input_count}, {outputs, output_count}, targets, target_count};
  if (!run_begin(session, &request, input_values, output_values, status)) return;
  REQUIRE_ARGUMENTS(status, handle, );
  Tensor *fetches = MEM_NEW(Tensor, output_count);
  mutex_lock(&session->pending_lock);
  const bool ok = fetches ? take_step(session, handle, &request, input_values, fetches, status)
                          : out_of_memory(status);
  mutex_unlock(&session->pending_lock);
  if (ok) results_hand_over(fetches, output_values, output_count, status);
  mem_free(fetches);
}

void TF_DeletePRunHandle(const char *handle) { mem_free((void *)handle); }
