// An op that is described piece by piece.
#include "graph/draft.h"

#include "graph/attr_proto.h"

void draft_set_attr(OpDraft *draft, Attr attr) {
  Attr *earlier = (Attr *)attrs_find(draft_attrs(draft), attr.name);
  if (earlier && draft->keeps_first_attrs) return;
  attr.name = earlier ? earlier->name : arena_text(&draft->arena, bytes_of(attr.name));
  if (!draft_allocated(draft, attr.name && attr_own_value(&attr, &draft->arena))) return;
  if (earlier) {
    *earlier = attr;
  } else {
    draft_allocated(draft, ARRAY_PUSH(&draft->arena, &draft->attrs, attr));
  }
}

bool draft_set_attr_proto(OpDraft *draft, const char *name, Bytes attr_value, Error *error) {
  Attr buffer[16], attr = {.name = name};
  Arena arena = arena_over(buffer, sizeof buffer);
  const bool ok = attr_unpack(&attr, attr_value, &arena, error);
  if (ok) {
    draft_set_attr(draft, attr);
  } else {
    error_add_context(error, "the attribute '%s'", name);
  }
  arena_free(&arena);
  return ok;
}

void draft_note_input_list(OpDraft *draft, const Tensor *const *inputs, int count) {
  const OpDef *def = draft->def;
  if (!def || draft->next_argument >= def->input_count) return;
  const ArgDef *arg = &def->inputs[draft->next_argument++];
  const int index = arg->count_attr >= 0 ? arg->count_attr : arg->types_attr;
  if (index < 0) {
    Error error;
    error_set(&error, CODE_INVALID_ARGUMENT, "the input '%s' of %s is one tensor, not a list",
              arg->name, def->name);
    draft_fail(draft, &error);
    return;
  }
  Attr attr = int_attr(def->attrs[index].name, count);
  if (attrs_find(draft_attrs(draft), attr.name)) return;
  if (index == arg->types_attr) {
    DType *types = ARENA_NEW(&draft->arena, DType, count);
    if (!draft_allocated(draft, types)) return;
    for (int i = 0; i < count; i++) types[i] = inputs[i]->type;
    attr = types_attr(attr.name, types, count);
  }
  draft_allocated(draft, ARRAY_PUSH(&draft->arena, &draft->attrs, attr));
}

void draft_fail(OpDraft *draft, const Error *error) {
  if (draft->code != CODE_OK) return;
  draft->code = error->code;
  draft->message = arena_text(&draft->arena, bytes_of(error->message));
}
