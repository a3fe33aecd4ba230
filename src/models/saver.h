// Saves and restores the variables of a graph's collection.
#pragma once

#include "formats/checkpoint.h"
#include "graph/collections.h"
#include "runtime/session.h"

// The savers of imported MetaGraphs are in a collection of this name, as three members each.
#define SAVERS "_savers"
enum { SAVER_FILENAME, SAVER_SAVE, SAVER_RESTORE, SAVER_MEMBERS };

// Where an imported saver stores the variable. The name has no data if none does. False when out
// of memory. The caller holds the graph's lock.
bool saver_find_key(const Node *variable, CheckpointKey *key);

// Both take the graph's lock. A variable that no saver stores goes under its node's name.
bool variables_save(Graph *graph, Session *session, const char *collection, const char *prefix,
                    Error *error);
bool variables_restore(Graph *graph, Session *session, const char *collection, const char *prefix,
                       Error *error);
