// The gradient of a function that a node calls. The function is copied, and the way back through
// the copy is recorded apart. What that needs of the copy's values, the node is made to give out.
// So nothing is computed twice, and random numbers and variables are seen as the call saw them.
#pragma once

#include "autodiff/rule.h"

typedef struct {
  Canvas *canvas;
  Builder *recorder;
  Terms parameters, results;
  History history;
} Copy;

// A parameter is known as well as its `arguments` entry is, or by `shapes` if that is not NULL.
bool copy_function(const Backward *backward, const FunctionRef *function, Terms arguments,
                   const Shape *shapes, Copy *copy);

// One more parameter, after the others.
Term copy_add_parameter(const Copy *copy, Term like);

// Adds the copy, with these results, to the library of the step's graph.
FunctionRef copy_export(const Backward *backward, const Copy *copy, const char *name,
                        Terms results);

// The place among the copy's parameters, or NOWHERE.
int copy_parameter_index(const Copy *copy, Value value);

typedef struct {
  const Copy *copy;
  const Graph *graph;
  ValueList feeds;      // Of `graph`: the seeds, and then one for each need.
  Array(Term) needs;    // Of the copy.
  Gradient *gradients;  // Of `graph`, for each of the copy's parameters.
} Derivative;

// `seeds` has an entry for each result: NULL, or a term like the seed that will be given. A
// parameter for which `is_dense`, unless that is NULL, is set gets a dense gradient, of zeros if
// need be.
bool derive(Sheet *sheet, const Copy *copy, const Term *seeds, const bool *wants,
            const bool *is_dense, Derivative *derivative);

// Computes some gradients of the derivative's graph through the sheet's builder. `arguments` has
// one term for each feed. NULL once anything has failed.
Gradient *derivative_apply(Sheet *sheet, const Derivative *derivative, const Term *arguments,
                           const Gradient *wanted, int count);

// Gives the step's node further inputs, these attributes, and outputs like `more_outputs`, whose
// terms it returns. NULL once anything has failed.
const Term *extend_node(const Backward *backward, const char *op, Terms more_inputs, Attrs attrs,
                        Terms more_outputs);

// Zeros in the form of the gradient of `x`, and of the type of `like`.
Term zero_gradient(Term x, Term like);

// A recorder that adds to the canvas with no name scope or control input. The sheet holds it.
Builder *plain_recorder(Sheet *sheet, Canvas *canvas);
