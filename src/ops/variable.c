// Variables: a value that readers share and writers copy first.
#include "ops/variable.h"

#include "base/map.h"
#include "base/memory.h"
#include "graph/resources.h"

static _Atomic uint64_t epoch;

static void destroy_variable(Object *object) {
  Variable *variable = (Variable *)object;
  tensor_release(&variable->value);
  object_release((Object *)variable->snapshot);
  mutex_destroy(&variable->lock);
  mem_free(variable);
}

static bool takes_objects(const Object *object) {
  return dtype_in(((const Variable *)object)->value.type, DTYPES_OBJECT);
}

const ObjectKind variable_kind = {"variable", destroy_variable, takes_objects};

Variable *variable_create(const char *name, DType type) {
  const size_t name_size = strlen(name) + 1;
  Variable *variable = mem_alloc_zeroed(1, sizeof *variable + name_size);
  if (!variable) return NULL;
  object_init(&variable->object, &variable_kind);
  mutex_init(&variable->lock);
  variable->value.type = type;
  memcpy(variable->name, name, name_size);
  return variable;
}

typedef struct {
  const char *name;
  DType type;
} Declaration;

static Object *make_variable(const void *context) {
  const Declaration *declaration = context;
  return (Object *)variable_create(declaration->name, declaration->type);
}

Variable *variable_find(Resources *resources, const char *node_name, Attrs attrs, Error *error) {
  const Bytes shared_name = attrs_find(attrs, "shared_name")->string;
  const Bytes container = attrs_find(attrs, "container")->string;
  int64_t buffer[32];
  Arena arena = arena_over(buffer, sizeof buffer);
  const Declaration declaration = {shared_name.size ? arena_text(&arena, shared_name) : node_name,
                                   attrs_find(attrs, "dtype")->type};
  const char *container_name = container.size ? arena_text(&arena, container) : "";
  Object *object = declaration.name && container_name
                       ? resources_get(resources, &variable_kind, container_name, declaration.name,
                                       make_variable, &declaration, error)
                       : (out_of_memory(error), NULL);
  arena_free(&arena);
  return (Variable *)object;
}

Variable *variable_of(const Tensor *handle, Error *error) {
  Object *object = handle->type == DT_RESOURCE && tensor_count(handle) > 0
                       ? *(Object *const *)handle->data
                       : NULL;
  if (object && object->kind == &variable_kind) return (Variable *)object;
  error_set(error, CODE_INVALID_ARGUMENT, "expected the handle of a variable, but got %s%s",
            object ? "that of a " : "none", object ? object->kind->name : "");
  return NULL;
}

static bool check_initialized(const Variable *variable, Error *error) {
  return variable->value.data || variable->snapshot ||
         FAIL(error, CODE_FAILED_PRECONDITION,
              "variable '%s' is uninitialized: run its initializer or restore it first",
              variable->name);
}

bool variable_read(Variable *variable, Tensor *value, uint64_t *version, Error *error) {
  mutex_lock(&variable->lock);
  bool ok = check_initialized(variable, error);
  if (ok) *value = tensor_share(&variable->value);
  if (variable->snapshot) ok = snapshot_read(variable->snapshot, value, error);
  if (version) *version = variable->version;
  mutex_unlock(&variable->lock);
  return ok;
}

typedef struct {
  Arena arena;
  Map by_storage;
} Snapshots;

static void release_snapshot(void *snapshot) { object_release(snapshot); }

// Borrowed. NULL when out of memory.
static Snapshot *snapshot_for(Snapshots *snapshots, const Tensor *value) {
  Arena *arena = &snapshots->arena;
  const uint64_t identity = storage_identity(value->storage);
  Snapshot *snapshot = map_get_word(&snapshots->by_storage, identity);
  if (snapshot) return snapshot;
  snapshot = snapshot_create(value);
  const bool is_kept = snapshot && arena_defer(arena, release_snapshot, snapshot) &&
                       map_put_word(&snapshots->by_storage, arena, identity, snapshot);
  return is_kept ? snapshot : NULL;
}

static bool take_snapshot(Object *object, void *snapshots) {
  Variable *variable = (Variable *)object;
  mutex_lock(&variable->lock);
  const bool suits = !variable->has_left_snapshot && suits_snapshot(&variable->value);
  Snapshot *snapshot = suits ? snapshot_for(snapshots, &variable->value) : NULL;
  if (snapshot) {
    variable->snapshot = (Snapshot *)object_retain((Object *)snapshot);
    tensor_release(&variable->value);
  }
  mutex_unlock(&variable->lock);
  return snapshot || !suits;
}

