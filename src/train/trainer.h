// Trainers: a trainable with its losses, optimizer and metrics. One call at a time uses one; a
// second gets an error.
#pragma once

#include "runtime/engine.h"
#include "train/optimizer.h"
#include "train/trainable.h"

typedef struct Trainer Trainer;

typedef struct {
  Optimizer *optimizer;       // Retained. NULL for a trainer that only evaluates.
  const char *const *losses;  // As for loss.h: one for each output, or one for all.
  int loss_count;
  const double *loss_weights;  // One for each output, or none.
  int loss_weight_count;
  const char *const *metrics;  // As for metric.h. Each is applied to every output.
  int metric_count;
  uint64_t seed;  // Of the shuffling.
  int threads;    // 0 stands for all that the process may use.
  Engine *engine;
} TrainerOptions;

// An Object with one reference. It trains the weights that are not frozen now, and makes all its
// state at once.
Trainer *trainer_create(Trainable *trainable, const TrainerOptions *options, Error *error);

Trainable *trainer_trainable(const Trainer *trainer);

// All that training depends on, with names that differ: the trainable's weights, the optimizer's
// ("optimizer/iterations", "optimizer/dense/kernel/momentum") and the place in the shuffled data
// ("trainer/shuffle"). With these assigned, training goes on bit for bit.
const WeightList *trainer_state(const Trainer *trainer);

// Samples in memory, along the first axis of each tensor. Numbers are converted batch by batch.
typedef struct {
  const Tensor *const *inputs;
  int input_count;
  const Tensor *const *targets;
  int target_count;
  const Tensor *sample_weights;  // A vector, or NULL.
} Samples;

// "loss" comes first, then the metrics, then the same with "val_" before them.
typedef struct {
  const char *name;  // Lasts as the trainer does.
  double value;
} Score;

typedef struct {
  int64_t epoch, epoch_count;  // From 1, in this fit. The count is 0 if steps end it.
  int64_t step, step_count;    // Done so far in this epoch, and in all of it.
  int64_t iterations;          // The optimizer's steps, ever.
  bool ends_epoch;             // Only then has it been validated.
  double seconds;              // Of this epoch so far, without validation.
  const Score *scores;         // Over this epoch so far. Valid until the trainer's next call.
  const bool *are_gains;       // In a fit: for each score, whether higher is better.
  int score_count;
} Progress;

typedef enum { FIT_GO_ON, FIT_STOP, FIT_FAIL } FitVerdict;

// Is told after each step, and then once more at the end of each epoch.
typedef struct {
  FitVerdict (*notify)(void *context, const Progress *progress, Error *error);
  void *context;
} FitListener;

typedef struct {
  int64_t batch_size;
  int64_t epochs;  // The rest of an epoch that an earlier fit left counts as one.
  int64_t steps;   // Above 0, it stops after this many, whatever `epochs` is.
  bool keeps_order;
  const Samples *validation;  // May be NULL.
  const FitListener *listeners;
  int listener_count;
  Trace *trace;  // May be NULL.
} FitOptions;

// Both leave their last scores in `result`.
bool trainer_fit(Trainer *trainer, const Samples *samples, const FitOptions *options,
                 Progress *result, Error *error);
bool trainer_evaluate(Trainer *trainer, const Samples *samples, int64_t batch_size,
                      Progress *result, Error *error);
