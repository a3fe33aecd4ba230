// What a session's handle holds.
#pragma once

#include <beck/session.h>

#include "api/graph.h"
#include "runtime/session.h"

typedef struct {
  Object object;
  Session *session;
  Canvas *canvas;
  int64_t timeout;  // For runs that set none, in nanoseconds, or 0.
} SharedSession;

static inline SharedSession *pin_session(Call *call, beck_session session) {
  return pin_object(call, session.id, KIND_SESSION);
}
