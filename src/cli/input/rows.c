// The rows of a CSV or TSV file.
#include "cli/input/rows.h"

#include <inttypes.h>
#include <strings.h>

#include "base/memory.h"

static void close_rows(void *object) {
  Rows *rows = object;
  csv_free(&rows->parser);
  text_free(&rows->cells);
}

Rows *rows_open(const char *path, Arena *arena, Error *error) {
  Lines *lines = lines_open(path, arena, error);
  if (!lines) return NULL;
  Rows *rows = ARENA_NEW(arena, Rows, 1);
  if (!rows || csv_init(&rows->parser, CSV_STRICT | CSV_REPALL_NL | CSV_APPEND_NULL) != 0 ||
      !arena_defer(arena, close_rows, rows)) {
    out_of_memory(error);
    return NULL;
  }
  csv_set_realloc_func(&rows->parser, mem_resize);
  csv_set_free_func(&rows->parser, mem_free);
  csv_set_blk_size(&rows->parser, 1 << 16);
  rows->lines = lines;
  rows->arena = arena;
  return rows;
}

static void add_cell(void *data, size_t size, void *object) {
  Rows *rows = object;
  rows->cells.failed |= !ARRAY_PUSH(rows->arena, &rows->starts, rows->cells.size);
  text_append(&rows->cells, (Bytes){data, size + 1});
  rows->filled_count += size > 0;
}

static void end_row(int terminator, void *rows) {
  (void)terminator;
  ((Rows *)rows)->is_whole = true;
}

// Commas come late, since they are also decimal marks.
static char find_separator(const char *line) {
  for (const char *separator = "\t;,|"; *separator; separator++) {
    bool is_quoted = false;
    for (const char *next = line; *next; next++) {
      is_quoted ^= *next == '"';
      if (*next == *separator && !is_quoted) return *separator;
    }
  }
  return ',';
}

static bool parse(Rows *rows, Bytes text, Error *error) {
  if (csv_parse(&rows->parser, text.data, text.size, add_cell, end_row, rows) == text.size) {
    return !rows->cells.failed || out_of_memory(error);
  }
  if (csv_error(&rows->parser) != CSV_EPARSE) return out_of_memory(error);
  return FAIL(error, CODE_INVALID_ARGUMENT,
              "line %" PRId64
              ", cell %d: a quote is out of place: put the whole cell in quotes, "
              "and double those inside it",
              rows->line, rows->starts.count + 1);
}

// Adds lines until no quote is open.
static bool read_row(Rows *rows, Bytes line, Error *error) {
  rows->line = rows->lines->number;
  rows->is_whole = false;
  for (size_t size = 0; line.data && size <= LONGEST_LINE; size += line.size + 1) {
    if (!parse(rows, line, error) || !parse(rows, bytes_of("\n"), error)) return false;
    if (rows->is_whole) return true;
    if (!lines_next(rows->lines, &line, error)) return false;
  }
  return FAIL(error, CODE_INVALID_ARGUMENT, "line %" PRId64 ", cell %d: a quote is never closed",
              rows->line, rows->starts.count + 1);
}

bool rows_next(Rows *rows, Error *error) {
  for (rows->filled_count = 0; !rows->filled_count;) {
    rows->starts.count = 0;
    rows->cells.size = 0;
    Bytes line;
    if (!lines_next(rows->lines, &line, error)) return false;
    if (!line.data) return true;
    if (!rows->is_settled) {
      // Excel's way to state the separator.
      rows->is_settled = line.size == 5 && strncasecmp(line.data, "sep=", 4) == 0;
      rows->separator = (char)(rows->is_settled ? line.data[4] : find_separator(line.data));
      csv_set_delim(&rows->parser, (unsigned char)rows->separator);
      if (rows->is_settled) continue;
    }
    if (!read_row(rows, line, error)) return false;
  }
  return true;
}
