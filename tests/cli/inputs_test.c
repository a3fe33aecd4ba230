// beck run on tables, lines, images, sounds and archives, and the forms of its results.
#define FOLDER BUILD_DIR "/cli_inputs_test"

#include <math.h>

#include "formats/image.h"
#include "formats/tensor_file.h"
#include "formats/tensor_text.h"
#include "formats/wav.h"
#include "run_beck.h"
#include "support/files.h"

static Error error;

static void write_file(const char *name, Bytes contents) {
  write_whole(path_join(test_arena(), FOLDER, name), contents);
}

static void write_text(const char *name, const char *text) { write_file(name, bytes_of(text)); }

// A model whose output "y" is its input "x".
static void save_echo(const char *name, DType type, Shape shape) {
  Graph *graph = test_graph();
  const Attrs attrs = ATTRS(type_attr("dtype", type), shape_attr("shape", &shape));
  const Value x = add_named(graph, (NodeSpec){"Placeholder", .name = "x", .attrs = attrs});
  add_named(graph, (NodeSpec){"Identity", .name = "y", .inputs = VALUES(x)});
  save_graph(graph, path_join(test_arena(), FOLDER, name));
}

static void save_difference(void) {
  Graph *graph = test_graph();
  const Attrs attrs = ATTRS(type_attr("dtype", DT_FLOAT), shape_attr("shape", &SHAPE(-1, 1)));
  const Value a = add_named(graph, (NodeSpec){"Placeholder", .name = "net_pay", .attrs = attrs});
  const Value b = add_named(graph, (NodeSpec){"Placeholder", .name = "rent", .attrs = attrs});
  add_named(graph, (NodeSpec){"Sub", .name = "left", .inputs = VALUES(a, b)});
  save_graph(graph, FOLDER "/difference.pb");
}

static int save_models(void **state) {
  save_echo("pairs.pb", DT_FLOAT, SHAPE(-1, 2));
  save_echo("ids.pb", DT_INT64, SHAPE(-1));
  save_echo("text.pb", DT_STRING, SHAPE(-1));
  save_difference();
  return 0;
}

#define assert_prints(arguments, expected) \
  do {                                     \
    assert_succeeds(arguments);            \
    assert_string_equal(output, expected); \
  } while (0)

static void tables_are_read_as_people_save_them(void **state) {
  static const char *const tables[] = {
      "net_pay,rent\n1234.5,200\n-1,0.125\n",
      "\xef\xbb\xbf"
      "RENT,Net Pay\r\n200,1234.5\r\n\r\n,\r\n.125,-1",
      "net_pay;rent\r1.234,5;200\r\xe2\x88\x92"
      "1;0,125\r",
      "sep=;\nnet_pay;rent;\n1\xc2\xa0"
      "234,5;200;\n-1;1,25E-01;\n",
      "Budget, 2nd draft\n\nnote\tnet_pay\trent\n\"a\t\"\"b\"\"\nc\"\t1234.5\t200\n\t-1\t0.125\n",
      ",net_pay , rent\n0, \"1,234.50\", +200\n1, -1, 0.125\n"};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    write_text("t.CSV", tables[i]);
    assert_prints("run difference.pb t.CSV", "\"left\"\n1034.5\n-1.125\n");
  }
  assert_prints("run difference.pb - --format table rent=[[1]] <t.CSV", "\"left\"\n1233.5\n-2\n");
  assert_prints("run difference.pb t.CSV -c rent=net_pay -c net_pay=rent --json",
                "{\n  \"left\": [[-1034.5], [1.125]]\n}\n");
}

