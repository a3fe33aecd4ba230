// The beck command, run as a user runs it.
#define FOLDER BUILD_DIR "/cli_command_test"

#include "base/file_writer.h"
#include "formats/npy.h"
#include "formats/tensor_file.h"
#include "run_beck.h"

#define CONVNET SOURCE_DIR "/tests/fixtures/keras_files/convnet_3.h5"

// sums.pb gives a + b and -a. odd.pb also has an op that no one knows.
static int save_models(void **state) {
  Graph *graph = test_graph();
  const Attrs attrs = ATTRS(type_attr("dtype", DT_FLOAT), shape_attr("shape", &SHAPE(-1, -1)));
  const Value a = add_named(graph, (NodeSpec){"Placeholder", .name = "a", .attrs = attrs});
  const Value b = add_named(graph, (NodeSpec){"Placeholder", .name = "b", .attrs = attrs});
  add_named(graph, (NodeSpec){"AddV2", .name = "sum", .inputs = VALUES(a, b)});
  add_named(graph, (NodeSpec){"Neg", .name = "../negated", .inputs = VALUES(a)});
  save_graph(graph, FOLDER "/sums.pb");
  add_named(graph,
            (NodeSpec){"Odd\x1b[2J", .name = "odd", .inputs = VALUES(a), .unknown_op_outputs = 1});
  save_graph(graph, FOLDER "/odd.pb");
  return 0;
}

static void help_version_and_usage(void **state) {
  assert_succeeds("--version");
  assert_string_equal(output, "beck " BECK_VERSION_TEXT "\n");
  assert_succeeds("--help");
  assert_contains(output, "Examples:");
  assert_succeeds("bench --help");
  assert_contains(output, "--batch N");
  assert_succeeds("help freeze");
  assert_contains(output, "Usage: beck freeze");
  assert_refused("sums.pb", 2, "try 'beck show sums.pb'");
  assert_refused("", 2, "Usage:");
  assert_refused("walk", 2, "no command 'walk'");
  assert_refused("run", 2, "name a SavedModel");
  assert_refused("run sums.pb --seconds 2", 2, "no option '--seconds'");
  assert_refused("run sums.pb -t", 2, "'-t' needs a value");
  assert_refused("bench sums.pb --threads=0", 2, "above 0, not '0'");
  assert_refused("show missing", 1, "missing");
  assert_refused("--version >/dev/full", 1, "cannot write the output");
}

static void show_lists_ports_ops_and_weights(void **state) {
  assert_succeeds("show " DIGITS "/model");
  assert_contains(output, "input   image          float32 [?,28,28,1]");
  assert_contains(output, "Conv2D ");
  assert_contains(output, "7970 values in 6 tensors");
  assert_succeeds("show odd.pb");
  assert_contains(output, "Ops that Beck lacks\n  Odd\\x1b[2J 1\n");
  assert_null(strchr(output, '\x1b'));
}

static void run_takes_inputs_in_every_form(void **state) {
  static const char expected[] = "{\n  \"sum\": [[1.5, 4.0]]\n}\n";
  Error error;
  assert_ok(npy_save(FOLDER "/a.npy", TENSOR(DT_DOUBLE, SHAPE(1, 2), 1, 2), &error), &error);
  assert_ok(file_write_all(FOLDER "/in=puts.json", bytes_of("{\"a\": [[1, 2]], \"b\": [[0.5, 2]]}"),
                           &error),
            &error);
  assert_succeeds("run sums.pb b='[[0.5, 2]]' a=a.npy --json --fetch sum");
  assert_string_equal(output, expected);
  assert_succeeds("run sums.pb in=puts.json --json -f sum");
  assert_string_equal(output, expected);
  assert_succeeds("run odd.pb - --json -f sum <in=puts.json");
  assert_string_equal(output, expected);
  assert_succeeds("run sums.pb --output-node ../negated a.npy");
  assert_string_equal(output, "../negated: float32 [1,2] =\n[[-1, -2]]\n");
}

