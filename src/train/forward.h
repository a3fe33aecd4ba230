// One forward pass, recorded or run at once on a sheet. Errors stick to the sheet.
#pragma once

#include "builder/term.h"
#include "train/weight.h"

// What flows between layers. The mask is NULL, or bools that are false where the value is padding.
typedef struct {
  Term value, mask;
} Signal;

typedef struct {
  const Signal *items;
  int count;
} Signals;

typedef struct {
  Weight *weight;
  Term handle;
  Term value;  // NULL until it is read or assigned.
  bool is_assigned;
} WeightUse;

// Start one as (Forward){.sheet = sheet, .is_training = true}.
typedef struct {
  Sheet *sheet;
  bool is_training;
  // Gives a weight's resource. Without it that is the weight's own handle, which serves an eager
  // builder and a function's body.
  Term (*declare)(Sheet *sheet, Weight *weight);
  Array(WeightUse *) uses;  // In the sheet's arena.
  Term penalty;             // The sum of the scalars that were added to the loss, or NULL.
  Array(Node *) effects;    // The recorded nodes that a run must have as targets.
} Forward;

// The weight's resource, which is the same term throughout the pass. forward_bind may choose it
// beforehand.
Term forward_handle(Forward *forward, Weight *weight);
void forward_bind(Forward *forward, Weight *weight, Term handle);

// Its value, which is read once.
Term forward_read(Forward *forward, Weight *weight);

// Later reads in this pass give `value`. The variable itself changes at forward_commit.
void forward_assign(Forward *forward, Weight *weight, Term value);
void forward_commit(Forward *forward);

// Notes an op that must run though nothing uses its outputs.
void forward_add_effect(Forward *forward, Term op);

void forward_add_penalty(Forward *forward, Term scalar);

// Adds the penalties of those that are trained.
void forward_penalize_weights(Forward *forward, const WeightList *weights);

// The seed for one stateless random op, from an int64 [2] state, which moves on.
Term forward_draw_seed(Forward *forward, Weight *state);
