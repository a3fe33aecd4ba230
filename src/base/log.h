// Where text goes that models print, and progress. It goes nowhere until a way in sets a receiver.
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

// The values are beck_log_kind's.
typedef enum { LOG_OUTPUT, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_PROGRESS } LogKind;

// Is called from any thread. The text brings its own line ends, and a NUL follows it.
typedef void (*LogReceiver)(void *context, LogKind kind, Bytes text);

// No other thread may be writing meanwhile. NULL ends it.
void log_set_receiver(LogReceiver receiver, void *context);

// False when there is no receiver.
bool log_write(LogKind kind, Bytes text);

// A receiver that writes LOG_OUTPUT to standard output, and the rest to standard error.
void log_to_streams(void *context, LogKind kind, Bytes text);
