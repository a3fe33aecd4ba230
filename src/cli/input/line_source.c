// A text file's lines as samples.
#include "cli/input/lines.h"
#include "cli/input/source.h"
#include "tensor/string_element.h"

typedef struct {
  Source source;
  Feed feed;
  Lines *lines;
} LineSource;

static bool read_line(Source *source, Error *error) {
  Lines *lines = ((LineSource *)source)->lines;
  Bytes line;
  if (!lines_next_text(lines, &line, error)) return false;
  source->has_ended = !line.data;
  source->caption = line.data;
  if (lines->size) source->progress = (double)lines->consumed / (double)lines->size;
  return !line.data || string_set(source->feeds->sample->data, line) || out_of_memory(error);
}

Source *line_source(Command *command, int place, const Port *port, const char *path) {
  Error *error = &command->error;
  LineSource *text = ARENA_NEW(&command->arena, LineSource, 1);
  Tensor *sample = command_tensors(command, 1);
  if (!text || !sample) {
    out_of_memory(error);
    return NULL;
  }
  text->lines = lines_open(path, &command->arena, error);
  if (!text->lines || !tensor_create(sample, DT_STRING, &SHAPE(1), error)) return NULL;
  text->feed = (Feed){.place = place, .sample = sample};
  feed_fit(&text->feed, port);
  text->source =
      (Source){read_line, NULL, path, &text->feed, 1, ROWS_IN_BATCH, .caption_name = "text"};
  return &text->source;
}
