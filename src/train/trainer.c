// Fits and evaluates: the loops over epochs and batches.
#include "train/trainer.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "kernels/random.h"
#include "train/batches.h"
#include "train/loss.h"
#include "train/step.h"

// The elements of "trainer/shuffle".
typedef struct {
  int64_t seed, epochs_done, samples_done;
} Position;

struct Trainer {
  Object object;
  Arena arena;
  Objective objective;
  SessionOptions session;
  atomic_bool is_busy;
  WeightList state;
  Weight *position;
  BatchStep training, testing;
  Score *scores;  // Of the data, and then as many of the validation data.
  bool *are_gains;
  int score_count;
};

static void destroy(Object *object) {
  Trainer *trainer = (Trainer *)object;
  batch_step_close(&trainer->training);
  batch_step_close(&trainer->testing);
  arena_free(&trainer->arena);
  engine_release(trainer->session.engine);
  mem_free(trainer);
}

static const ObjectKind trainer_kind = {"trainer", .destroy = destroy};

static bool read_objective(Objective *objective, const TrainerOptions *options, Arena *arena,
                           Error *error) {
  const int count = objective->trainable->outputs.count;
  if (!count) return FAIL(error, CODE_FAILED_PRECONDITION, "the network has no outputs yet");
  if (options->loss_count != 1 && options->loss_count != count) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "%d losses are given for %d outputs",
                options->loss_count, count);
  }
  if (options->loss_weight_count && options->loss_weight_count != count) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "%d loss weights are given for %d outputs",
                options->loss_weight_count, count);
  }
  objective->losses = ARENA_NEW(arena, const char *, count);
  objective->loss_weights = ARENA_NEW(arena, double, count);
  objective->metrics = ARENA_NEW(arena, Metric, options->metric_count);
  objective->metric_count = options->metric_count;
  if (!objective->losses || !objective->loss_weights || !objective->metrics)
    return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    objective->losses[i] = arena_text(arena, bytes_of(options->losses[i % options->loss_count]));
    objective->loss_weights[i] = options->loss_weight_count ? options->loss_weights[i] : 1;
    if (!objective->losses[i]) return out_of_memory(error);
    if (!loss_check(objective->losses[i], error)) return false;
  }
  for (int i = 0; i < options->metric_count; i++) {
    if (!metric_read(options->metrics[i], &objective->metrics[i], arena, error)) return false;
  }
  return true;
}

static bool name_scores(Trainer *trainer, Error *error) {
  const Objective *objective = &trainer->objective;
  const TrainablePorts *outputs = &objective->trainable->outputs;
  Arena *arena = &trainer->arena;
  const int count = trainer->score_count = 1 + outputs->count * objective->metric_count;
  trainer->scores = ARENA_NEW(arena, Score, 2 * count);
  trainer->are_gains = ARENA_NEW(arena, bool, 2 * count);
  if (!trainer->scores || !trainer->are_gains) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    const Metric *metric = i ? &objective->metrics[(i - 1) % objective->metric_count] : NULL;
    trainer->are_gains[i] = trainer->are_gains[count + i] = metric && metric->is_gain;
    const bool has_prefix = i && outputs->count > 1;
    const char *name =
        arena_format(arena, "val_%s%s%s",
                     has_prefix ? outputs->items[(i - 1) / objective->metric_count].name : "",
                     has_prefix ? "_" : "", metric ? metric->name : "loss");
    if (!name) return out_of_memory(error);
    trainer->scores[i].name = name + strlen("val_");
    trainer->scores[count + i].name = name;
  }
  return true;
}

static bool add_all(WeightList *list, const WeightList *more, Arena *arena, Error *error) {
  for (int i = 0; i < more->count; i++) {
    if (!weights_add(list, more->items[i], arena, error)) return false;
  }
  return true;
}

static Tensor position_tensor(Position *position) {
  return (Tensor){DT_INT64, position, NULL, SHAPE(3)};
}

