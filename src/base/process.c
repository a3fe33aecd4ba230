// What this process uses, and its signals.
#include "base/process.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/sync.h"

// getrusage will not do: its peak includes that of the program which started this one.
static int64_t status_bytes(const char *label) {
  Arena arena = {0};
  Error error;
  Bytes status;
  const char *line = file_read_all("/proc/self/status", &arena, &status, &error)
                         ? strstr(status.data, label)
                         : NULL;
  const int64_t kibibytes = line ? strtoll(line + strlen(label), NULL, 10) : 0;
  arena_free(&arena);
  return kibibytes * 1024;
}

int64_t process_memory(void) { return status_bytes("\nVmRSS:"); }

int64_t process_peak_memory(void) { return status_bytes("\nVmHWM:"); }

// exit runs a library's handlers before its destructors, and dlclose runs them after.
static atomic_bool may_be_exiting;

static void note_exit(void) { may_be_exiting = true; }

static void register_for_exit(void) { may_be_exiting = atexit(note_exit) != 0; }

void watch_for_exit(void) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, register_for_exit);
}

bool is_exiting(void) { return may_be_exiting; }

bool is_terminal(FILE *stream) { return isatty(fileno(stream)); }

bool with_signals_held(bool (*work)(void *context), void *context) {
  static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  sigset_t held, earlier;
  sigemptyset(&held);
  for (int i = 0; i < COUNT_OF(endings); i++) sigaddset(&held, endings[i]);
  pthread_sigmask(SIG_BLOCK, &held, &earlier);
  const bool ok = work(context);
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
  return ok;
}
