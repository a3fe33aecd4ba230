// Records the forward pass, the loss, the metrics, the gradients and the update as one graph.
#include "train/step.h"

#include "train/loss.h"

// Only the lengths of samples, and of batches, may change without a new recording.
static Shape shape_for_target(const Tensor *feed, const Shape *output) {
  Shape shape = feed->shape;
  for (int i = 0; i < shape.rank; i++) {
    if (!i || (i < output->rank - 1 && output->dims[i] == UNKNOWN)) shape.dims[i] = UNKNOWN;
  }
  return shape;
}

static bool is_later(Gradient a, Gradient b) {
  return a.values->operand.value.node && b.values->operand.value.node &&
         a.values->operand.value.node->id > b.values->operand.value.node->id;
}

// Weights that the loss does not reach are left alone, unless that is all of them. The last
// gradient's update comes first, so no weight has to be copied for a gradient that still needs it.
static void add_update(const Objective *objective, Forward *forward, Term loss) {
  Sheet *sheet = forward->sheet;
  const WeightList *trained = &objective->trained;
  Term *handles = SHEET_NEW(sheet, Term, trained->count);
  Weight **reached = SHEET_NEW(sheet, Weight *, trained->count);
  Gradient *gradients = SHEET_NEW(sheet, Gradient, trained->count);
  if (!gradients) return;
  for (int i = 0; i < trained->count; i++) handles[i] = forward_handle(forward, trained->items[i]);
  if (!graph_gradients(sheet, TERMS(loss), NULL, (Terms){handles, trained->count}, gradients))
    return;
  int count = 0;
  for (int i = 0; i < trained->count; i++) {
    if (!gradients[i].values) continue;
    const Gradient gradient = gradients[i];
    int place = count++;
    for (; place && is_later(gradient, gradients[place - 1]); place--) {
      reached[place] = reached[place - 1];
      gradients[place] = gradients[place - 1];
    }
    reached[place] = trained->items[i];
    gradients[place] = gradient;
  }
  if (!gradient_check_connected(sheet, gradients[0], trained->items[0]->name)) return;
  optimizer_apply(objective->optimizer, forward, reached, gradients, count);
}

static bool record(BatchStep *step, const Objective *objective, const Tensor *const *feeds,
                   int feed_count, const SessionOptions *options) {
  Stage *stage = &step->stage;
  Sheet *sheet = &stage->sheet;
  const Trainable *trainable = objective->trainable;
  const int output_count = trainable->outputs.count, first_target = trainable->inputs.count;
  const int sum_count = 1 + output_count * objective->metric_count;
  const Signal *outputs = stage_apply(stage, objective->trainable);
  Term *targets = SHEET_NEW(sheet, Term, output_count),
       *sums = SHEET_NEW(sheet, Term, sum_count + 1);
  step->sum_counts = SHEET_NEW(sheet, int, sum_count);
  if (!step->sum_counts) return false;
  for (int i = 0; i < output_count; i++) {
    const Shape shape =
        shape_for_target(feeds[first_target + i], term_static_shape(outputs[i].value));
    targets[i] = stage_feed(stage, DT_FLOAT, &shape);
  }
  const Shape weights_shape = shape_unknown(feeds[feed_count - 1]->shape.rank);
  const Term weights =
      feed_count > first_target + output_count ? stage_feed(stage, DT_FLOAT, &weights_shape) : NULL;

  forward_penalize_weights(&stage->forward, &trainable->weights);
  Term loss = stage->forward.penalty;
  for (int i = 0, place = 0; i < output_count; i++) {
    const Term losses = loss_of_samples(objective->losses[i], targets[i], outputs[i].value);
    Term mean = term_cast(loss_mean(losses, weights, outputs[i].mask), DT_FLOAT);
    if (objective->loss_weights[i] != 1)
      mean = OP("Mul", mean, term_real(sheet, objective->loss_weights[i]));
    loss = loss ? OP("AddV2", mean, loss) : mean;
    for (int m = 0; m < objective->metric_count && !sheet->has_failed; m++) {
      const Metric *metric = &objective->metrics[m];
      const Term own = metric->kind->sums(&(MetricCall){
          metric->settings, metric->kind->variant, targets[i],
          term_cast(outputs[i].value, DT_FLOAT),
          loss_weights(losses, setting_flag(metric->settings, "weighted") ? weights : NULL,
                       outputs[i].mask)});
      step->sum_counts[place] = (int)shape_count(term_static_shape(own));
      sums[++place] = own;
    }
  }
  if (sheet->has_failed) return false;
  sums[0] = MATH("[loss]", loss);
  sums[sum_count] = term_int(sheet, 0);  // The axis.
  const Term all =
      sum_count > 1 ? term_op("ConcatV2", (Terms){sums, sum_count + 1}, NO_ATTRS) : sums[0];
  if (stage->forward.is_training) {
    // This runs before the updates, so a step that fails changes nothing.
    forward_add_effect(
        &stage->forward,
        OP_WITH("CheckNumerics", ATTRS(string_attr("message", "the loss is no longer finite")),
                loss));
    add_update(objective, &stage->forward, loss);
  }
  forward_commit(&stage->forward);  // Stateful layers move on outside training too.
  step->sums = (Tensor){.type = DT_FLOAT, .shape = *term_static_shape(all)};
  step->sums.data = SHEET_NEW(sheet, float, tensor_count(&step->sums));
  return stage_finish(stage, TERMS(all), options);
}

static bool serves(const BatchStep *step, int first_target, const Tensor *const *feeds,
                   int feed_count) {
  const ValueList *recorded = &step->stage.feeds;
  bool fits = step->stage.program && recorded->count == feed_count;
  for (int i = first_target; fits && i < feed_count; i++) {
    fits = shapes_compatible(value_shape(recorded->items[i]), &feeds[i]->shape);
  }
  return fits;
}

bool batch_step_prepare(BatchStep *step, const Objective *objective, bool is_training,
                        const Tensor *const *feeds, int feed_count, const SessionOptions *options,
                        Error *error) {
  if (serves(step, objective->trainable->inputs.count, feeds, feed_count)) return true;
  batch_step_close(step);
  stage_open(&step->stage, is_training, error);
  return record(step, objective, feeds, feed_count, options);
}

void batch_step_close(BatchStep *step) { stage_close(&step->stage); }
