// Turns TF1's Switch, Merge, Enter and Exit nodes into _Case and _While nodes with bodies.
#pragma once

#include "graph/reach.h"

bool has_frames(const NodeList *nodes);

// Gives a graph for the inliner to call in place of the needed part of `source`: its parameters are
// the feeds, its results the fetches and its effects the targets. Its nodes keep their control
// inputs, and are not in order. It borrows from `source`, and lives as long as `owner`.
const Graph *lower_frames(const Graph *source, const Endpoints *endpoints, const NodeList *needed,
                          Graph *owner, Error *error);
