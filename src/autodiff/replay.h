// Applies a graph's ops anew through a sheet's builder: to copy it, or to run it on a tape. Calls
// are opened, and control inputs give way to the order of the ops.
#pragma once

#include "builder/term.h"
#include "graph/reach.h"

// Gives a term for each fetch, from one for each feed, or NULL once anything has failed. No other
// thread may change the graph meanwhile.
Term *replay(Sheet *sheet, const Graph *graph, Library *library, const Endpoints *endpoints,
             const Term *arguments);

// The same with only these nodes, which are in order.
Term *replay_nodes(Sheet *sheet, const Graph *graph, Library *library, const NodeList *nodes,
                   const Endpoints *endpoints, const Term *arguments);

// The same for a function's body. None once anything has failed.
Terms replay_body(Sheet *sheet, const Graph *body, Library *library, Terms arguments);

// NULL after an error.
const Graph *find_body(Sheet *sheet, Library *library, const FunctionRef *function);

// The function that the op calls outright. Its name is NULL for any other op.
FunctionRef called_function(const OpDef *def, Attrs attrs);

// Whether the op is an If, a Case, a While, or a call of a function without a gradient of its own.
bool replay_opens(const OpRequest *request);

// Applies such an op through its bodies, with `inputs` in place of the request's.
Terms replay_op(Sheet *sheet, const OpRequest *request, const Term *inputs);