static void run_names_what_is_wrong(void **state) {
  Error error;
  assert_ok(npy_save(FOLDER "/whole.npy", INTS(SHAPE(1, 1), 1), &error), &error);
  assert_refused("run sums.pb '[[1]]'", 1, "name each: a=... b=...");
  assert_refused("run sums.pb 'a=[[1]]'", 1, "'b'");
  assert_refused("run sums.pb 'c=[[1]]'", 1, "'c'");
  assert_refused("run sums.pb 'a=[[1]]' 'a=[[1]]'", 1, "given twice");
  assert_refused("run sums.pb a=whole.npy 'b=[[1]]'", 1, "int32");
  assert_refused("run sums.pb 'a=[1]' 'b=[[1]]'", 1, "[?,?]");
  assert_refused("run sums.pb a=missing.npy", 1, "missing.npy");
  assert_refused("run sums.pb a=1,2", 1, "as JSON: '[1,2]'");
  assert_refused("run odd.pb 'a=[[1]]' 'b=[[1]]'", 1, "Odd\\x1b[2J");
  assert_refused("run sums.pb -o both.npy", 1, "--fetch");
}

static void run_saves_results_inside_their_folder(void **state) {
  assert_succeeds("run sums.pb 'a=[[1]]' 'b=[[2]]' -o results");
  assert_string_equal(output, "results/%2E.%2Fnegated.npy\nresults/sum.npy\n");
  Error error;
  Tensor sum;
  assert_ok(tensor_file_load(FOLDER "/results/sum.npy", &sum, &error), &error);
  assert_tensor_equal(test_adopt(sum), FLOATS(SHAPE(1, 1), 3));
  assert_succeeds("run sums.pb 'a=[[1]]' 'b=[[NaN]]' -o results.json");
  read_file(FOLDER "/results.json", output, sizeof output);
  assert_string_equal(output, "{\n  \"../negated\": [[-1.0]],\n  \"sum\": [[\"NaN\"]]\n}\n");
}

static void bench_reports_latency_and_steps(void **state) {
  assert_succeeds("bench " DIGITS "/model --batch 3 --seconds 0.01");
  assert_contains(output, "image: float32 [3,28,28,1]");
  assert_contains(output, "median");
  assert_contains(output, "[3,10]");
  assert_contains(output, "By op");
  assert_contains(output, "Floor  ");
  assert_contains(output, "of peak");
  assert_refused("bench sums.pb", 1, "--shape a=DIMS");
  assert_succeeds("bench sums.pb --shape a=2x5 'b=[[1]]' --seconds 0.01");
  assert_contains(output, "a: float32 [2,5]");
  assert_succeeds("bench sums.pb 'a=[[1]]' 'b=[[1]]' --seconds 0.01 --trace steps.json");
  read_file(FOLDER "/steps.json", output, sizeof output);
  assert_contains(output, "\"args\": {\"shape\": \"[1,1]\", \"node\": \"sum\"}}");
}

static void graphs_are_frozen_transformed_and_drawn(void **state) {
  assert_succeeds("freeze " DIGITS "/model -o frozen.pb");
  assert_succeeds(
      "transform frozen.pb --output-node probabilities -o small.pb 'remove_nodes(op=Relu)' "
      "fold_constants");
  assert_succeeds("show small.pb");
  assert_contains(output, "Softmax");
  assert_null(strstr(output, "Relu"));
  assert_refused("transform frozen.pb --output-node nothing -o small.pb", 1,
                 "'nothing' is not a node");
  assert_succeeds("show sums.pb --dot");
  assert_contains(output, "{ label=\"..\";\nn3 [label=\"negated\\nNeg\"");
  assert_contains(output, "n1 -> n2 [label=\" [?,?]\"]");
}

#define NODE(name, op, rest) "node { name: '" name "' op: '" op "' " rest " }\n"
#define FLOAT "attr { key: 'dtype' value { type: DT_FLOAT } } "
#define NUMBER(value) \
  FLOAT "attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: " value " } } }"
#define ENTER(input) "input: '" input "' attr { key: 'frame_name' value { s: 'loop' } } "
#define IS_CONSTANT "attr { key: 'is_constant' value { b: true } }"

