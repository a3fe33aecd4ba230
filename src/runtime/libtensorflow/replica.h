// TensorFlow's copy of a session's graph, which gains the nodes of each program as that is made.
//
// A node is sent once for each way in which it is connected, as it may be to a feed or to what must
// run before it. So a node that no program needs can do no harm, and one that has changed since it
// was sent, as a loop does for its gradient, is simply sent again.
#pragma once

#include "runtime/libtensorflow/effects.h"
#include "runtime/libtensorflow/mirrors.h"

typedef struct {
  RefCount references;
  Connection connection;
  _Atomic(const Mirrors *) mirrors;  // Of the variables that have been sent.
  // The rest is for one thread at a time.
  Arena arena;
  Map copies, names;
  EffectCache effects;
  int function_count, serial;
  int shared_node_count;  // The variables among this many of the graph's nodes have been sent.
  bool has_other_state;   // Than that of its mirrors.
} Replica;

// With one reference.
Replica *replica_create(const SessionCore *session, Error *error);
void replica_release(Replica *replica);  // Takes NULL.

// Sends what the endpoints need. The request lives as long as the replica, and keeps its feeds if
// it changes any state. The caller holds the graph's lock.
const Request *replica_add(Replica *replica, const SessionCore *session, const Endpoints *endpoints,
                           Error *error);

// The same for all of the graph's variables.
bool replica_add_variables(Replica *replica, const SessionCore *session, Error *error);