static void doubtful_tables_are_refused_by_line(void **state) {
  static const char *const cases[][2] = {
      {"net_pay;rent\n5;1\n1.234;2\n", "line 3: \"1.234\" may be a fraction or thousands"},
      {"net_pay,rent\n\"1,234\",2\n", "line 2: \"1,234\" may be a fraction or thousands"},
      {"net_pay,rent\n1.5,\"1,5\"\n", "line 2, column 'rent': \"1,5\" is written unlike"},
      {"net_pay,rent\n\n1,n/a\n", "line 3, column 'rent': \"n/a\" is not a plain number"},
      {"net_pay,rent\n1,0x10\n", "\"0x10\" is not a plain number"},
      {"net_pay,rent\n1,1e39\n", "float32 cannot hold"},
      {"net_pay,rent\n1,\n", "line 2, column 'rent': the cell is empty"},
      {"net_pay,rent\n1,5,2\n", "line 2 (\"1\"...) has 3 cells, but the table has 2"},
      {"net_pay,rent\n1,\"2\n3,4\n", "line 2, cell 2: a quote is never closed"},
      {"net_pay,rent,Rent \n", "has no rows"},
      {"net_pay,RENT,Rent\n1,2,3\n", "columns 2 and 3 are both named 'rent'"},
      {"net_pay,lease\n1,2\n", "no column 'rent'; the columns are 'net_pay', 'lease'"},
      {"who,net_pay,rent\nme,1,2\nTotal,1,2\n", "line 3 looks like a row of totals"},
      {"\xff\xfen", "UTF-16"},
      {"", "empty"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_text("t.csv", cases[i][0]);
    assert_refused("run difference.pb t.csv", 1, cases[i][1]);
  }
  write_text("t.csv", cases[0][0]);
  assert_prints("run difference.pb t.csv --decimal comma", "\"left\"\n4\n1232\n");
  write_text("t.csv", "x\n9007199254740993\n");
  assert_prints("run ids.pb t.csv", "\"y\"\n9007199254740993\n");
  write_text("t.csv", "x\n1.23457E+11\n");
  assert_refused("run ids.pb t.csv", 1, "may have lost digits");
  write_text("t.csv", "x\ncaf\xe9\n");
  assert_refused("run text.pb t.csv", 1, "line 2, column 'x': \"caf\\xe9\" is not UTF-8");
}

static void one_input_takes_columns_in_order(void **state) {
  static const char expected[] = "\"y[0]\",\"y[1]\"\n1,2\n3,4\n";
  static const char *const tables[] = {"1,2\n3,4\n", "a,b\n1,2\n3,4\n", "Sizes\n1,2\n3,4\n",
                                       ",a,b\n0,1,2\n1,3,4\n", "x\n\"[1, 2]\"\n\"[3, 4]\"\n"};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    write_text("t.csv", tables[i]);
    assert_prints("run pairs.pb t.csv", expected);
  }
  write_text("t.csv", "0,1\n1,2\n3,4\n");
  assert_refused("run pairs.pb t.csv", 1, "--header");
  assert_prints("run pairs.pb t.csv --header yes", expected);
  write_text("t.csv", "b,id,a\n2,7,1\n4,8,3\n");
  assert_refused("run pairs.pb t.csv", 1, "gets 3 columns: choose with --columns");
  assert_prints("run pairs.pb t.csv --columns a,b", expected);
}

static void columns_become_example_records(void **state) {
  Graph *graph = test_graph();
  const Attrs attrs = ATTRS(type_attr("dtype", DT_STRING), shape_attr("shape", &SHAPE(-1)));
  const Value records = add_named(graph, (NodeSpec){"Placeholder", .name = "x", .attrs = attrs});
  const Value none = add_constant(graph, STRINGS(SHAPE(0), ""));
  const Values inputs = VALUES(
      records, none, none, add_constant(graph, STRINGS(SHAPE(3), "at", "age", "city")), none,
      add_constant(graph, FLOATS(SHAPE(0), 0)), add_constant(graph, TENSOR(DT_INT64, SCALAR, 30)),
      add_constant(graph, STRINGS(SCALAR, "none")));
  const Shape shapes[] = {SHAPE(2), SCALAR, SCALAR};
  const Attrs layout =
      ATTRS(int_attr("num_sparse", 0), types_attr("sparse_types", NULL, 0),
            types_attr("ragged_value_types", NULL, 0), types_attr("ragged_split_types", NULL, 0),
            (Attr){"dense_shapes", ATTR_SHAPE, true, 3, .shapes = shapes});
  add_named(graph, (NodeSpec){"ParseExampleV2", .name = "p", .inputs = inputs, .attrs = layout});
  save_graph(graph, FOLDER "/parse.pb");
  write_text("t.csv", "City,Age,At\nOslo,-5,\"[1, 2.5]\"\n,,\"[3, 4]\"\n");
  assert_succeeds("run parse.pb t.csv --output-node p:0 --output-node p:1 --output-node p:2");
  assert_contains(output, "\n1,2.5,-5,\"Oslo\"\n3,4,30,\"none\"\n");
  write_text("t.csv", "at\n\"[1, 2]\"\n");
  assert_int_equal(beck("run parse.pb t.csv --output-node p:1"), 0);
  assert_contains(output, "\n30\n");
  assert_contains(errors, "optional features have no column: age, city");
  write_text("t.csv", "age,city\n1,Oslo\n");
  assert_refused("run parse.pb t.csv --output-node p:0", 1, "no column 'at'");
}

