// What the ops on strings, and on sparse and ragged tensors, share.
#include "ops/text/elements.h"

#include "base/decimal.h"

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
  bool ok = true;
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); ok && i < count; i++) {
    ok = rewrite(call, context, string_at(call->inputs[0], i), &text) &&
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

bool require_rank(OpCall *call, int index, int rank) {
  Shape shape;
  return input_of_rank(call, index, rank, &shape);
}

bool check_splits(OpCall *call, const Tensor *splits, int64_t value_count) {
  REQUIRE(call, splits->shape.rank == 1 && tensor_count(splits) > 0 && index_at(splits, 0) == 0,
          "row splits must be a vector that starts with 0");
  for (int64_t i = 1; i < splits->shape.dims[0]; i++) {
    const int64_t previous = index_at(splits, i - 1), split = index_at(splits, i);
    REQUIRE(call, split >= previous && split <= value_count,
            "row split %" PRId64 " is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, i,
            split, previous, value_count);
  }
  return true;
}

bool allocate_entries(OpCall *call, int indices, int values, int64_t count, int64_t rank) {
  return output_allocate(call, indices, &SHAPE(count, rank)) &&
         output_allocate(call, values, &SHAPE(count));
}

void output_sparse(OpCall *call, int first, int step, int64_t rank) {
  call->outputs[first].shape = SHAPE(UNKNOWN, rank);
  call->outputs[first + step].shape = SHAPE(UNKNOWN);
  call->outputs[first + 2 * step].shape = SHAPE(rank);
}
