// A search among sorted keys. An integer is its own key. A text's is 63 bits of its fingerprint,
// which another text shares by a chance too small to matter.
#include "train/layers/vocabulary.h"

#include <stdlib.h>

#include "base/macros.h"
#include "builder/term_control.h"
#include "formats/fingerprint.h"
#include "train/layers/axes.h"

typedef struct {
  int64_t key, index;
} Entry;

typedef struct {
  LayerCall *call;
  Fingerprint fingerprint;  // NULL for integers.
  const Attr *tokens, *mask, *unknown;
  int64_t first_unknown, unknown_count;  // The indices of what the vocabulary lacks.
} Vocabulary;

static int64_t key_at(const Vocabulary *vocabulary, const Attr *list, int place) {
  if (!vocabulary->fingerprint) return list->integers[place];
  const Bytes text = list->strings[place];
  return (int64_t)(vocabulary->fingerprint(text.data, text.size) % INT64_MAX);
}

// A vocabulary may start with the mask token and the unknown one, as Keras saves it.
static int count_special(const Vocabulary *vocabulary) {
  const int64_t count = vocabulary->first_unknown + vocabulary->unknown_count;
  if (count > vocabulary->tokens->count) return 0;
  for (int i = 0; i < count; i++) {
    const Attr *special = i < vocabulary->first_unknown ? vocabulary->mask : vocabulary->unknown;
    if (!special->count ||
        key_at(vocabulary, vocabulary->tokens, i) != key_at(vocabulary, special, 0))
      return 0;
  }
  return (int)count;
}

static int compare_entries(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return (a->key > b->key) - (a->key < b->key);
}

// Rows of a key and an index, in order. The last ends every search, and has the index -1.
static Term sorted_entries(const Vocabulary *vocabulary, int64_t mask_index) {
  LayerCall *call = vocabulary->call;
  Entry *entries = SHEET_NEW(call->sheet, Entry, (int64_t)vocabulary->tokens->count + 2);
  if (!entries) return &call->sheet->failure;
  int64_t count = 0, index = vocabulary->first_unknown + vocabulary->unknown_count;
  for (int i = count_special(vocabulary); i < vocabulary->tokens->count; i++)
    entries[count++] = (Entry){key_at(vocabulary, vocabulary->tokens, i), index++};
  if (vocabulary->mask->count)
    entries[count++] = (Entry){key_at(vocabulary, vocabulary->mask, 0), mask_index};
  qsort(entries, (size_t)count, sizeof *entries, compare_entries);
  for (int64_t i = 1; i < count; i++)
    LAYER_REQUIRE(call, entries[i - 1].key != entries[i].key,
                  "the vocabulary has a token twice, or the mask token");
  entries[count++] = (Entry){INT64_MAX, -1};
  return term_of_tensor(call->sheet, &(Tensor){DT_INT64, entries, NULL, SHAPE(count, 2)});
}

static Term hash_buckets(Term texts, int64_t count) {
  return OP_WITH("StringToHashBucketFast", ATTRS(int_attr("num_buckets", count)), texts);
}

// -1 for a token that is not listed.
static Term search(const Vocabulary *vocabulary, Term tokens, int64_t mask_index) {
  const Term entries = sorted_entries(vocabulary, mask_index);
  const Term keys = MATH("Unpack(entries, num=2, axis=1)", entries), indices = term_output(keys, 1);
  const Term wanted = vocabulary->fingerprint ? hash_buckets(tokens, INT64_MAX) : tokens;
  const Term places =
      MATH("Reshape(LowerBound([keys], Reshape(wanted, [1, -1])), shape(wanted))", keys, wanted);
  return MATH("SelectV2(GatherV2(keys, places, 0) == wanted, GatherV2(indices, places, 0), -1)",
              keys, places, wanted, indices);
}

static Term with_unknown(const Vocabulary *vocabulary, Term tokens, Term found) {
  const int64_t count = vocabulary->unknown_count;
  if (!count) {
    return term_asserting(found, MATH("All(Reshape(found >= 0, [-1]), 0)", found),
                          "a token is not in the vocabulary, and num_oov_indices is 0");
  }
  Term index = term_int(found->sheet, vocabulary->first_unknown);
  if (count > 1) {
    const bool hashes = setting_is(vocabulary->call->settings, "oov_method", "farmhash");
    const Term bucket = vocabulary->fingerprint ? hash_buckets(tokens, count)
                        : hashes                ? hash_buckets(OP("AsString", tokens), count)
                                 : OP("FloorMod", tokens, term_int(found->sheet, count));
    index = OP("AddV2", bucket, index);
  }
  return MATH("SelectV2(found < 0, index, found)", found, index);
}

Term layer_look_up(LayerCall *call, Term tokens, int64_t *index_count) {
  const Attrs settings = call->settings;
  Vocabulary vocabulary = {call, .tokens = attrs_find(settings, "vocabulary"),
                           .mask = attrs_find(settings, "mask_token"),
                           .unknown = attrs_find(settings, "oov_token"),
                           .unknown_count = setting_int(settings, "num_oov_indices")};
  const bool gives_indices = setting_is(settings, "output_mode", "int");
  vocabulary.first_unknown = gives_indices && vocabulary.mask->count;
  *index_count = 1;
  LAYER_REQUIRE(call, vocabulary.unknown_count <= INT32_MAX, "'num_oov_indices' is too large");
  if (call->sheet->has_failed) return tokens;
  if (term_type(tokens) == DT_STRING) {
    vocabulary.fingerprint = farmhash_load(call->sheet->error);
    if (!sheet_check(call->sheet, vocabulary.fingerprint)) return tokens;
  }
  // A loader connects the layer with the size alone, and sets the tokens later.
  const int64_t stated = setting_int(settings, "vocabulary_size");
  const int64_t size = vocabulary.first_unknown + vocabulary.unknown_count +
                       vocabulary.tokens->count - count_special(&vocabulary);
  LAYER_REQUIRE(call, !stated || !vocabulary.tokens->count || stated == size,
                "the vocabulary has %lld entries, but 'vocabulary_size' is %lld", (long long)size,
                (long long)stated);
  *index_count =
      MAX(size, setting_flag(settings, "pad_to_max_tokens") ? setting_int(settings, "max_tokens")
                                                            : stated);
  return with_unknown(&vocabulary, tokens,
                      search(&vocabulary, tokens, gives_indices ? 0 : *index_count));
}
