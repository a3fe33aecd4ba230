// The ops that change the case of letters.
#include <utf8proc.h>

#include "base/shared_library.h"
#include "formats/utf8.h"
#include "ops/text/elements.h"

// clang-format off
#define FUNCTIONS(X) \
  X(utf8proc_tolower) X(utf8proc_toupper) X(utf8proc_category) X(utf8proc_decompose_char)
// clang-format on
SHARED_LIBRARY(UTF8PROC_VERSION_MINOR >= 9 ? "libutf8proc.so.3" : "libutf8proc.so.2", FUNCTIONS)

enum { TO_LOWER, TO_UPPER };
enum {
  REPLACEMENT = 0xfffd,
  DOTTED_CAPITAL_I = 0x130,
  DOT_ABOVE = 0x307,
  CAPITAL_SIGMA = 0x3a3,
  FINAL_SIGMA = 0x3c2
};

// The params tell whether letters beyond ASCII change.
static bool infer_case(OpCall *call) {
  const bool is_unicode = op_attr_is(call, "encoding", "utf-8");
  REQUIRE(call, is_unicode || op_attr_is(call, "encoding", ""),
          "the encoding must be '' or 'utf-8'");
  *NEW_PARAMS(call, bool) = is_unicode;
  return infer_same_shape(call);
}

// Whether a word has a letter with case, after one more character. Marks and the like are skipped.
static bool is_cased_after(int32_t code, bool was_cased, bool *is_skipped) {
  const utf8proc_category_t category = lib.utf8proc_category(code);
  *is_skipped = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
                category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
                category == UTF8PROC_CATEGORY_SK || code == '\'' || code == '.' || code == ':' ||
                code == 0xb7 || code == 0x2019;
  return *is_skipped ? was_cased
                     : category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static int32_t take_character(Bytes *rest) {
  const int32_t code = take_utf8(rest);
  return code == MALFORMED_CHARACTER ? REPLACEMENT : code;
}

static bool starts_cased(Bytes rest) {
  bool is_cased = false;
  for (bool is_skipped = true; is_skipped && rest.size;)
    is_cased = is_cased_after(take_character(&rest), false, &is_skipped);
  return is_cased;
}

static void append_lower(Text *output, Bytes rest) {
  for (bool follows_cased = false, is_skipped; rest.size;) {
    const int32_t code = take_character(&rest);
    const bool is_final = code == CAPITAL_SIGMA && follows_cased && !starts_cased(rest);
    put_utf8(output, is_final ? FINAL_SIGMA : lib.utf8proc_tolower(code));
    if (code == DOTTED_CAPITAL_I) put_utf8(output, DOT_ABOVE);
    follows_cased = is_cased_after(code, follows_cased, &is_skipped);
  }
}

// A small letter that folds into several, such as a ligature, becomes their capitals.
static void append_upper(Text *output, Bytes rest) {
  while (rest.size) {
    const int32_t code = take_character(&rest);
    int32_t parts[4];
    utf8proc_ssize_t count =
        lib.utf8proc_decompose_char(code, parts, COUNT_OF(parts), UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > COUNT_OF(parts) ||
        lib.utf8proc_category(code) == UTF8PROC_CATEGORY_LU) {
      parts[0] = code;
      count = 1;
    }
    for (int i = 0; i < count; i++) put_utf8(output, lib.utf8proc_toupper(parts[i]));
  }
}

static bool change_case(OpCall *call, void *context, Bytes input, Text *output) {
  (void)context;
  text_append(output, input);
  const char first = op_variant(call) == TO_UPPER ? 'a' : 'A';
  char *letters = output->data;
  int all_bits = 0;
  for (size_t i = 0, size = output->size; i < size; i++) {
    all_bits |= letters[i];
    letters[i] = (char)(letters[i] ^ ((uint8_t)(letters[i] - first) < 26 ? 'a' ^ 'A' : 0));
  }
  if (!(all_bits & 0x80) || !*(const bool *)call->params) return true;
  if (!lib_load(call->error)) return false;
  output->size = 0;
  (op_variant(call) == TO_UPPER ? append_upper : append_lower)(output, input);
  return true;
}

static bool run_case(OpCall *call) { return map_strings(call, change_case, NULL); }

static const Op ops[] = {
    {"StringLower(input: string) -> (output: string)", "encoding: string = ''",
     "Turns letters into lower case.", .infer = infer_case, .run = run_case, .variant = TO_LOWER},
    {"StringUpper(input: string) -> (output: string)", "encoding: string = ''",
     "Turns letters into upper case.", .infer = infer_case, .run = run_case, .variant = TO_UPPER},
};
OP_FAMILY(letter_case, ops);
