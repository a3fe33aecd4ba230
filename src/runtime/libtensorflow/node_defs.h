// A GraphDef that is written node by node.
#pragma once

#include "graph/export.h"

// A zeroed one is empty. It borrows all that it is given. Free the arena.
typedef struct {
  Arena arena;
  Array(Pb__NodeDef *) nodes;
  bool is_out_of_memory;  // For node_defs_pack to report.
} NodeDefs;

typedef Array(const char *) NameList;

// Takes the name NULL, when memory has run out.
void node_defs_add(NodeDefs *defs, const char *name, const char *type, const char *device,
                   const char *const *inputs, int input_count, Attrs attrs);

// Appends the name, or notes that memory has run out, as it has if the name is NULL.
void node_defs_list(NodeDefs *defs, NameList *list, const char *name);

// In the arena, with the library's functions from `first_function` on. `library` may be NULL.
bool node_defs_pack(NodeDefs *defs, int producer, Library *library, int first_function,
                    Bytes *graph_def, Error *error);