// The rows cross batches and the reader's blocks, the first of which ends between a CR and its LF.
static void long_tables_keep_every_row(void **state) {
  enum { ROWS = 20000 };
  Text table = {0};
  text_format(&table, "x    \r\n");
  for (int i = 0; i < ROWS; i++) text_format(&table, "%07d\r\n", i);
  write_text("t.csv", table.data);
  assert_succeeds("run ids.pb t.csv -o all.npy");
  Tensor all;
  assert_ok(tensor_file_load(FOLDER "/all.npy", &all, &error), &error);
  assert_int_equal(tensor_count(&all), ROWS);
  for (int i = 0; i < ROWS; i++) assert_int_equal(tensor_int(&all, i), i);
  tensor_release(&all);
  assert_succeeds("bench ids.pb t.csv --batch 7 --seconds 0.01");
  assert_contains(output, "x: int64 [7]");

  text_format(&table, "oops\r\n");
  write_text("t.csv", table.data);
  text_free(&table);
  assert_refused("run ids.pb t.csv -o ./t.csv", 1, "would replace the input");
  write_text("kept.csv", "earlier results");
  assert_refused("run ids.pb t.csv -o kept.csv", 1, "line 20002");
  assert_string_equal(read_whole(FOLDER "/kept.csv").data, "earlier results");
}

static void text_stays_text(void **state) {
  write_text("t.txt", "\xef\xbb\xbf=1+1\r\n\r\n say \"hi\", all \n007\n-1.5\n@x\n3/4");
  assert_succeeds("run text.pb t.txt -o out.tsv");
  assert_string_equal(read_whole(FOLDER "/out.tsv").data,
                      "\xef\xbb\xbf\"text\"\t\"y\"\n\"'=1+1\"\t\"'=1+1\"\n"
                      "\"say \"\"hi\"\", all\"\t\"say \"\"hi\"\", all\"\n\"'007\"\t\"'007\"\n"
                      "\"-1.5\"\t\"-1.5\"\n\"'@x\"\t\"'@x\"\n\"'3/4\"\t\"'3/4\"\n");
}

static void floats_are_written_as_printf_would(void **state) {
  uint32_t bits = 1;
  for (int i = 0; i < 100000; i++) {
    bits = bits * 1664525U + 1013904223U;
    float value = (float)(bits % 2000) * powf(10, (float)(i % 24 - 18));
    if (i % 5) value = ldexpf((float)(int32_t)bits, i % 80 - 80);
    char expected[40];
    for (int digits = 6; digits == 6 || strtof(expected, NULL) != value; digits++) {
      snprintf(expected, sizeof expected, "%.*g", digits, (double)value);
    }
    const NumberText number = number_text(&(Tensor){.type = DT_FLOAT, .data = &value}, 0);
    assert_string_equal(number.text, expected);
  }
}

static void best_classes_get_their_labels(void **state) {
  write_text("t.csv", "id,p,q\nfirst,0.25,0.75\nsecond,0.5,0.125\n");
  write_text("labels.txt", "cat\r\n dog \r\n\r\n");
  assert_prints("run pairs.pb t.csv --keep id --labels labels.txt --top 1 --csv",
                "\"id\",\"y.label\",\"y.score\"\n\"first\",\"dog\",0.75\n\"second\",\"cat\",0.5\n");
  assert_prints("run pairs.pb '[[1, 2]]' --top 9", "y:\n    2.0000  1\n    1.0000  0\n");
  write_text("labels.txt", "background\ncat\ndog\n");
  assert_refused("run pairs.pb '[[1, 2]]' -l labels.txt", 1, "has 3 labels");
}

