// Results on the screen, as JSON, and in a folder.
#include "cli/output/results.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file_writer.h"
#include "base/printable.h"
#include "cli/json.h"
#include "formats/npy.h"
#include "formats/tensor_text.h"
#include "tensor/string_element.h"

void results_release(Results *results) {
  while (results->count) tensor_release(&results->items[--results->count].tensor);
}

static void append_element(Text *text, const Tensor *tensor, int64_t index) {
  if (tensor->type == DT_STRING) {
    text_append_printable(text, string_bytes((const String *)tensor->data + index));
  } else {
    text_format(text, "%s", number_text(tensor, index).text);
  }
}

// A heading for each row, and under it a line for each class. `captions` may be NULL.
static void append_ranking(Text *text, const Result *pair, const Tensor *captions,
                           int64_t first_row) {
  const Tensor *labels = &pair[0].tensor, *scores = &pair[1].tensor;
  const int64_t top = scores->shape.dims[scores->shape.rank - 1], rows = tensor_count(scores) / top;
  for (int64_t row = 0; row < rows; row++) {
    text_append_printable(text, (Bytes){pair->name, strlen(pair->name) - strlen(".label")});
    if (captions && tensor_count(captions) == rows) {
      text_append(text, bytes_of(" of "));
      append_element(text, captions, row);
    } else if (rows > 1 || first_row) {
      text_format(text, " of row %" PRId64, first_row + row + 1);
    }
    text_append(text, bytes_of(":\n"));
    for (int64_t i = row * top; i < (row + 1) * top; i++) {
      text_format(text, "%10.4f  ", tensor_real(scores, i));
      append_element(text, labels, i);
      text_append(text, bytes_of("\n"));
    }
  }
}

bool results_print(Command *command, const Results *results, int64_t first_row) {
  const Tensor *captions = results->has_captions ? &results->items->tensor : NULL;
  Text text = {0};
  for (int i = results->has_captions; i < results->count; i++) {
    const Result *result = &results->items[i];
    if (text.size) text_append(&text, bytes_of("\n"));
    if (result->is_ranking) {
      append_ranking(&text, &results->items[i++], captions, first_row);
    } else {
      text_append_printable(&text, bytes_of(result->name));
      text_append(&text, bytes_of(": "));
      text_append_tensor(&text, &result->tensor);
      text_append(&text, bytes_of("\n"));
    }
  }
  return print_text(command, &text);
}

bool results_write_json(Command *command, const Results *results, const char *path) {
  Error *error = &command->error;
  Text text = {0};
  bool is_written = true;
  text_append(&text, bytes_of("{"));
  for (int i = 0; is_written && i < results->count; i++) {
    text_append(&text, bytes_of(i ? ",\n  " : "\n  "));
    text_append_json_key(&text, results->items[i].name);
    text_append(&text, bytes_of(": "));
    is_written = text_append_json(&text, &results->items[i].tensor, error);
  }
  text_append(&text, bytes_of("\n}\n"));
  is_written = is_written && (!text.failed || out_of_memory(error)) &&
               (path ? file_write_all(path, (Bytes){text.data, text.size}, error)
                     : print_text(command, &text));
  text_free(&text);
  return is_written;
}

// Bytes that a path would act on are spelled as in a URL, so names stay distinct and in the folder.
static const char *result_path(Command *command, const char *folder, const char *name) {
  Text file = {0};
  for (const unsigned char *next = (const unsigned char *)name; *next; next++) {
    const bool is_plain =
        isalnum(*next) || *next == '_' || *next >= 0x80 || (strchr("-.", *next) && file.size);
    text_format(&file, is_plain ? "%c" : "%%%02X", *next);
  }
  text_append(&file, bytes_of(".npy"));
  const char *path = file.failed ? NULL : path_join(&command->arena, folder, file.data);
  text_free(&file);
  return path;
}

bool results_write_folder(Command *command, const Results *results, const char *folder) {
  const char **paths = ARENA_NEW(&command->arena, const char *, results->count);
  if (!paths) return out_of_memory(&command->error);
  for (int i = 0; i < results->count; i++) {
    paths[i] = result_path(command, folder, results->items[i].name);
    if (!paths[i]) return out_of_memory(&command->error);
    if (!command_may_write(command, paths[i])) return false;
  }
  if (!folder_create(folder, &command->error)) return false;
  for (int i = 0; i < results->count; i++) {
    if (!npy_save(paths[i], &results->items[i].tensor, &command->error)) return false;
    puts(printable(command, paths[i]));
  }
  return true;
}
