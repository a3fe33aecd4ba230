// A table's rows as samples: values for inputs, or tf.Example records.
#include <inttypes.h>

#include "base/macros.h"
#include "cli/input/cell.h"
#include "cli/input/header.h"
#include "cli/json.h"
#include "tensor/string_element.h"

typedef struct {
  Source source;
  const Port *ports;
  Rows *rows;
  Header header;
  Fields fields;
  Notation notation;
  int64_t first_mark_line;
  int64_t total_line;  // Of the last row, if that starts with a word such as "Total".
  Text record;
} Table;

static void free_record(void *record) { text_free(record); }

static bool blame_cell(const Table *table, int column, Error *error) {
  const Words *names = &table->header.names;
  if (names->count && table->header.is_in_order) {
    error_append(error, "; if the model does not take this column, choose with --columns");
  }
  if (names->count) {
    error_add_context(error, "line %" PRId64 ", column '%s'", table->rows->line,
                      names->items[column]);
  } else {
    error_add_context(error, "line %" PRId64 ", column %d", table->rows->line, column + 1);
  }
  return false;
}

// Text such as "[deleted]" is no list.
static bool is_list(const Field *field, const char *cell) {
  if (field->columns.count != 1 || *cell != '[') return false;
  const char first = cell[1 + strspn(cell + 1, " [")];
  return field->feature.type != DT_STRING ||
         (field->feature.count != 1 && (first == '"' || first == ']'));
}

static bool read_list(const char *cell, DType type, Tensor *values, Error *error) {
  json_t *json = json_parse(bytes_of(cell), error);
  const bool is_read = json && json_to_tensor(json, type, &SHAPE(UNKNOWN), values, error);
  json_decref(json);
  return is_read;
}

// Gives a tensor for the caller to release, with no data if an optional feature has no value.
static bool read_field(Table *table, const Field *field, Tensor *values, Error *error) {
  const Feature *feature = &field->feature;
  *values = (Tensor){0};
  if (!field->columns.count) return true;
  const int *columns = field->columns.items;
  const char *first = rows_cell(table->rows, columns[0]);
  if (!*first && feature->is_optional && field->columns.count == 1) return true;
  if (is_list(field, first)) {
    if (!read_list(first, feature->type, values, error)) return blame_cell(table, *columns, error);
  } else {
    for (int i = 0; i < field->columns.count; i++) {
      if (!cell_read(rows_cell(table->rows, columns[i]), &table->notation, field->values, i, error))
        return blame_cell(table, columns[i], error);
    }
    *values = *field->values;
    values->storage = NULL;
  }
  if (dims_compatible(tensor_count(values), feature->count)) return true;
  error_set(error, CODE_INVALID_ARGUMENT,
            "'%s' takes %" PRId64 " values, not %" PRId64
            ": write a list such as \"[1, 2]\", or choose more columns with --columns",
            feature->name, feature->count, tensor_count(values));
  tensor_release(values);
  return blame_cell(table, *columns, error);
}

static bool check_cell_count(const Table *table, Error *error) {
  const Rows *rows = table->rows;
  const int width = table->header.width;
  int count = rows->starts.count;
  while (count > width && !*rows_cell(rows, count - 1)) count--;
  return count == width ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "line %" PRId64 " (\"%.30s\"...) has %d cell%s, but the table has %d column%s: %s",
              rows->line, rows_cell(rows, 0), count, count == 1 ? "" : "s", width,
              width == 1 ? "" : "s",
              count > width ? "put quotes around a cell that holds the separator"
                            : "complete the line, or remove it");
}

static bool fill_feeds(Table *table, Error *error) {
  const Field *end = table->fields.items + table->fields.count;
  for (const Field *field = table->fields.items; field < end; field++) {
    Feed *feed = &table->source.feeds[field->feed];
    Tensor values;
    if (!read_field(table, field, &values, error)) return false;
    if (!field->is_in_record) {
      tensor_release(feed->sample);
      *feed->sample = values;
      feed_fit(feed, &table->ports[feed->place]);
      continue;
    }
    if (values.data) example_append(&table->record, field->feature.name, &values);
    tensor_release(&values);
    if (field + 1 < end && field[1].feed == field->feed) continue;
    const Bytes record = {table->record.size ? table->record.data : "", table->record.size};
    if (table->record.failed || !string_set(feed->sample->data, record))
      return out_of_memory(error);
    table->record.size = 0;
  }
  return true;
}

static bool looks_like_total(const Rows *rows) {
  const char *first = rows_cell(rows, 0);
  return rows->filled_count > 1 && (same_name(first, "total") || same_name(first, "totals") ||
                                    same_name(first, "grand total") || same_name(first, "sum"));
}

