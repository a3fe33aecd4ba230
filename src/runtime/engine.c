// Chooses an engine. The native kind is here too.
#include "runtime/engine.h"

#include <strings.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "graph/foreign_op.h"
#include "ops/op_list.h"
#include "ops/registry.h"
#include "runtime/config.h"
#include "runtime/eager_builder.h"
#include "runtime/libtensorflow/engine.h"
#include "runtime/session.h"

static bool refuse_ops(const char *path, Error *error) {
  return FAIL(error, CODE_UNIMPLEMENTED, "the native engine cannot load the ops of '%s'%s", path,
              OTHER_ENGINE_HINT);
}

static Builder *create_builder(Engine *engine, int threads, Error *error) {
  (void)engine;
  return eager_builder_create(threads, error);
}

static Program *create_program(SessionCore *session, const Endpoints *endpoints, Error *error) {
  return program_create(&session->context, session->graph, endpoints, error);
}

static bool list_devices(SessionCore *session, Arena *arena, DeviceNames *names, Error *error) {
  (void)session;
  return ARRAY_PUSH(arena, names, CPU_DEVICE_NAME) || out_of_memory(error);
}

static void cancel(SessionCore *session) { interrupt_cancel(&session->context.cancellations); }

static const EngineKind native_kind = {.find_op = op_find,
                                       .pack_ops = op_list_pack,
                                       .load_ops = refuse_ops,
                                       .create_builder = create_builder,
                                       .create_program = create_program,
                                       .list_devices = list_devices,
                                       .cancel = cancel};

const EngineKind *engine_kind(const Engine *engine) { return engine ? engine->kind : &native_kind; }

bool engine_list_devices(Engine *engine, Arena *arena, DeviceNames *names, Error *error) {
  Graph *graph = graph_create(op_find, error);
  Session *session =
      graph ? session_create(graph, &(SessionOptions){.engine = engine}, error) : NULL;
  const bool ok = session && session_list_devices(session, arena, names, error);
  session_destroy(session);
  graph_release(graph);
  return ok;
}

static bool is_set(const char *text) { return text && *text; }

// "GPU:0", "/gpu:0" and "/device:GPU:0" are all ends of a whole name.
static bool names_device(const char *wanted, const char *whole) {
  wanted += *wanted == '/';
  const size_t length = strlen(wanted), whole_length = strlen(whole);
  if (length >= whole_length) return false;
  const char *end = whole + whole_length - length;
  return strchr("/:", end[-1]) && strchr(wanted, ':') && strcasecmp(end, wanted) == 0;
}

// Soft placement would pass over a device that is absent without a word.
static const char *find_device(Engine *engine, const char *wanted, Arena *arena, Error *error) {
  DeviceNames names = {0};
  if (!engine_list_devices(engine, arena, &names, error)) return NULL;
  for (int i = 0; i < names.count; i++) {
    if (names_device(wanted, names.items[i])) return names.items[i];
  }
  error_set(error, CODE_NOT_FOUND, "there is no device '%s'; the engine has", wanted);
  for (int i = 0; i < names.count; i++) error_append(error, "%s %s", i ? "," : "", names.items[i]);
  if (!engine) error_append(error, OTHER_ENGINE_HINT);
  return NULL;
}

static bool check_target(const EngineKind *kind, const char *target, Error *error) {
  static const char scheme[] = "grpc://";
  if (!is_set(target)) return true;
  if (strncmp(target, scheme, strlen(scheme)) != 0) {
    return FAIL(error, CODE_UNIMPLEMENTED,
                "cannot run on '%s': a target is \"\" for this process, or grpc://host:port",
                target);
  }
  return kind != &native_kind ||
         FAIL(error, CODE_UNIMPLEMENTED, "the native engine cannot run on '%s'%s", target,
              OTHER_ENGINE_HINT);
}

static const EngineKind *find_kind(const char *name, Error *error) {
  if (same_text(name, "native")) return &native_kind;
  if (same_text(name, "libtensorflow")) return libtensorflow_kind(NULL, error);
  if (strchr(name, '/')) return libtensorflow_kind(name, error);
  error_set(error, CODE_INVALID_ARGUMENT,
            "there is no engine '%s': name 'native', 'libtensorflow', or a path to that library "
            "with a slash in it",
            name);
  return NULL;
}

static void destroy_engine(Object *object) {
  arena_free(&((Engine *)object)->arena);
  mem_free(object);
}

static const ObjectKind engine_object_kind = {"engine", .destroy = destroy_engine};

static bool keep_settings(Engine *engine, const EngineSettings *inherited, EngineSettings given,
                          Error *error) {
  Arena *arena = &engine->arena;
  const Bytes config = given.config.size ? given.config : inherited->config;
  EngineSettings *kept = &engine->settings;
  *kept = (EngineSettings){
      .name = "",
      .config = {arena_text(arena, config), config.size},
      .device = arena_text(arena, bytes_of(is_set(given.target) ? "" : inherited->device)),
      .target = arena_text(arena, bytes_of(is_set(given.target) ? given.target : "")),
      .timeout = given.timeout};
  if (!kept->config.data || !kept->device || !kept->target) return out_of_memory(error);
  if (is_set(given.device)) kept->device = find_device(engine, given.device, arena, error);
  return kept->device;
}

bool engine_open(Engine **engine, const Engine *outer, EngineSettings given, Error *error) {
  *engine = NULL;
  const EngineKind *kind = is_set(given.name) ? find_kind(given.name, error) : engine_kind(outer);
  if (!kind || !check_target(kind, given.target, error)) return false;
  if (kind == &native_kind) {
    Arena arena = {0};
    const bool ok = !is_set(given.device) || find_device(NULL, given.device, &arena, error);
    arena_free(&arena);
    return ok;
  }
  Engine *made = MEM_NEW(Engine, 1);
  if (!made) return out_of_memory(error);
  object_init(&made->object, &engine_object_kind);
  made->kind = kind;
  const EngineSettings defaults = {.config = bytes_of(""), .device = ""};
  if (keep_settings(made, outer ? &outer->settings : &defaults, given, error)) {
    *engine = made;
  } else {
    engine_release(made);
  }
  return *engine;
}
