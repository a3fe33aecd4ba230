// A loaded model stays within its folder, unless the caller feeds or allows a path.
#include "support/files.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_writer.h"
#include "base/macros.h"
#include "formats/checkpoint.h"
#include "formats/message_text.h"
#include "graph/function_export.h"
#include "graph/import.h"
#include "models/model.h"
#include "support/graphs.h"

#define FORMAT(...) arena_format(test_arena(), __VA_ARGS__)
#define TYPE(name, type) " attr { key: '" name "' value { type: " type " } }"
#define TEXTS(name, shape, text)                                                                 \
  "node { name: '" name "' op: 'Const'" TYPE(                                                    \
      "dtype",                                                                                   \
      "DT_STRING") " attr { key: 'value' value { tensor { dtype: DT_STRING tensor_shape {" shape \
                   "} "                                                                          \
                   "string_val: '" text "' } } } }"
#define ONE "dim { size: 1 }"

// The node 'act' uses the fed text with an ending after it, which is the first argument.
#define PATH \
  "node { name: 'fed' op: 'Placeholder'" TYPE("dtype", "DT_STRING") " }"              \
  TEXTS("ending", "", "%s") TEXTS("key", ONE, "k") TEXTS("whole", ONE, "")            \
  "node { name: 'path' op: 'StringJoin' input: ['fed', 'ending'] }"                   \
  "node { name: 'done' op: 'Identity' input: ['key', '^act'] }"
#define SAVES PATH "node { name: 'act' op: 'SaveV2' input: ['path', 'key', 'whole', 'key'] }"
#define RESTORES                                                             \
  PATH "node { name: 'act' op: 'RestoreV2' input: ['path', 'key', 'whole'] " \
       "attr { key: 'dtypes' value { list { type: DT_STRING } } } }"
#define MERGES PATH "node { name: 'act' op: 'MergeV2Checkpoints' input: ['path', 'fed'] }"
#define READS_TABLE \
  PATH "node { name: 'table' op: 'HashTableV2'" TYPE("key_dtype", "DT_STRING")               \
  TYPE("value_dtype", "DT_INT64") " }"                                                       \
  "node { name: 'act' op: 'InitializeTableFromTextFileV2' input: ['table', 'path'] "         \
  "attr { key: 'key_index' value { i: -2 } } attr { key: 'value_index' value { i: -1 } } }"
#define LOGS \
  PATH TEXTS("none", "", "") "node { name: 'writer' op: 'SummaryWriter' }"               \
  "node { name: 'n' op: 'Size' input: 'key' }"                                           \
  "node { name: 'act' op: 'CreateSummaryFileWriter' input: ['writer', 'path', 'n', 'n', 'none'] }"

#define WRITES_FILE PATH "node { name: 'act' op: 'WriteFile' input: ['path', 'fed'] }"
#define READS_FILE PATH "node { name: 'act' op: 'ReadFile' input: 'path' }"

static Error error;

static bool acts(const char *graph, const char *fed, const char *ending, const char *allowed) {
  const char *text = FORMAT(graph, ending), *output = strstr(graph, "op: 'Re") ? "act" : "done";
  Model *model =
      model_load(write_whole(scratch_path("own/graph.pbtxt"), bytes_of(text)),
                 &(ModelOptions){.outputs = {&output, 1}, .allowed_paths = allowed}, &error);
  assert_ok(model, &error);
  Tensor result = {0};
  const bool ok = signature_run(model_signature_at(model, 0), TENSORS(STRINGS(SCALAR, fed)).items,
                                &result, NULL, &error);
  tensor_release(&result);
  model_destroy(model);
  return ok;
}

#define assert_denied(succeeded) assert_fails(succeeded, &error, CODE_PERMISSION_DENIED, "--allow")

static void link_at(const char *path, const char *target) {
  assert_ok(folder_create(path_folder(test_arena(), path), &error), &error);
  unlink(path);
  assert_int_equal(symlink(target, path), 0);
}

static void every_op_needs_the_callers_consent(void **state) {
  write_whole(scratch_path("out/t"), bytes_of("word\n"));
  const char *const graphs[] = {SAVES, RESTORES, READS_TABLE, LOGS, READS_FILE};
  const char *const paths[] = {scratch_path("out/c"), scratch_path("out/c"), scratch_path("out/t"),
                               scratch_path("out/logs"), scratch_path("out/t")};
  for (int i = 0; i < COUNT_OF(graphs); i++) {
    assert_denied(acts(graphs[i], "", paths[i], NULL));
    assert_denied(acts(graphs[i], "", paths[i], scratch_path("ou")));
    if (i == 0) assert_int_equal(path_kind(scratch_path("out/c.index")), PATH_MISSING);
    assert_ok(acts(graphs[i], paths[i], "", NULL), &error);
    assert_ok(acts(graphs[i], "", paths[i], FORMAT("/none:%s", scratch_path("out"))), &error);
    assert_ok(acts(graphs[i], "", paths[i], "/"), &error);
    setenv("BECK_ALLOWED_PATHS", scratch_path("out/"), true);
    assert_ok(acts(graphs[i], "", paths[i], NULL), &error);
    unsetenv("BECK_ALLOWED_PATHS");
  }
}

