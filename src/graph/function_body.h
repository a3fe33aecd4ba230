// Reads FunctionDefs. For function.c.
#pragma once

#include "graph/graph.h"

// Fills an empty graph. `bound` has a value for each of the signature's attributes. `expanded` is
// what all bodies of a library have spent: see expansion.h.
bool body_build(Graph *body, const OpDef *signature, const Attr *bound, Bytes function_def,
                bool is_callers, _Atomic uint64_t *expanded, Error *error);

// Fails unless the two are equal but for the order of their maps, which writers are free to choose.
bool definitions_check_same(Bytes function_def, Bytes other, Error *error);
