// Fitting a network to samples. The same seeds and number of threads give the same bits.
#pragma once

#include <beck/types.h>

// A zeroed one gives the defaults.
typedef struct {
  const char *metrics;         // Separated by commas: "accuracy, mse". Each measures every output.
  const double *loss_weights;  // One for each output, or NULL.
  int loss_weight_count;
  uint64_t seed;  // Of the shuffling.
} beck_trainer_options;

// Trains the weights that are not frozen now, on the scope's number of threads. `loss` is as for
// beck_loss, or one for each output with commas between them. `optimizer` may be zeroed, only to
// evaluate. `options` may be NULL. A trainer serves one call at a time; a second gets an error.
BECK_API beck_trainer beck_trainer_create(beck_scope scope, beck_network network,
                                          beck_optimizer optimizer, const char *loss,
                                          const beck_trainer_options *options);

// Tensors with one sample in each row. Numbers of any type are converted batch by batch.
typedef struct {
  beck_tensor x, y;
  beck_tensor weights;  // Of the samples, in the loss and in metrics with weighted=true. Or zeroed.
  // In place of `x` or `y`, for a network with several.
  const beck_tensor *xs;
  int x_count;
  const beck_tensor *ys;
  int y_count;
} beck_samples;

// "loss", then the metrics, and then the same with "val_" before them.
typedef struct {
  const char *name;
  double value;
} beck_score;

// Valid until the trainer is used again or closed.
typedef struct {
  const beck_score *items;
  int count;
} beck_scores;

BECK_API double beck_score_value(beck_scope scope, beck_scores scores, const char *name);

typedef struct {
  int64_t epoch;             // From 1, in this fit.
  int64_t step, step_count;  // Done so far in this epoch, and in all of it.
  double seconds;            // Of this epoch so far, without validation.
  beck_scores scores;        // Over this epoch so far.
} beck_progress;

// Gives false to stop the fit. An error that it leaves in the scope fails the fit.
typedef bool (*beck_fit_callback)(beck_scope scope, const beck_progress *progress, void *context);

typedef struct {
  int patience;         // Above 0, the fit stops after this many epochs that were no better.
  const char *monitor;  // The score. NULL stands for "val_loss", or else "loss".
  double min_delta;     // A smaller gain counts as none.
  bool restore_best;    // Ends with the weights of the best epoch.
} beck_early_stopping;

// A zeroed one gives the defaults.
typedef struct {
  int64_t epochs;      // 0 stands for 1. The rest of one that an earlier fit left counts as one.
  int64_t steps;       // Above 0, the fit takes this many, in place of a number of epochs.
  int64_t batch_size;  // 0 stands for 32.
  bool keep_order;     // Otherwise the samples are shuffled for each epoch.
  bool progress_bar;   // To the log if one is set, or else on standard error.
  beck_samples validation;  // Scored after each epoch, unless it is zeroed.
  const char *log_folder;   // Unless it is NULL, gets each epoch's scores for TensorBoard.
  beck_early_stopping early_stopping;
  beck_fit_callback on_step, on_epoch;
  void *context;  // For these two.
} beck_fit_options;

// Gives the progress at the end. A step that fails, as it does when a label is out of range or the
// loss is no longer finite, changes no weight. `options` may be NULL.
BECK_API beck_progress beck_fit(beck_scope scope, beck_trainer trainer, beck_samples samples,
                                const beck_fit_options *options);

// A `batch_size` of 0 stands for 256.
BECK_API beck_scores beck_evaluate(beck_scope scope, beck_trainer trainer, beck_samples samples,
                                   int64_t batch_size);
