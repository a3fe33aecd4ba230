// TFRecord files of samples and of events.
#include "formats/records.h"

#include <beck/records.h>

#include "api/call.h"
#include "base/file.h"
#include "tensor/string_element.h"
#include "train/events.h"
#include "train/examples.h"

beck_tensor beck_records_load(beck_scope scope, const char *const *paths, int count) {
  CALL(scope);
  Records records = {0};
  check_texts(call, paths, count, "paths");
  for (int i = 0; call_ok(call) && i < count; i++)
    records_load(paths[i], &call->arena, &records, call->error);
  Tensor strings;
  if (!call_ok(call) || !tensor_create(&strings, DT_STRING, &SHAPE(records.count), call->error))
    return (beck_tensor){0};
  for (int i = 0; i < records.count; i++) {
    if (string_set((String *)strings.data + i, records.items[i])) continue;
    tensor_release(&strings);
    return out_of_memory(call->error), (beck_tensor){0};
  }
  return give_tensor(call, &strings);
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

beck_tensor beck_records_feature(beck_scope scope, beck_tensor records, const char *name,
                                 beck_type type, beck_shape shape) {
  CALL(scope);
  const Tensor *strings = pin_tensor(call, records, DT_INVALID);
  Tensor row, stacked;
  return check_given(call, name, "the name") && describe_tensor(call, type, &shape, &row) &&
                 examples_stack(strings, name, row.type, &row.shape,
                                call->slot->scope.family->threads, &stacked, call->error)
             ? give_tensor(call, &stacked)
             : (beck_tensor){0};
}

void beck_log_scalar(beck_scope scope, const char *folder, const char *tag, int64_t step,
                     double value) {
  CALL(scope);
  if (check_given(call, folder, "the folder") && check_given(call, tag, "the tag"))
    events_add_scalars(folder, step, &(Score){tag, value}, 1, call->error);
}
