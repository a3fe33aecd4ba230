// Finds a table's header, and the columns of each input or feature.
#include "cli/input/header.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/input/cell.h"

enum { MOST_TITLE_ROWS = 20, MOST_NAMES_LISTED = 30 };

static bool copy_row(Command *command, const Rows *rows, Words *names) {
  *names = (Words){0};
  for (int i = 0; i < rows->starts.count; i++) {
    const char *name = arena_text(&command->arena, bytes_of(rows_cell(rows, i)));
    if (!name || !ARRAY_PUSH(&command->arena, names, name)) return out_of_memory(&command->error);
  }
  return true;
}

static void list_columns(const Words *names, Error *error) {
  for (int i = 0; i < names->count && i < MOST_NAMES_LISTED; i++) {
    error_append(error, "%s'%.40s'", i ? ", " : "; the columns are ", names->items[i]);
  }
  if (names->count > MOST_NAMES_LISTED) error_append(error, " and more");
}

// Gives -1 if there is none. The exact spelling comes before others.
static bool find_column(const Words *names, const char *name, int *column, Error *error) {
  *column = -1;
  for (int pass = 0; pass < 2 && *column < 0; pass++) {
    for (int i = 0; i < names->count; i++) {
      if (!(pass ? same_name : same_text)(names->items[i], name)) continue;
      if (*column >= 0) {
        return FAIL(error, CODE_INVALID_ARGUMENT,
                    "columns %d and %d are both named '%s': rename one", *column + 1, i + 1, name);
      }
      *column = i;
    }
  }
  return true;
}

static bool require_column(const Words *names, const char *name, int *column, Error *error) {
  if (!find_column(names, name, column, error)) return false;
  if (*column >= 0) return true;
  error_set(error, CODE_NOT_FOUND, "there is no column '%s'", name);
  list_columns(names, error);
  return false;
}

static bool add_column(Command *command, Field *field, int column) {
  return ARRAY_PUSH(&command->arena, &field->columns, column) || out_of_memory(&command->error);
}

static bool names_a_field(const Words *names, const Fields *fields) {
  for (const Field *field = fields->items; field < fields->items + fields->count; field++) {
    const char *wanted = field->chosen.count ? field->chosen.items[0] : field->feature.name;
    for (int i = 0; i < names->count; i++) {
      if (same_name(names->items[i], wanted)) return true;
    }
  }
  return false;
}

static bool map_by_name(Command *command, const Words *names, Field *field) {
  Error *error = &command->error;
  int column;
  for (int i = 0; i < field->chosen.count; i++) {
    if (!require_column(names, field->chosen.items[i], &column, error) ||
        !add_column(command, field, column)) {
      return false;
    }
  }
  if (field->chosen.count) return true;
  const char *name = field->feature.name;
  if (!(field->feature.is_optional ? find_column : require_column)(names, name, &column, error)) {
    if (error->code == CODE_NOT_FOUND) error_append(error, "; choose with --columns %s=...", name);
    return false;
  }
  return column < 0 || add_column(command, field, column);
}

// The model has defaults for them, but a column's name may be misspelled.
static void list_absent_features(Command *command, const Fields *fields) {
  int count = 0;
  for (const Field *field = fields->items; field < fields->items + fields->count; field++) {
    if (field->columns.count || !field->feature.is_optional) continue;
    fprintf(stderr, "%s%s", count++ ? ", " : "beck: these optional features have no column: ",
            printable(command, field->feature.name));
  }
  if (count) fputc('\n', stderr);
}

// Takes each column that has a name, or all if none has, but for the caption's.
static bool map_in_order(Command *command, const Header *header, Field *field) {
  for (int i = 0; i < header->width; i++) {
    const bool is_taken = i != header->caption && (!header->names.count || *header->names.items[i]);
    if (is_taken && !add_column(command, field, i)) return false;
  }
  return true;
}

