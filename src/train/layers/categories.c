// Layers that turn numbers, tokens and texts into categories, and encode those.
#include "train/layers/axes.h"
#include "train/layers/vocabulary.h"

static Term encode(LayerCall *call, Term ids, int64_t category_count) {
  const Term depth = term_int(call->sheet, category_count);
  const int rank = term_static_rank(ids);
  if (setting_is(call->settings, "output_mode", "one_hot")) {
    const Term hot = MATH("OneHot(ids, depth, 1.0, 0.0)", ids, depth);
    const bool is_column = rank > 1 && term_dim(ids, -1) == 1;
    return is_column ? term_reshape_after(hot, ids, rank - 1, &SHAPE(category_count)) : hot;
  }
  return MATH(setting_is(call->settings, "output_mode", "count")
                  ? "Sum(OneHot(ids, depth, 1.0, 0.0), -2)"
                  : "Max(OneHot(ids, depth, 1.0, 0.0), -2)",
              ids, depth);
}

static Term category_encoding(LayerCall *call) {
  return encode(call, term_cast(call->x, DT_INT32), setting_int(call->settings, "num_tokens"));
}

static Term discretization(LayerCall *call) {
  const Attr *edges = attrs_find(call->settings, "bin_boundaries");
  const Term bins =
      OP_WITH("Bucketize", ATTRS(floats_attr("boundaries", edges->reals, edges->count)), call->x);
  return setting_is(call->settings, "output_mode", "int")
             ? term_cast(bins, setting_flag(call->settings, "gives_int64") ? DT_INT64 : DT_INT32)
             : encode(call, bins, edges->count + 1);
}

static Term look_up(LayerCall *call, Term tokens) {
  int64_t count;
  const Term indices = layer_look_up(call, tokens, &count);
  return setting_is(call->settings, "output_mode", "int") ? indices : encode(call, indices, count);
}

static Term integer_lookup(LayerCall *call) { return look_up(call, term_cast(call->x, DT_INT64)); }

static Term text_input(LayerCall *call) {
  LAYER_REQUIRE(call, term_type(call->x) == DT_STRING, "the input must be string, but is %s",
                dtype_name(term_type(call->x)));
  return call->x;
}

static Term string_lookup(LayerCall *call) { return look_up(call, text_input(call)); }

static Term standardize(const LayerCall *call, Term texts) {
  const char *steps = setting_text(call->settings, "standardize");
  if (strstr(steps, "lower")) texts = OP("StringLower", texts);
  const Attrs deletion =
      ATTRS(string_attr("pattern", "[!-/:-@\\[-`{-~]"), string_attr("rewrite", ""));
  return strstr(steps, "punctuation") ? OP_WITH("StaticRegexReplace", deletion, texts) : texts;
}

// `places` has the text and the position of each word. Rows are filled up with zeros.
static Term in_rows(LayerCall *call, Term indices, Term places, Term longest) {
  const int64_t length = setting_int(call->settings, "output_sequence_length");
  const Term batch = term_extent(call->x, 0), width = term_int(call->sheet, length);
  const Term rows =
      MATH("SparseToDense(int(places), [batch, Maximum(int(longest), width)], indices, 0)", places,
           batch, longest, width, indices);
  return length ? term_reshape_after(MATH("Slice(rows, [0, 0], [-1, width])", rows, width), call->x,
                                     1, &SHAPE(length))
                : rows;
}

static Term in_bags(LayerCall *call, Term indices, Term places, int64_t index_count) {
  const Term batch = term_cast(term_extent(call->x, 0), DT_INT64),
             width = term_int(call->sheet, index_count);
  const Term cells =
      MATH("SelectV2(indices < width, Unpack(places, num=2, axis=1) * width + indices, -1)",
           indices, width, places);
  const Term counts =
      term_reshape_after(MATH("UnsortedSegmentSum(Fill(shape(cells), 1.0), cells, batch * width)",
                              cells, batch, width),
                         call->x, 1, &SHAPE(index_count));
  return setting_is(call->settings, "output_mode", "count") ? counts
                                                            : MATH("Minimum(counts, 1)", counts);
}

static Term text_vectorization(LayerCall *call) {
  const Term x = text_input(call);
  const int rank = term_static_rank(call->x);
  LAYER_REQUIRE(call, rank == 1 || (rank == 2 && term_dim(x, 1) == 1),
                "the input has shape %s, but needs one text for each sample",
                shape_text(term_static_shape(x)).text);
  const Term places = OP("StringSplitV2", standardize(call, MATH("Reshape(x, [-1])", x)),
                         term_text(call->sheet, ""));
  int64_t count;
  const Term indices = layer_look_up(call, term_output(places, 1), &count),
             extents = term_output(places, 2);
  return setting_is(call->settings, "output_mode", "int")
             ? in_rows(call, indices, places, MATH("extents[1]", extents))
             : in_bags(call, indices, places, count);
}

#define ENCODINGS "'one_hot', 'multi_hot', 'count'"
#define INDICES_OR_ENCODINGS "output_mode: {'int', " ENCODINGS "} = 'int'"
#define TEXT_SETTINGS                                                                          \
  "output_mode: {'int', 'multi_hot', 'count'} = 'int'; output_sequence_length: int >= 0 = 0; " \
  "split: {'whitespace'} = 'whitespace'; "                                                     \
  "standardize: {'lower_and_strip_punctuation', 'lower', 'strip_punctuation', 'none'} = "      \
  "'lower_and_strip_punctuation'"

static const LayerKind kinds[] = {
    {{"CategoryEncoding", "num_tokens: int >= 1; output_mode: {" ENCODINGS "} = 'multi_hot'"},
     category_encoding,
     .flags = LAYER_ANY_TYPE},
    {{"Discretization",
      "bin_boundaries: list(float); " INDICES_OR_ENCODINGS "; gives_int64: bool = false"},
     .call = discretization},
    {{"IntegerLookup", VOCABULARY("int", "", "-1") INDICES_OR_ENCODINGS},
     integer_lookup,
     .flags = LAYER_ANY_TYPE},
    {{"StringLookup", VOCABULARY("string", "", "'[UNK]'") INDICES_OR_ENCODINGS},
     string_lookup,
     .flags = LAYER_ANY_TYPE},
    {{"TextVectorization", VOCABULARY("string", "''", "'[UNK]'") TEXT_SETTINGS},
     text_vectorization,
     .flags = LAYER_ANY_TYPE},
};

LAYER_FAMILY(categories, kinds);
