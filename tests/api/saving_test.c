// Checkpoints and SavedModels of what is trained.
#include "api/checks.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/files.h"

static beck_tensor waves(beck_scope s, beck_shape shape, double rate) {
  const beck_tensor zeros = beck_zeros(s, BECK_FLOAT32, shape);
  const int64_t count = beck_tensor_count(s, zeros);
  float values[1024];
  assert_in_range(count, 1, 1024);
  for (int64_t i = 0; i < count; i++) values[i] = (float)sin(rate * (double)(i * i + 1));
  return beck_tensor_create(s, BECK_FLOAT32, shape, values, (size_t)count * sizeof *values);
}

// An epoch has 7 batches of 8, so neither 50 nor 100 steps end one.
static beck_samples samples_for(beck_scope s) {
  return (beck_samples){.x = waves(s, BECK_SHAPE(53, 6), 0.3),
                        .y = waves(s, BECK_SHAPE(53, 2), 0.7)};
}

static beck_network make_network(beck_scope s, int units, uint64_t seed) {
  return beck_sequential(
      s, BECK_SHAPE(-1, 6),
      BECK_LAYERS(beck_layer_dense(s, units, "tanh"), beck_layer_create(s, "BatchNormalization"),
                  beck_layer_dropout(s, 0.25F), beck_layer_dense(s, 2, NULL)),
      seed);
}

static beck_trainer make_trainer(beck_scope s, beck_network network, const char *optimizer,
                                 uint64_t seed) {
  return beck_trainer_create(s, network, beck_optimizer_create(s, optimizer), "mse",
                             &(beck_trainer_options){.seed = seed});
}

static void fit(beck_scope s, beck_trainer trainer, beck_samples samples, int steps) {
  beck_fit(s, trainer, samples, &(beck_fit_options){.steps = steps, .batch_size = 8});
}

static double distance(beck_scope s, beck_tensor a, beck_tensor b) {
  assert_fine(s);
  assert_int_equal(beck_tensor_count(s, a), beck_tensor_count(s, b));
  double largest = 0;
  for (int64_t i = 0; i < beck_tensor_count(s, a); i++) {
    const double gap = fabs(beck_tensor_real(s, a, i) - beck_tensor_real(s, b, i));
    if (!(gap <= largest)) largest = gap;
  }
  return largest;
}

static beck_tensor weight_at(beck_scope s, beck_network network, int index) {
  return beck_variable_read(s, beck_network_weight(s, network, index).variable);
}

static bool have_same_weights(beck_scope s, beck_network a, beck_network b) {
  bool is_same = true;
  for (int i = 0; i < beck_network_weight_count(s, a); i++)
    is_same &= distance(s, weight_at(s, a, i), weight_at(s, b, i)) == 0;
  assert_fine(s);
  return is_same;
}

