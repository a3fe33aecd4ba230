// The host's log, memory and threads.
#include <beck/host.h>

#include "base/host_pool.h"
#include "base/log.h"
#include "base/memory_control.h"

_Static_assert((int)BECK_LOG_PROGRESS == LOG_PROGRESS, "the kinds are passed on as they are");

static beck_logger host_log;

static void pass_to_host(void *context, LogKind kind, Bytes text) {
  host_log(context, (beck_log_kind)kind, text.data, text.size);
}

void beck_set_log(beck_logger log, void *context) {
  host_log = log;
  log_set_receiver(log ? pass_to_host : NULL, context);
}

bool beck_set_allocator(const beck_allocator *allocator) {
  return allocator && allocator->allocate && allocator->free &&
         mem_set_allocator(&(Allocator){allocator->allocate, allocator->free, allocator->context});
}

void beck_set_memory_budget(size_t bytes) { mem_set_budget(bytes); }

size_t beck_memory_in_use(void) {
  const int64_t bytes = mem_in_use();
  return bytes > 0 ? (size_t)bytes : 0;
}

void beck_set_thread_pool(const beck_thread_pool *pool) {
  host_pool = pool ? (HostPool){pool->run, pool->context, pool->threads} : (HostPool){0};
}
