// Loading models and calling their signatures.
#include "models/model.h"

#include <unistd.h>

#include "base/macros.h"
#include "base/memory.h"
#include "formats/checkpoint.h"
#include "graph/export.h"
#include "models/frozen.h"
#include "support/files.h"

#define NAMES(...)                             \
  ((Names){(const char *const[]){__VA_ARGS__}, \
           sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

static Error error;

static void destroy(void *model) { model_destroy(model); }

static Model *kept(Model *model) {
  assert_ok(model, &error);
  assert_true(arena_defer(test_arena(), destroy, model));
  return model;
}

static Model *load(const char *path) { return kept(model_load(path, NULL, &error)); }

static const Signature *signature_of(const Model *model, const char *name) {
  const Signature *signature = model_find_signature(model, name, &error);
  assert_ok(signature, &error);
  return signature;
}

static const Tensor *call(const Model *model, const char *name, Tensors inputs,
                          const char *output) {
  const Signature *signature = signature_of(model, name);
  Tensor *outputs = ARENA_NEW(test_arena(), Tensor, signature->outputs.count);
  assert_ok(signature_run(signature, inputs.items, outputs, NULL, &error), &error);
  for (int i = 0; i < signature->outputs.count; i++) test_adopt(outputs[i]);
  const int place = signature_find_output(signature, output, &error);
  assert_ok(place >= 0, &error);
  return &outputs[place];
}

static const Tensor *weighted_sum(const Model *model) {
  return call(model, NULL, TENSORS(FLOATS(SHAPE(2), 10, 20), FLOATS(SHAPE(1, 3), 1, 1, 2)), "sum");
}

static void assert_right_sum(const Model *model) {
  assert_tensor_equal(weighted_sum(model), FLOATS(SHAPE(1, 2), 24, 38));
}

static void read_files(NamedFile files[3]) {
  static const char *const paths[] = {"saved_model.pb", "variables/variables.index",
                                      "variables/variables.data-00000-of-00001"};
  for (int i = 0; i < 3; i++) {
    files[i] =
        (NamedFile){paths[i], read_whole(path_join(test_arena(), FIXTURES "/functions", paths[i]))};
  }
}

static const char *write_files(const char *name, const NamedFile *files, int count) {
  for (int i = 0; i < count; i++) {
    write_whole(path_join(test_arena(), scratch_path(name), files[i].path), files[i].contents);
  }
  return scratch_path(name);
}

static void lists_signatures_and_weights(void **state) {
  const Model *model = load(FIXTURES "/functions");
  assert_int_equal(model_signature_count(model), 3);
  assert_string_equal(model_signature_at(model, 0)->name, "count");
  const Signature *serving = model_signature_at(model, 2);
  assert_string_equal(serving->inputs.items[0].name, "bias");
  assert_string_equal(serving->inputs.items[1].tensor_name, "serving_default_x:0");
  assert_string_equal(shape_text(&serving->inputs.items[1].shape).text, "[?,3]");
  assert_string_equal(serving->outputs.items[0].name, "product");
  assert_int_equal(serving->outputs.items[0].type, DT_FLOAT);
  const WeightInfo *weights;
  int count;
  assert_ok(model_list_weights(model, test_arena(), &weights, &count, &error), &error);
  assert_int_equal(count, 2);
  assert_string_equal(weights[1].name, "weights");
  assert_string_equal(shape_text(&weights[1].shape).text, "[3,2]");
}

static void calls_see_the_variables_as_they_are(void **state) {
  const Model *model = load(FIXTURES "/functions/saved_model.pb"),
              *other = load(FIXTURES "/functions");
  assert_ok(signature_prepare(signature_of(model, ""), NULL, &error), &error);
  assert_right_sum(model);
  assert_tensor_equal(call(model, "count", NO_TENSORS, "count"), INTS(SCALAR, 11));
  assert_tensor_equal(call(model, "count", NO_TENSORS, "count"), INTS(SCALAR, 12));
  Variable *weights = model_find_variable(model, "weights", &error);
  assert_ok(weights && variable_assign(weights, FLOATS(SHAPE(3, 2), 1, 0, 0, 1, 0, 1), &error),
            &error);
  assert_tensor_equal(weighted_sum(model), FLOATS(SHAPE(1, 2), 11, 23));
  assert_right_sum(other);
}

static void wrong_calls_name_what_would_be_right(void **state) {
  const Model *model = load(FIXTURES "/functions");
  assert_fails(model_find_signature(model, "serve", &error), &error, CODE_NOT_FOUND,
               "'count', 'hash', 'serving_default'");
  assert_fails(model_find_variable(model, "bias", &error), &error, CODE_NOT_FOUND, "'weights'");
  const Signature *signature = signature_of(model, NULL);
  assert_fails(signature_find_input(signature, "y", &error) >= 0, &error, CODE_NOT_FOUND,
               "'bias' (float32 [2]), 'x' (float32 [?,3])");
  const Tensor *bias = FLOATS(SHAPE(2), 0, 0);
  const struct {
    const Tensor *x;
    const char *message;
  } cases[] = {{NULL, "input 'x' must be float32 [?,3], but is missing"},
               {INTS(SHAPE(1, 3), 1, 2, 3), "but is int32 [1,3]"},
               {FLOATS(SHAPE(3), 1, 2, 3), "a batch of one has shape [1,3]"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_fails(
        signature_run(signature, TENSORS(bias, cases[i].x).items, (Tensor[2]){0}, NULL, &error),
        &error, CODE_INVALID_ARGUMENT, cases[i].message);
  }
  assert_right_sum(model);
}

static void a_missing_op_stops_only_what_needs_it(void **state) {
  NamedFile files[3];
  read_files(files);
  const Bytes graph = files[0].contents;
  for (char *name; (name = memmem(graph.data, graph.size, "StringToHash", 12));) name[6] = 'N';
  const Model *model = kept(model_load_files(&(FileSet){files, 3, NULL}, NULL, &error));
  assert_fails(signature_program(signature_of(model, "hash"), &error), &error, CODE_UNIMPLEMENTED,
               "StringNoHashBucketStrong");
  const Signature *hash = signature_of(model, "hash");
  const int same = signature_find_output(hash, "same", &error);
  assert_ok(signature_program_for(hash, &same, 1, &error), &error);
}

static void loads_from_memory(void **state) {
  NamedFile files[3];
  read_files(files);
  const Model *model = kept(model_load_files(&(FileSet){files, 3, NULL}, NULL, &error));
  assert_fails(model_load_bytes(files[0].contents, NULL, &error), &error, CODE_NOT_FOUND,
               "variables.index");
  for (int i = 0; i < 3; i++) memset((char *)files[i].contents.data, 0, files[i].contents.size);
  assert_right_sum(model);
}

static void outlives_its_files_and_a_relative_path(void **state) {
  NamedFile files[3];
  read_files(files);
  assert_int_equal(chdir(path_folder(test_arena(), write_files("größe 模型", files, 3))), 0);
  const Model *model = load("größe 模型");
  assert_int_equal(chdir("/"), 0);
  for (int i = 0; i < 3; i++) files[i].contents = bytes_of("gone");
  write_files("größe 模型", files, 3);
  assert_right_sum(model);
}

static void finds_the_variables_of_a_keras_model(void **state) {
  assert_tensor_equal(
      call(load(FIXTURES "/convolutions"), NULL, TENSORS(FLOATS(SHAPE(1, 1, 1, 1), 5)), "output_0"),
      FLOATS(SHAPE(1, 1, 1, 1), (5 * 2 + 1) * 3 - 4));
}

static void loads_tensorflow_1_models_by_their_tags(void **state) {
  const Model *model = load(FIXTURES "/sessions");
  const Tensors two = TENSORS(FLOATS(SCALAR, 2));
  assert_tensor_equal(call(model, NULL, two, "scaled"),
                      FLOATS(SHAPE(5, 2), 6, 6, 6, 6, 6, 6, 6, 6, 6, 6));
  assert_tensor_equal(call(model, NULL, two, "asset"),
                      STRINGS(SCALAR, FIXTURES "/sessions/assets/note.txt"));
  ModelOptions options = {.tags = NAMES("gpu", "train"), .outputs = NAMES("one")};
  model = kept(model_load(FIXTURES "/sessions", &options, &error));
  assert_tensor_equal(call(model, NULL, NO_TENSORS, "one"), FLOATS(SCALAR, 1));
  options.tags.count = 1;
  assert_fails(model_load(FIXTURES "/sessions", &options, &error), &error, CODE_NOT_FOUND,
               "tags {gpu}; the model has {serve} and {train, gpu}");
}

static void a_graph_gets_a_signature_from_its_ends(void **state) {
  const Signature *signature = signature_of(load(FIXTURES "/frames.pb"), NULL);
  assert_int_equal(signature->inputs.count, 1);
  assert_string_equal(signature->inputs.items[0].name, "n");
  assert_int_equal(signature->outputs.count, 2);
  assert_string_equal(signature->outputs.items[0].name, "counted");
  assert_string_equal(signature->outputs.items[1].name, "steps");
  assert_fails(model_load(FIXTURES "/frames.pb", &(ModelOptions){.outputs = NAMES("step")}, &error),
               &error, CODE_NOT_FOUND, "'step'");
}

static void runs_nested_tensorflow_1_loops(void **state) {
  const ModelOptions options = {.outputs = NAMES("steps")};
  const Model *model = kept(model_load_bytes(read_whole(FIXTURES "/frames.pb"), &options, &error));
  // The lengths of the Collatz sequences.
  assert_tensor_equal(call(model, NULL, TENSORS(INTS(SCALAR, 7)), "steps"),
                      INTS(SHAPE(7), 0, 1, 7, 2, 5, 8, 16));
  assert_tensor_equal(call(model, NULL, TENSORS(INTS(SCALAR, 0)), "steps"), INTS(SHAPE(0), 0));
}

static const Model *frozen(const Model *model) {
  Bytes graph_def;
  Graph *graph = signature_freeze((Model *)model, signature_of(model, NULL), &error);
  assert_ok(graph && graph_export(graph, false, &graph_def, &error), &error);
  graph_release(graph);
  const Model *copy = kept(model_load_bytes(graph_def, NULL, &error));
  mem_free((void *)graph_def.data);
  return copy;
}

static void loops_and_branches_are_frozen(void **state) {
  const Model *loops =
      kept(model_load(FIXTURES "/frames.pb", &(ModelOptions){.outputs = NAMES("steps")}, &error));
  assert_tensor_equal(call(frozen(loops), NULL, TENSORS(INTS(SCALAR, 4)), "steps"),
                      INTS(SHAPE(4), 0, 1, 7, 2));
  const Model *branches = load(FIXTURES "/branches"), *copy = frozen(branches);
  for (int sign = -1; sign <= 1; sign += 2) {
    const Tensors x = TENSORS(FLOATS(SHAPE(1, 3), sign, 0.5 * sign, 0));
    assert_tensor_near(call(copy, NULL, x, "output_0"), call(branches, NULL, x, "output_0"), 1e-6);
  }
}

static void only_the_branch_taken_has_effects(void **state) {
  const Model *model = load(FIXTURES "/frames.pb");
  Variable *calls = model_find_variable(model, "calls", &error);
  assert_ok(calls && variable_assign(calls, INTS(SCALAR, 0), &error), &error);
  const int turns[][2] = {{4, 10}, {1, -20}, {5, 20}};
  for (int i = 0; i < COUNT_OF(turns); i++) {
    assert_tensor_equal(call(model, NULL, TENSORS(INTS(SCALAR, turns[i][0])), "counted"),
                        INTS(SCALAR, turns[i][1]));
  }
}

static void assert_refused(const char *path, Code code, const char *part) {
  assert_fails(model_load(path, NULL, &error), &error, code, part);
}

static void names_what_is_wrong_with_the_files(void **state) {
  NamedFile files[3];
  read_files(files);
  assert_refused(scratch_path("none"), CODE_NOT_FOUND, "/none'");
  assert_refused(write_files("variables only", files + 1, 2), CODE_NOT_FOUND,
                 "has no saved_model.pb");
  assert_refused(write_files("no index", files, 1), CODE_NOT_FOUND, "variables.index' is missing");
  assert_refused(write_files("no shard", files, 2), CODE_NOT_FOUND, "data-00000-of-00001");
  *(char *)files[2].contents.data ^= 1;
  assert_refused(write_files("flipped", files, 3), CODE_DATA_LOSS, "checksum");
  for (size_t size = files[0].contents.size - 1; size > 0; size = size * 3 / 4) {
    assert_fails(model_load_bytes((Bytes){files[0].contents.data, size}, NULL, &error), &error,
                 CODE_DATA_LOSS, "truncated");
  }
  assert_refused(write_whole(scratch_path("empty.pb"), bytes_of("")), CODE_DATA_LOSS, "empty");
  assert_refused(write_whole(scratch_path("m.keras"), bytes_of("PK\3\4")), CODE_DATA_LOSS, "zip");
  assert_refused(write_whole(scratch_path("lfs.pb"), bytes_of("version https://git-lfs")),
                 CODE_INVALID_ARGUMENT, "git lfs pull");
}

static void refuses_the_variables_of_another_model(void **state) {
  NamedFile files[3];
  read_files(files);
  const char *folder = write_files("mixed", files, 1);
  const CheckpointKey keys[] = {{.name = bytes_of("weights/.ATTRIBUTES/VARIABLE_VALUE")},
                                {.name = bytes_of("count/.ATTRIBUTES/VARIABLE_VALUE")},
                                {.name = bytes_of("_CHECKPOINTABLE_OBJECT_GRAPH")}};
  const Tensors values =
      TENSORS(FLOATS(SHAPE(3, 1), 1, 2, 3), INTS(SCALAR, 0), STRINGS(SCALAR, ""));
  assert_ok(
      checkpoint_write(scratch_path("mixed/variables/variables"), keys, values.items, 3, &error),
      &error);
  assert_refused(folder, CODE_INVALID_ARGUMENT,
                 "'weights' has shape [3,2], but the checkpoint holds [3,1]");
}

TEST_MAIN(cmocka_unit_test(refuses_the_variables_of_another_model),
          cmocka_unit_test(lists_signatures_and_weights),
          cmocka_unit_test(calls_see_the_variables_as_they_are),
          cmocka_unit_test(wrong_calls_name_what_would_be_right),
          cmocka_unit_test(a_missing_op_stops_only_what_needs_it),
          cmocka_unit_test(loads_from_memory),
          cmocka_unit_test(outlives_its_files_and_a_relative_path),
          cmocka_unit_test(finds_the_variables_of_a_keras_model),
          cmocka_unit_test(loads_tensorflow_1_models_by_their_tags),
          cmocka_unit_test(a_graph_gets_a_signature_from_its_ends),
          cmocka_unit_test(runs_nested_tensorflow_1_loops),
          cmocka_unit_test(loops_and_branches_are_frozen),
          cmocka_unit_test(only_the_branch_taken_has_effects),
          cmocka_unit_test(names_what_is_wrong_with_the_files))