static bool make_state(Trainer *trainer, uint64_t seed, Error *error) {
  Objective *objective = &trainer->objective;
  const WeightList *weights = &objective->trainable->weights;
  Arena *arena = &trainer->arena;
  for (int i = 0; i < weights->count; i++) {
    Weight *weight = weights->items[i];
    if (!weight_is_trained(weight)) continue;
    if (!weights_add(&objective->trained, weight, arena, error) ||
        (objective->optimizer && !optimizer_prepare(objective->optimizer, weight, error))) {
      return false;
    }
  }
  const Tensor start = position_tensor(&(Position){.seed = (int64_t)seed});
  trainer->position = weight_create("trainer/shuffle", &start, WEIGHT_STATE, error);
  return object_give_to((Object *)trainer->position, arena, error) &&
         add_all(&trainer->state, weights, arena, error) &&
         (!objective->optimizer ||
          add_all(&trainer->state, optimizer_state(objective->optimizer), arena, error)) &&
         weights_add(&trainer->state, trainer->position, arena, error);
}

Trainer *trainer_create(Trainable *trainable, const TrainerOptions *options, Error *error) {
  Trainer *trainer = MEM_NEW(Trainer, 1);
  if (!trainer) return out_of_memory(error), NULL;
  object_init(&trainer->object, &trainer_kind);
  trainer->objective = (Objective){.trainable = trainable, .optimizer = options->optimizer};
  trainer->session = (SessionOptions){.threads = options->threads ? options->threads : cpu_count(),
                                      .engine = engine_retain(options->engine)};
  Arena *arena = &trainer->arena;
  if (object_give_to(object_retain(&trainable->object), arena, error) &&
      (!options->optimizer ||
       object_give_to(object_retain((Object *)options->optimizer), arena, error)) &&
      read_objective(&trainer->objective, options, arena, error) && name_scores(trainer, error) &&
      make_state(trainer, options->seed, error)) {
    return trainer;
  }
  destroy(&trainer->object);
  return NULL;
}

Trainable *trainer_trainable(const Trainer *trainer) { return trainer->objective.trainable; }
const WeightList *trainer_state(const Trainer *trainer) { return &trainer->state; }

// A pass over some samples.
typedef struct {
  const Trainer *trainer;
  BatchStep *step;
  Batches batches;
  double *totals;  // Of the step's sums, but that the first is the loss times the batch's size.
  int64_t samples_seen;
} Tour;

static bool add_columns(Batches *batches, const Trainable *trainable, const Samples *samples,
                        Error *error) {
  if (samples->target_count != trainable->outputs.count) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "%d targets are given, but the network has %d outputs", samples->target_count,
                trainable->outputs.count);
  }
  if (!batches_add_inputs(batches, trainable, samples->inputs, samples->input_count, error))
    return false;
  for (int i = 0; i < samples->target_count; i++) {
    if (!batches_add(batches, samples->targets[i], DT_FLOAT, "targets", error)) return false;
  }
  return (!samples->sample_weights ||
          batches_add(batches, samples->sample_weights, DT_FLOAT, "sample_weights", error)) &&
         (batches->sample_count || FAIL(error, CODE_INVALID_ARGUMENT, "there are no samples"));
}

// The batches' arena is to be freed even after a failure.
static bool tour_open(Tour *tour, Trainer *trainer, bool is_training, const Samples *samples,
                      int64_t batch_size, Error *error) {
  *tour = (Tour){trainer, is_training ? &trainer->training : &trainer->testing,
                 .batches = {.threads = trainer->session.threads, .batch_size = batch_size}};
  Batches *batches = &tour->batches;
  if (!add_columns(batches, trainer->objective.trainable, samples, error) ||
      !batch_step_prepare(tour->step, &trainer->objective, is_training, batches->feeds.items,
                          batches->feeds.count, &trainer->session, error)) {
    return false;
  }
  tour->totals = ARENA_NEW(&batches->arena, double, tensor_count(&tour->step->sums));
  return tour->totals || out_of_memory(error);
}

