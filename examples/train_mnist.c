// Trains one of three networks on the MNIST files in a folder, and prints a line for each epoch.
#include <beck/beck.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Reads NAME.gz, or else NAME.
static beck_tensor load(beck_scope s, const char *folder, const char *set, const char *contents) {
  char path[4096];
  const int length = snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, set, contents);
  if (length >= (int)sizeof path) beck_fail(s, BECK_INVALID_ARGUMENT, "the path is too long");
  if (beck_failed(s)) return (beck_tensor){0};
  const beck_tensor packed = beck_tensor_load(s, path);
  if (beck_error_code(s) != BECK_NOT_FOUND) return packed;
  beck_error_clear(s);
  path[strlen(path) - strlen(".gz")] = '\0';
  return beck_tensor_load(s, path);
}

static beck_samples load_samples(beck_scope s, const char *folder, const char *set) {
  const beck_scope inner = beck_scope_nest(s);
  const beck_tensor pixels =
      beck_cast(inner, load(inner, folder, set, "images-idx3"), BECK_FLOAT32);
  const beck_tensor images = beck_reshape(inner, pixels, BECK_INTS(inner, -1, 28, 28, 1));
  const beck_samples samples = {.x = beck_div(s, images, beck_scalar(inner, 255)),
                                .y = load(s, folder, set, "labels-idx1")};
  beck_scope_close(inner);
  return samples;
}

static beck_network build(beck_scope s, const char *name) {
  const beck_shape image = BECK_SHAPE(-1, 28, 28, 1);
  const beck_layer flatten = beck_layer_flatten(s), logits = beck_layer_dense(s, 10, NULL);
  if (strcmp(name, "logistic") == 0)
    return beck_sequential(s, image, BECK_LAYERS(flatten, logits), 1);
  if (strcmp(name, "mlp") == 0) {
    const beck_layer layers[] = {flatten, beck_layer_dense(s, 512, "relu"),
                                 beck_layer_dense(s, 256, "relu"), logits};
    return beck_sequential(s, image, BECK_ALL(layers), 1);
  }
  if (strcmp(name, "cnn") != 0)
    beck_fail(s, BECK_INVALID_ARGUMENT, "the model must be logistic, mlp or cnn");
  const beck_layer layers[] = {beck_layer_conv2d(s, 32, 3, "relu"),
                               beck_layer_max_pooling2d(s, 2),
                               beck_layer_conv2d(s, 64, 3, "relu"),
                               beck_layer_max_pooling2d(s, 2),
                               flatten,
                               logits};
  return beck_sequential(s, image, BECK_ALL(layers), 1);
}

static bool report(beck_scope s, const beck_progress *progress, void *context) {
  (void)context;
  printf("epoch=%d epoch_ms=%.1f test_accuracy=%.4f\n", (int)progress->epoch,
         progress->seconds * 1e3, beck_score_value(s, progress->scores, "val_accuracy"));
  return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
  const long epochs = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
  if (epochs < 1) {
    fprintf(stderr, "usage: %s logistic|mlp|cnn FOLDER EPOCHS\n", argv[0]);
    return 2;
  }
  const beck_scope s = beck_scope_open(NULL);
  const bool is_logistic = strcmp(argv[1], "logistic") == 0;
  const beck_network network = build(s, argv[1]);
  const beck_trainer trainer = beck_trainer_create(
      s, network, beck_optimizer_create(s, is_logistic ? "SGD(0.01)" : "Adam(0.001)"),
      "sparse_categorical_crossentropy(from_logits=true)",
      &(beck_trainer_options){.metrics = "accuracy"});
  const beck_fit_options options = {.epochs = epochs,
                                    .batch_size = is_logistic ? 100 : 128,
                                    .validation = load_samples(s, argv[2], "t10k"),
                                    .on_epoch = report};
  beck_fit(s, trainer, load_samples(s, argv[2], "train"), &options);

  const bool has_failed = beck_failed(s);
  if (has_failed) fprintf(stderr, "%s\n", beck_error_message(s));
  beck_scope_close(s);
  return has_failed;
}
