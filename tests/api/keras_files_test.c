// Keras files give what Keras gave (scenario 25), can be trained on and saved, and are refused by
// name. tests/fixtures/make_keras.py wrote them.
#include "api/checks.h"

#include "base/macros.h"
#include "formats/zip_archive.h"
#include "support/files.h"

#define FILES FIXTURES "/keras_files/"

static beck_tensor predict(beck_scope s, beck_model model) {
  return beck_model_call(s, model, beck_tensor_load(s, FILES "samples.npy"));
}

static void assert_same(beck_scope s, beck_tensor actual, beck_tensor expected, const char *what) {
  assert_fine(s);
  assert_int_equal(beck_tensor_count(s, actual), beck_tensor_count(s, expected));
  for (int64_t i = 0; i < beck_tensor_count(s, actual); i++) {
    const double a = beck_tensor_real(s, actual, i), b = beck_tensor_real(s, expected, i);
    if (!(fabs(a - b) <= 1e-5)) FAIL_TEST("%s gives %g at %d, not %g", what, a, (int)i, b);
  }
}

static void files_of_all_ages_give_what_keras_gave(void **state) {
  static const char *const cases[][2] = {
      {FILES "convnet_3.keras", FILES "convnet_3.npy"},
      {FILES "convnet_3.h5", FILES "convnet_3.npy"},
      {FILES "convnet_2.15.keras", FILES "convnet_2.15.npy"},
      {FILES "convnet_2.15.h5", FILES "convnet_2.15.npy"},
      {FILES "convnet_2.1.h5", FILES "convnet_2.15.npy"},
      {FILES "images_3.keras", FILES "images_3.npy"},
      {FILES "images_2.15.keras", FILES "images_2.15.npy"},
      {FILES "operations_3.keras", FILES "operations_3.npy"},
      {FILES "sequences_3.keras", FILES "sequences_3.npy"},
      {FILES "sequences_2.15.keras", FILES "sequences_2.15.npy"},
      {FILES "cells_3.keras", FILES "cells_3.npy"},
      {FILES "cells_2.15.h5", FILES "cells_2.15.npy"},
      {FILES "nested_3.keras", FILES "nested_3.npy"},
      {FILES "nested_3.h5", FILES "nested_3.npy"},
      {FILES "nested_2.15.keras", FILES "nested_2.15.npy"},
      {FILES "nested_2.15.h5", FILES "nested_2.15.npy"},
      {FILES "nested_2.13.keras", FILES "nested_2.13.npy"},
  };
  const beck_scope s = scope_of(state);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_same(s, predict(s, beck_model_load(s, cases[i][0], NULL)),
                beck_tensor_load(s, cases[i][1]), cases[i][0]);
  }
}

static void vocabularies_are_read_and_saved(void **state) {
  const beck_scope s = scope_of(state);
  const char *const lines[] = {"cat", "", "THE dog's  cat!\tsat the cat", "a dog"};
  const beck_tensor texts = beck_tensor_from_texts(s, BECK_SHAPE(4, 1), BECK_ALL(lines));
  const beck_tensor expected = beck_tensor_load(s, FILES "words_3.npy");
  const beck_model model = beck_model_load(s, FILES "words_3.keras", NULL);
  assert_same(s, beck_model_call(s, model, texts), expected, "the file");
  beck_model_save(s, model, scratch_path("words"));
  assert_same(s, beck_model_call(s, beck_model_load(s, scratch_path("words"), NULL), texts),
              expected, "the SavedModel");
}

static beck_tensor look_up(beck_scope s, const char *layer, beck_tensor tokens) {
  const beck_network network = beck_network_create(s, 0);
  const beck_link input =
      beck_network_input(s, network, NULL, beck_tensor_type(s, tokens), BECK_SHAPE(-1));
  const beck_link output = beck_connect(s, beck_layer_create(s, layer), input);
  beck_network_set_outputs(s, &output, 1);
  return beck_predict(s, network, tokens);
}

static void vocabularies_are_given_as_settings(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor words =
      beck_tensor_from_texts(s, BECK_SHAPE(3), (const char *[]){"b, c", "z", "a"}, 3);
  assert_prints(s, look_up(s, "StringLookup(vocabulary=['a', 'b, c'])", words),
                "int64 [3] = [2, 0, 1]");
  assert_prints(s, look_up(s, "IntegerLookup(vocabulary=[5, -7])", BECK_INTS(s, -7, -8, 5, 6)),
                "int64 [4] = [2, 0, 1, 0]");
  look_up(s, "StringLookup(vocabulary=['a', 'a'])", words);
  assert_error(s, BECK_INVALID_ARGUMENT, "a token twice");
  look_up(s, "IntegerLookup(vocabulary=[5, 7], num_oov_indices=0)", BECK_INTS(s, 7, 6));
  assert_error(s, BECK_INVALID_ARGUMENT, "not in the vocabulary");
}

