// Feeds every reader of data: tensor, media, record and checkpoint files, the command's tables and
// JSON, and the small grammars. An input is a reader's name, the contents, and bytes of choices.
#include "cli/input/inputs.h"

#include "choices.h"
#include "cli/json.h"
#include "formats/checkpoint.h"
#include "formats/checkpoint/index.h"
#include "formats/features.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/records.h"
#include "formats/regex.h"
#include "formats/tensor_file.h"
#include "formats/tensor_text.h"
#include "formats/wav.h"
#include "runtime/config.h"
#include "target.h"
#include "train/initializer.h"
#include "train/layer.h"
#include "train/loss.h"
#include "train/metric.h"
#include "train/optimizer.h"
#include "train/schedule.h"

enum { READER = 1, CONTENTS, CHOICES, FIRST_EXTRA, SECOND_EXTRA };

typedef struct {
  Bytes input, contents;
  const char *name;
  Choices choices;
  Arena arena;
  Error error;
} Reading;

// Writes the tensor in each form, which reads all of it, and releases it.
static bool show(Tensor *tensor, Error *error) {
  enum { MOST_SHOWN = 500 };
  Text text = {0};
  text_append_tensor(&text, tensor);
  if (tensor_count(tensor) <= MOST_SHOWN)
    is_accepted(text_append_json(&text, tensor, error), error);
  is_accepted(npy_serialize(tensor, &text, error), error);
  text_free(&text);
  tensor_release(tensor);
  return true;
}

static const char *as_file(Reading *reading) {
  return write_scratch(reading->name, reading->contents, &reading->arena);
}

static bool read_tensor(Reading *reading) {
  Tensor tensor = {0};
  return tensor_file_load(as_file(reading), &tensor, &reading->error) &&
         show(&tensor, &reading->error);
}

static bool read_image(Reading *reading) {
  Choices *choices = &reading->choices;
  DecodeOptions options = {.type = (DType[]){DT_UINT8, DT_UINT16, DT_FLOAT}[choose(choices, 3)]};
  options.channels = (int[]){0, 1, 3, 4}[choose(choices, 4)];
  options.shrink = 1 << choose(choices, 4);
  options.keeps_frames = choose(choices, 2);
  options.accepts_cut_file = choose(choices, 2);
  options.lost_fraction = (float)choose(choices, 3) / 2;
  Tensor image = {0};
  return image_decode(reading->contents, &options, &image, &reading->error) &&
         show(&image, &reading->error);
}

static bool read_sound(Reading *reading) {
  Tensor audio = {0};
  int32_t rate;
  return wav_decode(reading->contents, &audio, &rate, &reading->error) &&
         show(&audio, &reading->error);
}

static bool read_records(Reading *reading) {
  return records_load(as_file(reading), &reading->arena, &(Records){0}, &reading->error);
}

static bool read_feature(void *error, Bytes name, Bytes message) {
  (void)name;
  Feature feature;
  Tensor values;
  if (!feature_parse(message, &feature)) return false;
  if (feature.type && tensor_create(&values, feature.type, &SHAPE(feature.count), error)) {
    feature_read(&feature, values.data);
    tensor_release(&values);
  }
  return true;
}

static bool read_example(Reading *reading) {
  return record_visit(reading->contents, FEATURES_FIELD, read_feature, &reading->error) ||
         FAIL(&reading->error, CODE_DATA_LOSS, "malformed");
}

static const char *const checkpoint_files[] = {"sharded.index", "sharded.data-00000-of-00002",
                                               "sharded.data-00001-of-00002"};

