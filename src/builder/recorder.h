// The builder that adds each op to a graph. A recorder never changes: to record in another way,
// make another from its settings.
#pragma once

#include "builder/builder.h"
#include "builder/canvas.h"

typedef struct {
  Canvas *canvas;
  const char *prefix;  // "", or name scopes with a slash after each.
  const char *name;    // Or "", to name nodes after their ops.
  const char *device;
  Node *const *controls;
  int control_count;
} Recording;

static inline Recording recording_on(Canvas *canvas) {
  return (Recording){canvas, "", "", "", NULL, 0};
}

// With one reference. It copies the settings, and retains the canvas.
Builder *recorder_create(const Recording *settings, Error *error);

// NULL when the builder is no recorder.
const Recording *recorder_settings(const Builder *builder);

// The name that the next node of this type would get, in `arena`. The caller holds the lock.
const char *recording_next_name(const Recording *settings, const char *type, Arena *arena,
                                Error *error);