static void bytes_and_unzipped_folders_load_too(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor expected = beck_tensor_load(s, FILES "convnet_3.npy");
  const Bytes file = read_whole(FILES "convnet_3.keras");
  assert_same(s, predict(s, beck_model_load_bytes(s, file.data, file.size, NULL)), expected,
              "bytes");
  Error error;
  ZipArchive *archive = zip_archive_open(file, test_arena(), &error);
  assert_ok(archive, &error);
  for (int64_t i = 0; i < zip_archive_count(archive); i++) {
    Bytes member;
    const char *name = zip_archive_name(archive, i);
    assert_ok(zip_archive_read(archive, name, test_arena(), &member, &error), &error);
    write_whole(path_join(test_arena(), scratch_path("unzipped"), name), member);
  }
  assert_same(s, predict(s, beck_model_load(s, scratch_path("unzipped"), NULL)), expected,
              "folder");
}

static double loss_after_fit(beck_scope s, beck_model model, int steps) {
  const beck_samples samples = {.x = beck_tensor_load(s, FILES "samples.npy"),
                                .y = beck_zeros_like(s, predict(s, model))};
  const beck_trainer trainer = beck_trainer_create(
      s, beck_model_network(s, model), beck_optimizer_create(s, "Adam(0.02)"), "mse", NULL);
  beck_fit(s, trainer, samples, &(beck_fit_options){.steps = steps, .batch_size = 2});
  return beck_score_value(s, beck_evaluate(s, trainer, samples, 2), "loss");
}

static void a_file_is_fine_tuned_and_saved(void **state) {
  static const char *const paths[] = {FILES "nested_2.15.h5", FILES "sequences_3.keras"};
  const beck_scope s = scope_of(state);
  for (int i = 0; i < COUNT_OF(paths); i++) {
    const beck_model model = beck_model_load(s, paths[i], NULL);
    const double early = loss_after_fit(s, model, 1), late = loss_after_fit(s, model, 60);
    assert_fine(s);
    assert_true(late < early / 2);
    beck_model_save(s, model, scratch_path("tuned"));
    assert_same(s, predict(s, beck_model_load(s, scratch_path("tuned"), NULL)), predict(s, model),
                paths[i]);
  }
}

static void what_matters_only_to_training_stops_only_training(void **state) {
  const beck_scope s = scope_of(state);
  loss_after_fit(s, beck_model_load(s, FILES "images_3.keras", NULL), 1);
  assert_error(s, BECK_UNIMPLEMENTED, "can predict but not train, since weight constraints");
}

static void a_stateful_layer_goes_on_where_it_stopped(void **state) {
  const beck_scope s = scope_of(state);
  const beck_network halves = beck_sequential(
      s, BECK_SHAPE(2, -1, 4), BECK_LAYERS(beck_layer_create(s, "LSTM(3, stateful=true)")), 1);
  const beck_network whole =
      beck_sequential(s, BECK_SHAPE(2, -1, 4), BECK_LAYERS(beck_layer_create(s, "LSTM(3)")), 1);
  const beck_tensor half = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2, 2, 4));
  assert_same(s, beck_predict(s, halves, half), beck_predict(s, whole, half), "the first half");
  assert_same(s, beck_predict(s, halves, half),
              beck_predict(s, whole, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2, 4, 4))),
              "the second half");
  const beck_trainer judge = beck_trainer_create(s, halves, (beck_optimizer){0}, "mse", NULL);
  beck_evaluate(s, judge,
                (beck_samples){.x = half, .y = beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(2, 3))}, 2);
  assert_same(s, beck_predict(s, halves, half),
              beck_predict(s, whole, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2, 8, 4))),
              "after an evaluation");
}

// Loads the file with one text in place of another of its size.
static void load_changed(beck_scope s, const char *old, const char *changed) {
  const Bytes file = read_whole(FILES "convnet_2.1.h5");
  const size_t size = strlen(old);
  for (size_t i = 0; i + size <= file.size; i++) {
    if (memcmp(file.data + i, old, size) == 0) memcpy((char *)file.data + i, changed, size);
  }
  beck_model_load_bytes(s, file.data, file.size, NULL);
}

// The layers of a Keras 2 model with one input, 'x', whose output is the second call of 'a'.
static void load_layers(beck_scope s, const char *layers) {
  char *config = arena_format(
      test_arena(),
      "{'class_name': 'Functional', 'config': {'input_layers': [['x', 0, 0]], 'output_layers': "
      "[['a', 1, 0]], 'layers': [{'class_name': 'InputLayer', 'name': 'x', 'config': "
      "{'batch_input_shape': [null, 1]}}, %s]}}",
      layers);
  for (char *quote; (quote = strchr(config, '\''));) *quote = '"';
  write_whole(scratch_path("described/config.json"), bytes_of(config));
  write_whole(scratch_path("described/metadata.json"), bytes_of("{}"));
  write_whole(scratch_path("described/model.weights.h5"), bytes_of(""));
  beck_model_load(s, scratch_path("described"), NULL);
}

