// Graphs, nodes and graph scopes as arguments.
#pragma once

#include <beck/graph.h>

#include "api/call.h"
#include "builder/recorder.h"

static inline Canvas *pin_graph(Call *call, beck_graph graph) {
  return pin_object(call, graph.id, KIND_GRAPH);
}

Node *pin_node(Call *call, beck_node node);

// Without a node when the call fails, as it does for a tensor that has elements.
Value pin_value(Call *call, beck_tensor tensor);

// Both take the graph's lock.
Node *find_node(Call *call, const Canvas *canvas, const char *name);
Value find_value(Call *call, const Canvas *canvas, const char *name);

// NULL in an eager scope, and when the call has failed.
static inline const Recording *call_recording(const Call *call) {
  return call_ok(call) ? recorder_settings(call->slot->scope.recorder) : NULL;
}

// Makes a handle of a resource, or of a TF1 reference, and takes over the operand.
beck_variable give_variable(Call *call, Operand *handle, DType type);

// Adds a variable with its initializer, and lists it in the collections. No node after an error.
Value add_graph_variable(Recording settings, const char *name, const Operand *initial,
                         bool is_trainable, Arena *arena, Error *error);
