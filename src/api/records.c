// TFRecord files of samples and of events.
#include "formats/records.h"

#include <beck/records.h>
#include <beck/tensor.h>

#include "api/terms.h"
#include "base/file_writer.h"
#include "tensor/string_element.h"
#include "train/events.h"

beck_tensor beck_records_load(beck_scope scope, const char *const *paths, int count) {
  CALL(scope);
  Records records = {0};
  check_texts(call, paths, count, "paths");
  for (int i = 0; call_ok(call) && i < count; i++)
    records_load(paths[i], &call->arena, &records, call->error);
  return beck_tensor_from_strings(scope, BECK_SHAPE(records.count),
                                  (const beck_bytes *)records.items, records.count);
}

void beck_records_save(beck_scope scope, beck_tensor records, const char *path) {
  CALL(scope);
  const Tensor *strings = pin_tensor(call, records, DT_INVALID);
  if (!check_given(call, path, "the path") ||
      !CHECK(call, strings->type == DT_STRING, "records are strings, not %s",
             dtype_name(strings->type)))
    return;
  Text file = {0};
  for (int64_t i = 0, count = tensor_count(strings); i < count; i++)
    record_append(&file, string_bytes((const String *)strings->data + i));
  if (!file.failed || out_of_memory(call->error))
    file_write_all(path, (Bytes){file.data, file.size}, call->error);
  text_free(&file);
}

static Term parse_feature(Term records, const char *name, DType type, const Shape *shape) {
  Sheet *sheet = records->sheet;
  String key = {0};
  sheet_check(sheet, string_set(&key, bytes_of(name)) || out_of_memory(sheet->error));
  const Term keys = term_of_tensor(sheet, &(Tensor){DT_STRING, &key, NULL, SHAPE(1)});
  const Term none = term_of_tensor(sheet, &(Tensor){DT_STRING, &key, NULL, SHAPE(0)});
  const Term no_default = term_of_tensor(sheet, &(Tensor){type, &key, NULL, SHAPE(0)});
  string_free(&key);
  return OP_WITH(
      "ParseExampleV2",
      ATTRS(int_attr("num_sparse", 0), types_attr("sparse_types", NULL, 0),
            types_attr("ragged_value_types", NULL, 0), types_attr("ragged_split_types", NULL, 0),
            (Attr){"dense_shapes", ATTR_SHAPE, true, 1, .shapes = shape}),
      MATH("Reshape(records, [-1])", records), none, none, keys, none, no_default);
}

static Term decode_feature(Term records, const char *name, const Tensor *row) {
  const Term elements = OP_WITH("DecodeRaw", ATTRS(type_attr("out_type", row->type)),
                                parse_feature(records, name, DT_STRING, &(Shape){0}));
  const Term dims =
      term_cast(term_ints(records->sheet, row->shape.dims, row->shape.rank), DT_INT32);
  return MATH("Reshape(elements, ConcatV2([size(records)], dims, 0))", elements, records, dims);
}

beck_tensor beck_records_feature(beck_scope scope, beck_tensor records, const char *name,
                                 beck_type type, beck_shape shape) {
  CALL(scope);
  const Terms strings = pin_terms(call, call_sheet(call, scope), &records, 1);
  Tensor row;
  if (!check_given(call, name, "the name") || !describe_tensor(call, type, &shape, &row))
    return (beck_tensor){0};
  const bool is_listed = row.type == DT_FLOAT || row.type == DT_INT64 || row.type == DT_STRING;
  const Term stacked = is_listed ? parse_feature(strings.items[0], name, row.type, &row.shape)
                                 : decode_feature(strings.items[0], name, &row);
  if (!call_ok(call)) error_add_context(call->error, "reading the feature '%s'", name);
  return give_term(call, stacked);
}

void beck_log_scalar(beck_scope scope, const char *folder, const char *tag, int64_t step,
                     double value) {
  CALL(scope);
  if (check_given(call, folder, "the folder") && check_given(call, tag, "the tag"))
    events_add_scalars(folder, step, &(Score){tag, value}, 1, call->error);
}
