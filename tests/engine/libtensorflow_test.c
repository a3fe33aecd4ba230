// What only the libtensorflow engine does. The tests in api/ cover what both do.
#include <pthread.h>

#include "engine/real_library.h"

#define TRIPLE_OP BUILD_DIR "/tests/libtriple_op.so"
#define CPU(number) "/job:localhost/replica:0/task:0/device:CPU:" #number

// A ConfigProto whose device_count has two CPUs.
static const beck_bytes two_cpus = {
    "\x0a\x07\x0a\x03"
    "CPU\x10\x02",
    9};

static beck_tensor apply(beck_scope s, const char *type, const beck_tensor *inputs, int input_count,
                         const beck_attr *attrs, int attr_count) {
  beck_tensor output;
  beck_apply(s, type, inputs, input_count, attrs, attr_count, &output, 1);
  return output;
}

static beck_tensor triple(beck_scope s, beck_tensor x) {
  return apply(s, "Triple", &x, 1, NULL, 0);
}

static void a_custom_op_runs_eagerly_in_graphs_and_in_models(void **state) {
  const beck_scope s = scope_of(state);
  triple(s, BECK_FLOATS(s, 1));
  assert_error(s, BECK_NOT_FOUND, "load its op library first");
  beck_op_library_load(s, BUILD_DIR "/absent.so");
  assert_error(s, BECK_NOT_FOUND, "absent.so");
  beck_op_library_load(s, TRIPLE_OP);
  beck_op_library_load(s, TRIPLE_OP);
  assert_prints(s, triple(s, BECK_FLOATS(s, 1, -2)), "float32 [2] = [3, -6]");
  triple(s, beck_ones(s, BECK_INT32, BECK_SCALAR));
  assert_error(s, BECK_INVALID_ARGUMENT, "'x' must be float32");

  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor y = triple(g, beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(-1, 2)));
  const beck_shape shape = beck_tensor_shape(s, y);
  assert_true(shape.rank == 2 && shape.dims[0] == BECK_UNKNOWN && shape.dims[1] == 2);
  const beck_tensor ones = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 2));
  assert_prints(s, beck_model_call(s, model_of(s, graph, 0), ones), "float32 [1,2] =\n[[3, 3]]");

  beck_buffer_save(s, beck_graph_export(s, graph, false), BUILD_DIR "/triple.pb");
  assert_int_equal(system("'" BUILD_DIR "/beck' run '" BUILD_DIR "/triple.pb' '[[1, 2]]' --json "
                          "--engine \"$TEST_ENGINE\" --op-library '" TRIPLE_OP "' | "
                          "grep -q '3.*6'"),
                   0);

  const beck_session native =
      beck_session_create(s, graph, &(beck_session_options){.engine = "native"});
  beck_session_fetch(s, native, triple(g, ones));
  assert_error(s, BECK_UNIMPLEMENTED, "Beck lacks: Triple");
}

// The next of the numbers 3, 4 and 5.
static beck_tensor next_number(beck_scope s, beck_tensor iterator) {
  return apply(s, "IteratorGetNext", &iterator, 1,
               BECK_ATTRS(beck_types_attr("output_types", &(beck_type){BECK_INT64}, 1),
                          beck_shapes_attr("output_shapes", &BECK_SCALAR, 1)));
}

static beck_node make_iterator(beck_scope s, beck_tensor *iterator) {
  const beck_attr attrs[] = {beck_types_attr("output_types", &(beck_type){BECK_INT64}, 1),
                             beck_shapes_attr("output_shapes", &BECK_SCALAR, 1),
                             beck_string_attr("container", ""),
                             beck_string_attr("shared_name", "")};
  const beck_tensor range =
      apply(s, "RangeDataset", BECK_LIST(beck_int(s, 3), beck_int(s, 6), beck_int(s, 1)), attrs, 2);
  *iterator = apply(s, "IteratorV2", NULL, 0, attrs, 4);
  return beck_apply(s, "MakeIterator", BECK_LIST(range, *iterator), NULL, 0, NULL, 0);
}

static void data_sets_are_read_eagerly_and_in_graphs(void **state) {
  const beck_scope s = scope_of(state), other = beck_scope_open(NULL);
  assert_false(beck_has_op("RangeDataset"));
  beck_tensor first, second;
  make_iterator(s, &first);
  make_iterator(s, &second);
  assert_prints(s, next_number(s, first), "int64 [] = 3");
  assert_prints(s, next_number(s, first), "int64 [] = 4");
  assert_prints(s, next_number(s, second), "int64 [] = 3");
  next_number(other, first);
  assert_error(other, BECK_INVALID_ARGUMENT, "another");
  make_iterator(other, &second);
  beck_move(s, second);  // Outlives its scope.
  beck_scope_close(other);

  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_run(s, session, make_iterator(g, &first));
  const beck_tensor next = next_number(g, first);
  for (int i = 3; i < 6; i++)
    assert_int_equal(beck_tensor_int(s, beck_session_fetch(s, session, next), 0), i);
  beck_session_fetch(s, session, next);
  assert_error(s, BECK_OUT_OF_RANGE, "End of sequence");
  beck_session_fetch(s, session, first);
  assert_error(s, BECK_UNIMPLEMENTED, "a resource tensor cannot pass");
}

