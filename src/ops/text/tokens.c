// The ops that split strings into tokens, and make n-grams of tokens.
#include "base/array.h"
#include "base/pace.h"
#include "ops/sparse/entries.h"

typedef struct {
  bool skips_empty;
  int64_t most_splits;  // Negative for no limit.
} SplitParams;

typedef struct {
  SplitParams rules;
  Bytes separator;
  bool is_delimiter[256];
  Arena arena;
  Array(Bytes) tokens;
  int row_start;
  bool failed;
} Splitter;

static inline void add_token(Splitter *splitter, Bytes token) {
  splitter->failed |= !ARRAY_PUSH(&splitter->arena, &splitter->tokens, token);
}

static bool may_split(const Splitter *splitter) {
  return splitter->rules.most_splits < 0 ||
         splitter->tokens.count - splitter->row_start < splitter->rules.most_splits;
}

static void split_bytes(Splitter *splitter, Bytes text) {
  for (size_t i = 0; i < text.size; i++) add_token(splitter, (Bytes){text.data + i, 1});
}

static void split_at_delimiters(Splitter *splitter, Bytes text) {
  for (size_t start = 0, end = 0; text.size && end <= text.size; start = ++end) {
    while (end < text.size && !splitter->is_delimiter[(uint8_t)text.data[end]]) end++;
    if (end == start && splitter->rules.skips_empty) continue;
    add_token(splitter, (Bytes){text.data + start, end - start});
  }
}

static void split_at_spaces(Splitter *splitter, Bytes text) {
  for (size_t at = 0;;) {
    while (splitter->rules.most_splits && at < text.size && is_space(text.data[at])) at++;
    const size_t start = at;
    if (!may_split(splitter)) {
      add_token(splitter, (Bytes){text.data + start, text.size - start});
      return;
    }
    while (at < text.size && !is_space(text.data[at])) at++;
    if (at == start) return;
    add_token(splitter, (Bytes){text.data + start, at - start});
  }
}

static void split_at_separator(Splitter *splitter, Bytes text) {
  for (bool has_more = true; has_more;) {
    Bytes token = text;
    has_more = may_split(splitter) && take_until(&text, splitter->separator, &token);
    add_token(splitter, token);
  }
}

enum { AT_ANY_BYTE, AT_SEPARATOR };

static bool infer_split(OpCall *call) {
  const bool has_limit = op_variant(call) == AT_SEPARATOR;
  *NEW_PARAMS(call, SplitParams) = (SplitParams){
      op_flag(call, "skip_empty"), has_limit ? op_attr(call, "maxsplit")->integer : -1};
  output_sparse(call, 0, 1, 2);
  return require_rank(call, 0, 1) && require_rank(call, 1, 0);
}

// `ends` has the number of tokens up to the end of each row.
static bool output_tokens(OpCall *call, const Splitter *splitter, const int *ends) {
  if (!allocate_entries(call, 0, 1, splitter->tokens.count, 2)) return false;
  int64_t *shape = call->outputs[2].data, *index = call->outputs[0].data;
  shape[0] = tensor_count(call->inputs[0]);
  shape[1] = 0;
  for (int64_t row = 0, at = 0; row < shape[0]; row++) {
    shape[1] = MAX(shape[1], ends[row] - at);
    for (int64_t column = 0; at < ends[row]; at++) {
      *index++ = row;
      *index++ = column++;
      if (!set_string(&call->outputs[1], at, splitter->tokens.items[at], call->error)) return false;
    }
  }
  return true;
}

static bool run_split(OpCall *call) {
  int64_t buffer[512];
  Splitter splitter = {*(const SplitParams *)call->params, string_at(call->inputs[1], 0),
                       .arena = arena_over(buffer, sizeof buffer)};
  const bool is_given = splitter.separator.size > 0;
  void (*const split)(Splitter *, Bytes) = op_variant(call) == AT_ANY_BYTE
                                               ? (is_given ? split_at_delimiters : split_bytes)
                                               : (is_given ? split_at_separator : split_at_spaces);
  const Bytes delimiters = splitter.separator;
  for (size_t i = 0; i < delimiters.size; i++)
    splitter.is_delimiter[(uint8_t)delimiters.data[i]] = true;
  const int64_t rows = tensor_count(call->inputs[0]);
  int *ends = ARENA_NEW(&splitter.arena, int, rows);
  for (int64_t row = 0; ends && !splitter.failed && row < rows; row++) {
    split(&splitter, string_at(call->inputs[0], row));
    ends[row] = splitter.row_start = splitter.tokens.count;
  }
  const bool ok =
      ends && !splitter.failed ? output_tokens(call, &splitter, ends) : out_of_memory(call->error);
  arena_free(&splitter.arena);
  return ok;
}

typedef struct {
  Bytes separator, left_pad, right_pad;
  Attr widths;
  int64_t pad_width;
  bool keeps_short_rows;
} GramParams;