// Reads each tensor whole, and the part that the choices spell.
static bool read_checkpoint(Reading *reading) {
  Error *error = &reading->error;
  const NamedFile files[] = {
      {checkpoint_files[0], reading->contents},
      {checkpoint_files[1], input_part(reading->input, FIRST_EXTRA, &reading->arena)},
      {checkpoint_files[2], input_part(reading->input, SECOND_EXTRA, &reading->arena)}};
  const FileSet set = {.files = files, .count = COUNT_OF(files)};
  CheckpointIndex index = {0};
  const bool ok = index_read(&index, &set, "sharded", error);
  for (int i = 0; ok && i < 2 * MIN(index.rows.count, 16); i++) {
    const CheckpointKey key = {index.rows.items[i / 2].key,
                               i % 2 ? reading->choices.rest : bytes_of("")};
    Tensor tensor = {0};
    if (is_accepted(checkpoint_read(&set, "sharded", &key, &tensor, 1, 1, error), error))
      show(&tensor, error);
  }
  arena_free(&index.arena);
  return ok;
}

static bool read_pattern(Reading *reading) {
  Error *error = &reading->error;
  const Bytes text = input_part(reading->input, FIRST_EXTRA, &reading->arena);
  const Bytes rewrite = input_part(reading->input, SECOND_EXTRA, &reading->arena);
  Regex *regex = regex_compile(reading->contents, choose(&reading->choices, 2), error);
  Matcher matcher;
  Text replaced = {0};
  bool matches, ok = regex && matcher_open(&matcher, regex, error);
  if (ok) {
    ok = matcher_test(&matcher, text, &matches, error) &&
         matcher_replace(&matcher, text, rewrite, true, &replaced, error);
    matcher_close(&matcher);
  }
  text_free(&replaced);
  object_release((Object *)regex);
  return ok;
}

static bool read_config(Reading *reading) {
  return session_config_unpack(&(SessionConfig){0}, reading->contents, &reading->error) &&
         run_config_unpack(&(RunConfig){0}, reading->contents, &reading->error);
}

static bool releases(void *object) {
  object_release(object);
  return object;
}

static bool read_setting(Reading *reading) {
  Error *error = &reading->error;
  const char *text = arena_text(&reading->arena, reading->contents);
  if (!text) return out_of_memory(error);
  Tensor value = {0};
  double l1, l2;
  return releases(layer_create(text, NO_ATTRS, error)) ||
         releases(optimizer_create(text, NO_ATTRS, error)) || loss_check(text, error) ||
         metric_read(text, &(Metric){0}, &reading->arena, error) || schedule_check(text, error) ||
         penalty_read(text, &l1, &l2, error) ||
         (initializer_run(text, &SHAPE(3, 2), 1, &value, error) && show(&value, error));
}

#define PLACEHOLDER(name, type, dims)                                                 \
  "node { name: '" name "' op: 'Placeholder' attr { key: 'dtype' value { type: " type \
  " } } "                                                                             \
  "attr { key: 'shape' value { shape { dim { size: -1 } " dims                        \
  " } } } } "                                                                         \
  "node { name: '" name "_' op: 'Identity' input: '" name "' }"
#define DIM(size) "dim { size: " #size " } "

static const char *const command_models[] = {
    PLACEHOLDER("a", "DT_FLOAT", DIM(2)),
    PLACEHOLDER("a", "DT_DOUBLE", "") PLACEHOLDER("b", "DT_INT32", "")
        PLACEHOLDER("c", "DT_STRING", "") PLACEHOLDER("d", "DT_BOOL", DIM(-1)),
    PLACEHOLDER("a", "DT_STRING", ""),
    PLACEHOLDER("a", "DT_FLOAT", DIM(4) DIM(4) DIM(3)),
    PLACEHOLDER("a", "DT_FLOAT", DIM(-1)),
    PLACEHOLDER("a", "DT_COMPLEX64", DIM(-1) DIM(2)),
};