static void tour_restart(Tour *tour) {
  memset(tour->totals, 0, (size_t)tensor_count(&tour->step->sums) * sizeof *tour->totals);
  tour->samples_seen = 0;
}

// Gives the size of the batch, or 0 after an error.
static int64_t tour_run_batch(Tour *tour, const int64_t *order, int64_t first, Trace *trace,
                              Error *error) {
  const int64_t size = batches_fill(&tour->batches, order, first);
  Tensor result = tour->step->sums;
  if (!program_run(tour->step->stage.program, tour->batches.feeds.items, &result,
                   &(RunOptions){.trace = trace, .ends_once_it_writes = true}, error))
    return 0;
  const float *sums = result.data;
  tour->totals[0] += (double)sums[0] * (double)size;
  for (int64_t i = 1; i < result.shape.dims[0]; i++) tour->totals[i] += sums[i];
  tour->samples_seen += size;
  return size;
}

static void tour_score(const Tour *tour, Score *scores) {
  const Objective *objective = &tour->trainer->objective;
  const double *totals = tour->totals;
  scores[0].value = *totals++ / (double)tour->samples_seen;
  for (int i = 0; i + 1 < tour->trainer->score_count; i++) {
    const Metric *metric = &objective->metrics[i % objective->metric_count];
    const int count = tour->step->sum_counts[i];
    scores[i + 1].value =
        metric->kind->result(metric->settings, metric->kind->variant, totals, count);
    totals += count;
  }
}

static bool tour_evaluate(Tour *tour, Score *scores, Error *error) {
  tour_restart(tour);
  while (tour->samples_seen < tour->batches.sample_count) {
    if (!tour_run_batch(tour, NULL, tour->samples_seen, NULL, error)) return false;
  }
  tour_score(tour, scores);
  return true;
}

static bool claim(Trainer *trainer, Error *error) {
  return !atomic_exchange(&trainer->is_busy, true) ||
         FAIL(error, CODE_FAILED_PRECONDITION, "the trainer is busy with another call");
}

bool trainer_evaluate(Trainer *trainer, const Samples *samples, int64_t batch_size,
                      Progress *result, Error *error) {
  if (!claim(trainer, error)) return false;
  Tour tour;
  const bool ok = tour_open(&tour, trainer, false, samples, batch_size, error) &&
                  tour_evaluate(&tour, trainer->scores, error);
  arena_free(&tour.batches.arena);
  *result = (Progress){.scores = trainer->scores, .score_count = trainer->score_count};
  trainer->is_busy = false;
  return ok;
}

typedef struct {
  Trainer *trainer;
  const FitOptions *options;
  Tour training, validation;
  int64_t *order;  // NULL when the samples keep theirs.
  int64_t steps_done;
  Progress *progress;
  Error *error;
} Fit;

static Position read_position(const Trainer *trainer) {
  Position position = {0};
  Tensor value;
  Error unset;
  if (!variable_read(trainer->position->variable, &value, NULL, &unset)) return position;
  if (tensor_size(&value) == sizeof position) memcpy(&position, value.data, sizeof position);
  tensor_release(&value);
  return position;
}

static FitVerdict notify(const Fit *fit) {
  FitVerdict verdict = FIT_GO_ON;
  for (int i = 0; verdict != FIT_FAIL && i < fit->options->listener_count; i++) {
    const FitListener *listener = &fit->options->listeners[i];
    const FitVerdict own = listener->notify(listener->context, fit->progress, fit->error);
    verdict = MAX(verdict, own);
  }
  return verdict;
}

// The position is stored after each step, so that a listener may save a checkpoint.
static bool fit_batch(Fit *fit, Position *position) {
  const int64_t size = tour_run_batch(&fit->training, fit->order, position->samples_done,
                                      fit->options->trace, fit->error);
  Progress *progress = fit->progress;
  if (!size) {
    error_add_context(fit->error, "step %" PRId64 " of epoch %" PRId64, progress->step + 1,
                      progress->epoch);
    return false;
  }
  position->samples_done += size;
  if (position->samples_done == fit->training.batches.sample_count) {
    *position = (Position){position->seed, (int64_t)((uint64_t)position->epochs_done + 1), 0};
  }
  fit->steps_done++;
  progress->step++;
  progress->iterations = optimizer_iterations(fit->trainer->objective.optimizer);
  tour_score(&fit->training, fit->trainer->scores);
  const Tensor stored = position_tensor(position);
  return weight_assign(fit->trainer->position, &stored, fit->error);
}

