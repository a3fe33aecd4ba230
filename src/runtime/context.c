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
  context->host =
      (OpHost){resources_create(), files, NULL, frame_call_body, .fence = &context->fence};
  mutex_init(&context->constants.lock);
  return context->host.resources || out_of_memory(error);
}

static bool keep_text(Arena *arena, const char **text) {
  if (!*text) return true;
  *text = arena_text(arena, bytes_of(*text));
  return *text;
}

bool context_set_fence(Context *context, const Fence *fence, Error *error) {
  context->fence = *fence;
  return (keep_text(&context->arena, &context->fence.folder) &&
          keep_text(&context->arena, &context->fence.allowed)) ||
         out_of_memory(error);
}

void context_close(Context *context) {
  arena_free(&context->arena);
  constant_cache_clear(&context->constants);
  mutex_destroy(&context->constants.lock);
  resources_destroy(context->host.resources);
}