bool variables_take_snapshots(Resources *resources, Error *error) {
  Snapshots snapshots = {0};
  const bool ok = resources_visit(resources, &variable_kind, take_snapshot, &snapshots);
  arena_free(&snapshots.arena);
  return ok || out_of_memory(error);
}

Snapshot *variable_peek(Variable *variable, Tensor *value, uint64_t *version) {
  mutex_lock(&variable->lock);
  *value = tensor_share(&variable->value);
  *version = variable->version;
  Snapshot *snapshot = (Snapshot *)object_retain((Object *)variable->snapshot);
  mutex_unlock(&variable->lock);
  return snapshot;
}

static void leave_snapshot(Variable *variable) {
  if (!variable->snapshot) return;
  object_release((Object *)variable->snapshot);
  variable->snapshot = NULL;
  variable->has_left_snapshot = true;
}

bool variable_is_initialized(Variable *variable) {
  mutex_lock(&variable->lock);
  const bool is_initialized = variable->value.data || variable->snapshot;
  mutex_unlock(&variable->lock);
  return is_initialized;
}

// The version grows before the epoch, so whoever sees the new epoch sees the new version too.
static void count_change(Variable *variable) {
  variable->version++;
  epoch++;
}

Storage *variable_exchange(Variable *variable, const Tensor *value) {
  leave_snapshot(variable);
  Storage *old = variable->value.storage;
  variable->value.data = value->data;
  variable->value.storage = value->storage;
  variable->value.shape = value->shape;
  count_change(variable);
  return old;
}

// Takes over the value's reference.
static void replace_value(Variable *variable, Tensor value) {
  mutex_lock(&variable->lock);
  Storage *old = variable_exchange(variable, &value);
  mutex_unlock(&variable->lock);
  storage_release(old);
}

// Saves an allocation where the value would be copied anyway, and no reader shares the old one.
static bool overwrite(Variable *variable, const Tensor *value) {
  if (value->storage || !dtype_is_plain(value->type)) return false;
  mutex_lock(&variable->lock);
  const Tensor *old = &variable->value;
  const bool fits = storage_is_private(old->storage) && shape_equal(&old->shape, &value->shape);
  if (fits) {
    memmove(old->data, value->data, tensor_size(value));
    storage_touch(old->storage);
    count_change(variable);
  }
  mutex_unlock(&variable->lock);
  return fits;
}

bool variable_assign(Variable *variable, const Tensor *value, Error *error) {
  if (value->type != variable->value.type) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "variable '%s' holds %s, but was given %s",
                variable->name, dtype_name(variable->value.type), dtype_name(value->type));
  }
  // It could come to hold its own, and would never be freed.
  if (value->type == DT_RESOURCE) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "variable '%s' cannot hold handles", variable->name);
  }
  if (overwrite(variable, value)) return true;
  Tensor kept;
  if (!tensor_keep(&kept, value, NULL, error)) return false;
  replace_value(variable, kept);
  return true;
}

void variable_clear(Variable *variable) { replace_value(variable, (Tensor){0}); }

bool variable_unpack(Variable *variable, Error *error) {
  if (variable->snapshot && !snapshot_read(variable->snapshot, &variable->value, error)) {
    return false;
  }
  leave_snapshot(variable);
  return true;
}

static bool make_private(Variable *variable, Error *error) {
  if (!variable_unpack(variable, error)) return false;
  if (storage_is_private(variable->value.storage)) return true;
  Tensor copy;
  if (!tensor_copy(&copy, &variable->value, NULL, error)) return false;
  storage_release(variable->value.storage);
  variable->value.data = copy.data;
  variable->value.storage = copy.storage;
  return true;
}

Tensor *variable_begin_update(Variable *variable, Error *error) {
  mutex_lock(&variable->lock);
  if (check_initialized(variable, error) && make_private(variable, error)) return &variable->value;
  mutex_unlock(&variable->lock);
  return NULL;
}

void variable_end_update(Variable *variable) {
  storage_touch(variable->value.storage);
  count_change(variable);
  mutex_unlock(&variable->lock);
}

uint64_t variables_epoch(void) { return epoch; }
