// What the programs of one session or eager context share.
#include "runtime/context.h"

#include "base/cpu.h"
#include "base/macros.h"
#include "base/parallel.h"
#include "graph/resources.h"
#include "runtime/frame.h"

bool context_open(Context *context, int threads, const FileSet *files, Error *error) {
  if (threads <= 0) threads = cpu_count();
  context->threads = MIN(threads, MAX_THREADS);
  context->host = (OpHost){resources_create(), files, NULL, frame_call_body};
  mutex_init(&context->constants.lock);
  return context->host.resources || out_of_memory(error);
}

void context_close(Context *context) {
  constant_cache_clear(&context->constants);
  mutex_destroy(&context->constants.lock);
  resources_destroy(context->host.resources);
}
