// The named state of a session or an eager context: variables, tables, random streams.
// Thread-safe.
#pragma once

#include "base/error.h"
#include "tensor/object.h"

typedef struct Resources Resources;

Resources *resources_create(void);
void resources_destroy(Resources *resources);

// Visits each object of a kind, until that gives false. The visitor must not use `resources`.
bool resources_visit(Resources *resources, const ObjectKind *kind,
                     bool (*visit)(Object *object, void *context), void *context);

// Gives an object with one reference, or NULL when out of memory.
typedef Object *(*ResourceMaker)(const void *context);

// The object of this kind and name, made on first use. It is borrowed, and lives as long as
// `resources` does.
Object *resources_get(Resources *resources, const ObjectKind *kind, const char *container,
                      const char *name, ResourceMaker make, const void *context, Error *error);