static bool read_row(Source *source, Error *error) {
  Table *table = (Table *)source;
  Rows *rows = table->rows;
  if (!table->header.is_at_values && !rows_next(rows, error)) return false;
  table->header.is_at_values = false;
  source->has_ended = !rows->filled_count;
  if (source->has_ended) {
    return !table->total_line ||
           FAIL(error, CODE_INVALID_ARGUMENT,
                "line %" PRId64
                " looks like a row of totals: remove it, or move it up if it is a "
                "sample",
                table->total_line);
  }
  table->total_line = looks_like_total(rows) ? rows->line : 0;
  if (rows->lines->size)
    source->progress = (double)rows->lines->consumed / (double)rows->lines->size;
  if (source->caption_name) source->caption = rows_cell(rows, table->header.caption);
  if (!table->notation.mark) table->first_mark_line = rows->line;
  return check_cell_count(table, error) && fill_feeds(table, error);
}

static bool check_notation(const Source *source, Error *error) {
  const Table *table = (const Table *)source;
  if (notation_check(&table->notation, error)) return true;
  error_add_context(error, "line %" PRId64, table->first_mark_line);
  return false;
}

static bool add_fields(Command *command, Table *table, int index) {
  Feed *feed = &table->source.feeds[index];
  const Port *port = &table->ports[feed->place];
  Features features = {0};
  if (!find_features(command->model, port, &command->arena, &features, &command->error)) {
    return false;
  }
  const bool takes_records = features.count > 0;
  const Feature whole = {
      port->name, port->type,
      port->shape.rank < 0 ? UNKNOWN : shape_product(&port->shape, 1, port->shape.rank), false};
  for (int i = 0; i < MAX(features.count, 1); i++) {
    const Field field = {
        takes_records ? features.items[i] : whole, index, takes_records, {0}, {0}, NULL};
    if (!ARRAY_PUSH(&command->arena, &table->fields, field)) return out_of_memory(&command->error);
  }
  if (!takes_records) return true;
  if (!tensor_create(feed->sample, DT_STRING, &SHAPE(1), &command->error)) return false;
  feed_fit(feed, port);
  return true;
}

// Takes "[NAME=]COLUMN,...".
static bool choose_columns(Command *command, Fields *fields, const char *choice) {
  const size_t name_size = strcspn(choice, "=");
  Field *field = fields->count == 1 && !choice[name_size] ? fields->items : NULL;
  for (int i = 0; choice[name_size] && i < fields->count; i++) {
    if (bytes_equal(bytes_of(fields->items[i].feature.name), (Bytes){choice, name_size})) {
      field = &fields->items[i];
    }
  }
  if (!field) {
    error_set(&command->error, CODE_NOT_FOUND, "--columns %s must start with one of", choice);
    for (int i = 0; i < fields->count; i++) {
      error_append(&command->error, " %s=", fields->items[i].feature.name);
    }
    return false;
  }
  const char *next = choice[name_size] ? choice + name_size + 1 : choice;
  do {
    const size_t size = strcspn(next, ",");
    const char *name = arena_text(&command->arena, (Bytes){next, size});
    if (!name || !ARRAY_PUSH(&command->arena, &field->chosen, name)) {
      return out_of_memory(&command->error);
    }
    next += size;
  } while (*next++);
  return true;
}

static bool prepare_fields(Command *command, Table *table) {
  const Arguments *arguments = &command->arguments;
  for (int i = 0; i < table->source.feed_count; i++) {
    if (!add_fields(command, table, i)) return false;
  }
  for (int i = 0; i < arguments->columns.count; i++) {
    if (!choose_columns(command, &table->fields, arguments->columns.items[i])) return false;
  }
  if (!header_read(command, table->rows, &table->fields, &table->header)) return false;
  for (int i = 0; i < table->fields.count; i++) {
    Field *field = &table->fields.items[i];
    if (!field->columns.count && !field->feature.is_optional) {
      return FAIL(&command->error, CODE_NOT_FOUND, "no column is left for '%s'",
                  field->feature.name);
    }
    field->values = command_tensors(command, 1);
    if (!field->values || !tensor_create(field->values, field->feature.type,
                                         &SHAPE(field->columns.count), &command->error)) {
      return false;
    }
  }
  if (arguments->keep) table->source.caption_name = arguments->keep;
  table->notation = (Notation){.mark = arguments->decimal_mark,
                               .is_stated = arguments->decimal_mark != 0,
                               .doubts_points = table->rows->separator == ';'};
  return true;
}

Source *table_source(Command *command, const Signature *signature, const int *places, int count,
                     const char *path) {
  Table *table = ARENA_NEW(&command->arena, Table, 1);
  Feed *feeds = ARENA_NEW(&command->arena, Feed, count);
  Tensor *samples = command_tensors(command, count);
  if (!table || !feeds || !samples || !arena_defer(&command->arena, free_record, &table->record)) {
    out_of_memory(&command->error);
    return NULL;
  }
  for (int i = 0; i < count; i++) feeds[i] = (Feed){.place = places[i], .sample = &samples[i]};
  table->source =
      (Source){read_row, check_notation, path, feeds, count, .batch_size = ROWS_IN_BATCH};
  table->ports = signature->inputs.items;
  table->rows = rows_open(path, &command->arena, &command->error);
  if (!table->rows) return NULL;
  if (prepare_fields(command, table)) return &table->source;
  error_add_context(&command->error, "%s", path);
  return NULL;
}