static bool infer_grams(OpCall *call) {
  GramParams *params = NEW_PARAMS(call, GramParams);
  *params =
      (GramParams){op_attr(call, "separator")->string,  op_attr(call, "left_pad")->string,
                   op_attr(call, "right_pad")->string,  *op_attr(call, "ngram_widths"),
                   op_attr(call, "pad_width")->integer, op_flag(call, "preserve_short_sequences")};
  for (int i = 0; i < params->widths.count; i++) {
    const int64_t width = params->widths.integers[i];
    REQUIRE(call, width > 0 && width <= INT32_MAX,
            "an n-gram's width must be from 1 to 2^31 - 1, but is %" PRId64, width);
  }
  REQUIRE(call, params->pad_width <= INT32_MAX, "pad_width must be below 2^31");
  call->outputs[0].shape = SHAPE(UNKNOWN);
  return require_rank(call, 0, 1) && input_of_rank(call, 1, 1, &call->outputs[1].shape);
}

typedef struct {
  OpCall *call;
  int64_t start, length, count;  // The row's tokens, and the n-grams so far.
  Text *text;                    // NULL in a first pass, which only counts.
  Pace pace;
} GramWriter;

static bool add_grams(GramWriter *writer, int64_t width, int64_t padding) {
  const GramParams *params = writer->call->params;
  const int64_t count = MAX(0, writer->length + 2 * padding - width + 1);
  for (int64_t gram = 0; writer->text && gram < count; gram++) {
    for (int64_t i = 0, at = gram - padding; i < width; i++, at++) {
      if (!may_go_on_after(&writer->pace, 30, writer->call->error)) return false;
      if (i) text_append(writer->text, params->separator);
      text_append(writer->text, at < 0 ? params->left_pad
                                : at >= writer->length
                                    ? params->right_pad
                                    : string_at(writer->call->inputs[0], writer->start + at));
    }
    if (!flush_text(&writer->call->outputs[0], writer->count + gram, writer->text,
                    writer->call->error))
      return false;
  }
  writer->count = dims_add(writer->count, count);
  return may_go_on_after(&writer->pace, 10, writer->call->error);
}

static bool add_rows(GramWriter *writer) {
  OpCall *call = writer->call;
  const GramParams *params = call->params;
  const Tensor *splits = call->inputs[1];
  set_index(&call->outputs[1], 0, 0);
  for (int64_t row = 0; row + 1 < splits->shape.dims[0]; row++) {
    const int64_t before = writer->count, pad_width = params->pad_width;
    writer->start = index_at(splits, row);
    writer->length = index_at(splits, row + 1) - writer->start;
    for (int i = 0; tensor_count(call->inputs[0]) && i < params->widths.count; i++) {
      const int64_t width = params->widths.integers[i];
      if (!add_grams(writer, width, pad_width < 0 ? width - 1 : MIN(pad_width, width - 1)))
        return false;
    }
    if (params->keeps_short_rows && writer->count == before && writer->length > 0) {
      REQUIRE(call, pad_width >= 0, "pad_width must not be negative when there are no widths");
      if (!add_grams(writer, writer->length + 2 * pad_width, pad_width)) return false;
    }
    set_index(&call->outputs[1], row + 1, writer->count);
  }
  return true;
}

static bool run_grams(OpCall *call) {
  if (!tensor_count(call->inputs[1])) return output_allocate(call, 0, &SHAPE(0));
  Text text = {0};
  GramWriter counter = {.call = call}, writer = {.call = call, .text = &text};
  const bool ok = check_splits(call, call->inputs[1], tensor_count(call->inputs[0])) &&
                  add_rows(&counter) && check_split_fits(call, 1, counter.count) &&
                  output_allocate(call, 0, &SHAPE(counter.count)) && add_rows(&writer);
  text_free(&text);
  return ok;
}

#define TOKENS " -> (indices: int64, values: string, shape: int64)"

static const Op ops[] = {
    {"StringSplit(input: string, delimiter: string)" TOKENS, "skip_empty: bool = true",
     "Splits strings at any of some bytes, or into bytes.", .infer = infer_split, .run = run_split,
     .flags = OP_ANY_RANK, .variant = AT_ANY_BYTE},
    {"StringSplitV2(input: string, sep: string)" TOKENS, "maxsplit: int = -1",
     "Splits strings at a separator, or at white space.", .infer = infer_split, .run = run_split,
     .flags = OP_ANY_RANK, .variant = AT_SEPARATOR},
    {"StringNGrams(data: string, data_splits: Tsplits) -> (ngrams: string, ngrams_splits: Tsplits)",
     "separator: string; ngram_widths: list(int) >= 0; left_pad: string; right_pad: string; "
     "pad_width: int; preserve_short_sequences: bool; Tsplits: {int32, int64} = int64",
     "Joins neighboring tokens within each row.", .infer = infer_grams, .run = run_grams,
     .flags = OP_ANY_RANK},
};
OP_FAMILY(tokens, ops);
