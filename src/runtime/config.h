// The serialized options of sessions and runs, and what a traced run reports.
#pragma once

#include "runtime/trace.h"

// The one device.
#define CPU_DEVICE_NAME "/job:localhost/replica:0/task:0/device:CPU:0"

// What Beck heeds of a ConfigProto. Zeros stand for the defaults.
typedef struct {
  int threads;
  int64_t timeout;  // Of each run, in nanoseconds.
} SessionConfig;

bool session_config_unpack(SessionConfig *config, Bytes config_proto, Error *error);

// What Beck heeds of a RunOptions.
typedef struct {
  int64_t timeout;  // In nanoseconds, or 0.
  bool traces;
} RunConfig;

bool run_config_unpack(RunConfig *config, Bytes run_options, Error *error);

// A serialized RunMetadata with the trace as its step stats, for mem_free.
bool trace_pack(const Trace *trace, Bytes *run_metadata, Error *error);

// Adds the step stats of a serialized RunMetadata.
bool trace_unpack(Trace *trace, Bytes run_metadata, Error *error);
