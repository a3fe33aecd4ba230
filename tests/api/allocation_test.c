// How much the API allocates, and what it does when it cannot.
#include "api/checks.h"
#include "support/allocator.h"
#include "support/files.h"

static void use_digits(beck_scope s) {
  const beck_model model = beck_model_load(s, DIGITS "/model", &(beck_model_options){.threads = 1});
  if (classify(s, model, DIGITS "/seven.npy") != 7) beck_fail(s, BECK_INTERNAL, "a wrong result");
}

static void loading_and_closing_leaves_nothing(void **state) {
  long level = 0;
  for (int round = 0; round < 50; round++) {
    const beck_scope s = beck_scope_open(NULL);
    use_digits(s);
    assert_fine(s);
    beck_scope_close(s);
    if (!round) level = bytes_in_use;
    assert_int_equal(bytes_in_use, level);
  }
}

static void large_strings_come_back_and_are_freed(void **state) {
  static char image[1 << 20];
  for (size_t i = 0; i < sizeof image; i++) image[i] = (char)(i * i >> 7);
  const beck_scope s = scope_of(state);
  const beck_model model = string_model(s);
  long level = 0;
  for (int round = 0; round < 100; round++) {
    const beck_scope step = beck_scope_nest(s);
    image[round] = (char)round;
    const beck_tensor input =
        beck_tensor_from_strings(step, BECK_SCALAR, &(beck_bytes){image, sizeof image}, 1);
    const beck_bytes output = beck_tensor_string(step, beck_model_call(step, model, input), 0);
    assert_int_equal(output.size, sizeof image);
    assert_true(memcmp(output.data, image, sizeof image) == 0);
    beck_scope_close(step);
    if (!round) level = bytes_in_use;
  }
  assert_true(bytes_in_use < level + (long)sizeof image / 2);
}

static void ever_new_shapes_take_no_more_memory(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = convolution_model(s);
  long level = 0;
  for (int call = 0; call < 40 * 40; call++) {
    const beck_scope step = beck_scope_nest(s);
    const int height = 42 - call / 40, width = 42 - call % 40;
    const beck_tensor result = beck_model_call(
        step, model, beck_ones(step, BECK_FLOAT32, BECK_SHAPE(1, height, width, 3)));
    assert_int_equal(beck_tensor_count(s, result), height * width * 8);
    assert_true(fabs(beck_tensor_real(s, result, (width + 1) * 8L) - 27) < 1e-4);
    beck_scope_close(step);
    if (call == 100) level = bytes_in_use;
  }
  assert_true(bytes_in_use < level + (2L << 20));
}

static void a_prepared_run_into_a_buffer_allocates_nothing(void **state) {
  const beck_scope s = scope_of(state);
  static float block[512], result[64];
  const beck_model model = dense_model(s, 512, 64, 0);
  const beck_tensor input =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, 512), block, sizeof block, NULL, NULL);
  const beck_tensor output =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, 64), result, sizeof result, NULL, NULL);
  beck_model_prepare(s, model, NULL, 0);
  const long before = allocations;
  assert_true(before > 0);
  for (int i = 0; i < 10000; i++) {
    block[0] = (float)i;
    beck_model_run_into(s, model, &input, 1, &output, 1);
    assert_true(result[63] == (float)(i + 63));
  }
  assert_int_equal(allocations, before);
}

static void add_up(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *total) {
  beck_variable_add(s, *(beck_variable *)total, inputs[0]);
  decrement(s, inputs, outputs, NULL);
}

static beck_tensor sum_to_three(beck_scope s) {
  beck_variable total = beck_variable_create(beck_name_scope(s, "sums"), "total", beck_int(s, 0));
  beck_tensor left = beck_int(s, 3);
  beck_while_loop(s, is_above_zero, add_up, &total, &left, 1, &left);
  const beck_node loop = beck_apply(s, "Identity", &left, 1, NULL, 0, &left, 1);
  return beck_variable_read(beck_after(s, &loop, 1), total);
}