static void shapes_of_foreign_ops_come_from_the_library(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  assert_false(beck_has_op("ExtractGlimpseV2"));
  const beck_tensor images = beck_input(g, "images", BECK_FLOAT32, BECK_SHAPE(5, 9, 9, 3));
  beck_tensor inputs[] = {images, BECK_INTS(s, 2, 4),
                          beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(5, 2))};
  const beck_shape shape = beck_tensor_shape(s, apply(g, "ExtractGlimpseV2", inputs, 3, NULL, 0));
  assert_fine(s);
  assert_int_equal(shape.rank, 4);
  assert_memory_equal(shape.dims, ((int64_t[]){5, 2, 4, 3}), 4 * sizeof(int64_t));
  inputs[0] = inputs[2];
  apply(g, "ExtractGlimpseV2", inputs, 3, NULL, 0);
  assert_error(s, BECK_INVALID_ARGUMENT, "rank 4");
}

static void add_tripled(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                        void *variable) {
  beck_variable_add(s, *(beck_variable *)variable, triple(s, inputs[0]));
  outputs[0] = beck_variable_read(s, *(beck_variable *)variable);
}

static void a_function_with_a_custom_op_changes_an_eager_variable(void **state) {
  const beck_scope s = scope_of(state);
  beck_op_library_load(s, TRIPLE_OP);
  beck_variable v = beck_variable_create(s, "v", BECK_FLOATS(s, 1, 2));
  const beck_tensor before = beck_variable_read(s, v);
  const beck_function function = beck_function_define(
      s, "add_tripled", add_tripled, &v, &(beck_tensor_spec){BECK_FLOAT32, BECK_SHAPE(2)}, 1, 1);
  beck_tensor result;
  for (int i = 0; i < 2; i++) beck_function_call(s, function, &before, 1, &result, 1);
  assert_prints(s, result, "float32 [2] = [7, 14]");
  assert_prints(s, beck_variable_read(s, v), "float32 [2] = [7, 14]");
  assert_prints(s, before, "float32 [2] = [1, 2]");
}

static void devices_are_listed_and_chosen(void **state) {
  const beck_scope s = scope_of(state);
  const beck_scope second =
      beck_scope_open(&(beck_scope_options){.config = two_cpus, .device = "cpu:1"});
  assert_prints(second, beck_devices(second), "string [2] = [\"" CPU(0) "\",\n \"" CPU(1) "\"]");
  assert_true(dense_is_right(second, dense_model(second, 4, 3, 0), 2, 5));
  const beck_graph placed = beck_graph_create(second);
  const beck_scope g = beck_graph_scope(second, placed);
  // Each device has variables of its own, which shows where this one went.
  const beck_session session = beck_session_create(second, placed, NULL);
  const beck_variable moved = beck_variable_create(g, "v", beck_int(s, 1));
  beck_session_initialize(second, session);
  const beck_attr same[] = {beck_string_attr("shared_name", "v"),
                            beck_type_attr("dtype", BECK_INT32),
                            beck_shape_attr("shape", BECK_SCALAR)};
  for (int cpu = 0; cpu < 2; cpu++) {
    const beck_scope there = beck_on_device(g, cpu ? CPU(1) : CPU(0));
    const beck_tensor is_there =
        beck_var_is_initialized_op(there, apply(there, "VarHandleOp", NULL, 0, BECK_ALL(same)));
    assert_int_equal(beck_tensor_int(second, beck_session_fetch(second, session, is_there), 0),
                     cpu);
  }
  assert_prints(second, beck_session_fetch(second, session, beck_variable_read(g, moved)),
                "int32 [] = 1");
  beck_scope_close(second);

  beck_model_load(s, DIGITS "/model", &(beck_model_options){.device = "TPU:0"});
  assert_error(s, BECK_NOT_FOUND, "there is no device 'TPU:0'; the engine has " CPU(0));
}

