// Data from idx and TFRecord files, and event files.
#include "api/checks.h"

#include <glob.h>

#include "support/files.h"
#include "support/wire.h"

// The record "hi", and the idx vector [7, 8, 9], as other programs wrote them.
static const uint8_t plain_record[] = {0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x78,
                                       0x27, 0x0b, 0x34, 0x68, 0x69, 0x13, 0xd6, 0x08, 0x56};
static const uint8_t gzip_record[] = {0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02,
                                      0x03, 0x63, 0x62, 0x80, 0x80, 0x0a, 0x75, 0x6e, 0x93,
                                      0x8c, 0x4c, 0xe1, 0x6b, 0x1c, 0x61, 0x00, 0xee, 0x44,
                                      0x7b, 0x91, 0x12, 0x00, 0x00, 0x00};
static const uint8_t zlib_record[] = {0x78, 0x9c, 0x63, 0x62, 0x80, 0x80, 0x0a,
                                      0x75, 0x6e, 0x93, 0x8c, 0x4c, 0xe1, 0x6b,
                                      0x1c, 0x61, 0x00, 0x0f, 0xba, 0x02, 0xf9};
static const uint8_t gzip_idx[] = {0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x03, 0x63,
                                   0x60, 0xe0, 0x60, 0x64, 0x60, 0x60, 0x60, 0x66, 0xe7, 0xe0, 0x04,
                                   0x00, 0xad, 0x98, 0x0a, 0xba, 0x0b, 0x00, 0x00, 0x00};

#define BYTES(array) ((Bytes){(const char *)(array), sizeof(array)})
#define LITERAL(text) ((Bytes){text, sizeof(text) - 1})

static const char *file_of(Bytes contents) { return write_whole(scratch_path("file"), contents); }

static beck_tensor records_in(beck_scope s, Bytes contents) {
  return beck_records_load(s, (const char *[]){file_of(contents)}, 1);
}

static void idx_files_load_plain_or_compressed(void **state) {
  const beck_scope s = scope_of(state);
  assert_prints(s, beck_tensor_load(s, file_of(BYTES(gzip_idx))), "uint8 [3] = [7, 8, 9]");
  assert_prints(s, beck_tensor_load(s, file_of(LITERAL("\0\0\x0b\1\0\0\0\2\1\2\xff\xfe"))),
                "int16 [2] = [258, -2]");
  assert_prints(s, beck_tensor_load(s, file_of(LITERAL("\0\0\x0d\1\0\0\0\1\x3f\xc0\0\0"))),
                "float32 [1] = [1.5]");
  beck_tensor_load(s, file_of(LITERAL("\0\0\x08\2\xff\xff\xff\xff\xff\xff\xff\xff\1")));
  assert_error(s, BECK_DATA_LOSS, "it has 1 bytes for uint8 [4294967295,4294967295]");
  for (size_t size = 3; size < sizeof gzip_idx; size++) {
    beck_tensor_load(s, file_of((Bytes){(const char *)gzip_idx, size}));
    assert_error(s, BECK_DATA_LOSS, "truncated");
  }
}

static void records_are_framed_and_verified(void **state) {
  const beck_scope s = scope_of(state);
  beck_records_save(s, beck_string(s, "hi"), scratch_path("saved"));
  assert_true(bytes_equal(read_whole(scratch_path("saved")), BYTES(plain_record)));
  assert_prints(s, records_in(s, BYTES(zlib_record)), "string [1] = [\"hi\"]");
  assert_prints(s, records_in(s, JOIN(BYTES(gzip_record), BYTES(gzip_record))),
                "string [2] = [\"hi\", \"hi\"]");
  assert_int_equal(beck_tensor_count(s, records_in(s, NOTHING)), 0);
  records_in(
      s, JOIN(BYTES(plain_record), (Bytes){(const char *)plain_record, sizeof plain_record - 1}));
  assert_error(s, BECK_DATA_LOSS, "record 1 is truncated");
  const Bytes changed = JOIN(BYTES(plain_record));
  ((char *)changed.data)[12] = 'H';
  records_in(s, changed);
  assert_error(s, BECK_DATA_LOSS, "record 0 has a wrong checksum");
  records_in(s, LITERAL("label,pixel\n1,255\n"));
  assert_error(s, BECK_DATA_LOSS, "not a TFRecord file");
}

static void a_record_whose_length_looks_like_gzip_is_read_plainly(void **state) {
  const beck_scope s = scope_of(state);
  enum { LENGTH = 0x088b1f };
  static const char zeros[LENGTH];
  beck_records_save(s, beck_tensor_from_strings(s, BECK_SCALAR, &(beck_bytes){zeros, LENGTH}, 1),
                    scratch_path("saved"));
  assert_int_equal(beck_tensor_string(s, records_in(s, read_whole(scratch_path("saved"))), 0).size,
                   LENGTH);
}

