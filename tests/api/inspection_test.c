// What is put into graphs, functions and networks can be read back.
#include "api/checks.h"

static bool buffer_has(beck_scope s, beck_buffer buffer, const char *text) {
  const beck_bytes bytes = beck_buffer_view(s, buffer);
  return memmem(bytes.data, bytes.size, text, strlen(text));
}

static beck_function define_decrement(beck_scope s) {
  return beck_function_define(s, "lower", decrement, NULL, BECK_SPECS({BECK_INT32, BECK_SCALAR}),
                              1);
}

static void attributes_of_every_kind_read_back(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  const beck_function function = define_decrement(s);
  const beck_attr attrs[] = {
      beck_bytes_attr("_bytes", "a\0b", 3),
      beck_float_attr("_float", 0.5F),
      beck_function_attr("_function", function),
      beck_bools_attr("_bools", BECK_ARRAY(bool, false, true)),
      beck_ints_attr("_ints", BECK_SIZES(7, 1LL << 40)),
      beck_strings_attr("_strings", BECK_ARRAY(beck_bytes, {"one", 3}, {"twofold", 3})),
      beck_tensors_attr("_tensors", BECK_LIST(beck_string(s, "inside"))),
      beck_functions_attr("_functions", &function, 1)};
  const beck_node node = beck_apply(g, "NoOp", NULL, 0, BECK_ALL(attrs), NULL, 0);
  assert_fine(s);
  assert_memory_equal(beck_node_attr(s, node, "_bytes").value.string.data, "a\0b", 3);
  assert_true(beck_node_attr(s, node, "_float").value.real == 0.5F);
  assert_true(((const bool *)beck_node_attr(s, node, "_bools").value.items)[1]);
  assert_true(((const int64_t *)beck_node_attr(s, node, "_ints").value.items)[1] == 1LL << 40);
  const beck_bytes *strings = beck_node_attr(s, node, "_strings").value.items;
  assert_string_equal(strings[1].data, "two");
  const char *name = beck_function_name(s, function);
  assert_contains(name, "lower");
  assert_string_equal(beck_function_name(s, beck_node_attr(s, node, "_function").value.function),
                      name);
  assert_true(buffer_has(s, beck_function_message(s, function), name));
  assert_true(buffer_has(s, beck_node_attr_message(s, node, "_functions"), name));
  assert_true(buffer_has(s, beck_node_attr_message(s, node, "_tensors"), "inside"));
}

static void outputs_and_targets_are_known_by_index_and_name(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  assert_int_equal(beck_tensor_index(s, beck_top_k(g, BECK_FLOATS(g, 1, 2), 1).indices), 1);
  const beck_variable count = beck_variable_create(g, "count", beck_int(g, 4));
  beck_variable_add(beck_named(g, "tick"), count, beck_int(g, 1));
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  const beck_runner runner = beck_runner_create(s, session);
  beck_runner_target_name(s, runner, "tick");
  beck_runner_run(s, runner, NULL, 0);
  assert_prints(s, beck_session_fetch(s, session, beck_variable_read(g, count)), "int32 [] = 5");
}

static void a_links_shape_and_an_optimizers_rate_read_back(void **state) {
  const beck_scope s = scope_of(state);
  const beck_link x =
      beck_network_input(s, beck_network_create(s, 1), NULL, BECK_FLOAT32, BECK_SHAPE(-1, 3));
  const beck_link both = beck_connect_all(s, beck_layer_create(s, "Concatenate"), BECK_LINKS(x, x));
  assert_int_equal(beck_link_shape(s, both).dims[1], 6);
  const beck_optimizer sgd =
      beck_optimizer_create_with(s, "SGD", BECK_ATTRS(beck_float_attr("learning_rate", 0.25F)));
  assert_prints(s, beck_variable_read(s, beck_optimizer_learning_rate(s, sgd)),
                "float32 [] = 0.25");
  assert_string_equal(beck_version(), BECK_VERSION_TEXT);
}

TEST_MAIN(SCOPED(attributes_of_every_kind_read_back),
          SCOPED(outputs_and_targets_are_known_by_index_and_name),
          SCOPED(a_links_shape_and_an_optimizers_rate_read_back))
