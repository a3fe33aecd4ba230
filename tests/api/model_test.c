// Loading and calling models.
#include <stdio.h>
#include <unistd.h>

#include "api/checks.h"
#include "base/file.h"
#include "base/memory.h"
#include "graph/export.h"
#include "models/frozen.h"

static const char *const digit_files[] = {"saved_model.pb", "variables/variables.index",
                                          "variables/variables.data-00000-of-00001"};
enum { DIGIT_FILE_COUNT = 3 };

static beck_buffer load_digit_file(beck_scope s, int index) {
  char path[1024];
  snprintf(path, sizeof path, DIGITS "/model/%s", digit_files[index]);
  return beck_buffer_load(s, path);
}

static void a_wrong_input_is_named_and_the_next_call_works(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = dense_model(s, 4, 3, 1);
  beck_model_call(s, model, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(3, 5)));
  assert_contains(beck_error_message(s), "[?,4]");
  assert_error(s, BECK_INVALID_ARGUMENT, "[3,5]");
  beck_model_call(s, model, beck_ones(s, BECK_INT32, BECK_SHAPE(3, 4)));
  assert_error(s, BECK_INVALID_ARGUMENT, "int32");
  beck_model_run(s, model, NULL, 0, &(beck_tensor){0}, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "the number of inputs is 0, but the signature has 1: 'x'");
  assert_true(dense_is_right(s, model, 3, 2));
}

static void shapes_and_values_change_between_calls(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = dense_model(s, 5, 19, 0);
  beck_model_prepare(s, model, NULL, 0);
  beck_model_prepare(s, model, &BECK_SHAPE(7, 5), 1);
  for (int i = 0; i < 200; i++) assert_true(dense_is_right(s, model, 1 + i * 7 % 45, i));
  beck_model_prepare(s, model, &BECK_SHAPE(7, 6), 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "[7,6]");
}

static void an_empty_tensor_is_no_failure(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = dense_model(s, 4, 3, 1);
  const beck_tensor empty = beck_tensor_create(s, BECK_FLOAT32, BECK_SHAPE(0, 4), NULL, 0);
  assert_non_null(beck_tensor_data(s, empty, BECK_FLOAT32));
  const beck_tensor result = beck_model_call(s, model, empty);
  assert_prints(s, result, "float32 [0,3] = []");
  assert_non_null(beck_tensor_data(s, result, BECK_FLOAT32));
  beck_model_run_into(
      s, model, BECK_LIST(beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(0, 4), NULL, 0, NULL, NULL)),
      BECK_LIST(beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(0, 3), NULL, 0, NULL, NULL)));
}

static beck_model arithmetic_model(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor b = beck_input(g, "b", BECK_INT64, BECK_SCALAR);
  const beck_tensor a = beck_input(g, "a", BECK_INT64, BECK_SHAPE(-1));
  beck_add(beck_named(g, "sum"), a, b);
  beck_sub(beck_named(g, "difference"), a, b);
  beck_mul(beck_named(g, "product"), a, b);
  beck_floor_div(beck_named(g, "quotient"), a, b);
  beck_less(beck_named(g, "less"), a, b);
  return model_of(s, graph, 1);
}

