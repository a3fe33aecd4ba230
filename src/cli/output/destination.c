// Where the results of beck run go, a batch at a time.
#include "cli/output/destination.h"

#include <strings.h>

#include "base/macros.h"
#include "base/process.h"
#include "formats/npy.h"

static void close_destination(void *object) {
  Destination *destination = object;
  if (destination->is_file_open) file_writer_discard(&destination->file);
  results_release(&destination->gathered);
}

static bool choose_form(Destination *destination, bool is_stream, int result_count, Error *error) {
  const Arguments *arguments = &destination->command->arguments;
  const char *path = arguments->output;
  const char *dot = path ? strrchr(path_name(path), '.') : NULL, *extension = dot ? dot : "";
  const bool is_ranked = arguments->top || arguments->labels;
  const bool is_tsv = !strcasecmp(extension, ".tsv"), is_json = !strcasecmp(extension, ".json");
  destination->style = (TableStyle){is_tsv ? '\t' : ',', !path && is_terminal(stdout)};
  if (!strcasecmp(extension, ".npy")) {
    destination->form = TO_NPY;
    return (result_count == 1 && !is_ranked) ||
           FAIL(error, CODE_INVALID_ARGUMENT,
                "a .npy file holds one result, but there are more: choose one with --fetch, or "
                "name a folder, a .csv file or a .json file");
  }
  if (is_tsv || !strcasecmp(extension, ".csv") || (arguments->wants_csv && !is_json)) {
    destination->form = TO_TABLE;
  } else if (is_json || arguments->wants_json) {
    destination->form = TO_JSON;
  } else if (!path) {
    destination->form = is_stream && !is_ranked ? TO_TABLE : TO_SCREEN;
  } else {
    destination->form = TO_FOLDER;
    return !dot || path_kind(path) == PATH_FOLDER ||
           FAIL(error, CODE_INVALID_ARGUMENT,
                "cannot write %s files: name a .csv, .tsv, .json or .npy file, or a folder", dot);
  }
  return true;
}

Destination *destination_open(Command *command, bool is_stream, int result_count, int room) {
  Error *error = &command->error;
  Destination *destination = ARENA_NEW(&command->arena, Destination, 1);
  Result *items = ARENA_NEW(&command->arena, Result, room);
  if (!destination || !items || !arena_defer(&command->arena, close_destination, destination)) {
    out_of_memory(error);
    return NULL;
  }
  destination->command = command;
  destination->gathered.items = items;
  if (!choose_form(destination, is_stream, result_count, error)) return NULL;
  const char *path = command->arguments.output;
  if (destination->form != TO_TABLE || !path) return destination;
  destination->is_file_open = file_writer_open(&destination->file, path, error);
  return destination->is_file_open ? destination : NULL;
}

static bool has_text(const Results *results) {
  for (int i = 0; i < results->count; i++) {
    if (results->items[i].tensor.type == DT_STRING) return true;
  }
  return false;
}

static bool add_to_table(Destination *destination, const Results *results, bool is_first) {
  Command *command = destination->command;
  Text text = {0};
  // Without the byte-order mark, Excel does not read the text as UTF-8.
  if (is_first && destination->is_file_open && has_text(results)) {
    text_append(&text, bytes_of("\xef\xbb\xbf"));
  }
  if (is_first) text_append_table_header(&text, results, destination->style);
  const bool is_added =
      text_append_table_rows(&text, results, destination->style, &command->error) &&
      (destination->is_file_open
           ? file_writer_append(&destination->file, (Bytes){text.data, text.size}, &command->error)
           : print_text(command, &text));
  text_free(&text);
  return is_added;
}

static bool check_like_first(const Results *results, const Results *first, Error *error) {
  for (int i = 0; i < results->count; i++) {
    const Shape *earlier = &first->items[MIN(i, first->count - 1)].tensor.shape;
    Shape shape = results->items[i].tensor.shape;
    shape.dims[0] = earlier->dims[0];
    if (results->count == first->count && shape_equal(&shape, earlier)) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "the shape of '%s' differs between samples, so run them one by one",
                results->items[i].name);
  }
  return true;
}

// The first dimension of `all` is its capacity, of which `used` rows are filled.
static bool append_rows(Tensor *all, int64_t used, const Tensor *rows, Error *error) {
  const int64_t width = shape_product(&rows->shape, 1, rows->shape.rank);
  if (used + rows->shape.dims[0] > all->shape.dims[0]) {
    Tensor old = *all;
    all->shape.dims[0] = 2 * (used + rows->shape.dims[0]);
    all->storage = NULL;
    const bool is_grown =
        tensor_allocate(all, NULL, error) &&
        (elements_assign(old.type, all->data, old.data, used * width) || out_of_memory(error));
    tensor_release(&old);
    if (!is_grown) return false;
  }
  char *end = (char *)all->data + (size_t)(used * width) * dtype_size(all->type);
  return elements_assign(all->type, end, rows->data, tensor_count(rows)) || out_of_memory(error);
}

bool destination_add(Destination *destination, const Results *results) {
  Command *command = destination->command;
  Results *gathered = &destination->gathered;
  const bool is_first = !gathered->count;
  const int64_t used = destination->row_count;
  if (results->are_samples && results->count) {
    destination->row_count += results->items->tensor.shape.dims[0];
  }
  if (destination->form == TO_SCREEN) return results_print(command, results, used);
  if (!is_first && !check_like_first(results, gathered, &command->error)) return false;
  for (int i = 0; is_first && i < results->count; i++) {
    gathered->items[gathered->count++] = results->items[i];
    storage_retain(results->items[i].tensor.storage);
  }
  gathered->has_captions = results->has_captions;
  if (destination->form == TO_TABLE) return add_to_table(destination, results, is_first);
  destination->has_grown = !is_first;
  for (int i = 0; !is_first && i < results->count; i++) {
    if (!append_rows(&gathered->items[i].tensor, used, &results->items[i].tensor, &command->error))
      return false;
  }
  return true;
}

bool destination_finish(Destination *destination) {
  Command *command = destination->command;
  const Results *results = &destination->gathered;
  const char *path = command->arguments.output;
  for (int i = 0; destination->has_grown && i < results->count; i++) {
    results->items[i].tensor.shape.dims[0] = destination->row_count;
  }
  switch (destination->form) {
    case TO_JSON: return results_write_json(command, results, path);
    case TO_NPY:
      return npy_save(path, &results->items[results->has_captions].tensor, &command->error);
    case TO_FOLDER: return results_write_folder(command, results, path);
    default:
      if (!destination->is_file_open) return true;
      destination->is_file_open = false;
      return file_writer_commit(&destination->file, &command->error);
  }
}