static void a_node_that_cannot_be_placed_spoils_only_its_runs(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor one = beck_constant(g, beck_int(s, 1));
  const beck_tensor far = beck_neg(beck_on_device(g, "/device:TPU:0"), one);
  const beck_session strict =
      beck_session_create(s, graph, &(beck_session_options){.config = two_cpus});
  beck_session_fetch(s, strict, far);
  assert_error(s, BECK_INVALID_ARGUMENT, "TPU:0");
  assert_prints(s, beck_session_fetch(s, strict, one), "int32 [] = 1");
  assert_prints(s, beck_session_fetch(s, beck_session_create(s, graph, NULL), far),
                "int32 [] = -1");
}

static void tensors_cross_without_a_copy(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor x = beck_neg(s, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(64, 4)));
  const beck_tensor flat = beck_reshape(s, x, BECK_INTS(s, -1));
  assert_fine(s);
  assert_ptr_equal(beck_tensor_data(s, flat, BECK_FLOAT32), beck_tensor_data(s, x, BECK_FLOAT32));
}

static void the_callers_memory_is_not_kept(void **state) {
  const beck_scope s = scope_of(state);
  _Alignas(64) float memory[] = {1, 2};
  const beck_tensor wrapped =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(2), memory, sizeof memory, NULL, NULL);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(2));
  const beck_variable v = beck_variable_create(g, "v", BECK_FLOATS(s, 0, 0));
  const beck_session session = beck_session_create(s, graph, NULL);
  const beck_runner runner = beck_runner_create(s, session);
  beck_runner_feed(s, runner, x, wrapped);
  beck_runner_fetch(s, runner, x);
  beck_tensor results[3] = {beck_identity(s, wrapped)};
  beck_runner_run(s, runner, &results[1], 1);
  beck_runner_target(s, runner, beck_variable_assign(g, v, x));
  beck_runner_run(s, runner, &results[2], 1);
  memory[0] = 7;
  results[2] = beck_session_fetch(s, session, beck_variable_read(g, v));
  for (int i = 0; i < 3; i++) assert_prints(s, results[i], "float32 [2] = [1, 2]");
}

static void state_is_touched_in_the_graphs_order(void **state) {
  enum { TURNS = 20 };
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_variable v = beck_variable_create(g, "v", beck_int(s, 0));
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  const beck_runner runner = beck_runner_create(s, session);
  for (int i = 0; i < TURNS; i++) {
    beck_runner_fetch(s, runner, beck_variable_read(g, v));
    beck_runner_target(s, runner, beck_variable_add(g, v, beck_int(s, 1)));
  }
  beck_tensor seen[TURNS];
  beck_runner_run(s, runner, BECK_ALL(seen));
  for (int i = 0; i < TURNS; i++) assert_int_equal(beck_tensor_int(s, seen[i], 0), i);
}

static beck_tensor trained_table(beck_scope s, const char *engine, const char *optimizer,
                                 beck_type type) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_variable table =
      beck_variable_create(g, "table", beck_cast(g, BECK_FLOATS(s, 1, -2, 0.5, 3), type));
  const beck_tensor rows =
      beck_resource_gather(g, beck_variable_resource(g, table), BECK_INTS(s, 1, 0, 1), type);
  const beck_node step =
      beck_minimize(g, beck_optimizer_create(s, optimizer),
                    beck_sum(g, beck_square(g, rows), beck_int(s, 0)), &table, 1);
  const beck_session session =
      beck_session_create(s, graph, &(beck_session_options){.engine = engine});
  beck_session_initialize(s, session);
  for (int i = 0; i < 4; i++) beck_session_run(s, session, step);
  return beck_session_fetch(s, session, beck_variable_read(g, table));
}

static void every_optimizer_steps_as_on_the_native_engine(void **state) {
  static const char ftrl[] =
      "Ftrl(0.5, l1_regularization_strength=0.3, l2_regularization_strength=0.1, "
      "l2_shrinkage_regularization_strength=0.2, learning_rate_power=-0.4)";
  static const char *const optimizers[] = {"SGD(0.1)",
                                           "SGD(0.1, momentum=0.9, nesterov=true)",
                                           "AdamW(0.1, weight_decay=0.1)",
                                           "Adam(0.9, beta_2=0.5, amsgrad=true)",
                                           "Adamax(0.1)",
                                           "Nadam(0.1)",
                                           "Adagrad(0.1)",
                                           "Adadelta(9)",
                                           "RMSprop(0.1)",
                                           "RMSprop(0.1, momentum=0.5)",
                                           "RMSprop(0.1, momentum=0.5, centered=true)",
                                           ftrl};
  const beck_scope s = scope_of(state);
  for (size_t i = 0; i < sizeof optimizers / sizeof *optimizers; i++) {
    const beck_type type = i % 2 ? BECK_FLOAT64 : BECK_FLOAT32;
    const beck_tensor native = trained_table(s, "native", optimizers[i], type);
    const beck_tensor other = trained_table(s, NULL, optimizers[i], type);
    assert_fine(s);
    assert_true(beck_tensor_real(s, native, 0) != 1);
    for (int j = 0; j < 4; j++) {
      if (!(fabs(beck_tensor_real(s, native, j) - beck_tensor_real(s, other, j)) < 1e-5))
        FAIL_TEST("%s: %s, not %s", optimizers[i], text_of(s, other), text_of(s, native));
    }
  }
}

