// beck bench --trace: one run's steps in the Trace Event format, which Perfetto opens.
#include "base/file_writer.h"
#include "cli/json.h"
#include "cli/profile.h"

static void append_event(Text *text, const TracedStep *step, int64_t origin) {
  text_format(text,
              "{\"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, \"name\": ",
              step->worker + 1, (double)(step->start - origin) / 1e3,
              (double)(step->end - step->start) / 1e3);
  text_append_json_key(text, step->type + (step->type[0] == '_'));
  text_format(text, ", \"args\": {\"shape\": \"%s\", \"node\": ", shape_text(&step->shape).text);
  text_append_json_key(text, step->name);
  text_format(text, "}}");
}

bool trace_save(const Trace *trace, const char *path, Error *error) {
  Text text = {0};
  text_format(&text, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [");
  for (int i = 0; i < trace->steps.count; i++) {
    text_format(&text, i ? ",\n" : "\n");
    append_event(&text, &trace->steps.items[i], trace->steps.items[0].start);
  }
  text_format(&text, "\n]}\n");
  const bool ok = text.failed ? out_of_memory(error)
                              : file_write_all(path, (Bytes){text.data, text.size}, error);
  text_free(&text);
  return ok;
}
