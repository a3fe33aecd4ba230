// The process's one pool of workers. They start on first need, spin briefly and then sleep.
// The pool survives fork, and stops when the library is unloaded.
#pragma once

#include <stdint.h>

enum { MAX_THREADS = 256 };

// `worker` is below the `threads` given, and no two tasks run at once with the same one, so it
// can index scratch memory.
typedef void (*Task)(void *context, int64_t index, int worker);

// Runs tasks 0 to count - 1 on at most `threads` threads, the caller's among them, and returns when
// all are done. Each worker starts on its own consecutive share, the same in every call, and then
// takes from the others. While the pool serves another caller, or from inside a task, everything
// runs on the calling thread. Handing out work costs about a microsecond.
void parallel_for(int threads, int64_t count, Task task, void *context);

typedef void (*RangeTask)(void *context, int64_t begin, int64_t end, int worker);

// The same over consecutive ranges that cover [0, count). `item_cost` is a rough count of cycles
// per item: work too small to gain from threads is one range on the calling thread.
void parallel_ranges(int threads, int64_t count, int64_t item_cost, RangeTask task, void *context);
