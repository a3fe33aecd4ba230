// The functions that a graph's nodes may call. Thread-safe.
#pragma once

#include "graph/graph.h"

typedef struct Function Function;

Library *library_create(OpFinder find_op, Error *error);
Library *library_retain(Library *library);
void library_release(Library *library);  // Takes NULL.

// The graph's library, made on first use.
Library *graph_library(Graph *graph, Error *error);

// Adds a serialized FunctionDef, and reads only its signature. It is copied unless `storage`, which
// may be NULL, holds it. Adding the same function again gives the first; another of the same name
// is an error.
const Function *library_add(Library *library, Bytes function_def, Storage *storage, Error *error);

// A function's ops are confined, as all that come from bytes are (see OpDef), unless it was written
// from a graph that has no confined op. The first takes NULL too, and gives `function`.
const Function *function_vouch(const Function *function, bool is_callers);
bool graph_is_callers(const Graph *graph);

// Adds every function of `source`, which may be NULL.
bool library_add_all(Library *library, Library *source, Error *error);

// Says which function computes the gradient of another. Changing that is an error.
bool library_set_gradient(Library *library, const char *name, const char *gradient, Error *error);

// These four take a NULL library. A function that is removed stays valid until the library goes.
const Function *library_find(Library *library, const char *name);  // NULL when absent.
int library_count(Library *library);
const Function *library_at(Library *library, int index);  // NULL past the last.
void library_truncate(Library *library, int count);       // To undo a failed import.

// The op of this name, or else the signature of the function, or else NULL. Takes a NULL library.
const OpDef *library_find_op(Library *library, OpFinder find_op, const char *name);

// False when there is no such function.
bool library_remove(Library *library, const char *name);

// Its arguments and attributes as an op's, with the flag OP_IS_FUNCTION.
const OpDef *function_signature(const Function *function);

// The serialized FunctionDef.
Bytes function_definition(const Function *function);

// The name of its gradient function, or NULL.
const char *function_gradient(const Function *function);

// The body for these attribute values, built on first use. It lives as long as the library and
// never changes. Its `effects` are the nodes that every call must run.
const Graph *function_body(const Function *function, Attrs attrs, Error *error);
