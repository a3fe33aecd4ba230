// Errors. Messages quote what strangers' files hold, and hosts print them, so they are made
// printable.
#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/memory_control.h"
#include "base/printable.h"

void error_set(Error *error, Code code, const char *format, ...) {
  char message[ERROR_MESSAGE_CAPACITY];  // The arguments may point into the old message.
  va_list arguments;
  va_start(arguments, format);
  c_format_list(message, sizeof message, format, arguments);
  va_end(arguments);
  printable_copy(error->message, sizeof error->message, message);
  error->code = code;
  if (mem_budget() && strstr(format, "out of memory") == format) {
    error_append(error, ": the memory budget is %zu bytes, and %" PRId64 " are in use",
                 mem_budget(), mem_in_use());
  }
}

void error_add_context(Error *error, const char *format, ...) {
  char context[ERROR_MESSAGE_CAPACITY / 4];
  va_list arguments;
  va_start(arguments, format);
  c_format_list(context, sizeof context, format, arguments);
  va_end(arguments);
  // The cause matters more than the way to it.
  if (strlen(context) + strlen(": ") + strlen(error->message) >= sizeof error->message) return;
  error_set(error, error->code, "%s: %s", context, error->message);
}

void error_append(Error *error, const char *format, ...) {
  const size_t used = strlen(error->message);
  char addition[ERROR_MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  c_format_list(addition, sizeof addition, format, arguments);
  va_end(arguments);
  printable_copy(error->message + used, sizeof error->message - used, addition);
}
