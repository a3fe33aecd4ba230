// The choice of an engine, which the options of scopes, models and sessions share.
#pragma once

#include "api/call.h"
#include "runtime/config.h"
#include "runtime/engine.h"

// The scope's. The call has not failed.
static inline Engine *call_engine(const Call *call) { return call->slot->scope.family->engine; }

typedef struct {
  const char *name, *device, *target;
  beck_bytes config;
  SessionConfig limits;  // What they leave at 0 is filled in from the config.
} EngineChoice;

// Gives an engine that lasts as the call does, or NULL for the native one or after an error.
Engine *choose_engine(Call *call, EngineChoice *choice);
