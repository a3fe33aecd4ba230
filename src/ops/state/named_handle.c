// Names for objects, listed for each session or eager context.
#include "ops/state/named_handle.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"
#include "base/memory.h"
#include "graph/resources.h"
#include "ops/state/handle.h"
#include "tensor/locked_object.h"
#include "tensor/string_element.h"

enum { CONTAINER, NAME, STRING_COUNT };

typedef struct NamedHandle NamedHandle;

typedef struct {
  LockedObject head;
  NamedHandle *newest;
  _Atomic uint64_t names_given;
} Directory;

struct NamedHandle {
  String strings[STRING_COUNT];
  Object *object;
  Directory *directory;
  NamedHandle *older;
};

static const LockedKind directory_kind = {{"directory of handles", .destroy = locked_object_free},
                                          sizeof(Directory)};

static Directory *find_directory(OpCall *call) {
  return (Directory *)resources_get(call->host->resources, &directory_kind.kind, "", "handles",
                                    locked_object_create, &directory_kind, call->error);
}

static void destroy_handle(void *data, size_t size, void *context) {
  (void)data, (void)size;
  NamedHandle *handle = context;
  Directory *directory = handle->directory;
  mutex_lock(&directory->head.lock);
  NamedHandle **link = &directory->newest;
  while (*link && *link != handle) link = &(*link)->older;
  if (*link) *link = handle->older;
  mutex_unlock(&directory->head.lock);
  object_release(&directory->head.object);
  object_release(handle->object);
  elements_free(DT_STRING, handle->strings, STRING_COUNT);
  mem_free(handle);
}

static bool create_handle(OpCall *call, Object *object, Tensor *strings) {
  Directory *directory = find_directory(call);
  NamedHandle *handle = directory ? MEM_NEW(NamedHandle, 1) : NULL;
  if (!handle) return out_of_memory(call->error);
  handle->object = object_retain(object);
  handle->directory = (Directory *)object_retain(&directory->head.object);
  char name[24];
  snprintf(name, sizeof name, "%" PRIu64, (uint64_t)directory->names_given++);
  Storage *storage =
      string_set(&handle->strings[CONTAINER], bytes_of("_tensor_arrays")) &&
              string_set(&handle->strings[NAME], bytes_of(name))
          ? storage_adopt(handle->strings, sizeof handle->strings, destroy_handle, handle)
          : NULL;
  if (!storage) {
    destroy_handle(NULL, 0, handle);
    return out_of_memory(call->error);
  }
  *strings = (Tensor){DT_STRING, handle->strings, storage, SHAPE(STRING_COUNT)};
  mutex_lock(&directory->head.lock);
  handle->older = directory->newest;
  directory->newest = handle;
  mutex_unlock(&directory->head.lock);
  return true;
}

bool output_named_handle(OpCall *call, Object *object) {
  Tensor strings = {0};
  bool ok = create_handle(call, object, &strings);
  object_release(object);
  if (ok && call->outputs[0].type == DT_STRING) {
    call->outputs[0] = tensor_share(&strings);
  } else {
    ok = ok && output_new_variable(call, &strings);
  }
  tensor_release(&strings);
  return ok;
}

static bool find_object(OpCall *call, const Tensor *strings, Object **object) {
  REQUIRE(call, strings->type == DT_STRING && tensor_count(strings) == STRING_COUNT,
          "a handle must be 2 strings, but is %s %s", dtype_name(strings->type),
          shape_text(&strings->shape).text);
  Directory *directory = find_directory(call);
  if (!directory) return false;
  const Bytes name = string_bytes((const String *)strings->data + NAME);
  mutex_lock(&directory->head.lock);
  const NamedHandle *handle = directory->newest;
  while (handle && !bytes_equal(string_bytes(&handle->strings[NAME]), name)) handle = handle->older;
  if (handle) *object = object_retain(handle->object);
  mutex_unlock(&directory->head.lock);
  return handle || FAIL(call->error, CODE_NOT_FOUND, "the handle '%.*s' names nothing in this run",
                        (int)MIN(name.size, 40), name.data);
}

Object *named_handle_input(OpCall *call) {
  Object *object = NULL;
  if (call->inputs[0]->type == DT_STRING) {
    find_object(call, call->inputs[0], &object);
    return object;
  }
  Variable *variable = variable_of(call->inputs[0], call->error);
  Tensor strings;
  if (!variable || !variable_read(variable, &strings, NULL, call->error)) return NULL;
  find_object(call, &strings, &object);
  tensor_release(&strings);
  return object;
}
