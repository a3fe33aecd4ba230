// The functions that a graph's nodes may call. Thread-safe.
#pragma once

#include "graph/graph.h"

typedef struct Function Function;

// NULL when absent. Takes a NULL library.
const Function *library_find(Library *library, const char *name);

// Its arguments and attributes as an op's, with the flag OP_IS_FUNCTION.
const OpDef *function_signature(const Function *function);

// The body for these attribute values, built on first use. It lives as long as the library and
// never changes. Its `effects` are the nodes that every call must run.
const Graph *function_body(const Function *function, Attrs attrs, Error *error);

void library_release(Library *library);  // Takes NULL.
