// MetaGraphs with their checkpoints.
#include "api/checks.h"

#define PREFIX BUILD_DIR "/api_checkpoint_test/model"

static const char *variable_text(beck_scope s, beck_graph graph, beck_session session, int index) {
  const beck_variable variable = beck_collection_variable(s, graph, BECK_VARIABLES, index);
  return text_of(
      s, beck_session_fetch(s, session, beck_variable_read(beck_graph_scope(s, graph), variable)));
}

static void training_resumes_from_a_meta_graph_and_its_checkpoint(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s), copy = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_variable_create(g, "label", beck_string(s, "cat"));
  const beck_variable weight = beck_variable_create(g, "weight", BECK_FLOATS(s, 1, 2));
  const beck_node train = beck_variable_add(g, weight, BECK_FLOATS(s, 0.5, -1));
  beck_collection_add_node(s, graph, BECK_TRAIN_OPS, train);
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  beck_session_run(s, session, train);
  beck_session_save(s, session, BECK_VARIABLES, PREFIX);
  beck_buffer_save(s, beck_graph_export_meta(s, graph), PREFIX ".meta");

  beck_graph_import_meta_file(s, copy, PREFIX ".meta", NULL);
  const beck_session resumed = beck_session_create(s, copy, NULL);
  beck_session_restore(s, resumed, BECK_VARIABLES, PREFIX);
  beck_session_run(s, resumed, beck_collection_node(s, copy, BECK_TRAIN_OPS, 0));
  assert_string_equal(variable_text(s, copy, resumed, 0), "string [] = \"cat\"");
  assert_string_equal(variable_text(s, copy, resumed, 1), "float32 [2] = [2, 0]");
  assert_int_equal(beck_collection_count(s, copy, BECK_TRAINABLE_VARIABLES), 1);

  const beck_import_options misspelled = {
      "again", .inputs = &(beck_named_tensor){"x", beck_graph_tensor(s, copy, "label")},
      .input_count = 1};
  beck_graph_import_meta_file(s, copy, PREFIX ".meta", &misspelled);
  assert_error(s, BECK_INVALID_ARGUMENT, "'x'");
  assert_int_equal(beck_collection_count(s, copy, BECK_VARIABLES), 2);
}

static beck_session session_with(beck_scope s, beck_graph graph, beck_tensor a, beck_tensor b) {
  beck_variable_create(beck_graph_scope(s, graph), "a", a);
  beck_variable_create(beck_graph_scope(s, graph), "b", b);
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  return session;
}

static void a_failed_restore_changes_nothing(void **state) {
  const beck_scope s = scope_of(state);
  beck_session_save(s, session_with(s, beck_graph_create(s), beck_int(s, 1), BECK_INTS(s, 1, 2)),
                    BECK_VARIABLES, PREFIX);
  const beck_graph graph = beck_graph_create(s);
  const beck_session session = session_with(s, graph, beck_int(s, 7), BECK_INTS(s, 1, 2, 3));
  beck_session_restore(s, session, BECK_VARIABLES, PREFIX);
  assert_error(s, BECK_INVALID_ARGUMENT, "'b' has the shape [3]");
  assert_string_equal(variable_text(s, graph, session, 0), "int32 [] = 7");
  beck_collection_add_variable(s, graph, "some",
                               beck_collection_variable(s, graph, BECK_VARIABLES, 0));
  beck_session_restore(s, session, "some", PREFIX);
  assert_string_equal(variable_text(s, graph, session, 0), "int32 [] = 1");
}

// A MetaGraph as TensorFlow 1 writes it: a reference variable "w", which its saver stores as "a".
static beck_buffer old_meta_graph(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph), saver = beck_name_scope(g, "save");
  const beck_tensor variable = beck_variable_op(beck_named(g, "w"), BECK_SCALAR, BECK_INT32);
  beck_tensor stored;
  beck_restore(saver, beck_input(saver, "path", BECK_STRING, BECK_SCALAR),
               beck_tensor_from_texts(s, BECK_SHAPE(1), BECK_ARRAY(char *, "a")),
               beck_tensor_from_texts(s, BECK_SHAPE(1), BECK_ARRAY(char *, "")),
               BECK_ARRAY(beck_type, BECK_INT32), &stored, 1);
  beck_assign(beck_named(saver, "restore_all"), variable, stored);
  beck_collection_add_tensor(s, graph, BECK_VARIABLES, variable);
  const beck_bytes file = beck_buffer_view(s, beck_graph_export_meta(s, graph));
  // Messages merge when they are joined. This is field 3, the SaverDef, with its three names.
  static const char saver_def[] =
      "\x1a\x2c\x0a\x0bsave/path:0\x12\x0bsave/path:0\x1a\x10save/restore_all";
  char joined[4096];
  assert_in_range(file.size, 1, sizeof joined - sizeof saver_def);
  memcpy(mempcpy(joined, file.data, file.size), saver_def, sizeof saver_def - 1);
  return beck_buffer_create(s, joined, file.size + sizeof saver_def - 1);
}

static void an_imported_saver_names_its_variables(void **state) {
  const beck_scope s = scope_of(state);
  beck_session_save(s, session_with(s, beck_graph_create(s), beck_int(s, 5), beck_int(s, 6)),
                    BECK_VARIABLES, PREFIX);
  const beck_graph graph = beck_graph_create(s), copy = beck_graph_create(s);
  beck_bytes file = beck_buffer_view(s, old_meta_graph(s));
  beck_graph_import_meta(s, graph, file.data, file.size, &(beck_import_options){.prefix = "old"});
  file = beck_buffer_view(s, beck_graph_export_meta(s, graph));
  beck_graph_import_meta(s, copy, file.data, file.size, NULL);
  const beck_session session = beck_session_create(s, copy, NULL);
  beck_session_restore(s, session, BECK_VARIABLES, PREFIX);
  const beck_variable variable = beck_collection_variable(s, copy, BECK_VARIABLES, 0);
  beck_session_run(s, session,
                   beck_variable_add(beck_graph_scope(s, copy), variable, beck_int(s, 10)));
  assert_string_equal(variable_text(s, copy, session, 0), "int32 [] = 15");
}

TEST_MAIN(SCOPED(training_resumes_from_a_meta_graph_and_its_checkpoint),
          SCOPED(a_failed_restore_changes_nothing), SCOPED(an_imported_saver_names_its_variables))
