// What the program that hosts Beck may take over: its log, its memory and its threads. These hold
// for the whole process.
#pragma once

#include <beck/types.h>

typedef enum {
  BECK_LOG_OUTPUT,  // What a model prints for standard output.
  BECK_LOG_INFO,    // What it prints for standard error, or as information.
  BECK_LOG_WARNING,
  BECK_LOG_ERROR,
  BECK_LOG_PROGRESS  // A fit's progress bar.
} beck_log_kind;

// The text brings its own line ends, and a NUL follows it. A model chooses the bytes, so escape
// them for a terminal. Any thread may call it, and several at once.
typedef void (*beck_logger)(void *context, beck_log_kind kind, const char *text, size_t size);

// With NULL, the default, what models print is dropped. No call may be under way.
BECK_API void beck_set_log(beck_logger log, void *context);

// Any thread may call these, and several at once.
typedef struct {
  void *(*allocate)(void *context, size_t size);  // Aligns as malloc does, or gives NULL.
  void (*free)(void *context, void *block, size_t size);
  void *context;
} beck_allocator;

// Comes before the first scope is opened. Later, or without both functions, it gives false.
BECK_API bool beck_set_allocator(const beck_allocator *allocator);

// A call that would take Beck past this many bytes fails with BECK_RESOURCE_EXHAUSTED. 0 stands for
// no budget. It may change at any time, but counts from the first call on: what Beck holds by then
// comes on top.
BECK_API void beck_set_memory_budget(size_t bytes);

// The count of bytes, which starts with the first call of either function above.
BECK_API size_t beck_memory_in_use(void);

typedef void (*beck_share)(void *job, int index);

typedef struct {
  // Calls share(job, i) once for each i below `count`, on any threads and in any order, and returns
  // when all have returned. Shares never wait for each other, and never call this.
  void (*run)(void *context, beck_share share, void *job, int count);
  void *context;
  int threads;  // The most that `count` may be.
} beck_thread_pool;

// Beck then starts no thread. NULL goes back to Beck's own. No call may be under way.
BECK_API void beck_set_thread_pool(const beck_thread_pool *pool);