static void use_graphs_and_eager_ops(beck_scope s) {
  const beck_graph graph = beck_graph_create(s), copy = beck_graph_create(s);
  beck_identity(beck_named(beck_graph_scope(s, graph), "sum"),
                sum_to_three(beck_graph_scope(s, graph)));
  const beck_bytes file = beck_buffer_view(s, beck_graph_export_meta(s, graph));
  beck_graph_import_meta(s, copy, file.data, file.size, NULL);
  const beck_session session = beck_session_create(s, copy, &(beck_session_options){.threads = 1});
  beck_session_initialize(s, session);
  const beck_runner runner = beck_runner_create(s, session);
  beck_runner_fetch_name(s, runner, "sum");
  beck_tensor sum;
  beck_runner_run(s, runner, &sum, 1);
  if (strcmp(text_of(s, beck_mul(s, sum, sum_to_three(s))), "int32 [] = 36") != 0) {
    beck_fail(s, BECK_INTERNAL, "a wrong result");
  }
}

static void use_tensorflow_1_models(beck_scope s) {
  const beck_model_options options = {
      .threads = 1, .outputs = (const char *[]){"steps"}, .output_count = 1};
  beck_model_load(s, SOURCE_DIR "/tests/fixtures/sessions", &(beck_model_options){.threads = 1});
  const beck_model loops = beck_model_load(s, SOURCE_DIR "/tests/fixtures/frames.pb", &options);
  if (strcmp(text_of(s, beck_model_call(s, loops, beck_int(s, 3))), "int32 [3] = [0, 1, 7]") != 0) {
    beck_fail(s, BECK_INTERNAL, "a wrong result");
  }
}

static void pass_on(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  outputs[0] = inputs[0];
}

static void square(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  beck_custom_gradient(s, pass_on, pass_on, NULL, inputs, 1, outputs, 1);
  outputs[0] = beck_mul(s, inputs[0], beck_stop_gradient(s, outputs[0]));
}

static void square_once(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                        void *context) {
  decrement(s, inputs, outputs, NULL);
  beck_cond(s, beck_equal(s, inputs[0], beck_int(s, 1)), square, pass_on, NULL, &inputs[1], 1,
            &outputs[1], 1);
}

static beck_tensor differentiate_a_loop(beck_scope s) {
  const beck_tensor x = beck_identity(s, BECK_FLOATS(s, 3));
  beck_tensor loop[] = {beck_int(s, 2), beck_gather(s, x, BECK_INTS(s, 0), 0)};
  beck_while_loop(s, is_above_zero, square_once, NULL, BECK_ALL(loop), loop);
  beck_custom_gradient(s, pass_on, pass_on, NULL, &x, 1, loop, 1);
  return beck_gradient(s, beck_add(s, loop[0], loop[1]), x);
}

static void use_gradients(beck_scope s) {
  differentiate_a_loop(beck_graph_scope(s, beck_graph_create(s)));
  if (strcmp(text_of(s, differentiate_a_loop(beck_tape_open(s))), "float32 [1] = [6]") != 0) {
    beck_fail(s, BECK_INTERNAL, "a wrong result");
  }
}

static beck_trainer small_trainer(beck_scope s, beck_samples *samples, beck_network *network) {
  const beck_layer layers[] = {beck_layer_dense(s, 4, "relu"), beck_layer_dropout(s, 0.5F),
                               beck_layer_dense(s, 2, NULL)};
  *network = beck_sequential(s, BECK_SHAPE(-1, 3), BECK_ALL(layers), 1);
  *samples = (beck_samples){.x = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(10, 3)),
                            .y = beck_ones(s, BECK_UINT8, BECK_SHAPE(10))};
  return beck_trainer_create(s, *network, beck_optimizer_create(s, "Adam"),
                             "sparse_categorical_crossentropy(from_logits=true)",
                             &(beck_trainer_options){.metrics = "accuracy"});
}

static void use_training(beck_scope s) {
  beck_samples samples;
  beck_network network;
  const beck_trainer trainer = small_trainer(s, &samples, &network);
  beck_fit(s, trainer, samples, &(beck_fit_options){.early_stopping = {1, .restore_best = true}});
  beck_predict(s, network, samples.x);
}

static bool count_allocations(beck_scope s, const beck_progress *progress, void *counts) {
  ((long *)counts)[progress->epoch - 1] = allocations;
  return true;
}

