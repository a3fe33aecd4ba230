// The table of all ops. It lives in static memory, so it cannot fail and needs no freeing.
#include "ops/registry.h"

#include <stdalign.h>

#include "ops/family.h"

#define FAMILY(name) extern const OpFamily op_family_##name;
#include "op_families.inc"
#undef FAMILY

static const OpFamily *const families[] = {
#define FAMILY(name) &op_family_##name,
#include "op_families.inc"
#undef FAMILY
};

enum { MOST_OPS = 1024, BUCKET_COUNT = 2 * MOST_OPS, DEFINITIONS_SIZE = 2 << 20 };

typedef struct {
  const Op *op;
  const OpDef *_Atomic def;
  uint16_t name_size, family;
} Entry;

static Entry entries[MOST_OPS];
static int entry_count;
static uint16_t buckets[BUCKET_COUNT];  // One more than an entry's index, or 0.

// Names are short and ours, so a few of their bytes tell them apart well enough.
static unsigned first_bucket(Bytes name) {
  const unsigned char *text = (const unsigned char *)name.data;
  return (unsigned)name.size + 31U * text[0] + 211U * text[name.size / 2] +
         977U * text[name.size - 1] + 59U * text[name.size / 4];
}

static void index_ops(void) {
  for (int family = 0; family < COUNT_OF(families); family++) {
    for (int i = 0; i < families[family]->count && entry_count < MOST_OPS; i++) {
      const Op *op = &families[family]->ops[i];
      const Bytes name = {op->signature, strcspn(op->signature, "(")};
      entries[entry_count++] = (Entry){op, NULL, (uint16_t)name.size, (uint16_t)family};
      unsigned bucket = first_bucket(name);
      while (buckets[bucket % BUCKET_COUNT]) bucket++;
      buckets[bucket % BUCKET_COUNT] = (uint16_t)entry_count;
    }
  }
}

static const OpDef *definition(Entry *entry) {
  static Mutex lock = MUTEX_INITIALIZER;
  static alignas(8) char memory[DEFINITIONS_SIZE];
  static Arena arena;
  const OpDef *def = atomic_load_explicit(&entry->def, memory_order_acquire);
  if (def) return def;
  mutex_lock(&lock);
  if (!arena.next) arena = arena_over(memory, sizeof memory);
  Error error;  // A test parses every declaration.
  if (!entry->def) entry->def = op_parse(entry->op, &arena, &error);
  mutex_unlock(&lock);
  return entry->def;
}

int op_count(void) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, index_ops);
  return entry_count;
}

const OpDef *op_find_any(Bytes name) {
  if (!op_count() || !name.size) return NULL;
  for (unsigned bucket = first_bucket(name); buckets[bucket % BUCKET_COUNT]; bucket++) {
    Entry *entry = &entries[buckets[bucket % BUCKET_COUNT] - 1];
    if (bytes_equal(name, (Bytes){entry->op->signature, entry->name_size}))
      return definition(entry);
  }
  return NULL;
}

const OpDef *op_find(Bytes name) { return op_is_private(name) ? NULL : op_find_any(name); }

const OpDef *op_at(int index) { return index < op_count() ? definition(&entries[index]) : NULL; }

const char *op_family_at(int index) {
  return index < op_count() ? families[entries[index].family]->name : NULL;
}
