// Variables that have one value in Beck and one in TensorFlow. Beck's goes over when its version
// has moved on, and TensorFlow's comes back when it is asked for.
#pragma once

#include "ops/variable.h"
#include "runtime/libtensorflow/connection.h"

typedef struct {
  Variable *variable;
  const char *value, *assign, *read, *is_set;  // Nodes beside TensorFlow's variable.
  _Atomic uint64_t version;                    // The variable's, when the two were last equal.
} Mirror;

// Never changes. In the order of the variables' addresses, which is that of their locks.
typedef struct {
  Mirror *const *items;
  int count;
} Mirrors;

// Writes the four nodes for a variable's node that TensorFlow knows as `name`. The mirror is in the
// arena. NULL after an error.
Mirror *mirror_create(const Node *node, const char *name, const char *device, Resources *resources,
                      NodeDefs *defs, Arena *arena, Error *error);

// Both lists as one, in the arena, with each variable once. NULL when out of memory.
const Mirrors *mirrors_join(const Mirrors *known, Mirrors added, Arena *arena);

// Whether Beck's side has changed. Needs no lock.
bool mirrors_are_stale(const Mirrors *mirrors);

void mirrors_lock(const Mirrors *mirrors);
void mirrors_unlock(const Mirrors *mirrors);

// The rest need the lock.

// Sends the values that have changed.
bool mirrors_push(const Mirrors *mirrors, Connection *connection, Error *error);

// Fetches those that Beck's side lacks, or all but those that have changed there.
typedef enum { PULL_MISSING, PULL_ALL } PullChoice;
bool mirrors_pull(const Mirrors *mirrors, PullChoice choice, Connection *connection, Error *error);

// Frees Beck's values, which must have been pushed.
void mirrors_drop_values(const Mirrors *mirrors);

// Has the next push send all values.
void mirrors_distrust(const Mirrors *mirrors);
