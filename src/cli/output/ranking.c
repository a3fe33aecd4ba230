// A classifier's best classes, with their labels.
#include <inttypes.h>

#include "base/macros.h"
#include "cli/input/lines.h"
#include "cli/output/results.h"
#include "tensor/string_element.h"

enum { DEFAULT_TOP = 5 };

static bool read_labels(Command *command, Lines *lines, Tensor *labels) {
  Error *error = &command->error;
  Words words = {0};
  for (;;) {
    Bytes line;
    if (!lines_next_text(lines, &line, error)) return false;
    if (!line.data) break;
    const char *word = arena_text(&command->arena, line);
    if (!word || !ARRAY_PUSH(&command->arena, &words, word)) return out_of_memory(error);
  }
  if (!tensor_create(labels, DT_STRING, &SHAPE(words.count), error)) return false;
  for (int i = 0; i < words.count; i++) {
    if (!string_set((String *)labels->data + i, bytes_of(words.items[i])))
      return out_of_memory(error);
  }
  return true;
}

bool labels_load(Command *command, const char *path, Tensor *labels) {
  if (!path) return true;
  Lines *lines = lines_open(path, &command->arena, &command->error);
  if (!lines) return false;
  if (read_labels(command, lines, labels)) return true;
  error_add_context(&command->error, "%s", path);
  return false;
}

// 0 unless the tensor could be scores.
static int64_t class_count(const Tensor *tensor) {
  const int64_t count = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 0;
  return dtype_in(tensor->type, DTYPES_FLOAT | DTYPE_BIT(DT_UINT8)) && count > 1 ? count : 0;
}

// Turns `pair[0]` into the labels, and fills in `pair[1]`.
static bool rank(Command *command, Result *pair, const Tensor *labels) {
  const int asked = command->arguments.top ? command->arguments.top : DEFAULT_TOP;
  int32_t count = (int32_t)MIN(asked, class_count(&pair->tensor));
  Tensor best[2];
  pair[1] = (Result){0};
  if (!command_op(command, "TopKV2", &pair->tensor, &(Tensor){.type = DT_INT32, .data = &count},
                  NO_ATTRS, best, 2)) {
    return false;
  }
  tensor_release(&pair->tensor);
  pair[1] = (Result){arena_format(&command->arena, "%s.score", pair->name), best[0], false};
  pair[0] = (Result){arena_format(&command->arena, "%s.label", pair->name), best[1], true};
  if (!pair[0].name || !pair[1].name) return out_of_memory(&command->error);
  if (!labels->data) return true;
  pair->tensor = (Tensor){0};
  const bool is_named = command_op(command, "Gather", labels, &best[1], NO_ATTRS, &pair->tensor, 1);
  tensor_release(&best[1]);
  return is_named;
}

bool results_rank(Command *command, Results *results, const Tensor *labels) {
  const int original_count = results->count;
  for (int i = results->count - 1; i >= 0; i--) {
    Result *result = &results->items[i];
    const int64_t classes = class_count(&result->tensor);
    // In a stream, the first dimension counts samples.
    if (!classes || (results->are_samples && result->tensor.shape.rank == 1)) continue;
    if (labels->data && classes != tensor_count(labels)) continue;
    memmove(result + 1, result, (size_t)(results->count++ - i) * sizeof *result);
    if (!rank(command, result, labels)) return false;
  }
  if (results->count > original_count) return true;
  Error *error = &command->error;
  if (labels->data) {
    error_set(error, CODE_INVALID_ARGUMENT, "%s has %" PRId64 " labels, one on each line,",
              command->arguments.labels, tensor_count(labels));
  } else {
    error_set(error, CODE_INVALID_ARGUMENT, "--top needs the scores of several classes,");
  }
  for (int i = results->has_captions; i < results->count; i++) {
    const Tensor *tensor = &results->items[i].tensor;
    error_append(error, "%s '%s' is %s %s", i > results->has_captions ? "," : " but",
                 results->items[i].name, dtype_name(tensor->type), shape_text(&tensor->shape).text);
  }
  return false;
}