static void wait_for_success(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void training_resumes_bit_for_bit_in_another_process(void **state) {
  NATIVE_ONLY();
  const beck_scope s = scope_of(state);
  const char *prefix = scratch_path("resumed/last"),
             *optimizers[] = {"Adam(0.01)", "RMSprop(0.01, momentum=0.5)"};
  for (int i = 0; i < 2; i++) {
    const pid_t child = fork();
    if (!child) {
      const beck_trainer first = make_trainer(s, make_network(s, 5, 1), optimizers[i], 2);
      fit(s, first, samples_for(s), 50);
      beck_trainer_save(s, first, prefix);
      _exit(beck_failed(s));
    }
    wait_for_success(child);
    const beck_network unbroken = make_network(s, 5, 1), resumed = make_network(s, 5, 77);
    fit(s, make_trainer(s, unbroken, optimizers[i], 2), samples_for(s), 100);
    const beck_trainer second = make_trainer(s, resumed, optimizers[i], 88);
    beck_trainer_restore(s, second, prefix);
    assert_false(have_same_weights(s, unbroken, resumed));
    fit(s, second, samples_for(s), 50);
    assert_true(have_same_weights(s, unbroken, resumed));
    assert_int_equal(count_entries(scratch_path("resumed")), 2);
    assert_int_equal(path_kind(scratch_path("resumed/last.data-00000-of-00001")), PATH_FILE);
  }
}

static void a_checkpoint_that_does_not_fit_changes_nothing(void **state) {
  const beck_scope s = scope_of(state);
  const char *prefix = scratch_path("misfit");
  const beck_network saved = make_network(s, 5, 1), wider = make_network(s, 6, 2),
                     same = make_network(s, 5, 2);
  beck_trainer_save(s, make_trainer(s, saved, "Adam", 0), prefix);
  beck_network_restore_weights(s, wider, prefix);
  assert_error(s, BECK_INVALID_ARGUMENT,
               "'dense/kernel' is float32 [6,6], but the value is float32 [6,5]");
  beck_trainer_restore(s, make_trainer(s, same, "Adagrad", 0), prefix);
  assert_error(s, BECK_NOT_FOUND, "'optimizer/dense/kernel/accumulator'");
  beck_trainer_restore(s, make_trainer(s, same, "SGD", 0), prefix);
  assert_error(s, BECK_INVALID_ARGUMENT, "has the variable 'optimizer/");
  beck_network_restore_weights(
      s, beck_sequential(s, BECK_SHAPE(-1, 6), BECK_LAYERS(beck_layer_dense(s, 5, NULL)), 0),
      prefix);
  assert_error(s, BECK_INVALID_ARGUMENT, "has the variable 'batch_normalization/");
  assert_true(have_same_weights(s, same, make_network(s, 5, 2)));
  beck_network_restore_weights(s, same, prefix);
  assert_true(have_same_weights(s, same, saved));
  beck_network_save_weights(s, same, scratch_path("folder/"));
  assert_error(s, BECK_INVALID_ARGUMENT, "lacks the start of the files' names");
}

static beck_tensor call_saved(beck_scope s, const char *folder, beck_tensor x) {
  return beck_model_call(s, beck_model_load(s, folder, NULL), x);
}

static void a_saved_network_predicts_the_same_and_trains_on(void **state) {
  const beck_scope s = scope_of(state);
  const char *folder = scratch_path("größe/network");
  const beck_samples samples = samples_for(s);
  const beck_network network = make_network(s, 5, 1);
  fit(s, make_trainer(s, network, "Adam(0.01)", 0), samples, 20);
  beck_network_save(s, network, folder);
  assert_true(distance(s, call_saved(s, folder, samples.x), beck_predict(s, network, samples.x)) <
              1e-6);

  const beck_model model = beck_model_load(s, folder, NULL);
  const beck_network tuned = beck_model_network(s, model);
  beck_network_freeze(s, tuned, "dense/", true);
  fit(s, make_trainer(s, tuned, "Adam(0.01)", 0), samples, 5);
  const char *kept[] = {"dense/kernel", "batch_normalization/moving_mean",
                        "batch_normalization/gamma", "dense_1/bias"};
  for (int i = 0; i < 4; i++) {
    const double change =
        distance(s, beck_variable_read(s, beck_model_variable(s, model, kept[i])),
                 beck_variable_read(s, beck_network_variable(s, network, kept[i])));
    assert_int_equal(change == 0, i < 2);
  }
  beck_model_save(s, model, folder);
  assert_true(distance(s, call_saved(s, folder, samples.x), beck_predict(s, tuned, samples.x)) <
              1e-6);
  beck_network_freeze(s, tuned, "missing", true);
  assert_error(s, BECK_NOT_FOUND, "the network has 'dense/kernel'");
}

static void signatures_share_weights_and_keep_their_ports(void **state) {
  const beck_scope s = scope_of(state);
  const char *folder = scratch_path("signatures");
  const beck_layer shared = beck_layer_create(s, "Dense(3, name='any \"name\"')");
  const beck_network pair = beck_network_create(s, 1);
  const beck_link z = beck_network_input(s, pair, "z", BECK_FLOAT32, BECK_SHAPE(-1, 2));
  const beck_link a = beck_network_input(s, pair, "a", BECK_FLOAT32, BECK_SHAPE(-1, 4));
  const beck_link last = beck_connect(s, beck_layer_create(s, "Dense(1, name='last')"), a);
  beck_network_set_outputs(s, BECK_LINKS(last, beck_connect(s, shared, z)));
  const beck_network single = beck_sequential(s, BECK_SHAPE(-1, 2), BECK_LAYERS(shared), 0);
  beck_network_save_signatures(s, (beck_named_network[]){{"pair", pair}, {"single", single}}, 2,
                               folder);

  const beck_model model = beck_model_load(s, folder, &(beck_model_options){.signature = "pair"});
  const beck_tensor zs = waves(s, BECK_SHAPE(3, 2), 1), as = waves(s, BECK_SHAPE(3, 4), 2);
  beck_tensor expected[2], actual[2];
  beck_predict_all(s, pair, BECK_LIST(zs, as), BECK_ALL(expected), 0);
  beck_model_run(s, model, BECK_LIST(as, zs), BECK_ALL(actual));
  assert_true(distance(s, actual[0], expected[1]) < 1e-6 &&
              distance(s, actual[1], expected[0]) < 1e-6);
  beck_variable_assign(s, beck_model_variable(s, model, "any \"name\"/kernel"),
                       beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(2, 3)));
  assert_true(distance(s, beck_model_call(s, beck_model_signature(s, model, "single"), zs),
                       beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(3, 3))) == 0);
  beck_network_save_signatures(s, (beck_named_network[]){{"one", pair}, {"one", single}}, 2,
                               folder);
  assert_error(s, BECK_INVALID_ARGUMENT, "two signatures are named 'one'");
}