// The loop adds x to 0 until the sum reaches 10. Only its back edge leads from x to the result.
static void a_result_is_found_beyond_a_loop(void **state) {
  static const char graph[] =
      // clang-format off
      NODE("x", "Placeholder", FLOAT)
      NODE("zero", "Const", NUMBER("0"))
      NODE("ten", "Const", NUMBER("10"))
      NODE("start", "Enter", ENTER("zero"))
      NODE("limit", "Enter", ENTER("ten") IS_CONSTANT)
      NODE("step", "Enter", ENTER("x") IS_CONSTANT)
      NODE("sum", "Merge", "input: 'start' input: 'next' attr { key: 'T' value { type: DT_FLOAT } }")
      NODE("less", "Less", "input: 'sum' input: 'limit'")
      NODE("goes_on", "LoopCond", "input: 'less'")
      NODE("switch", "Switch", "input: 'sum' input: 'goes_on'")
      NODE("add", "AddV2", "input: 'switch:1' input: 'step'")
      NODE("next", "NextIteration", "input: 'add' attr { key: 'T' value { type: DT_FLOAT } }")
      NODE("exit", "Exit", "input: 'switch'")
      NODE("result", "Identity", "input: 'exit'");
  // clang-format on
  Error error;
  assert_ok(
      file_write_all(FOLDER "/loop.pbtxt", bytes_of(graph), &error) &&
          file_write_all(FOLDER "/idle.pbtxt", bytes_of(NODE("x", "Placeholder", FLOAT)), &error),
      &error);
  assert_succeeds("run loop.pbtxt 4");
  assert_string_equal(output, "result: float32 [] = 12\n");
  assert_refused("run idle.pbtxt", 1, "no outputs");
  assert_refused("freeze idle.pbtxt -o idle.pb", 1, "no outputs");
}

static void convert_saves_a_keras_file(void **state) {
  assert_succeeds("convert " CONVNET " -o converted");
  assert_succeeds("show converted");
  assert_contains(output, "SavedModel");
  assert_contains(output, "head");
  assert_refused("convert converted -o again", 1, "only Keras files");
  assert_refused("convert " CONVNET " -o again.keras", 1, "name 'again.keras' without .keras");
}

static void nothing_that_is_read_is_overwritten(void **state) {
  Error error;
  assert_ok(npy_save(FOLDER "/sum.npy", FLOATS(SHAPE(1, 1), 1), &error) &&
                file_write_all(FOLDER "/names.csv", bytes_of("a\nb\n"), &error),
            &error);
  assert_succeeds("convert " CONVNET " -o kept");
  assert_refused("freeze kept -o kept/saved_model.pb", 1, "would replace");
  assert_refused("freeze sums.pb -o ./sums.pb", 1, "would replace");
  assert_refused("transform sums.pb --output-node sum -o sums.pb remove_device", 1,
                 "would replace");
  assert_refused("bench sums.pb --trace sums.pb", 1, "would replace");
  assert_refused("bench sums.pb a=sum.npy b=sum.npy --trace sum.npy", 1, "would replace");
  assert_refused("run sums.pb a=sum.npy b=sum.npy -o .", 1, "would replace");
  assert_refused("run sums.pb a=- 'b=[[1]]' -f sum -o sum.npy <sum.npy", 1, "would replace");
  assert_refused("run sums.pb --labels names.csv -o names.csv", 1, "would replace");
}

#define WITH_MODELS(test) cmocka_unit_test_setup(test, save_models)

TEST_MAIN(WITH_MODELS(convert_saves_a_keras_file), WITH_MODELS(help_version_and_usage),
          WITH_MODELS(a_result_is_found_beyond_a_loop),
          WITH_MODELS(nothing_that_is_read_is_overwritten),
          WITH_MODELS(show_lists_ports_ops_and_weights),
          WITH_MODELS(run_takes_inputs_in_every_form), WITH_MODELS(run_names_what_is_wrong),
          WITH_MODELS(run_saves_results_inside_their_folder),
          WITH_MODELS(bench_reports_latency_and_steps),
          WITH_MODELS(graphs_are_frozen_transformed_and_drawn))
