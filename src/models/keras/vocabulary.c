// Reads the vocabularies that a .keras file holds as assets, with a token on each line.
#include <errno.h>
#include <stdlib.h>

#include "models/keras/import.h"

typedef Array(Bytes) Lines;

// As Keras reads them: Windows ends lines in two characters, and empty ones at the end do not
// count.
static bool split_lines(Bytes text, Lines *lines, Arena *arena) {
  while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
    text.size--;
  for (size_t start = 0; start < text.size;) {
    const char *end = memchr(text.data + start, '\n', text.size - start);
    Bytes line = {text.data + start, end ? (size_t)(end - text.data) - start : text.size - start};
    start += line.size + 1;
    line.size -= line.size && line.data[line.size - 1] == '\r';
    if (!ARRAY_PUSH(arena, lines, line)) return false;
  }
  return true;
}

static bool read_integers(Import *import, const Lines *lines, Attr *vocabulary) {
  int64_t *numbers = ARENA_NEW(import->arena, int64_t, lines->count);
  if (!numbers) return out_of_memory(import->error);
  for (int i = 0; i < lines->count; i++) {
    const char *line = arena_text(import->arena, lines->items[i]);
    if (!line) return out_of_memory(import->error);
    char *end;
    errno = 0;
    numbers[i] = strtoll(line, &end, 10);
    if (errno || end == line || *end)
      return FAIL(import->error, CODE_DATA_LOSS, "line %d is no integer", i + 1);
  }
  vocabulary->integers = numbers;
  return true;
}

static bool read_vocabulary(Import *import, const char *base, Attr *vocabulary) {
  if (!base) {
    return FAIL(import->error, CODE_UNIMPLEMENTED,
                "it is not in the description of this .h5 file: save the model as a .keras file");
  }
  const char *name = arena_format(import->arena, "assets/%s/vocabulary.txt", base);
  Bytes text;
  Lines lines = {0};
  if (!name) return out_of_memory(import->error);
  if (!read_member(import, name, &text)) return false;
  if (!split_lines(text, &lines, import->arena)) return out_of_memory(import->error);
  if (!lines.count) return FAIL(import->error, CODE_DATA_LOSS, "'%s' is empty", name);
  vocabulary->count = lines.count;
  vocabulary->strings = lines.items;
  return vocabulary->kind == ATTR_STRING || read_integers(import, &lines, vocabulary);
}

bool fill_vocabulary(Import *import, Layer *layer, const char *base) {
  Attr *vocabulary = (Attr *)attrs_find(layer->settings, "vocabulary");
  if (!vocabulary || vocabulary->count) return true;
  if (read_vocabulary(import, base, vocabulary))
    return attr_own_value(vocabulary, &layer->arena) || out_of_memory(import->error);
  error_add_context(import->error, "the vocabulary of layer '%s'", layer->name);
  return false;
}
