// Listeners for a fit: early stopping, and a progress bar.
#pragma once

#include "train/trainer.h"

// Set the first five, and leave the rest zeroed.
typedef struct {
  const WeightList *weights;
  const char *monitor;  // NULL stands for "val_loss", or else "loss".
  int64_t patience;
  double min_delta;
  bool restores_best;

  bool has_best;
  double best;
  int64_t epochs_waited;
  Tensor *best_values;
} EarlyStopping;

// Stops after `patience` epochs in which the score did not improve by more than `min_delta`.
FitListener early_stopping_listener(EarlyStopping *stopping);

// Must follow the fit. Puts the best epoch's weights back, if that was asked for.
bool early_stopping_finish(EarlyStopping *stopping, Error *error);

// A zeroed one is ready.
typedef struct {
  double seconds_drawn;
} ProgressBar;

// Draws in the log or else on standard error, at most ten times a second.
FitListener progress_bar_listener(ProgressBar *bar);

// NULL after an error, which lists the names.
const Score *progress_find_score(const Progress *progress, const char *name, Error *error);
