// Settings by name, as Keras has them, for layers, optimizers, losses and the like. They are
// declared as an op's attributes are (graph/op.h): "units: int >= 1; use_bias: bool = true".
#pragma once

#include "graph/attr.h"

// Sets `bound` to all that is declared, in that order and owned by the arena: what is given, and
// else the default. An integer serves as a float, and one value as a list. A setting without a
// name is the one declared at its position. `owner` is named in errors.
bool settings_bind(const char *owner, const char *declaration, Attrs given, Attrs *bound,
                   Arena *arena, Error *error);

// Reads "name" or "name(0.5, key=value)", much as Python would. A value is a number, true, false,
// quoted text, a list of numbers or of such texts, or else text up to the next comma outside
// brackets: relu, l2(0.1). Adds the settings to `given`. The results are in the arena.
bool settings_parse(const char *text, const char **name, Attrs *given, Arena *arena, Error *error);

// The start of each row of a table of kinds.
typedef struct {
  const char *name;
  const char *declaration;
} KindHead;

// Names match whatever their case and underscores, so "GlorotUniform" is "glorot_uniform".
bool kind_is_named(const KindHead *kind, const char *name);

// The row of that name. The error, for `what` such as "loss", lists the right ones.
const void *kind_find(const void *table, int count, size_t row_size, const char *what,
                      const char *name, Error *error);
#define KIND_FIND(table, what, name, error) \
  kind_find(table, (int)(sizeof(table) / sizeof *(table)), sizeof *(table), what, name, error)

// Parses `text`, finds its row and binds its settings.
const void *kind_read(const void *table, int count, size_t row_size, const char *what,
                      const char *text, Attrs *bound, Arena *arena, Error *error);
#define KIND_READ(table, what, text, bound, arena, error)                                      \
  kind_read(table, (int)(sizeof(table) / sizeof *(table)), sizeof *(table), what, text, bound, \
            arena, error)

// Fails unless the float setting is within [lowest, highest].
bool setting_check_range(Attrs settings, const char *name, double lowest, double highest,
                         Error *error);

// These take bound settings, and a name that is declared.
static inline int64_t setting_int(Attrs settings, const char *name) {
  return attrs_find(settings, name)->integer;
}
static inline bool setting_flag(Attrs settings, const char *name) {
  return attrs_find(settings, name)->boolean;
}
static inline const char *setting_text(Attrs settings, const char *name) {
  return attrs_find(settings, name)->string.data;
}
// The decimal that the float32 stands for, so that 1 - 0.999 is what Python makes of it.
double setting_real(Attrs settings, const char *name);