static bool check_width(const Header *header, const Field *field, Error *error) {
  const int count = field->columns.count;
  // One cell may hold a list.
  if (count <= 1 || dims_compatible(count, field->feature.count)) return true;
  error_set(error, CODE_INVALID_ARGUMENT,
            "'%s' takes %" PRId64 " of a row's values, but gets %d columns: choose with --columns",
            field->feature.name, field->feature.count, count);
  list_columns(&header->names, error);
  return false;
}

static int filled_width(const Words *cells) {
  int width = cells->count;
  while (width && !*cells->items[width - 1]) width--;
  return width;
}

static bool has_value(const Words *cells) {
  for (int i = 0; i < cells->count; i++) {
    if (cell_is_value(cells->items[i])) return true;
  }
  return false;
}

// As pandas names columns that have no names, after a blank one for its index.
static bool counts_from_zero(const Words *cells) {
  const int first = !*cells->items[0];
  for (int i = first; i < cells->count; i++) {
    char number[16];
    snprintf(number, sizeof number, "%d", i - first);
    if (!same_text(cells->items[i], number)) return false;
  }
  return cells->count > 1;
}

// A lone numeric input can take the columns in order. Then its header, if it has one, is the row
// before the first with a value.
static bool start_at_values(const Rows *rows, const Words *cells, const Arguments *arguments,
                            Header *header, Error *error) {
  if (!header->names.count && !arguments->header && counts_from_zero(cells)) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "line %" PRId64
                " counts 0, 1 and so on, and may be a header or values: say which "
                "with --header yes or no",
                rows->line);
  }
  const bool was_title = filled_width(&header->names) == 1 && rows->filled_count > 1;
  if (was_title) header->names = (Words){0};
  header->width = filled_width(header->names.count ? &header->names : cells);
  header->is_at_values = true;
  return true;
}

static bool find_header(Command *command, Rows *rows, const Fields *fields, Header *header,
                        bool *is_by_name) {
  const Arguments *arguments = &command->arguments;
  Error *error = &command->error;
  const Field *first = fields->items;
  const bool is_lone = fields->count == 1 && !first->is_in_record && !first->chosen.count;
  Words widest = {0};
  for (int skipped = 0; skipped <= MOST_TITLE_ROWS; skipped++) {
    Words cells;
    if (!rows_next(rows, error) || !copy_row(command, rows, &cells)) return false;
    if (!rows->filled_count) break;
    if (arguments->header == HEADER_NO && is_lone) {
      return start_at_values(rows, &cells, arguments, header, error);
    }
    *is_by_name = names_a_field(&cells, fields);
    if (*is_by_name || arguments->header == HEADER_YES) {
      *is_by_name |= !is_lone;
      *header = (Header){.names = cells, .width = filled_width(&cells)};
      return true;
    }
    if (is_lone && first->feature.type != DT_STRING && has_value(&cells)) {
      return start_at_values(rows, &cells, arguments, header, error);
    }
    header->names = cells;
    if (cells.count > widest.count) widest = cells;
  }
  if (!widest.count) return FAIL(error, CODE_INVALID_ARGUMENT, "the table is empty");
  error_set(error, CODE_NOT_FOUND, "there is no column '%s'",
            first->chosen.count ? first->chosen.items[0] : first->feature.name);
  if (is_lone && first->feature.type != DT_STRING) error_append(error, ", and no row of numbers");
  list_columns(&widest, error);
  error_append(error, "; name them in the first row, or choose with --columns");
  return false;
}

bool header_read(Command *command, Rows *rows, Fields *fields, Header *header) {
  Error *error = &command->error;
  bool is_by_name = false;
  if (!find_header(command, rows, fields, header, &is_by_name)) return false;
  rows->is_settled = true;
  header->is_in_order = !is_by_name;
  header->caption = -1;
  const char *kept = command->arguments.keep;
  if (kept && !require_column(&header->names, kept, &header->caption, error)) return false;
  for (Field *field = fields->items; field < fields->items + fields->count; field++) {
    if (!(is_by_name ? map_by_name(command, &header->names, field)
                     : map_in_order(command, header, field)) ||
        !check_width(header, field, error)) {
      return false;
    }
  }
  list_absent_features(command, fields);
  return true;
}
