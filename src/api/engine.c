// Engines, their devices and their op libraries.
#include "api/engine.h"

#include <beck/engine.h>
#include <beck/tensor.h>

#include "api/session.h"

Engine *choose_engine(Call *call, EngineChoice *choice) {
  const Bytes config = borrow_bytes(choice->config.data, choice->config.size);
  SessionConfig *limits = &choice->limits, stated = {0};
  if (!check_threads(call, limits->threads) ||
      !check_bytes(call, choice->config.data, config.size) ||
      (config.size && !session_config_unpack(&stated, config, call->error))) {
    return NULL;
  }
  if (!limits->threads) limits->threads = stated.threads;
  if (!limits->timeout) limits->timeout = stated.timeout;
  const EngineSettings settings = {choice->name, config, choice->device, choice->target,
                                   limits->timeout};
  Engine *engine;
  return engine_open(&engine, call_engine(call), settings, call->error) && engine &&
                 object_give_to(&engine->object, &call->arena, call->error)
             ? engine
             : NULL;
}

void beck_op_library_load(beck_scope scope, const char *path) {
  CALL(scope);
  if (check_given(call, path, "the path"))
    engine_kind(call_engine(call))->load_ops(path, call->error);
}

static beck_tensor give_names(beck_scope scope, const DeviceNames *names) {
  return beck_tensor_from_texts(scope, BECK_SHAPE(names->count), names->items, names->count);
}

beck_tensor beck_devices(beck_scope scope) {
  CALL(scope);
  DeviceNames names = {0};
  if (call_ok(call)) engine_list_devices(call_engine(call), &call->arena, &names, call->error);
  return give_names(scope, &names);
}

beck_tensor beck_session_devices(beck_scope scope, beck_session session) {
  CALL(scope);
  const SharedSession *shared = pin_session(call, session);
  DeviceNames names = {0};
  if (shared) session_list_devices(shared->session, &call->arena, &names, call->error);
  return give_names(scope, &names);
}