// The fixture computes 6x - 1. Its saver stores copies of the variables that its signature reads.
static void a_model_without_a_training_signature_is_tuned_and_saved(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = beck_model_load(s, FIXTURES "/convolutions", NULL);
  const beck_tensor x = waves(s, BECK_SHAPE(32, 1, 1, 1), 0.3),
                    y = beck_mul(s, x, beck_scalar(s, 4));
  const beck_network network = beck_model_network(s, model);
  assert_int_equal(beck_network_trainable_variables(s, network, NULL, 0), 4);
  assert_true(distance(s, beck_model_call(s, model, x), y) > 1);
  fit(s, make_trainer(s, network, "SGD(0.03)", 0), (beck_samples){.x = x, .y = y}, 50);
  const beck_tensor tuned = beck_model_call(s, model, x);
  assert_true(distance(s, tuned, y) < 0.01);
  beck_model_save(s, model, scratch_path("tuned"));
  assert_true(distance(s, call_saved(s, scratch_path("tuned"), x), tuned) == 0);

  const beck_network stacked =
      beck_sequential(s, BECK_SHAPE(-1, 1, 1, 1),
                      BECK_LAYERS(beck_layer_from_network(s, network, "base"),
                                  beck_layer_flatten(s), beck_layer_dense(s, 2, NULL)),
                      1);
  beck_close(model);
  beck_network_save(s, stacked, scratch_path("tuned"));
  assert_true(distance(s, call_saved(s, scratch_path("tuned"), x), beck_predict(s, stacked, x)) <
              1e-5);
}

