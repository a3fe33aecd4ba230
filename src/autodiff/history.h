// What was computed from what: the one form in which graphs and tapes are differentiated.
#pragma once

#include "autodiff/gradients.h"
#include "builder/canvas.h"

typedef struct Backward Backward;

// A rule that comes with a step, in place of its op's.
typedef struct CustomRule {
  void (*write)(const struct CustomRule *rule, Backward *backward);
} CustomRule;

typedef struct {
  const char *op;
  const OpDef *def;  // NULL for a custom step, or an op that Beck lacks.
  Attrs attrs;       // As op_bind leaves them.
  Library *library;  // May be NULL.
  Node *node;        // NULL on a tape.
  const CustomRule *custom;
  const int *inputs, *outputs;  // Places among the history's values.
  int input_count, output_count;
} Step;

typedef struct {
  Array(const Operand *) values;
  Array(Step) steps;  // Each after those that it takes values from.
  Canvas *canvas;     // Of the steps' nodes, or NULL on a tape.
  int *first_places;  // By node id: one more than the place of output 0, or 0.
} History;

enum { NOWHERE = -1 };

// Lists what `ys`, which are the canvas's, depend on. The sheet holds the history.
bool history_of_graph(Sheet *sheet, Canvas *canvas, Values ys, History *history);

// The place of a value that the graph had when it was listed, or NOWHERE.
int history_find(const History *history, Value value);

// Whether gradients can flow through values of this type.
bool dtype_has_gradient(DType type);

// Given some marked places, marks all that gradients can flow to them from, or flow from them to.
void history_mark_dependents(const History *history, bool *marks);
void history_mark_sources(const History *history, bool *marks);

typedef struct {
  const int *ys, *xs;  // Places, or NOWHERE.
  const Term *seeds;   // One for each of `ys`, or NULL for one that counts for nothing.
  int y_count, x_count;
} Question;

// Applies the rules from last step to first, and sets one gradient for each of `xs`.
bool history_gradients(Sheet *sheet, const History *history, const Question *question,
                       Gradient *gradients);

// `given` after checking that it has the type and shape of `like`, which a literal takes.
Term shaped_like(Term given, Term like, const char *what);

// The seed that the caller gave for `y`, checked, or ones if that is NULL.
Term seed_for(Term y, Term seed);