static void no_call_or_layer_is_passed_over(void **state) {
  const beck_scope s = scope_of(state);
  load_layers(s,
              "{'class_name': 'Dropout', 'name': 'a', 'config': {'rate': 0.5}, 'inbound_nodes': "
              "[[['x', 0, 0, {}]], [['a', 0, 0, {'training': true}]]]}");
  assert_error(s, BECK_UNIMPLEMENTED, "its calls have different arguments");
  load_layers(s, "{'class_name': 'ReLU', 'name': 'a'}, {'class_name': 'ReLU', 'name': 'a'}");
  assert_error(s, BECK_DATA_LOSS, "two layers of one model are named 'a'");
}

static void what_cannot_be_run_is_named(void **state) {
  const beck_scope s = scope_of(state);
  beck_model_load(s, FILES "lambda.keras", NULL);
  assert_contains(beck_error_message(s), "model.export()");
  assert_error(s, BECK_UNIMPLEMENTED, "layer 'twist' (Lambda)");
  beck_model_load(s, FILES "custom.h5", NULL);
  assert_error(s, BECK_UNIMPLEMENTED, "'Swirl' is a custom layer");
  beck_model_load(s, FILES "only.weights.h5", NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "holds only weights");
  beck_model_load(s, FILES "linked.h5", NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "a link to another place");
  load_changed(s, "\"momentum\"", "\"momentun\"");
  assert_error(s, BECK_UNIMPLEMENTED, "'momentun' is not supported");
  load_changed(s, "\"units\": 2", "\"units\": 5");
  assert_error(s, BECK_INVALID_ARGUMENT, "has shape [36,2], but must have [36,5]");
  load_changed(s, "\"center\": true", "\"center\":false");
  assert_error(s, BECK_INVALID_ARGUMENT, "layer 'norm' has 4 weights in the file");
}

static void other_files_are_told_apart(void **state) {
  static const char *const cases[][2] = {{"\x1c\1\1\1TFL3", "TensorFlow Lite"},
                                         {"\x08\x07\x12\x07pytorch", "ONNX"},
                                         {"\x80\x04\x95", "pickle"},
                                         {"<!DOCTYPE html>", "web page"},
                                         {"a,b\n1,2\n", "the file is text"},
                                         {"version https://git-lfs", "git lfs pull"}};
  const beck_scope s = scope_of(state);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    beck_model_load(s, write_whole(scratch_path("model.h5"), bytes_of(cases[i][0])), NULL);
    assert_error(s, BECK_INVALID_ARGUMENT, cases[i][1]);
  }
  beck_model_load(s, DIGITS "/model/variables/variables.index", NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "part of a checkpoint");
  beck_model_load(s, DIGITS "/model/variables", NULL);
  assert_error(s, BECK_NOT_FOUND, "it holds a checkpoint");
  write_whole(scratch_path("versions/9/saved_model.pb"), bytes_of(""));
  write_whole(scratch_path("versions/10/saved_model.pb"), bytes_of(""));
  beck_model_load(s, scratch_path("versions"), NULL);
  assert_error(s, BECK_NOT_FOUND, "versions/10'");
}

static void a_file_that_is_cut_short_is_an_error(void **state) {
  static const char *const paths[] = {FILES "convnet_3.keras", FILES "convnet_3.h5"};
  const beck_scope s = scope_of(state);
  for (int i = 0; i < COUNT_OF(paths); i++) {
    const Bytes file = read_whole(paths[i]);
    for (size_t size = file.size * 3 / 4; size >= 4; size = size * 3 / 4) {
      beck_model_load_bytes(s, file.data, size, NULL);
      assert_error(s, BECK_DATA_LOSS, "");
    }
  }
}

TEST_MAIN(SCOPED(files_of_all_ages_give_what_keras_gave), SCOPED(vocabularies_are_read_and_saved),
          SCOPED(vocabularies_are_given_as_settings), SCOPED(no_call_or_layer_is_passed_over),
          SCOPED(bytes_and_unzipped_folders_load_too), SCOPED(a_file_is_fine_tuned_and_saved),
          SCOPED(what_matters_only_to_training_stops_only_training),
          SCOPED(a_stateful_layer_goes_on_where_it_stopped), SCOPED(what_cannot_be_run_is_named),
          SCOPED(other_files_are_told_apart), SCOPED(a_file_that_is_cut_short_is_an_error))