static void ports_are_listed_and_called_by_name(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = arithmetic_model(s);
  assert_int_equal(beck_model_input_count(s, model), 2);
  assert_int_equal(beck_model_output_count(s, model), 5);
  const beck_port less = beck_model_output(s, model, 1);
  assert_string_equal(less.name, "less");
  assert_int_equal(less.type, BECK_BOOL);
  assert_int_equal(less.shape.rank, 1);
  assert_int_equal(less.shape.dims[0], BECK_UNKNOWN);

  // The quotient would fail, but is not asked for.
  beck_named_tensor inputs[] = {{"b", beck_int(s, 0)}, {"a", BECK_INTS(s, -1, 5)}};
  beck_named_tensor outputs[] = {{.name = "sum"}, {.name = "less"}};
  beck_model_run_named(s, model, BECK_ALL(inputs), BECK_ALL(outputs));
  assert_prints(s, outputs[0].tensor, "int64 [2] = [-1, 5]");
  assert_prints(s, outputs[1].tensor, "bool [2] = [true, false]");

  beck_tensor all[5];
  beck_model_run(s, model, BECK_LIST(BECK_INTS(s, 7), beck_int(s, 2)), BECK_ALL(all));
  assert_prints(s, beck_concat(s, BECK_LIST(all[0], all[2], all[3], all[4]), 0),
                "int64 [4] = [5, 14, 3, 9]");

  outputs[1].name = "total";
  beck_model_run_named(s, model, BECK_ALL(inputs), BECK_ALL(outputs));
  assert_int_equal(outputs[0].tensor.id, 0);
  assert_contains(beck_error_message(s), "'total'");
  assert_contains(beck_error_message(s), "difference");
  assert_error(s, BECK_NOT_FOUND, "quotient");
  beck_model_run_named(s, model, inputs, 1, outputs, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "'a'");
  beck_model_input(s, model, 2);
  assert_error(s, BECK_OUT_OF_RANGE, "no input 2");
}

static void a_handle_calls_the_signature_it_was_made_for(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  assert_int_equal(beck_model_signature_count(s, model), 2);
  const beck_model other = beck_model_signature(s, model, beck_model_signature_name(s, model, 0));
  beck_close(model);
  assert_string_equal(beck_model_input(s, other, 0).tensor_name, "serve_image:0");
  assert_int_equal(classify(s, other, DIGITS "/four.npy"), 4);
  beck_model_load(s, DIGITS "/model", &(beck_model_options){.signature = "train"});
  assert_error(s, BECK_NOT_FOUND, "serving_default");
}

static void calls_see_changes_to_variables(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  const beck_variable bias = beck_model_variable(s, model, "sequential_1/dense_1/bias_1");
  const beck_tensor trained = beck_variable_read(s, bias);
  for (int digit = 0; digit < 10; digit++) {
    assert_int_equal(classify(s, model, DIGITS "/two.npy"), 2);
    beck_variable_add(
        s, bias, beck_one_hot(s, beck_int(s, digit), 10, beck_scalar(s, 1e4), beck_scalar(s, 0)));
    assert_int_equal(classify(s, model, DIGITS "/two.npy"), digit);
    beck_variable_assign(s, bias, trained);
  }
  beck_model_variable(s, model, "bias");
  assert_error(s, BECK_NOT_FOUND, "dense_1/bias_1");
}

static void a_saved_model_loads_from_memory(void **state) {
  const beck_scope s = scope_of(state), temporary = beck_scope_nest(s);
  beck_file files[DIGIT_FILE_COUNT];
  for (int i = 0; i < DIGIT_FILE_COUNT; i++) {
    const beck_bytes bytes = beck_buffer_view(s, load_digit_file(temporary, i));
    files[i] = (beck_file){digit_files[i], bytes.data, bytes.size};
  }
  const beck_model model = beck_model_load_files(s, BECK_ALL(files), NULL);
  assert_fine(s);
  beck_model_load_files(s, files, DIGIT_FILE_COUNT - 1, NULL);
  assert_error(s, BECK_NOT_FOUND, BY_ENGINE("variables.data-00000-of-00001", "a file is missing"));
  beck_scope_close(temporary);
  const beck_tensor image = beck_tensor_load(s, DIGITS "/three.npy");
  const beck_tensor from_disk =
      beck_model_call(s, beck_model_load(s, DIGITS "/model", NULL), image);
  assert_prints(s, beck_model_call(s, model, image), text_of(s, from_disk));
  assert_fine(s);
}

