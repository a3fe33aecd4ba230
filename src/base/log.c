// The log.
#include "base/log.h"

#include <stdio.h>

static LogReceiver log_receiver;
static void *log_context;

void log_set_receiver(LogReceiver receiver, void *context) {
  log_receiver = receiver;
  log_context = context;
}

bool log_write(LogKind kind, Bytes text) {
  if (!log_receiver) return false;
  log_receiver(log_context, kind, text);
  return true;
}

// One write keeps the lines of several threads apart. A stream that is closed does not stop a run.
void log_to_streams(void *context, LogKind kind, Bytes text) {
  (void)context;
  FILE *stream = kind == LOG_OUTPUT ? stdout : stderr;
  (void)fwrite(text.data, 1, text.size, stream);
  (void)fflush(stream);
}