static void a_loaded_model_keeps_its_signatures_counters_and_assets(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model counter =
      beck_model_load(s, FIXTURES "/functions", &(beck_model_options){.signature = "count"});
  assert_false(beck_network_weight(s, beck_model_network(s, counter), 0).is_trainable);
  beck_tensor count;
  beck_model_run(s, counter, NULL, 0, &count, 1);
  beck_model_save(s, counter, scratch_path("functions"));
  const beck_model again =
      beck_model_load(s, scratch_path("functions"), &(beck_model_options){.signature = "count"});
  beck_model_run(s, again, NULL, 0, &count, 1);
  assert_int_equal(beck_tensor_int(s, count, 0), 12);
  assert_int_equal(beck_model_signature_count(s, again), 3);

  const beck_model old = beck_model_load(s, FIXTURES "/sessions", NULL);
  beck_variable_assign(s, beck_model_variable(s, old, "table/part_1"),
                       beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2, 2)));
  beck_model_save(s, old, scratch_path("sessions"));
  beck_tensor outputs[2];
  beck_model_run(s, beck_model_load(s, scratch_path("sessions"), NULL),
                 BECK_LIST(beck_scalar(s, 2)), BECK_ALL(outputs));
  assert_true(distance(s, outputs[1], BECK_FLOATS(s, 6, 6, 6, 6, 6, 6, 2, 2, 2, 2)) == 0);
  assert_true(
      bytes_equal(read_whole(scratch_path("sessions/assets/note.txt")), bytes_of("an asset\n")));

  beck_model_save(s, dense_model(s, 3, 2, 1), scratch_path("frozen"));
  assert_true(dense_is_right(s, beck_model_load(s, scratch_path("frozen"), NULL), 4, 2));
}

static void a_model_with_a_table_can_be_trained_on(void **state) {
  NATIVE_ONLY();
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor table = beck_hash_table(g, BECK_STRING, BECK_FLOAT32);
  const beck_tensor words =
      beck_tensor_from_texts(s, BECK_SHAPE(2), (const char *[]){"up", "down"}, 2);
  const beck_tensor signs = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2), 1, -1);
  beck_lookup_table_import(beck_named(g, "init_all_tables"), table, words, signs);
  beck_expand_dims(
      g,
      beck_lookup_table_find(g, table, beck_input(g, "word", BECK_STRING, BECK_SHAPE(-1)),
                             beck_scalar(g, 0)),
      1);

  const beck_layer base =
      beck_layer_from_network(s, beck_model_network(s, model_of(s, graph, 1)), NULL);
  const beck_network network = beck_network_create(s, 1);
  const beck_link word = beck_network_input(s, network, NULL, BECK_STRING, BECK_SHAPE(-1));
  beck_network_set_outputs(
      s, BECK_LINKS(beck_connect(s, beck_layer_dense(s, 1, NULL), beck_connect(s, base, word))));
  const beck_tensor y = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 1), 5, 1);
  fit(s, make_trainer(s, network, "SGD(0.25)", 0), (beck_samples){.x = words, .y = y}, 30);
  assert_true(distance(s, beck_predict(s, network, words), y) < 1e-5);
  beck_network_save(s, network, scratch_path("table"));
  assert_error(s, BECK_UNIMPLEMENTED, "uses a table");
}

static void replacing_a_model_keeps_the_other_files_in_its_folder(void **state) {
  const beck_scope s = scope_of(state);
  const char *folder = scratch_path("parent/model/");
  beck_model_save(s, beck_model_load(s, FIXTURES "/sessions", NULL), folder);
  const char *note = write_whole(scratch_path("parent/model/logs/note"), bytes_of("mine"));
  const beck_network network = make_network(s, 5, 1);
  beck_network_save(s, network, folder);
  const beck_tensor x = samples_for(s).x;
  assert_true(distance(s, call_saved(s, folder, x), beck_predict(s, network, x)) < 1e-6);
  assert_true(bytes_equal(read_whole(note), bytes_of("mine")));
  assert_int_equal(count_entries(folder), 3);
  assert_int_equal(count_entries(scratch_path("parent")), 1);
}

TEST_MAIN(SCOPED(training_resumes_bit_for_bit_in_another_process),
          SCOPED(a_checkpoint_that_does_not_fit_changes_nothing),
          SCOPED(a_saved_network_predicts_the_same_and_trains_on),
          SCOPED(signatures_share_weights_and_keep_their_ports),
          SCOPED(a_model_without_a_training_signature_is_tuned_and_saved),
          SCOPED(a_loaded_model_keeps_its_signatures_counters_and_assets),
          SCOPED(a_model_with_a_table_can_be_trained_on),
          SCOPED(replacing_a_model_keeps_the_other_files_in_its_folder))
