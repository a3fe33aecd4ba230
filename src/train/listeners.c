// Early stopping, and a progress bar.
#include "train/listeners.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

const Score *progress_find_score(const Progress *progress, const char *name, Error *error) {
  for (int i = 0; i < progress->score_count; i++) {
    if (same_text(progress->scores[i].name, name)) return &progress->scores[i];
  }
  error_set(error, CODE_NOT_FOUND, "there is no score '%s'; the scores are", name);
  for (int i = 0; i < progress->score_count; i++)
    error_append(error, " %s", progress->scores[i].name);
  return NULL;
}

static bool keep_weights(EarlyStopping *stopping, Error *error) {
  const WeightList *weights = stopping->weights;
  if (!stopping->best_values) stopping->best_values = MEM_NEW(Tensor, weights->count + 1);
  if (!stopping->best_values) return out_of_memory(error);
  for (int i = 0; i < weights->count; i++) {
    tensor_release(&stopping->best_values[i]);
    if (weights->items[i]->role == WEIGHT_STATE) continue;
    if (!variable_read(weights->items[i]->variable, &stopping->best_values[i], NULL, error))
      return false;
  }
  return true;
}

static FitVerdict watch_score(void *context, const Progress *progress, Error *error) {
  EarlyStopping *stopping = context;
  if (!progress->ends_epoch) return FIT_GO_ON;
  const Score *score =
      progress_find_score(progress, stopping->monitor ? stopping->monitor : "val_loss", error);
  if (!score && stopping->monitor) return FIT_FAIL;
  if (!score) {
    error_clear(error);
    score = &progress->scores[0];
  }
  const double cost = progress->are_gains[score - progress->scores] ? -score->value : score->value;
  if (stopping->has_best && !(cost < stopping->best - stopping->min_delta)) {
    return ++stopping->epochs_waited >= stopping->patience ? FIT_STOP : FIT_GO_ON;
  }
  stopping->has_best = true;
  stopping->best = cost;
  stopping->epochs_waited = 0;
  return !stopping->restores_best || keep_weights(stopping, error) ? FIT_GO_ON : FIT_FAIL;
}

FitListener early_stopping_listener(EarlyStopping *stopping) {
  return (FitListener){watch_score, stopping};
}

bool early_stopping_finish(EarlyStopping *stopping, Error *error) {
  bool ok = true;
  for (int i = 0; stopping->best_values && i < stopping->weights->count; i++) {
    Tensor *value = &stopping->best_values[i];
    ok = ok && (!value->data || weight_assign(stopping->weights->items[i], value, error));
    tensor_release(value);
  }
  mem_free(stopping->best_values);
  return ok;
}

// `line` starts with a carriage return. A file or a pipe gets only the lines that stay.
static void show(Bytes line, bool stays) {
  if (log_write(LOG_PROGRESS, line)) return;
  if (is_terminal(stderr)) {
    log_to_streams(NULL, LOG_PROGRESS, line);
  } else if (stays) {
    log_to_streams(NULL, LOG_PROGRESS, (Bytes){line.data + 1, line.size - 1});
  }
}

static FitVerdict draw_bar(void *context, const Progress *progress, Error *error) {
  ProgressBar *bar = context;
  if (!progress->ends_epoch && progress->seconds < bar->seconds_drawn + 0.1) return FIT_GO_ON;
  bar->seconds_drawn = progress->ends_epoch ? 0 : progress->seconds;
  static const char full[] = "====================";
  const int width = (int)sizeof full - 1;
  Text line = {0};
  text_format(&line, "\repoch %" PRId64, progress->epoch);
  if (progress->epoch_count) text_format(&line, "/%" PRId64, progress->epoch_count);
  text_format(&line, " [%-*.*s] %" PRId64 "/%" PRId64 " %.1fs", width,
              (int)(width * progress->step / progress->step_count), full, progress->step,
              progress->step_count, progress->seconds);
  for (int i = 0; i < progress->score_count; i++) {
    text_format(&line, "  %s %.4f", progress->scores[i].name, progress->scores[i].value);
  }
  text_append(&line, bytes_of(progress->ends_epoch ? "\n" : " "));
  const bool ok = !line.failed || out_of_memory(error);
  if (ok) show((Bytes){line.data, line.size}, progress->ends_epoch);
  text_free(&line);
  return ok ? FIT_GO_ON : FIT_FAIL;
}

FitListener progress_bar_listener(ProgressBar *bar) { return (FitListener){draw_bar, bar}; }
