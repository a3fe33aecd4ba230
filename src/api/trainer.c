// Trainers: fit and evaluate.
#include "train/trainer.h"

#include <beck/train.h>
#include <inttypes.h>

#include "api/train.h"
#include "train/events.h"
#include "train/listeners.h"
#include "train/settings.h"

_Static_assert(sizeof(beck_score) == sizeof(Score), "scores are shown to callers as they are");

// Splits "a, b(c, d)" at its outer commas. `text` may be NULL.
static const char **read_list(Call *call, const char *text, int *count) {
  *count = 0;
  const char *name,
      *whole = call_ok(call)
                   ? check_memory(call, arena_format(&call->arena, "(%s)", text ? text : ""))
                   : NULL;
  Attrs items = NO_ATTRS;
  if (!whole || !settings_parse(whole, &name, &items, &call->arena, call->error)) return NULL;
  const char **names = CALL_NEW(call, const char *, items.count);
  for (int i = 0;
       names && i < items.count &&
       CHECK(call, items.items[i].kind == ATTR_STRING, "\"%s\" is not a list of names", text);
       i++) {
    names[(*count)++] = items.items[i].string.data;
  }
  return names;
}

beck_trainer beck_trainer_create(beck_scope scope, beck_network network, beck_optimizer optimizer,
                                 const char *loss, const beck_trainer_options *options) {
  CALL(scope);
  const beck_trainer_options given = options ? *options : (beck_trainer_options){0};
  Trainable *trainable = pin_trainable(call, network);
  TrainerOptions chosen = {
      .optimizer = optimizer.id ? pin_object(call, optimizer.id, KIND_OPTIMIZER) : NULL,
      .loss_weights = given.loss_weights,
      .loss_weight_count = given.loss_weight_count,
      .seed = given.seed};
  chosen.losses = read_list(call, loss, &chosen.loss_count);
  chosen.metrics = read_list(call, given.metrics, &chosen.metric_count);
  if (!check_array(call, given.loss_weights, given.loss_weight_count, "loss weights"))
    return (beck_trainer){0};
  chosen.threads = call->slot->scope.family->threads;
  chosen.engine = call->slot->scope.family->engine;
  Trainer *trainer = trainer_create(trainable, &chosen, call->error);
  return (beck_trainer){trainer ? give_object(call, KIND_TRAINER, (Object *)trainer, NULL) : 0};
}

static Samples pin_samples(Call *call, const beck_samples *given) {
  CHECK(call, given->xs || given->x.id, "the samples have no inputs: set x or xs");
  CHECK(call, given->ys || given->y.id, "the samples have no targets: set y or ys");
  Samples samples = {.input_count = given->xs ? given->x_count : 1,
                     .target_count = given->ys ? given->y_count : 1};
  samples.inputs = pin_tensors(call, given->xs ? given->xs : &given->x, samples.input_count);
  samples.targets = pin_tensors(call, given->ys ? given->ys : &given->y, samples.target_count);
  samples.sample_weights = given->weights.id ? pin_tensor(call, given->weights, DT_INVALID) : NULL;
  return samples;
}

static beck_progress public_progress(const Progress *progress) {
  return (beck_progress){progress->epoch,
                         progress->step,
                         progress->step_count,
                         progress->seconds,
                         {(const void *)progress->scores, progress->score_count}};
}

double beck_score_value(beck_scope scope, beck_scores scores, const char *name) {
  CALL(scope);
  if (!check_array(call, scores.items, scores.count, "scores") ||
      !check_given(call, name, "the name"))
    return 0;
  const Progress progress = {.scores = (const void *)scores.items, .score_count = scores.count};
  const Score *score = progress_find_score(&progress, name, call->error);
  return score ? score->value : 0;
}

typedef struct {
  beck_scope scope;
  const beck_fit_options *options;
} Callbacks;

static FitVerdict call_back(void *context, const Progress *progress, Error *error) {
  const Callbacks *callbacks = context;
  const beck_fit_callback callback =
      progress->ends_epoch ? callbacks->options->on_epoch : callbacks->options->on_step;
  const beck_progress shown = public_progress(progress);
  const bool goes_on = !callback || callback(callbacks->scope, &shown, callbacks->options->context);
  if (!beck_failed(callbacks->scope)) return goes_on ? FIT_GO_ON : FIT_STOP;
  if (error->code == CODE_OK) error_set(error, CODE_CANCELLED, "the scope was closed");
  return FIT_FAIL;
}

beck_progress beck_fit(beck_scope scope, beck_trainer trainer, beck_samples samples,
                       const beck_fit_options *options) {
  CALL(scope);
  const beck_fit_options given = options ? *options : (beck_fit_options){0};
  Trainer *pinned = pin_object(call, trainer.id, KIND_TRAINER);
  const bool validates = given.validation.x.id || given.validation.xs;
  const Samples training = pin_samples(call, &samples);
  const Samples validation = validates ? pin_samples(call, &given.validation) : (Samples){0};
  if (!CHECK(call, given.epochs >= 0 && given.steps >= 0,
             "%" PRId64 " epochs and %" PRId64 " steps are asked for", given.epochs, given.steps)) {
    return (beck_progress){0};
  }
  const beck_early_stopping *early = &given.early_stopping;
  EarlyStopping stopping = {&trainer_trainable(pinned)->weights, early->monitor, early->patience,
                            early->min_delta, .restores_best = early->restore_best};
  ProgressBar bar = {0};
  Callbacks callbacks = {scope, &given};
  FitListener listeners[4];
  int count = 0;
  if (given.progress_bar) listeners[count++] = progress_bar_listener(&bar);
  if (given.log_folder) listeners[count++] = events_listener(given.log_folder);
  if (early->patience > 0) listeners[count++] = early_stopping_listener(&stopping);
  listeners[count++] = (FitListener){call_back, &callbacks};
  const FitOptions chosen = {.batch_size = given.batch_size ? given.batch_size : 32,
                             .epochs = given.epochs ? given.epochs : 1,
                             .steps = given.steps,
                             .keeps_order = given.keep_order,
                             .validation = validates ? &validation : NULL,
                             .listeners = listeners,
                             .listener_count = count};
  Progress last;
  trainer_fit(pinned, &training, &chosen, &last, call->error);
  early_stopping_finish(&stopping, call->error);
  return call_ok(call) ? public_progress(&last) : (beck_progress){0};
}

beck_scores beck_evaluate(beck_scope scope, beck_trainer trainer, beck_samples samples,
                          int64_t batch_size) {
  CALL(scope);
  Trainer *pinned = pin_object(call, trainer.id, KIND_TRAINER);
  const Samples given = pin_samples(call, &samples);
  Progress result;
  return call_ok(call) &&
                 trainer_evaluate(pinned, &given, batch_size ? batch_size : INFERENCE_BATCH_SIZE,
                                  &result, call->error)
             ? public_progress(&result).scores
             : (beck_scores){0};
}
