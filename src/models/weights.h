// A model's variables, for the files of this folder.
#pragma once

#include "models/model.h"

// Its shared name, or else its node's.
const char *variable_name(const Node *node);

// The nodes that the signatures need. The caller holds the graph's lock.
bool find_used_nodes(const Model *model, Arena *arena, NodeList *used, Error *error);