static void write_encoded(const char *name, Text *contents) {
  write_file(name, (Bytes){contents->data, contents->size});
  text_free(contents);
}

static void images_are_scaled_only_as_told(void **state) {
  Text png = {0};
  assert_ok(png_encode(TENSOR(DT_UINT8, SHAPE(1, 2, 1), 0, 255), -1, &png, &error), &error);
  write_encoded("a.png", &png);
  save_echo("gray.pb", DT_FLOAT, SHAPE(-1, 1, 4, 1));
  assert_refused("run gray.pb a.png", 1, "--pixels");
  assert_refused("run gray.pb a.png --pixels 0..1", 1,
                 "is 2 by 1 pixels, but the model takes 4 by 1");
  assert_succeeds("run gray.pb a.png a.png --pixels -1..1 --resize");
  assert_contains(output, "\n\"a.png\",-1,-0.5,0.5,1\n\"a.png\",-1,-0.5,0.5,1\n");
  save_echo("color.pb", DT_UINT8, SHAPE(-1, -1, 3));
  assert_prints("run color.pb a.png --json", "{\n  \"y\": [[[0, 0, 0], [255, 255, 255]]]\n}\n");
  assert_succeeds("run text.pb a.png --json");
  assert_contains(output, "[{\"b64\": \"iVBORw0KGg");
}

static void sounds_keep_their_rate(void **state) {
  Text wav = {0};
  assert_ok(wav_encode(FLOATS(SHAPE(2, 1), 0.5, -0.25), 8000, &wav, &error), &error);
  write_encoded("a.wav", &wav);
  assert_refused("run pairs.pb a.wav", 1, "--rate 8000");
  assert_refused("run pairs.pb a.wav --rate 16000", 1, "resample it to 16000");
  assert_prints("run pairs.pb a.wav --rate 8000 --json", "{\n  \"y\": [[0.5, -0.25]]\n}\n");

  Graph *graph = test_graph();
  const Attrs attrs = ATTRS(type_attr("dtype", DT_STRING));
  const Value file = add_named(graph, (NodeSpec){"Placeholder", .name = "x", .attrs = attrs});
  add_named(graph, (NodeSpec){"DecodeWav", .name = "sound", .inputs = VALUES(file)});
  save_graph(graph, FOLDER "/decode.pb");
  assert_succeeds("run decode.pb a.wav a.wav --output-node sound:1");
  assert_contains(output, "\n\"a.wav\",8000\n\"a.wav\",8000\n");
}

static void archives_and_objects_name_their_inputs(void **state) {
  static const char expected[] = "\"left\"\n9\n18\n";
  assert_prints("run difference.pb '" FIXTURES "/budget.npz' --csv", expected);
  assert_refused("run pairs.pb '" FIXTURES "/budget.npz'", 1, "the archive holds net_pay.npy");
  Bytes archive = read_whole(FIXTURES "/budget.npz");
  archive.size -= 30;
  write_file("cut.npz", archive);
  assert_refused("run difference.pb cut.npz", 1, "damaged or cut short");
  write_text(
      "t.json",
      "{\"instances\": [{\"Net Pay\": [10], \"rent\": [1]}, {\"rent\": [2], \"Net Pay\": [20]}]}");
  assert_prints("run difference.pb t.json --csv", expected);
  assert_refused("run difference.pb '[{\"rent\": [1]}, {\"net_pay\": [2]}]'", 1,
                 "at [1]: the keys");
}

#define WITH_MODELS(test) cmocka_unit_test_setup(test, save_models)

TEST_MAIN(WITH_MODELS(tables_are_read_as_people_save_them),
          WITH_MODELS(doubtful_tables_are_refused_by_line),
          WITH_MODELS(one_input_takes_columns_in_order),
          WITH_MODELS(columns_become_example_records), WITH_MODELS(long_tables_keep_every_row),
          WITH_MODELS(text_stays_text), WITH_MODELS(floats_are_written_as_printf_would),
          WITH_MODELS(best_classes_get_their_labels), WITH_MODELS(images_are_scaled_only_as_told),
          WITH_MODELS(sounds_keep_their_rate), WITH_MODELS(archives_and_objects_name_their_inputs))
