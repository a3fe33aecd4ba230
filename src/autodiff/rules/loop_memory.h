// What a loop keeps of its turns for the way back. It is made to count them, and to fill lists.
#pragma once

#include "autodiff/derivative.h"

typedef struct {
  Term source;   // The need itself, or the list of its elements.
  Term element;  // Of the body, or NULL when there is no list.
} Kept;

typedef struct {
  const Backward *backward;
  int count;  // Of the loop's variables.
  Shape *shapes;
  Copy body;
  Term *fixed;  // For each variable: its input if no turn changes it, or NULL.
  Derivative derivative;
  Kept *kept;  // For each of the derivative's needs.
} Loop;

// Extends the loop's node. Gives the number of turns, or NULL once anything has failed.
Term loop_keep_needs(Loop *loop);

// The value that a need had in this turn.
Term loop_recall(const Loop *loop, int need, Term turn);

// For elements like this one.
Term empty_list(Term element);
