// An op that is described piece by piece, before it becomes a node or runs. Not thread-safe.
//
// Adding a piece cannot fail: the first problem is kept, and draft_check reports it.
#pragma once

#include "base/array.h"
#include "graph/op.h"

// Set `def` and, if wanted, the arena, and zero the rest. Freeing the arena frees it all.
typedef struct {
  const OpDef *def;  // May be NULL.
  Arena arena;
  Array(Attr) attrs;
  int next_argument;
  bool keeps_first_attrs;
  Code code;
  const char *message;
} OpDraft;

// Copies the attribute, in place of any earlier one of that name, unless the draft keeps those.
void draft_set_attr(OpDraft *draft, Attr attr);

// The same from a serialized AttrValue. This reports its failure instead of keeping it.
bool draft_set_attr_proto(OpDraft *draft, const char *name, Bytes attr_value, Error *error);

// The owner keeps the inputs, and tells of each. An op with several lists needs that to know where
// one ends. A list may also be added input by input, if its length is set or follows from the rest.
static inline void draft_note_input(OpDraft *draft) {
  const OpDef *def = draft->def;
  if (!def || draft->next_argument >= def->input_count) return;
  const ArgDef *arg = &def->inputs[draft->next_argument];
  const bool is_list = arg->count_attr >= 0 || arg->types_attr >= 0;
  draft->next_argument = is_list ? def->input_count : draft->next_argument + 1;
}
void draft_note_input_list(OpDraft *draft, const Tensor *const *inputs, int count);

void draft_fail(OpDraft *draft, const Error *error);

// Notes a lack of memory unless `allocated`, which it gives back.
static inline bool draft_allocated(OpDraft *draft, bool allocated) {
  if (!allocated && draft->code == CODE_OK) draft->code = CODE_RESOURCE_EXHAUSTED;
  return allocated;
}

static inline bool draft_check(const OpDraft *draft, Error *error) {
  if (draft->code == CODE_OK) return true;
  return draft->message ? FAIL(error, draft->code, "%s", draft->message) : out_of_memory(error);
}

static inline Attrs draft_attrs(const OpDraft *draft) {
  return (Attrs){draft->attrs.items, draft->attrs.count};
}