static void a_model_cannot_replace_the_file_that_it_is_fed(void **state) {
  const char *path = write_whole(scratch_path("in/photo"), bytes_of("kept"));
  assert_denied(acts(WRITES_FILE, path, "", NULL));
  assert_true(bytes_equal(read_whole(path), bytes_of("kept")));
  assert_ok(acts(WRITES_FILE, path, "", scratch_path("in")), &error);
  assert_true(bytes_equal(read_whole(path), bytes_of(path)));
}

static void a_fed_path_leads_only_to_a_savers_shards(void **state) {
  const char *prefix = scratch_path("out/p");
  static const char *const shards[] = {"_temp/part-00000-of-00001",
                                       "_temp_0f3a/part-00001-of-00002", ".part-00000-of-00001",
                                       "-00000-of-00001"};
  for (int i = 0; i < COUNT_OF(shards); i++) {
    assert_ok(acts(SAVES, prefix, shards[i], NULL), &error);
    assert_ok(acts(MERGES, prefix, shards[i], NULL), &error);
  }
  static const char *const others[] = {"2", "/../q", "_temp/../q", "_temp/part/../../q", "_temp/q"};
  for (int i = 0; i < COUNT_OF(others); i++) {
    assert_denied(acts(SAVES, prefix, others[i], NULL));
    assert_denied(acts(MERGES, prefix, others[i], NULL));
  }
}

static void a_lone_file_reads_what_lies_in_plain_view_beside_it(void **state) {
  static const char *const names[] = {"words", "assets/deep/words", ".netrc", "private/words"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    const char *path = write_whole(scratch_path(FORMAT("own/%s", names[i])), bytes_of("word\n"));
    assert_int_equal(acts(READS_TABLE, "", path, NULL), i < 2);
  }
  const char *secret = write_whole(scratch_path("own_secret"), bytes_of("word\n"));
  link_at(scratch_path("own/link"), secret);
  assert_denied(acts(READS_TABLE, "", secret, NULL));
  assert_denied(acts(READS_TABLE, "", scratch_path("own/link"), NULL));
  assert_denied(acts(READS_TABLE, "", scratch_path("own/../own_secret"), NULL));
  assert_denied(acts(READS_TABLE, "", scratch_path("own/../absent"), NULL));
  assert_denied(acts(SAVES, "", scratch_path("own/checkpoint"), NULL));
}

static const char *const model_files[] = {"saved_model.pb", "variables/variables.index",
                                          "variables/variables.data-00000-of-00001"};

static const char *copy_file(int index, const char *path) {
  return write_whole(path, read_whole(FORMAT(FIXTURES "/functions/%s", model_files[index])));
}

static bool loads(const char *path, const char *allowed) {
  Model *model = model_load(path, &(ModelOptions){.allowed_paths = allowed}, &error);
  model_destroy(model);
  return model;
}

static void links_out_of_a_folder_are_followed_only_if_allowed(void **state) {
  for (int linked = 0; linked < COUNT_OF(model_files); linked++) {
    const char *folder = scratch_path(FORMAT("linked%d", linked));
    for (int i = 0; i < COUNT_OF(model_files); i++)
      copy_file(i, FORMAT("%s/%s", folder, model_files[i]));
    const char *path = FORMAT("%s/%s", folder, model_files[linked]);
    link_at(path, copy_file(linked, FORMAT("%s/moved", folder)));
    assert_ok(loads(folder, NULL), &error);
    link_at(path, copy_file(linked, scratch_path("store/moved")));
    assert_denied(loads(folder, NULL));
    assert_ok(loads(folder, scratch_path("store")), &error);
    Graph *graph = test_graph();
    assert_denied(
        saved_model_load(folder, (Names){(const char *[]){"serve"}, 1}, NULL, graph, NULL, &error));
  }
  link_at(scratch_path("keras/config.json"),
          write_whole(scratch_path("store/json"), bytes_of("{}")));
  write_whole(scratch_path("keras/metadata.json"), bytes_of("{}"));
  write_whole(scratch_path("keras/model.weights.h5"), bytes_of(""));
  assert_denied(loads(scratch_path("keras"), NULL));
}

static void a_download_cache_and_a_link_to_a_model_load(void **state) {
  for (int i = 0; i < COUNT_OF(model_files); i++) {
    link_at(scratch_path(FORMAT("hub/snapshots/1f/%s", model_files[i])),
            copy_file(i, scratch_path(FORMAT("hub/blobs/%d", i))));
  }
  link_at(scratch_path("current"), "hub/snapshots/1f");
  assert_ok(loads(scratch_path("current"), NULL), &error);
  assert_ok(loads(scratch_path("current/saved_model.pb"), NULL), &error);
}

