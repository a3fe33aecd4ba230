// Scopes and their errors.
#include "api/engine.h"

const char *beck_version(void) { return BECK_VERSION_TEXT; }

static void destroy_family(Object *object) {
  object_release((Object *)((Family *)object)->eager);
  engine_release(((Family *)object)->engine);
  mem_free(object);
}

static const ObjectKind family_kind = {"scope", .destroy = destroy_family};

static void start_scope(Slot *slot, Family *family, Builder *recorder, uint8_t shard) {
  Scope *scope = &slot->scope;
  slot->kind = KIND_SCOPE;
  *scope = (Scope){family, recorder, scope->few_handles, .capacity = FEW_HANDLES, .shard = shard};
}

beck_scope beck_scope_open(const beck_scope_options *options) {
  Family *family = mem_alloc(sizeof *family);
  Slot *slot = family ? slot_allocate(0) : NULL;
  if (!slot) {
    mem_free(family);
    return (beck_scope){0};
  }
  object_init(&family->object, &family_kind);
  family->threads = 0;
  family->engine = NULL;
  family->eager = NULL;
  family->timeout = 0;
  atomic_init(&family->cancellations, 0);
  family->interrupt = (Interrupt){.cancellations = &family->cancellations};
  error_clear(&family->error);
  // Consecutive scopes' slots are often a fixed step apart, and an odd modulus spreads them.
  start_scope(slot, family, NULL, (uint8_t)(1 + slot->index % (SHARD_COUNT - 1)));
  slot->owner = 0;
  const beck_scope scope = {slot_open(slot)};
  if (options) {
    CALL(scope);
    EngineChoice choice = {options->engine, options->device, .config = options->config,
                           .limits.threads = options->threads};
    family->engine = engine_retain(choose_engine(call, &choice));
    family->threads = choice.limits.threads;
  }
  return scope;
}

beck_scope give_scope(Call *call, Builder *recorder) {
  Slot *slot = new_slot(call, KIND_SCOPE);
  if (!slot) {
    object_release((Object *)recorder);
    return (beck_scope){0};
  }
  const Scope *outer = &call->slot->scope;
  object_retain(&outer->family->object);
  start_scope(slot, outer->family, recorder, outer->shard);
  return (beck_scope){give_slot(call, slot)};
}

beck_scope beck_scope_nest(beck_scope outer) {
  CALL(outer);
  if (!call_ok(call)) return (beck_scope){0};
  return give_scope(call, (Builder *)object_retain((Object *)call->slot->scope.recorder));
}

Builder *call_builder(Call *call) {
  if (!call_ok(call)) return NULL;
  const Scope *scope = &call->slot->scope;
  Family *family = scope->family;
  if (scope->recorder) return scope->recorder;
  if (!family->eager) {
    family->eager =
        engine_kind(family->engine)->create_builder(family->engine, family->threads, call->error);
  }
  return family->eager;
}

void beck_scope_close(beck_scope scope) { beck_close(scope); }

void beck_scope_cancel(beck_scope scope) {
  Slot *slot = slot_pin(scope.id);
  if (!slot) return;
  if (slot->kind == KIND_SCOPE) interrupt_cancel(&slot->scope.family->cancellations);
  unpin(slot);
}

void beck_scope_set_timeout(beck_scope scope, double seconds) {
  CALL(scope);
  Family *family = call_ok(call) ? call->slot->scope.family : NULL;
  if (family && read_timeout(call, seconds, &family->timeout)) family->interrupt.deadline = 0;
}

bool beck_failed(beck_scope scope) { return beck_error_code(scope) != BECK_OK; }

beck_code beck_error_code(beck_scope scope) {
  CALL(scope);
  return (beck_code)call->error->code;
}

const char *beck_error_message(beck_scope scope) {
  CALL(scope);
  return call_ok(call) ? "" : call->error->message;
}

void beck_error_clear(beck_scope scope) {
  CALL(scope);
  if (!call->slot) return;
  // A cancel that came after another error is still to be reported.
  Family *family = call->slot->scope.family;
  if (call->error->code == CODE_CANCELLED) {
    family->interrupt.cancellations_at_start = family->cancellations;
  }
  error_clear(call->error);
}

void beck_fail(beck_scope scope, beck_code code, const char *message) {
  CALL(scope);
  if (!call_ok(call)) return;
  error_set(call->error, code == BECK_OK ? CODE_UNKNOWN : (Code)code, "%s", message ? message : "");
}