// As `beck run MODEL FILE` reads the file.
static bool read_for_command(Reading *reading) {
  static Model *models[COUNT_OF(command_models)];
  Choices *choices = &reading->choices;
  const int which = choose(choices, COUNT_OF(models));
  if (!models[which])
    models[which] = model_load_bytes(bytes_of(command_models[which]), NULL, &reading->error);
  if (!models[which]) give_up(reading->error.message);
  const char *path = as_file(reading);
  Command command = {.arguments = {.inputs = {&path, 1, 1}, .threads = 1, .wants_resize = true},
                     .model = models[which]};
  command.arguments.header = (HeaderChoice)choose(choices, 3);
  command.arguments.decimal_mark = "\0.,"[choose(choices, 3)];
  command.arguments.keep = choose(choices, 2) ? "id" : NULL;
  command.arguments.pixel_range[1] = 1;
  Inputs inputs;
  bool ok = inputs_open(&command, model_signature_at(command.model, 0), &inputs);
  for (bool has_more = ok && inputs.sources.count; has_more;) {
    ok = inputs_next_batch(&inputs);
    has_more = ok && inputs.sample_count;
  }
  reading->error = command.error;
  arena_free(&command.arena);
  return ok;
}

static const struct {
  const char *name;
  bool (*read)(Reading *reading);
} readers[] = {
    {"tensor", read_tensor},      {"image", read_image},       {"sound", read_sound},
    {"records", read_records},    {"example", read_example},   {"checkpoint", read_checkpoint},
    {"pattern", read_pattern},    {"config", read_config},     {"setting", read_setting},
    {"a.csv", read_for_command},  {"a.tsv", read_for_command}, {"a.txt", read_for_command},
    {"a.json", read_for_command}, {"a.npz", read_for_command}, {"a.png", read_for_command},
    {"a.wav", read_for_command},
};

static bool run(Bytes input) {
  Reading reading = {.input = input};
  const Bytes name = input_part(input, READER, &reading.arena);
  reading.contents = input_part(input, CONTENTS, &reading.arena);
  reading.choices.rest = input_part(input, CHOICES, &reading.arena);
  bool ok = false;
  for (int i = 0; i < COUNT_OF(readers); i++) {
    reading.name = readers[i].name;
    if (bytes_equal(name, bytes_of(reading.name)))
      ok = is_accepted(readers[i].read(&reading), &reading.error);
  }
  arena_free(&reading.arena);
  return ok;
}

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

// `first_choice` picks the command's model.
static void add(Seeds *seeds, const char *reader, Bytes contents, char first_choice) {
  SEEDS_ADD(seeds, bytes_of(reader), contents, {(char[8]){first_choice}, 8});
}

static Tensor *ramp(Seeds *seeds, DType type, Shape shape) {
  Tensor *tensor = ARENA_NEW(&seeds->arena, Tensor, 1);
  if (!tensor || !tensor_create(tensor, type, &shape, &(Error){0}) ||
      !tensor_give_to(tensor, &seeds->arena))
    give_up("out of memory");
  for (int64_t i = 0; i < tensor_count(tensor); i++) tensor_set_real(tensor, i, (double)(i % 9));
  return tensor;
}