static Bytes feature(const char *name, int kind, Bytes values) {
  return MESSAGE(1, wire_text(1, name), MESSAGE(2, wire_bytes(kind, values)));
}

static beck_bytes example(int label, const char *text) {
  const Bytes bytes =
      MESSAGE(1, feature("text", 1, wire_text(1, text)), feature("label", 3, wire_int(1, label)),
              feature("x", 2, JOIN(wire_float(1, 0.5F), wire_float(1, (float)label))));
  return (beck_bytes){bytes.data, bytes.size};
}

static void features_are_stacked(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor records = beck_tensor_from_strings(
      s, BECK_SHAPE(2), (beck_bytes[]){example(3, "ab"), example(-4, "cde")}, 2);
  assert_prints(s, beck_records_feature(s, records, "label", BECK_INT64, BECK_SCALAR),
                "int64 [2] = [3, -4]");
  assert_prints(s, beck_records_feature(s, records, "text", BECK_STRING, BECK_SCALAR),
                "string [2] = [\"ab\", \"cde\"]");
  assert_prints(
      s,
      beck_reshape(s, beck_records_feature(s, records, "x", BECK_FLOAT32, BECK_SHAPE(2, 1)),
                   BECK_INTS(s, -1)),
      "float32 [4] = [0.5, 3, 0.5, -4]");
  const beck_tensor first = beck_gather(s, records, beck_int(s, 0), 0);
  assert_prints(s, beck_records_feature(s, first, "text", BECK_UINT16, BECK_SCALAR),
                "uint16 [1] = [25185]");
  beck_records_feature(s, records, "text", BECK_UINT8, BECK_SHAPE(2));
  assert_error(
      s, BECK_INVALID_ARGUMENT,
      BY_ENGINE("'text': DecodeRaw: the strings must have one length", "be the same size"));
  beck_records_feature(s, records, "label", BECK_FLOAT32, BECK_SCALAR);
  assert_error(s, BECK_INVALID_ARGUMENT, "'label'");
  beck_records_feature(s, records, "image", BECK_STRING, BECK_SCALAR);
  assert_error(s, BECK_INVALID_ARGUMENT, "'image'");
}

// Each event starts with its time, a tag and 8 bytes.
static void assert_last_event(beck_scope s, const char *pattern, int count, Bytes expected) {
  glob_t found;
  assert_int_equal(glob(scratch_path(pattern), 0, NULL, &found), 0);
  const beck_tensor events =
      beck_records_load(s, (const char *const *)found.gl_pathv, (int)found.gl_pathc);
  globfree(&found);
  assert_int_equal(beck_tensor_count(s, events), count);
  const beck_bytes first = beck_tensor_string(s, events, 0),
                   last = beck_tensor_string(s, events, count - 1);
  assert_true(bytes_equal((Bytes){(const char *)first.data + 9, first.size - 9},
                          wire_text(3, "brain.Event:2")));
  assert_true(bytes_equal((Bytes){(const char *)last.data + 9, last.size - 9}, expected));
}

static Bytes point(int step, const char *tag, double value) {
  return JOIN(wire_int(2, step),
              MESSAGE(5, MESSAGE(1, wire_text(1, tag), wire_float(2, (float)value))));
}

static void scores_go_to_event_files(void **state) {
  const beck_scope s = scope_of(state);
  beck_log_scalar(s, scratch_path("own"), "rate", 7, 0);
  assert_last_event(s, "own/events.out.tfevents.*", 2, point(7, "rate", 0));

  const beck_network network =
      beck_sequential(s, BECK_SHAPE(-1, 2), BECK_LAYERS(beck_layer_dense(s, 2, NULL)), 1);
  const beck_trainer trainer =
      beck_trainer_create(s, network, beck_optimizer_create(s, "SGD"), "mse", NULL);
  const beck_tensor ones = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(64, 2));
  const beck_samples samples = {.x = ones, .y = ones};
  const beck_fit_options options = {
      .epochs = 2, .validation = samples, .log_folder = scratch_path("logs")};
  beck_fit(s, trainer, samples, &options);
  const beck_scores scores = beck_fit(s, trainer, samples, &options).scores;
  assert_last_event(s, "logs/train/*tfevents*", 5,
                    point(8, "loss", beck_score_value(s, scores, "loss")));
  assert_last_event(s, "logs/validation/*tfevents*", 5,
                    point(8, "loss", beck_score_value(s, scores, "val_loss")));
}

TEST_MAIN(SCOPED(idx_files_load_plain_or_compressed), SCOPED(records_are_framed_and_verified),
          SCOPED(a_record_whose_length_looks_like_gzip_is_read_plainly),
          SCOPED(features_are_stacked), SCOPED(scores_go_to_event_files))
