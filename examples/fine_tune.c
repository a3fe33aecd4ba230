// Fine-tunes a SavedModel or a Keras file that classifies images, and writes a SavedModel.
//
//   fine_tune MODEL IMAGES LABELS OUTPUT [FROZEN_PREFIX]
//
// IMAGES and LABELS are idx or .npy files, with pixels from 0 to 255. The model takes pixels from 0
// to 1 and gives probabilities. Weights whose names start with FROZEN_PREFIX stay as they are.
#include <beck/beck.h>
#include <stdio.h>

enum { MODEL = 1, IMAGES, LABELS, OUTPUT, FROZEN_PREFIX };

static beck_tensor load_images(beck_scope s, const char *path, beck_shape input) {
  const beck_tensor pixels = beck_cast(s, beck_tensor_load(s, path), BECK_FLOAT32);
  input.dims[0] = beck_tensor_shape(s, pixels).dims[0];
  return beck_reshape(s, beck_div(s, pixels, beck_scalar(s, 255)),
                      beck_ints(s, input.dims, input.rank));
}

static void report(beck_scope s, const char *when, beck_trainer trainer, beck_samples samples) {
  const double accuracy = beck_score_value(s, beck_evaluate(s, trainer, samples, 0), "accuracy");
  if (!beck_failed(s)) printf("accuracy on these samples %s: %.4f\n", when, accuracy);
}

int main(int count, char **arguments) {
  if (count <= OUTPUT || count > FROZEN_PREFIX + 1) {
    fputs("usage: fine_tune MODEL IMAGES LABELS OUTPUT [FROZEN_PREFIX]\n", stderr);
    return 2;
  }
  const beck_scope s = beck_scope_open(NULL);
  const beck_model model = beck_model_load(s, arguments[MODEL], NULL);
  const beck_samples samples = {
      .x = load_images(s, arguments[IMAGES], beck_model_input(s, model, 0).shape),
      .y = beck_tensor_load(s, arguments[LABELS])};

  const beck_network network = beck_model_network(s, model);
  if (count > FROZEN_PREFIX) beck_network_freeze(s, network, arguments[FROZEN_PREFIX], true);
  const beck_trainer trainer = beck_trainer_create(
      s, network, beck_optimizer_create(s, "Adam(0.001)"), "sparse_categorical_crossentropy",
      &(beck_trainer_options){.metrics = "accuracy"});
  report(s, "before", trainer, samples);
  beck_fit(s, trainer, samples, &(beck_fit_options){.progress_bar = true});
  report(s, "after", trainer, samples);
  beck_model_save(s, model, arguments[OUTPUT]);

  const bool failed = beck_failed(s);
  if (failed) fprintf(stderr, "fine_tune: %s\n", beck_error_message(s));
  beck_scope_close(s);
  return failed;
}