static void add_media(Seeds *seeds) {
  Error error;
  Text text = {0};
  for (int channels = 1; channels <= 4; channels++) {
    const Tensor *image = ramp(seeds, channels % 2 ? DT_UINT8 : DT_UINT16, SHAPE(5, 3, channels));
    png_encode(image, 0, &text, &error);
    const Bytes png = seeds_keep(seeds, &text);
    add(seeds, "image", png, 0);
    add(seeds, "a.png", png, 3);
    const JpegOptions options = {.quality = 50, .is_progressive = channels == 1};
    if (channels % 2 && jpeg_encode(image, &options, &text, &error))
      add(seeds, "image", seeds_keep(seeds, &text), 0);
  }
  add(seeds, "image",
      BYTES("GIF89a\2\0\1\0\x80\0\0\0\0\0\xff\xff\xff!\xf9\4\1\0\0\0\0"
            ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0,\1\0\0\0\1\0\1\0\0\2\2\x4c\1\0;"),
      0);
  add(seeds, "image",
      BYTES("BM\x3e\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\2\0\0\0\1\0\x18\0\0\0\0\0\x08\0\0\0"
            "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0rgb\0RGB\0"),
      0);
  wav_encode(ramp(seeds, DT_FLOAT, SHAPE(6, 2)), 8000, &text, &error);
  const Bytes wav = seeds_keep(seeds, &text);
  add(seeds, "sound", wav, 0);
  add(seeds, "a.wav", wav, 4);
}

static void add_binary_files(Seeds *seeds) {
  add(seeds, "tensor", seeds_fixture(seeds, "keras_files", "convnet_3.npy"), 0);
  add(seeds, "tensor",
      BYTES("\x93NUMPY\1\0\x3a\0{'descr': '>U1', 'fortran_order': True, 'shape': (2, 1), }"
            "\0\0\0a\0\0\0\xe9"),
      0);
  add(seeds, "tensor", BYTES("\0\0\x0b\2\0\0\0\1\0\0\0\2\1\2\3\4"), 0);
  add(seeds, "a.npz", seeds_fixture(seeds, ".", "budget.npz"), 1);
  const Bytes example = BYTES(
      "\n\x28\n\n\n\1a\x12\5\n\3\n\1z\n\x0b\n\1b\x12\6\x1a\4\n\2\1\2"
      "\n\r\n\1c\x12\x08\x12\6\n\4\0\0\x80?");
  add(seeds, "example", example, 0);
  Text text = {0};
  for (int i = 0; i < 2; i++) record_append(&text, example);
  add(seeds, "records", seeds_keep(seeds, &text), 0);
  add(seeds, "records", BYTES("x\x9c\3\0\0\0\0\1"), 0);  // Nothing, compressed.
  add(seeds, "config", BYTES("\x10\2\x58\5"), 0);
  SEEDS_ADD(seeds, bytes_of("checkpoint"), seeds_fixture(seeds, "checkpoint", checkpoint_files[0]),
            bytes_of("4 3 1,2:-"), seeds_fixture(seeds, "checkpoint", checkpoint_files[1]),
            seeds_fixture(seeds, "checkpoint", checkpoint_files[2]));
}

static void add_texts(Seeds *seeds) {
  static const struct {
    const char *reader, *contents;
    char model;
  } texts[] = {
      {"a.csv", "x,y\n1.5,2e3\n\"1,234.5\",-7\n", 0},
      {"a.csv", "\xef\xbb\xbfsep=;\r\nid;a;b;c;d\r\n7;1,5;2;\"x \"\"y\"\"\";[true, false]\r\n", 1},
      {"a.tsv", "Title\n\na\tb\tc\td\n50%\t(3)\tword\tyes\n\t1 000\t\tno\n", 1},
      {"a.txt", "one line\r\n\nanother\n", 2},
      {"a.json", "[[1, NaN], [\"-Infinity\", 123456789012345678901234567890]]", 0},
      {"a.json", "{\"a\": [1], \"b\": [2], \"c\": [{\"b64\": \"/w==\"}], \"d\": [[true]]}", 1},
      {"a.json", "{\"instances\": [\"a\", \"\\u00e9\"]}", 2},
      {"a.json", "[[[[1, 2], [3, 4]]]]", 5},
      {"setting", "Conv2D(8, [3, 3], padding='same', kernel_regularizer=l2(0.1))", 0},
      {"setting", "Adam(0.1, amsgrad=true)", 0},
      {"setting", "precision(thresholds=0.3)", 0},
      {"setting", "cosine_decay(1000)", 0},
      {"setting", "variance_scaling(scale=2)", 0},
      {"setting", "orthogonal", 0},
  };
  for (int i = 0; i < COUNT_OF(texts); i++)
    add(seeds, texts[i].reader, bytes_of(texts[i].contents), texts[i].model);
  SEEDS_ADD(seeds, bytes_of("pattern"),
            bytes_of("(?i)(?P<n>[[:alpha:]\\pL]+)\\s*\\Q.\\E|\\d{1,3}$"), {"\0", 1},
            bytes_of("Some words . 123"), bytes_of("<\\1\\\\>"));
}

static void add_seeds(Seeds *seeds) {
  add_media(seeds);
  add_binary_files(seeds);
  add_texts(seeds);
}

const FuzzTarget inputs_target = {"inputs", run, add_seeds};
