// Errors. A function that can fail takes an Error as its last parameter, and returns false or NULL
// after filling it in. Reporting never allocates.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// The values are TensorFlow's status codes.
typedef enum {
  CODE_OK = 0,
  CODE_CANCELLED = 1,
  CODE_UNKNOWN = 2,
  CODE_INVALID_ARGUMENT = 3,
  CODE_DEADLINE_EXCEEDED = 4,
  CODE_NOT_FOUND = 5,
  CODE_ALREADY_EXISTS = 6,
  CODE_PERMISSION_DENIED = 7,
  CODE_RESOURCE_EXHAUSTED = 8,
  CODE_FAILED_PRECONDITION = 9,
  CODE_ABORTED = 10,
  CODE_OUT_OF_RANGE = 11,
  CODE_UNIMPLEMENTED = 12,
  CODE_INTERNAL = 13,
  CODE_UNAVAILABLE = 14,
  CODE_DATA_LOSS = 15,
} Code;

enum { ERROR_MESSAGE_CAPACITY = 2048 };

typedef struct {
  Code code;
  char message[ERROR_MESSAGE_CAPACITY];  // Longer messages are cut.
} Error;

// Cheaper than zeroing the whole struct.
static inline void error_clear(Error *error) {
  error->code = CODE_OK;
  error->message[0] = '\0';
}

PRINTF_LIKE(3) void error_set(Error *error, Code code, const char *format, ...);

// Puts "<text>: " before the message, to say where the error arose.
PRINTF_LIKE(2) void error_add_context(Error *error, const char *format, ...);

PRINTF_LIKE(2) void error_append(Error *error, const char *format, ...);

// Sets the error and gives false: `return FAIL(error, CODE_NOT_FOUND, "no node '%s'", name);`
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

static inline bool out_of_memory(Error *error) {
  return FAIL(error, CODE_RESOURCE_EXHAUSTED, "out of memory");
}
