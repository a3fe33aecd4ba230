// A graph that a user builds, with what is kept beside its nodes. Thread-safe through the graph's
// lock, which these functions take unless they say otherwise.
#pragma once

#include "builder/operand.h"
#include "tensor/object.h"

// Something from outside that a function's body uses, through an extra parameter.
typedef struct {
  Operand source;
  Node *parameter;
} Capture;

typedef struct {
  Object object;
  Graph *graph;
  atomic_bool is_final;
  bool is_private;  // It is never exported, so its constants may be tables and other resources.
  Map name_scopes;  // To the next suffix to try.
  Map barred;       // See canvas_bar.

  int depth;  // Above 0 for a function's body.
  Array(Capture *) captures;
  Map captures_by_source;
} Canvas;

// With one reference.
Canvas *canvas_create(OpFinder find_op, int depth, Error *error);

// The same around a graph that exists, whose reference it takes over even on failure.
Canvas *canvas_around(Graph *graph, int depth, Error *error);

// Takes the lock unless the graph is final, which is an error. canvas_unlock must follow.
bool canvas_lock_to_add(Canvas *canvas, Error *error);

static inline void canvas_lock(const Canvas *canvas) { mutex_lock(&canvas->graph->lock); }
static inline void canvas_unlock(const Canvas *canvas) { mutex_unlock(&canvas->graph->lock); }

// Fails unless the node is the graph's. Needs no lock.
bool canvas_check_owns(const Canvas *canvas, const Node *node, Error *error);

// Claims `name`, or else "name_1" and so on, as a name scope. The result lasts as the graph does.
const char *canvas_claim_scope(Canvas *canvas, const char *name, Error *error);

// The operand as a value of the graph: itself, a new constant named after `prefix`, or a capture.
// The caller holds the lock.
bool canvas_value(Canvas *canvas, const Operand *operand, const char *prefix, Value *value,
                  Error *error);

typedef enum { ACCESS_FEED, ACCESS_FETCH } Access;

// Forbids feeding the value, or fetching anything of its node.
bool canvas_bar(Canvas *canvas, Access access, Value value, Error *error);
bool canvas_check_access(Canvas *canvas, Access access, Value value, Error *error);