static void later_epochs_allocate_nothing(void **state) {
  const beck_scope s = scope_of(state);
  beck_samples samples;
  beck_network network;
  const beck_trainer trainer = small_trainer(s, &samples, &network);
  long counts[4] = {0};
  beck_fit(
      s, trainer, samples,
      &(beck_fit_options){4, .batch_size = 4, .on_epoch = count_allocations, .context = counts});
  assert_true(counts[0] > 0);
  assert_int_equal(counts[3], counts[0]);
}

static struct {
  const char *folder, *file;
  beck_model model;
  beck_network network;
} saved;

// Each of these saves replaces an earlier one.
static void export_a_network(beck_scope s) { beck_network_save(s, saved.network, saved.folder); }
static void save_a_model_again(beck_scope s) { beck_model_save(s, saved.model, saved.folder); }

static void use_checkpoints_and_records(beck_scope s) {
  beck_model_network(s, saved.model);
  beck_network_save_weights(s, saved.network, saved.file);
  beck_records_save(s, beck_string(s, "\n\x0c\n\n\n\1x\x12\5\x1a\3\n\1\7"), saved.file);
  beck_records_feature(s, beck_records_load(s, &saved.file, 1), "x", BECK_INT64, BECK_SCALAR);
  beck_log_scalar(s, saved.folder, "loss", 1, 0.5);
}

static void fail_each_allocation(void (*work)(beck_scope s)) {
  const long level = bytes_in_use;
  for (long step = 0, reached = 1; step <= reached; step++) {
    const long start = allocations;
    doomed = start + step;
    const beck_scope s = beck_scope_open(NULL);
    work(s);
    doomed = -1;
    reached = allocations - start;
    if (s.id && beck_failed(s) &&
        (step >= reached || beck_error_code(s) != BECK_RESOURCE_EXHAUSTED)) {
      FAIL_TEST("allocation %ld: %s", step, beck_error_message(s));
    }
    beck_scope_close(s);
    if (bytes_in_use != level)
      FAIL_TEST("allocation %ld: %ld bytes leaked", step, bytes_in_use - level);
    if (step == reached) print_message("%ld failed allocations\n", reached);
  }
}

static void use_keras_files(beck_scope s) {
  beck_model_load(s, FIXTURES "/keras_files/nested_2.15.h5", NULL);
  beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", NULL);
}

static void any_allocation_may_fail(void **state) {
  fail_each_allocation(use_digits);
  fail_each_allocation(use_tensorflow_1_models);
  fail_each_allocation(use_graphs_and_eager_ops);
  fail_each_allocation(use_gradients);
  fail_each_allocation(use_training);
  fail_each_allocation(use_keras_files);
}

static void any_allocation_may_fail_in_a_save(void **state) {
  const beck_scope s = scope_of(state);
  saved.folder = scratch_path("model");
  saved.file = scratch_path("file");
  saved.model = beck_model_load(s, FIXTURES "/functions", &(beck_model_options){.threads = 1});
  saved.network =
      beck_sequential(s, BECK_SHAPE(-1, 2), BECK_LAYERS(beck_layer_dense(s, 1, NULL)), 1);
  void (*const works[])(beck_scope) = {export_a_network, save_a_model_again,
                                       use_checkpoints_and_records};
  for (int i = 0; i < 3; i++) {
    const beck_scope first = beck_scope_nest(s);
    works[i](first);  // The model keeps what it builds on first use.
    beck_scope_close(first);
    fail_each_allocation(works[i]);
    beck_model_load(s, saved.folder, NULL);
  }
  beck_network_restore_weights(s, saved.network, saved.file);
}

TEST_MAIN(cmocka_unit_test(loading_and_closing_leaves_nothing),
          SCOPED(large_strings_come_back_and_are_freed),
          SCOPED(ever_new_shapes_take_no_more_memory),
          SCOPED(a_prepared_run_into_a_buffer_allocates_nothing),
          SCOPED(later_epochs_allocate_nothing), cmocka_unit_test(any_allocation_may_fail),
          SCOPED(any_allocation_may_fail_in_a_save))
