// For ops that work element by element on tensors of any type, strings above all.
#pragma once

#include <inttypes.h>

#include "base/text.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "tensor/string_element.h"

// For a message's "%.*s": the start of a user's text.
#define QUOTED(bytes) (int)MIN((bytes).size, 200), (bytes).data

static inline Bytes string_at(const Tensor *tensor, int64_t index) {
  const String *string = (const String *)tensor->data + index;
  return string_kind(string) == STRING_SMALL
             ? (Bytes){string->small.data, string->small.tagged_size >> 2}
             : string_bytes(string);
}

static inline void *element_at(const Tensor *tensor, int64_t index) {
  return (char *)tensor->data + (size_t)index * dtype_size(tensor->type);
}

static inline Bytes element_bytes(const Tensor *tensor, int64_t index) {
  return tensor->type == DT_STRING ? string_at(tensor, index)
                                   : (Bytes){element_at(tensor, index), dtype_size(tensor->type)};
}

// For a tensor of int32 or int64.
static inline void set_index(const Tensor *tensor, int64_t at, int64_t value) {
  if (tensor->type == DT_INT64) {
    ((int64_t *)tensor->data)[at] = value;
  } else {
    ((int32_t *)tensor->data)[at] = (int32_t)value;
  }
}

static inline bool set_string(const Tensor *tensor, int64_t index, Bytes bytes, Error *error) {
  return string_set((String *)tensor->data + index, bytes) || out_of_memory(error);
}

// Leaves the text empty, with its memory ready for the next element.
bool flush_text(const Tensor *tensor, int64_t index, Text *text, Error *error);

// Assigns `count` elements between tensors of one type, which may be any.
bool copy_elements(const Tensor *target, int64_t to, const Tensor *source, int64_t from,
                   int64_t count, Error *error);

// Assigns all of `source` again and again, over `count` elements.
bool repeat_elements(const Tensor *target, int64_t to, int64_t count, const Tensor *source,
                     Error *error);

// Sets each string of output 0 to what `rewrite` appends for that of input 0.
typedef bool (*StringRewrite)(OpCall *call, void *context, Bytes input, Text *output);
bool map_strings(OpCall *call, StringRewrite rewrite, void *context);

// Without ASCII white space at its ends.
Bytes strip_spaces(Bytes text);

static inline bool is_space(char byte) {
  return byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

// Takes what comes before the first separator, which is not empty, and drops that too. Without one
// it takes all, and is false.
bool take_until(Bytes *rest, Bytes separator, Bytes *piece);

// Stores a string as it is, or the number that it spells in a tensor of 32 or 64-bit numbers.
bool parse_element(const Tensor *tensor, int64_t index, Bytes text, Error *error);

// For `infer`: fails unless the input can have this rank.
static inline bool require_rank(OpCall *call, int index, int rank) {
  return operand_of_rank(call, index, rank, NULL);
}

// For a `run` that needs memory by the size of its data.
bool run_with_arena(OpCall *call, bool (*run)(OpCall *call, Arena *arena));

// A tensor that lives as long as the arena.
static inline bool arena_tensor(Arena *arena, Tensor *tensor, DType type, const Shape *shape,
                                Error *error) {
  return tensor_create(tensor, type, shape, error) &&
         (tensor_give_to(tensor, arena) || out_of_memory(error));
}