static FitVerdict fit_epoch(Fit *fit) {
  const int64_t start = clock_now(), count = fit->training.batches.sample_count;
  const FitOptions *options = fit->options;
  Trainer *trainer = fit->trainer;
  Progress *progress = fit->progress;
  Position position = read_position(trainer);
  if (position.samples_done < 0 || position.samples_done >= count) position.samples_done = 0;
  if (fit->order) {
    for (int64_t i = 0; i < count; i++) fit->order[i] = i;
    random_shuffle(philox_from_seed((uint64_t)position.seed, (uint64_t)position.epochs_done),
                   fit->order, count, sizeof *fit->order, NULL);
  }
  tour_restart(&fit->training);
  const int64_t batch_size = MIN(options->batch_size, count);
  progress->epoch++;
  progress->step = divide_up(position.samples_done, batch_size);
  progress->step_count = progress->step + divide_up(count - position.samples_done, batch_size);
  progress->ends_epoch = false;
  progress->score_count = trainer->score_count;
  FitVerdict verdict = FIT_GO_ON;
  while (verdict == FIT_GO_ON && progress->step < progress->step_count) {
    if (!fit_batch(fit, &position)) return FIT_FAIL;
    progress->seconds = (double)(clock_now() - start) * 1e-9;
    verdict = notify(fit);
    if (fit->steps_done == options->steps) verdict = MAX(verdict, FIT_STOP);
  }
  if (verdict == FIT_FAIL) return FIT_FAIL;
  if (options->validation) {
    if (!tour_evaluate(&fit->validation, trainer->scores + trainer->score_count, fit->error))
      return FIT_FAIL;
    progress->score_count *= 2;
  }
  progress->ends_epoch = true;
  const FitVerdict last = notify(fit);
  return MAX(verdict, last);
}

static bool fit_open(Fit *fit, const Samples *samples) {
  const FitOptions *options = fit->options;
  const Objective *objective = &fit->trainer->objective;
  Error *error = fit->error;
  if (!objective->optimizer)
    return FAIL(error, CODE_FAILED_PRECONDITION, "the trainer has no optimizer");
  if (!objective->trained.count)
    return FAIL(error, CODE_FAILED_PRECONDITION, "there are no weights to train");
  if (!tour_open(&fit->training, fit->trainer, true, samples, options->batch_size, error) ||
      (options->validation && !tour_open(&fit->validation, fit->trainer, false, options->validation,
                                         options->batch_size, error))) {
    return false;
  }
  Batches *batches = &fit->training.batches;
  if (options->keeps_order) return true;
  fit->order = ARENA_NEW(&batches->arena, int64_t, batches->sample_count);
  return fit->order || out_of_memory(error);
}

bool trainer_fit(Trainer *trainer, const Samples *samples, const FitOptions *options,
                 Progress *result, Error *error) {
  if (!claim(trainer, error)) return false;
  *result = (Progress){.epoch_count = options->steps > 0 ? 0 : options->epochs,
                       .scores = trainer->scores,
                       .are_gains = trainer->are_gains};
  Fit fit = {trainer, options, .progress = result, .error = error};
  FitVerdict verdict = fit_open(&fit, samples) ? FIT_GO_ON : FIT_FAIL;
  while (verdict == FIT_GO_ON && (options->steps > 0 || result->epoch < options->epochs))
    verdict = fit_epoch(&fit);
  arena_free(&fit.training.batches.arena);
  arena_free(&fit.validation.batches.arena);
  trainer->is_busy = false;
  return verdict != FIT_FAIL;
}