static void *add_to_counter(void *counter) {
  const beck_scope s = beck_scope_open(&(beck_scope_options){.engine = "native"});
  for (int i = 0; i < 300; i++) beck_variable_add(s, *(beck_variable *)counter, beck_int(s, 1000));
  beck_scope_close(s);
  return NULL;
}

static void no_change_to_a_shared_variable_is_lost(void **state) {
  static const char graph_def[] =
      "node { name: 'n' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_INT32 } }"
      "  attr { key: 'shape' value { shape {} } } }"
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }"
      "node { name: 'add' op: 'AssignAddVariableOp' input: ['n', 'x']"
      "  attr { key: 'dtype' value { type: DT_INT32 } } }"
      "node { name: 'y' op: 'ReadVariableOp' input: ['n', '^add']"
      "  attr { key: 'dtype' value { type: DT_INT32 } } }";
  const beck_scope s = scope_of(state);
  const beck_model model = beck_model_load_bytes(s, graph_def, strlen(graph_def), NULL);
  beck_variable counter = beck_model_variable(s, model, "n");
  beck_variable_assign(s, counter, beck_int(s, 0));
  assert_prints(s, beck_model_call(s, model, beck_int(s, 1)), "int32 [] = 1");
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, add_to_counter, &counter), 0);
  for (int i = 0; i < 300; i++) beck_model_call(s, model, beck_int(s, 1));
  pthread_join(thread, NULL);
  assert_prints(s, beck_variable_read(s, counter), "int32 [] = 300301");
}

static void a_scopes_time_out_stops_a_run(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  add_countdown(beck_graph_scope(s, graph));
  const beck_model model = model_of(s, graph, 0);
  const beck_tensor endless = beck_int(s, INT64_MAX);
  beck_scope_set_timeout(s, 0.05);
  beck_model_call(s, model, endless);
  assert_error(s, BECK_DEADLINE_EXCEEDED, "time-out");
  beck_scope_set_timeout(s, 0);
  assert_prints(s, beck_model_call(s, model, beck_int(s, 5)), "int64 [] = 0");
}

static void the_command_shows_and_times_a_model(void **state) {
#define BECK_ON_DIGITS(command) \
  "'" BUILD_DIR "/beck' " command " '" DIGITS "/model' --engine \"$TEST_ENGINE\""
  assert_int_equal(system(BECK_ON_DIGITS("show") " | grep -q '" CPU(0) "'"), 0);
  assert_int_equal(
      system(BECK_ON_DIGITS("bench") " --seconds 0.01 --device cpu:0 | grep -q MatMul"), 0);
}

static void a_process_has_one_libtensorflow(void **state) {
  const beck_scope s = scope_of(state);
  beck_model_load(s, DIGITS "/model",
                  &(beck_model_options){.engine = BUILD_DIR "/compat/libtensorflow.so.2"});
  assert_error(s, BECK_FAILED_PRECONDITION, "already has another libtensorflow");
  const beck_scope native = beck_scope_open(&(beck_scope_options){.engine = "native"});
  const beck_model model =
      beck_model_load(native, DIGITS "/model", &(beck_model_options){.engine = "libtensorflow"});
  assert_int_equal(classify(native, model, DIGITS "/seven.npy"), 7);
  beck_scope_close(native);
}

int main(void) {
  skip_without_libtensorflow();
  const struct CMUnitTest tests[] = {SCOPED(a_custom_op_runs_eagerly_in_graphs_and_in_models),
                                     SCOPED(data_sets_are_read_eagerly_and_in_graphs),
                                     SCOPED(shapes_of_foreign_ops_come_from_the_library),
                                     SCOPED(a_function_with_a_custom_op_changes_an_eager_variable),
                                     SCOPED(devices_are_listed_and_chosen),
                                     SCOPED(a_node_that_cannot_be_placed_spoils_only_its_runs),
                                     SCOPED(tensors_cross_without_a_copy),
                                     SCOPED(the_callers_memory_is_not_kept),
                                     SCOPED(state_is_touched_in_the_graphs_order),
                                     SCOPED(every_optimizer_steps_as_on_the_native_engine),
                                     SCOPED(no_change_to_a_shared_variable_is_lost),
                                     SCOPED(a_scopes_time_out_stops_a_run),
                                     SCOPED(the_command_shows_and_times_a_model),
                                     SCOPED(a_process_has_one_libtensorflow)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
