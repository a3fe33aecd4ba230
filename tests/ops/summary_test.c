// Summaries, and the event files that their writers leave.
#include "support/files.h"

#include <float.h>
#include <math.h>

#include "base/file_writer.h"
#include "formats/event_file.h"
#include "formats/records.h"
#include "tensor/string_element.h"

static void *unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes) {
  Error error;
  void *message = message_unpack(descriptor, bytes, test_arena(), &error);
  assert_ok(message, &error);
  return message;
}

static const Pb__Summary *summary_of(const Tensor *string) {
  return unpack(&pb__summary__descriptor, string_bytes(string->data));
}

static void scalars_keep_their_tags_when_merged(void **state) {
  const Tensor *pair =
      run_op("ScalarSummary", TENSORS(STRINGS(SHAPE(2), "a", "b"), INTS(SHAPE(2), 3, 4)), NO_ATTRS);
  const Tensor *one =
      run_op("ScalarSummary", TENSORS(STRINGS(SCALAR, "c"), FLOATS(SCALAR, 0.5)), NO_ATTRS);
  const Pb__Summary *merged = summary_of(run_op("MergeSummary", TENSORS(pair, one), NO_ATTRS));
  assert_int_equal(merged->n_value, 3);
  assert_memory_equal(merged->value[1]->tag.data, "b", 1);
  assert_float_equal(merged->value[1]->simple_value, 4, 0);
  assert_float_equal(merged->value[2]->simple_value, 0.5, 0);
  assert_int_equal(
      summary_of(run_op("TensorSummary", TENSORS(one), NO_ATTRS))->value[0]->tensor->n_string_val,
      1);
  assert_op_fails("ScalarSummary", TENSORS(STRINGS(SCALAR, "a"), INTS(SHAPE(2), 3, 4)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "each value needs a tag");
  assert_op_fails("MergeSummary", TENSORS(STRINGS(SCALAR, "\xff")), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "not a serialized Summary");
}

static void a_histogram_joins_its_empty_buckets(void **state) {
  const Tensor *tag = STRINGS(SCALAR, "h");
  const Pb__HistogramProto *histogram =
      summary_of(run_op("HistogramSummary", TENSORS(tag, FLOATS(SHAPE(3), 0, 1, 1)), NO_ATTRS))
          ->value[0]
          ->histo;
  assert_true(histogram->min == 0 && histogram->max == 1 && histogram->num == 3);
  assert_int_equal(histogram->n_bucket, 5);
  assert_memory_equal(histogram->bucket, ((double[]){0, 1, 0, 2, 0}), 5 * sizeof(double));
  const double *limits = histogram->bucket_limit;
  assert_true(limits[0] == 0 && limits[1] == 1e-12 && limits[4] == DBL_MAX);
  assert_true(limits[2] <= 1 && limits[3] > 1 && limits[3] == limits[2] * 1.1);
  assert_op_fails("HistogramSummary", TENSORS(tag, FLOATS(SCALAR, NAN)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "finite");
}

static Records only_file_of(const char *folder, const char *suffix) {
  FolderNames names = {0};
  Records records = {0};
  Error error;
  if (!folder_list(folder, test_arena(), &names) || names.count != 1) FAIL_TEST("not one file");
  assert_contains(names.items[0], "tfevents");
  assert_contains(names.items[0], suffix);
  const char *path = path_join(test_arena(), folder, names.items[0]);
  assert_ok(records_load(path, test_arena(), &records, &error), &error);
  return records;
}

static void events_reach_the_file_without_a_flush(void **state) {
  const char *folder = scratch_path("logs/train");
  const Tensor *writer = run_op("SummaryWriter", NO_TENSORS, NO_ATTRS), *ten = INTS(SCALAR, 10);
  const Tensor *step = LONGS(SCALAR, 7), *tag = STRINGS(SCALAR, "loss");
  const Tensors scalar = TENSORS(writer, step, tag, FLOATS(SCALAR, 0.25));
  assert_op_fails("WriteScalarSummary", scalar, NO_ATTRS, CODE_NOT_FOUND, "has no file");
  assert_op_fails("CreateSummaryFileWriter",
                  TENSORS(writer, STRINGS(SCALAR, folder), ten, ten, STRINGS(SCALAR, "/../x")),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "'filename_suffix'");
  for (int i = 0; i < 2; i++) {
    run_op("CreateSummaryFileWriter",
           TENSORS(writer, STRINGS(SCALAR, folder), ten, ten, STRINGS(SCALAR, ".v2")), NO_ATTRS);
  }
  run_op("WriteScalarSummary", scalar, NO_ATTRS);
  run_op("WriteSummary",
         TENSORS(writer, step, INTS(SHAPE(2), 5, 6), tag, STRINGS(SCALAR, "\22\1m")), NO_ATTRS);
  const Records records = only_file_of(folder, ".v2");
  assert_int_equal(records.count, 3);
  const Pb__Event *events[3];
  for (int i = 0; i < 3; i++) events[i] = unpack(&pb__event__descriptor, records.items[i]);
  assert_string_equal(events[0]->file_version, "brain.Event:2");
  assert_int_equal(events[1]->step, 7);
  const Pb__Summary *summary = unpack(&pb__summary__descriptor, field_bytes(events[1]->summary));
  assert_float_equal(summary->value[0]->simple_value, 0.25, 0);
  summary = unpack(&pb__summary__descriptor, field_bytes(events[2]->summary));
  assert_memory_equal(summary->value[0]->metadata.data, "\22\1m", 3);
  assert_memory_equal(summary->value[0]->tensor->tensor_content.data, ((int32_t[]){5, 6}), 8);
  run_op("CloseSummaryWriter", TENSORS(writer), NO_ATTRS);
  assert_op_fails("FlushSummaryWriter", TENSORS(writer), NO_ATTRS, CODE_NOT_FOUND, "has no file");
}

TEST_MAIN(cmocka_unit_test(scalars_keep_their_tags_when_merged),
          cmocka_unit_test(a_histogram_joins_its_empty_buckets),
          cmocka_unit_test(events_reach_the_file_without_a_flush))
