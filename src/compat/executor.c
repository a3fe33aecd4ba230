// How eager ops are scheduled and placed. Each has finished, on the one device, when TFE_Execute
// returns. That is right under every setting here, so none of them changes anything.
#include "compat/internal.h"

struct TFE_Executor {
  bool is_async;
};

void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable) {
  (void)options, (void)enable;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options, int policy) {
  (void)options, (void)policy;
}

void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable,
                                      TF_Status *status) {
  (void)context, (void)enable;
  error_clear(status);
}

bool TFE_IsCustomDevice(TFE_Context *context, const char *device) {
  (void)context, (void)device;
  return false;
}

// The caches are bounded, and nothing lives for just one step.
void TFE_ContextClearCaches(TFE_Context *context) { (void)context; }

void TFE_ContextStartStep(TFE_Context *context) { (void)context; }

void TFE_ContextEndStep(TFE_Context *context) { (void)context; }

TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int most_in_flight) {
  (void)streams, (void)most_in_flight;
  TFE_Executor *executor = MEM_NEW(TFE_Executor, 1);
  if (executor) executor->is_async = is_async;
  return executor;
}

void TFE_DeleteExecutor(TFE_Executor *executor) { mem_free(executor); }

bool TFE_ExecutorIsAsync(TFE_Executor *executor) { return executor->is_async; }

void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status) {
  (void)executor;
  error_clear(status);
}

void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor) {
  (void)context, (void)executor;
}

TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context) {
  (void)context;
  return TFE_NewExecutor(false, false, 0);
}
