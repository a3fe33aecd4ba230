// Rewrites a GraphDef as TensorFlow's Graph Transform Tool does.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

// `inputs` and `outputs` are names of nodes or tensors, with commas between them. `transforms` is
// as the tool takes it: "remove_nodes(op=Identity) fold_constants". The result is for mem_free.
bool graph_def_transform(Bytes graph_def, const char *inputs, const char *outputs,
                         const char *transforms, Bytes *result, Error *error);