static void an_asset_cannot_lead_out(void **state) {
  write_whole(scratch_path("secret"), bytes_of("word\n"));
  write_whole(scratch_path("asset/assets/words"), bytes_of("word\n"));
  for (int is_out = 0; is_out < 2; is_out++) {
    const char *text =
        FORMAT("saved_model_schema_version: 1 meta_graphs { graph_def {" READS_TABLE
               "}"
               "collection_def { key: 'legacy_init_op' value { node_list { value: 'act' } } }"
               "asset_file_def { tensor_info { name: 'fed:0' } filename: '%s' } }",
               "", is_out ? "../../secret" : "words");
    write_whole(scratch_path("asset/saved_model.pbtxt"), bytes_of(text));
    assert_int_equal(loads(scratch_path("asset"), NULL), !is_out);
  }
  assert_int_equal(error.code, CODE_PERMISSION_DENIED);
}

static void pipes_and_devices_are_not_opened(void **state) {
  for (int piped = 0; piped < COUNT_OF(model_files); piped++) {
    const char *folder = scratch_path(FORMAT("piped%d", piped));
    for (int i = 0; i < COUNT_OF(model_files); i++)
      copy_file(i, FORMAT("%s/%s", folder, model_files[i]));
    const char *path = FORMAT("%s/%s", folder, model_files[piped]);
    assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
    assert_fails(loads(folder, NULL), &error, CODE_FAILED_PRECONDITION, "a pipe or a device");
    assert_fails(loads(path, NULL), &error, CODE_FAILED_PRECONDITION, "a pipe or a device");
    assert_false(saved_model_load(path, (Names){0}, NULL, test_graph(), NULL, &error));
  }
  for (int piped = 1; piped < COUNT_OF(model_files); piped++) {
    const char *prefix = scratch_path(FORMAT("piped%d/variables/variables", piped));
    const CheckpointKey key = {bytes_of("_CHECKPOINTABLE_OBJECT_GRAPH"), bytes_of("")};
    assert_fails(checkpoint_read(NULL, prefix, &key, &(Tensor){0}, 1, 1, &error), &error,
                 CODE_FAILED_PRECONDITION, "a pipe or a device");
  }
  link_at(scratch_path("zeros.pb"), "/dev/zero");
  assert_fails(loads(scratch_path("zeros.pb"), NULL), &error, CODE_FAILED_PRECONDITION, "device");
}

// Turns the node and all before it into a function, and calls that.
static bool runs_as_function(Graph *body, Node *node) {
  Graph *graph = test_graph();
  Library *library = graph_library(graph, &error);
  const FunctionSpec spec = {.name = "Save", .effects = &node, .effect_count = 1};
  assert_ok(library_add_part(library, body, &spec, &error), &error);
  Node *call = add_op(graph, "Save", NO_VALUES, NO_ATTRS).node;
  Session *session = session_create(graph, NULL, &error);
  const Endpoints endpoints = {.targets = &call, .target_count = 1};
  const bool ok = session && session_run_once(session, &endpoints, NULL, NULL, &error);
  session_destroy(session);
  return ok;
}

static void the_callers_own_ops_go_anywhere_and_copies_stay_confined(void **state) {
  const char *prefix = scratch_path("out/built");
  Graph *built = test_graph();
  const Value key = add_constant(built, STRINGS(SHAPE(1), "k"));
  const Values inputs = VALUES(add_constant(built, STRINGS(SCALAR, prefix)), key,
                               add_constant(built, STRINGS(SHAPE(1), "")), key);
  assert_ok(runs_as_function(built, add_op(built, "SaveV2", inputs, NO_ATTRS).node), &error);
  assert_int_equal(path_kind(scratch_path("out/built.index")), PATH_FILE);

  const Bytes text = bytes_of(FORMAT(
      TEXTS("path", "", "%s") TEXTS("key", ONE, "k")
          TEXTS("whole", ONE,
                "") "node { name: 'act' op: 'SaveV2' input: ['path', 'key', 'whole', 'key'] }",
      prefix));
  Graph *imported = test_graph();
  Bytes binary;
  assert_ok(message_from_text(message_text_kind(text), text, test_arena(), &binary, &error) &&
                graph_import(imported, binary, NULL, NULL, &error),
            &error);
  assert_denied(runs_as_function(imported, graph_find(imported, bytes_of("act"))));
}

TEST_MAIN(cmocka_unit_test(every_op_needs_the_callers_consent),
          cmocka_unit_test(a_model_cannot_replace_the_file_that_it_is_fed),
          cmocka_unit_test(a_fed_path_leads_only_to_a_savers_shards),
          cmocka_unit_test(a_lone_file_reads_what_lies_in_plain_view_beside_it),
          cmocka_unit_test(links_out_of_a_folder_are_followed_only_if_allowed),
          cmocka_unit_test(a_download_cache_and_a_link_to_a_model_load),
          cmocka_unit_test(an_asset_cannot_lead_out),
          cmocka_unit_test(pipes_and_devices_are_not_opened),
          cmocka_unit_test(the_callers_own_ops_go_anywhere_and_copies_stay_confined))
