// How eager ops are scheduled and placed. Each has finished, on the one device, when TFE_Execute
// returns. That is right under every setting here, so settings are only kept to be read back.
#include "compat/internal.h"

struct TFE_Executor {
  bool is_async;
};

struct ThreadScheduling {
  const void *thread;
  Scheduling scheduling;
  ThreadScheduling *next;
};

// The calling thread's own settings, or NULL. The caller holds the lock.
static Scheduling *own_scheduling(TFE_Context *context, bool may_add) {
  static _Thread_local char thread;  // Its address tells threads apart.
  ThreadScheduling *own = context->threads;
  while (own && own->thread != &thread) own = own->next;
  if (!own && may_add) {
    const ThreadScheduling added = {&thread, context->scheduling, context->threads};
    own = ARENA_COPY(&context->arena, &added, 1);
    if (own) context->threads = own;
  }
  return own ? &own->scheduling : NULL;
}

static Scheduling get_scheduling(TFE_Context *context) {
  mutex_lock(&context->lock);
  const Scheduling *own = own_scheduling(context, false);
  const Scheduling scheduling = own ? *own : context->scheduling;
  mutex_unlock(&context->lock);
  return scheduling;
}

static void set_scheduling(TFE_Context *context, Scheduling scheduling) {
  mutex_lock(&context->lock);
  Scheduling *own = own_scheduling(context, true);
  if (own) *own = scheduling;
  mutex_unlock(&context->lock);
}

static void check_given(const void *object, TF_Status *status) {
  error_clear(status);
  if (!object) error_set(status, CODE_INVALID_ARGUMENT, "the context or the executor is NULL");
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable) {
  options->scheduling.is_async = enable;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options, int policy) {
  options->scheduling.placement_policy = policy;
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context *context, int policy) {
  set_scheduling(context, (Scheduling){get_scheduling(context).is_async, policy});
}

int TFE_ContextGetDevicePlacementPolicy(TFE_Context *context) {
  return get_scheduling(context).placement_policy;
}

void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable,
                                      TF_Status *status) {
  (void)enable;
  check_given(context, status);
}

void TFE_ContextSetSoftDevicePlacement(TFE_Context *context, unsigned char enable,
                                       TF_Status *status) {
  TFE_ContextSetLogDevicePlacement(context, enable, status);
}

bool TFE_IsCustomDevice(TFE_Context *context, const char *device) {
  (void)context, (void)device;
  return false;
}

// Nothing lives for just one step.
void TFE_ContextStartStep(TFE_Context *context) { (void)context; }

void TFE_ContextEndStep(TFE_Context *context) { (void)context; }

// TensorFlow collects its optimized graphs here. Beck has none, so its RunMetadata is empty.
void TFE_ContextEnableRunMetadata(TFE_Context *context) { (void)context; }

void TFE_ContextDisableRunMetadata(TFE_Context *context) { (void)context; }

void TFE_ContextExportRunMetadata(TFE_Context *context, TF_Buffer *buffer, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context, );
  buffer_fill_copy(buffer, bytes_of(""), status);
}

TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int most_in_flight) {
  (void)streams, (void)most_in_flight;
  TFE_Executor *executor = MEM_NEW(TFE_Executor, 1);
  if (executor) executor->is_async = is_async;
  return executor;
}

void TFE_DeleteExecutor(TFE_Executor *executor) { mem_free(executor); }

bool TFE_ExecutorIsAsync(TFE_Executor *executor) { return executor->is_async; }

void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status) {
  check_given(executor, status);
}

void TFE_ExecutorClearError(TFE_Executor *executor) { (void)executor; }

void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status) { check_given(context, status); }

void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor) {
  set_scheduling(context,
                 (Scheduling){executor->is_async, get_scheduling(context).placement_policy});
}

TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context) {
  return TFE_NewExecutor(get_scheduling(context).is_async, false, 0);
}
