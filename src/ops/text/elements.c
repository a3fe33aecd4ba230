// For ops that work element by element on tensors of any type, strings above all.
#include "ops/text/elements.h"

#include "base/decimal.h"
#include "base/pace.h"

bool flush_text(const Tensor *tensor, int64_t index, Text *text, Error *error) {
  const Bytes bytes = {text->data, text->size};
  text->size = 0;
  return text->failed ? out_of_memory(error) : set_string(tensor, index, bytes, error);
}

bool copy_elements(const Tensor *target, int64_t to, const Tensor *source, int64_t from,
                   int64_t count, Error *error) {
  return elements_assign(target->type, element_at(target, to), element_at(source, from), count) ||
         out_of_memory(error);
}

bool repeat_elements(const Tensor *target, int64_t to, int64_t count, const Tensor *source,
                     Error *error) {
  int64_t done = MIN(count, tensor_count(source));
  bool ok = copy_elements(target, to, source, 0, done, error);
  for (; ok && done && done < count; done *= 2) {
    ok = copy_elements(target, to + done, target, to, MIN(done, count - done), error);
  }
  return ok;
}

bool map_strings(OpCall *call, StringRewrite rewrite, void *context) {
  Text text = {0};
  Pace pace = {0};
  bool ok = true;
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); ok && i < count; i++) {
    const Bytes input = string_at(call->inputs[0], i);
    ok = may_go_on_after(&pace, 50 + 10 * (int64_t)input.size, call->error) &&
         rewrite(call, context, input, &text) &&
         flush_text(&call->outputs[0], i, &text, call->error);
  }
  text_free(&text);
  return ok;
}

Bytes strip_spaces(Bytes text) {
  while (text.size && is_space(*text.data)) text = (Bytes){text.data + 1, text.size - 1};
  while (text.size && is_space(text.data[text.size - 1])) text.size--;
  return text;
}

bool take_until(Bytes *rest, Bytes separator, Bytes *piece) {
  const char *found = memmem(rest->data, rest->size, separator.data, separator.size);
  *piece = (Bytes){rest->data, found ? (size_t)(found - rest->data) : rest->size};
  const size_t taken = piece->size + (found ? separator.size : 0);
  *rest = (Bytes){rest->data + taken, rest->size - taken};
  return found;
}

static bool parse_integer(const Tensor *tensor, int64_t index, Bytes text) {
  bool is_negative;
  uint64_t magnitude;
  if (!decimal_to_integer(text, &is_negative, &magnitude)) return false;
  const size_t size = dtype_size(tensor->type);
  const uint64_t all_bits = UINT64_MAX >> (64 - 8 * size),
                 bits = is_negative ? -magnitude : magnitude;
  memcpy(element_at(tensor, index), &bits, size);
  return dtype_in(tensor->type, DTYPES_SIGNED) ? magnitude <= all_bits / 2 + is_negative
                                               : !is_negative && magnitude <= all_bits;
}

bool parse_element(const Tensor *tensor, int64_t index, Bytes text, Error *error) {
  if (tensor->type == DT_STRING) return set_string(tensor, index, text, error);
  double real;
  if (dtype_in(tensor->type, DTYPES_INTEGER)) {
    if (parse_integer(tensor, index, strip_spaces(text))) return true;
  } else if (dtype_in(tensor->type, DTYPES_FLOAT) &&
             decimal_to_real(strip_spaces(text), tensor->type == DT_FLOAT, &real)) {
    tensor_set_real(tensor, index, real);
    return true;
  }
  return FAIL(error, CODE_INVALID_ARGUMENT, "'%.*s' is not a valid %s", QUOTED(text),
              dtype_name(tensor->type));
}

bool run_with_arena(OpCall *call, bool (*run)(OpCall *call, Arena *arena)) {
  int64_t buffer[512];
  Arena arena = arena_over(buffer, sizeof buffer);
  const bool ok = run(call, &arena);
  arena_free(&arena);
  return ok;
}
