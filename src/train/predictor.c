// Predicts batch by batch.
#include "train/predictor.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "train/batches.h"
#include "train/stage.h"

struct Predictor {
  Object object;
  Trainable *trainable;
  SessionOptions options;
  Mutex lock;
  Stage stage;  // Recorded on first use.
};

static void destroy(Object *object) {
  Predictor *predictor = (Predictor *)object;
  stage_close(&predictor->stage);
  object_release(&predictor->trainable->object);
  engine_release(predictor->options.engine);
  mutex_destroy(&predictor->lock);
  mem_free(predictor);
}

static const ObjectKind predictor_kind = {"network", .destroy = destroy};

Predictor *predictor_create(Trainable *trainable, const SessionOptions *options, Error *error) {
  Predictor *predictor = MEM_NEW(Predictor, 1);
  if (!predictor) return out_of_memory(error), NULL;
  object_init(&predictor->object, &predictor_kind);
  mutex_init(&predictor->lock);
  predictor->trainable = (Trainable *)object_retain(&trainable->object);
  predictor->options =
      (SessionOptions){.threads = options->threads ? options->threads : cpu_count(),
                       .engine = engine_retain(options->engine)};
  return predictor;
}

Trainable *predictor_trainable(const Predictor *predictor) { return predictor->trainable; }

static void record(Predictor *predictor, Error *error) {
  Stage *stage = &predictor->stage;
  const int count = predictor->trainable->outputs.count;
  stage_open(stage, false, error);
  const Signal *outputs = stage_apply(stage, predictor->trainable);
  forward_commit(&stage->forward);  // For stateful layers.
  Term *fetches = SHEET_NEW(&stage->sheet, Term, count);
  for (int i = 0; fetches && i < count; i++) fetches[i] = outputs[i].value;
  if (!stage_finish(stage, (Terms){fetches, count}, &predictor->options)) stage_close(stage);
}

static Program *program_of(Predictor *predictor, Error *error) {
  if (!mutex_lock_or_stop(&predictor->lock, error)) return NULL;
  if (!predictor->stage.program) record(predictor, error);
  Program *program = predictor->stage.program;
  mutex_unlock(&predictor->lock);
  return program;
}

// Copies a batch's result to its place in the whole, which the first batch allocates.
static bool place_rows(Tensor *whole, const Tensor *part, int64_t first, int64_t rows,
                       int64_t total, const char *name, Error *error) {
  Shape shape = part->shape;
  shape.dims[0] = total;
  if (!part->shape.rank || part->shape.dims[0] != rows ||
      (first && !shape_equal(&shape, &whole->shape))) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "'%s' has shape %s, which cannot be joined over batches", name,
                shape_text(&part->shape).text);
  }
  if (!first && !tensor_create(whole, part->type, &shape, error)) return false;
  char *place = (char *)whole->data + (size_t)first * (tensor_size(whole) / (size_t)total);
  return elements_assign(part->type, place, part->data, tensor_count(part)) || out_of_memory(error);
}

static bool run_batches(const Trainable *trainable, Program *program, Batches *batches,
                        Tensor *outputs, Error *error) {
  if (batches->sample_count <= batches->batch_size) {
    batches_fill(batches, NULL, 0);
    return program_run(program, batches->feeds.items, outputs, NULL, error);
  }
  Tensor *parts = ARENA_NEW(&batches->arena, Tensor, trainable->outputs.count);
  bool ok = parts || out_of_memory(error);
  for (int64_t first = 0; ok && first < batches->sample_count; first += batches->batch_size) {
    const int64_t rows = batches_fill(batches, NULL, first);
    ok = program_run(program, batches->feeds.items, parts, NULL, error);
    for (int i = 0; i < trainable->outputs.count; i++) {
      ok = ok && place_rows(&outputs[i], &parts[i], first, rows, batches->sample_count,
                            trainable->outputs.items[i].name, error);
      tensor_release(&parts[i]);
    }
  }
  return ok;
}

// One batch of the right types, as in serving, needs no buffers.
static bool runs_as_given(const Trainable *trainable, const Tensor *const *inputs, int count,
                          int64_t batch_size) {
  bool fits = count == trainable->inputs.count;
  for (int i = 0; fits && i < count; i++) {
    const TrainablePort *port = &trainable->inputs.items[i];
    const Shape *shape = &inputs[i]->shape;
    fits = inputs[i]->type == port->type && shapes_compatible(shape, &port->shape) &&
           (!shape->rank || shape->dims[0] <= batch_size);
  }
  return fits;
}

bool predictor_run(Predictor *predictor, const Tensor *const *inputs, int input_count,
                   int64_t batch_size, Tensor *outputs, Error *error) {
  const Trainable *trainable = predictor->trainable;
  for (int i = 0; i < trainable->outputs.count; i++) outputs[i] = (Tensor){0};
  Program *program = program_of(predictor, error);
  if (!program) return false;
  if (runs_as_given(trainable, inputs, input_count, batch_size)) {
    return program_run(program, inputs, outputs, NULL, error);
  }
  Batches batches = {.threads = predictor->options.threads, .batch_size = batch_size};
  const bool ok = batches_add_inputs(&batches, trainable, inputs, input_count, error) &&
                  run_batches(trainable, program, &batches, outputs, error);
  arena_free(&batches.arena);
  for (int i = 0; !ok && i < trainable->outputs.count; i++) tensor_release(&outputs[i]);
  return ok;
}