static void a_path_may_have_any_letters(void **state) {
#define FOLDER BUILD_DIR "/größe 模型"
  const beck_scope s = scope_of(state);
  Error error;
  assert_ok(folder_create(FOLDER "/variables", &error), &error);
  char paths[DIGIT_FILE_COUNT][1024];
  for (int i = 0; i < DIGIT_FILE_COUNT; i++) {
    snprintf(paths[i], sizeof paths[i], FOLDER "/%s", digit_files[i]);
    beck_buffer_save(s, load_digit_file(s, i), paths[i]);
  }
  const beck_model model = beck_model_load(s, FOLDER, NULL);
  for (int i = 0; i < DIGIT_FILE_COUNT; i++) assert_int_equal(remove(paths[i]), 0);
  assert_int_equal(rmdir(FOLDER "/variables") | rmdir(FOLDER), 0);
  assert_int_equal(classify(s, model, DIGITS "/zero.npy"), 0);
}

static void results_go_into_the_callers_memory(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = dense_model(s, 2, 2, 1);
  float memory[] = {-1, 1, 2, 0, 0, -1};
  const beck_tensor input =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, 2), memory + 1, 8, NULL, NULL);
  const beck_tensor output =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, 2), memory + 3, 8, NULL, NULL);
  beck_model_run_into(s, model, &input, 1, &output, 1);
  assert_memory_equal(memory, ((float[]){-1, 1, 2, 3, 4, -1}), sizeof memory);
  memory[1] = 10;
  beck_model_run_into(s, model, &input, 1, &output, 1);
  assert_prints(s, output, "float32 [1,2] =\n[[12, 13]]");

  beck_model_run_into(s, model, &input, 1, &input, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "overlaps");
  beck_model_run_into(s, model, &input, 1,
                      BECK_LIST(beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(1, 2))));
  assert_error(s, BECK_INVALID_ARGUMENT, "must be made by beck_tensor_wrap");
  beck_model_run_into(s, model, BECK_LIST(beck_ones(s, BECK_FLOAT32, BECK_SHAPE(3, 2))), &output,
                      1);
  assert_error(s, BECK_INVALID_ARGUMENT, "[3,2]");
  assert_true(memory[5] == -1);
}

static beck_model freeze(beck_scope s, const Model *model) {
  Error error;
  Bytes graph_def;
  Graph *graph = signature_freeze(model, model_signature_at(model, 0), &error);
  assert_ok(graph && graph_export(graph, false, &graph_def, &error), &error);
  const beck_model frozen = beck_model_load_bytes(s, graph_def.data, graph_def.size, NULL);
  graph_release(graph);
  mem_free((void *)graph_def.data);
  return frozen;
}

// Planning packs weights of this size, and keeps only the packed form.
static void large_weights_are_frozen_before_and_after_planning(void **state) {
  const beck_scope s = scope_of(state);
  const beck_layer sum = beck_layer_create(s, "Dense(128, kernel_initializer=constant(2))");
  beck_network_save(s, beck_sequential(s, BECK_SHAPE(-1, 128), &sum, 1, 1),
                    BUILD_DIR "/wide_model");
  Error error;
  Model *model = model_load(BUILD_DIR "/wide_model", NULL, &error);
  assert_ok(model, &error);
  const beck_tensor ones = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 128));
  for (int turn = 0; turn < 2; turn++) {
    assert_true(beck_tensor_real(s, beck_model_call(s, freeze(s, model), ones), 127) == 256);
    assert_ok(signature_prepare(model_signature_at(model, 0), NULL, &error), &error);
  }
  model_destroy(model);
}

TEST_MAIN(SCOPED(large_weights_are_frozen_before_and_after_planning),
          SCOPED(a_wrong_input_is_named_and_the_next_call_works),
          SCOPED(shapes_and_values_change_between_calls), SCOPED(an_empty_tensor_is_no_failure),
          SCOPED(ports_are_listed_and_called_by_name),
          SCOPED(a_handle_calls_the_signature_it_was_made_for),
          SCOPED(calls_see_changes_to_variables), SCOPED(a_saved_model_loads_from_memory),
          SCOPED(a_path_may_have_any_letters), SCOPED(results_go_into_the_callers_memory))
