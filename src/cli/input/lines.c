// UTF-8 text files, a line at a time.
#include "cli/input/lines.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>

static bool starts_with(Bytes text, const char *prefix) {
  return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

bool skip_byte_order_mark(Bytes *text, Error *error) {
  if (starts_with(*text, "\xef\xbb\xbf")) *text = (Bytes){text->data + 3, text->size - 3};
  return !(starts_with(*text, "\xff\xfe") || starts_with(*text, "\xfe\xff")) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the text is UTF-16: save it as UTF-8");
}

bool check_utf8(Bytes text, Error *error) {
  json_t *string = json_stringn(text.data, text.size);
  const bool is_valid = string != NULL;
  json_decref(string);
  return is_valid || FAIL(error, CODE_INVALID_ARGUMENT,
                          "\"%.40s\" is not UTF-8: save the file as UTF-8", text.data);
}

static const char *skip_punctuation(const char *text) {
  while (ispunct((unsigned char)*text) || isspace((unsigned char)*text)) text++;
  return text;
}

bool same_name(const char *first, const char *second) {
  if (!*skip_punctuation(first)) return same_text(first, second);
  for (;; first++, second++) {
    first = skip_punctuation(first);
    second = skip_punctuation(second);
    if (tolower((unsigned char)*first) != tolower((unsigned char)*second)) return false;
    if (!*first) return true;
  }
}

static void close_lines(void *object) {
  Lines *lines = object;
  if (lines->file) fclose(lines->file);
  text_free(&lines->line);
}

Lines *lines_open(const char *path, Arena *arena, Error *error) {
  Lines *lines = ARENA_NEW(arena, Lines, 1);
  if (!lines || !arena_defer(arena, close_lines, lines)) {
    out_of_memory(error);
    return NULL;
  }
  lines->file = fopen(path, "rb");
  if (!lines->file) {
    error_set(error, CODE_NOT_FOUND, "cannot open '%s': %s", path, strerror(errno));
    return NULL;
  }
  if (fseek(lines->file, 0, SEEK_END) == 0) {
    lines->size = ftell(lines->file);
    if (fseek(lines->file, 0, SEEK_SET) != 0) lines->size = 0;
  }
  return lines;
}

static bool read_block(Lines *lines, Error *error) {
  const size_t size = fread(lines->block, 1, sizeof lines->block - 1, lines->file);
  if (ferror(lines->file)) return FAIL(error, CODE_DATA_LOSS, "cannot read: %s", strerror(errno));
  lines->block[size] = '\0';
  lines->unread = (Bytes){lines->block, size};
  if (!lines->consumed && !skip_byte_order_mark(&lines->unread, error)) return false;
  lines->consumed += (int64_t)size;
  return !memchr(lines->block, 0, size) ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "this is binary data, not text: save a spreadsheet as CSV, and text as UTF-8");
}

bool lines_next(Lines *lines, Bytes *line, Error *error) {
  Bytes *unread = &lines->unread;
  lines->line.size = 0;
  bool has_end = false;
  while (!has_end) {
    if (!unread->size && !read_block(lines, error)) return false;
    if (!unread->size) break;
    const size_t size = strcspn(unread->data, "\r\n");
    const bool is_second_half = lines->follows_return && *unread->data == '\n';
    const bool has_break = size < unread->size;
    has_end = has_break && !is_second_half;
    lines->follows_return = unread->data[size] == '\r';
    text_append(&lines->line, (Bytes){unread->data, size});
    *unread = (Bytes){unread->data + size + has_break, unread->size - size - has_break};
    if (lines->line.size > LONGEST_LINE) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "line %" PRId64 " is longer than %d MiB",
                  lines->number + 1, LONGEST_LINE >> 20);
    }
  }
  *line = (Bytes){has_end || lines->line.size ? lines->line.data : NULL, lines->line.size};
  lines->number += line->data != NULL;
  return !lines->line.failed || out_of_memory(error);
}

bool lines_next_text(Lines *lines, Bytes *line, Error *error) {
  do {
    if (!lines_next(lines, line, error)) return false;
  } while (line->data && !line->data[strspn(line->data, " \t")]);
  if (!line->data) return true;
  for (char *end = lines->line.data + line->size; strchr(" \t", *--end);) *end = '\0';
  *line = bytes_of(line->data + strspn(line->data, " \t"));
  if (check_utf8(*line, error)) return true;
  error_add_context(error, "line %" PRId64, lines->number);
  return false;
}
