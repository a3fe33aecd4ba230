// Regular expressions. Like RE2, PCRE2 prefers the leftmost match and then the first alternative,
// so only a few spellings need translating.
#include "formats/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/shared_library.h"
#include "formats/utf8.h"

// clang-format off
#define FUNCTIONS(X) \
  X(pcre2_compile_8) X(pcre2_jit_compile_8) X(pcre2_code_free_8) X(pcre2_match_8) \
  X(pcre2_match_data_create_from_pattern_8) X(pcre2_match_data_free_8) \
  X(pcre2_get_ovector_pointer_8) X(pcre2_get_ovector_count_8) X(pcre2_get_error_message_8) \
  X(pcre2_jit_match_8) X(pcre2_pattern_info_8) X(pcre2_match_context_create_8) \
  X(pcre2_match_context_free_8) X(pcre2_set_match_limit_8) X(pcre2_set_heap_limit_8) \
  X(pcre2_set_offset_limit_8)
// clang-format on
SHARED_LIBRARY("libpcre2-8.so.0", FUNCTIONS)

// PCRE2 cannot be interrupted, and limits only the steps from each start. So a search tries a
// window of starts at a time, and one whose starts take many steps is narrowed.
enum { WIDEST_WINDOW = 4096, NARROWING = 16, NARROWEST_WINDOW = 1 };
enum { MOST_STEPS = 10 * 1000 * 1000, STEPS_FOR_A_WINDOW = 2 * MOST_STEPS };
enum { MOST_HEAP_KIB = 256 << 10 };

// Where a search may be cut into windows.
typedef enum { CUT_NOWHERE, CUT_AT_LINES, CUT_AT_CHARACTERS } Cuts;

struct Regex {
  Object object;
  pcre2_code *code;
  Cuts cuts;
  bool is_whole;
  size_t size;
  char pattern[];
};

static void destroy(Object *object) {
  lib.pcre2_code_free_8(((Regex *)object)->code);
  mem_free(object);
}

static const ObjectKind regex_kind = {"regular expression", .destroy = destroy};

static bool starts_with(Bytes text, const char *start) {
  return bytes_equal((Bytes){text.data, MIN(text.size, strlen(start))}, bytes_of(start));
}

// The length of all up to and including `end`.
static size_t length_through(Bytes text, const char *end) {
  const char *found = memmem(text.data, text.size, end, strlen(end));
  return found ? (size_t)(found - text.data) + strlen(end) : text.size;
}

// Appends PCRE2's spelling of the escape that starts `rest`, and gives its length.
static size_t translate_escape(Bytes rest, bool in_class, Text *output) {
  // To RE2, \v is one character and is no white space.
  static const char *const respelled[][3] = {{"\\v", "\\x0b", "\\x0b"},
                                             {"\\s", "[\\t\\n\\f\\r ]", "\\t\\n\\f\\r "},
                                             {"\\S", "[^\\t\\n\\f\\r ]", "\\x0b\\S"}};
  const bool is_property = starts_with(rest, "\\p{") || starts_with(rest, "\\P{");
  const size_t size = starts_with(rest, "\\Q") ? length_through(rest, "\\E")
                      : is_property            ? length_through(rest, "}")
                                               : MIN(rest.size, 2);
  Bytes spelling = {rest.data, size};
  for (int i = 0; i < COUNT_OF(respelled); i++) {
    if (starts_with(rest, respelled[i][0])) spelling = bytes_of(respelled[i][1 + in_class]);
  }
  const size_t opening = 3U + (is_property && size > 3 && rest.data[3] == '^');
  const Bytes name = is_property ? (Bytes){rest.data + opening, size - opening} : (Bytes){0};
  if (name.size > strlen("Lu}") && !starts_with(name, "Any}")) {
    // A script, without the characters that it shares with others.
    text_format(output, "%.*ssc:", (int)opening, rest.data);
    spelling = name;
  }
  text_append(output, spelling);
  // A hyphen after a set of characters stands for itself.
  if (in_class && size > 1 && size < rest.size && rest.data[size] == '-' &&
      (is_property || (rest.data[1] && strchr("dDsSwW", rest.data[1])))) {
    text_append(output, bytes_of("\\-"));
    return size + 1;
  }
  return size;
}

static void translate(Bytes rest, Text *output) {
  text_append(output, bytes_of("(*LF)"));
  for (bool in_class = false; rest.size;) {
    size_t size = 1;
    if (*rest.data == '\\') {
      size = translate_escape(rest, in_class, output);
    } else {
      if (in_class && starts_with(rest, "[:")) {
        size = length_through(rest, ":]");
      } else if (!in_class && *rest.data == '[') {
        size = starts_with(rest, "[^]") ? 3 : 1U + starts_with(rest, "[]");
        in_class = true;
      } else if (*rest.data == ']') {
        in_class = false;
      } else if (starts_with(rest, "{,")) {
        text_append(output, bytes_of("\\"));
      }
      text_append(output, (Bytes){rest.data, size});
    }
    rest = (Bytes){rest.data + size, rest.size - size};
  }
}

static bool fail(int code, Bytes pattern, const char *what, Error *error) {
  if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) return out_of_memory(error);
  PCRE2_UCHAR reason[200] = "";
  lib.pcre2_get_error_message_8(code, reason, sizeof reason);
  return FAIL(error, CODE_INVALID_ARGUMENT, "the pattern '%.*s' %s: %s",
              (int)MIN(pattern.size, 200), pattern.data, what, (const char *)reason);
}

// A cut must not make PCRE2 try a start that it knows to be useless, as inside what ".*" has
// passed.
static Cuts find_cuts(const pcre2_code *code) {
  enum { STARTS_A_LINE = 2 };
  uint32_t options = 0, first = 0;
  lib.pcre2_pattern_info_8(code, PCRE2_INFO_ALLOPTIONS, &options);
  lib.pcre2_pattern_info_8(code, PCRE2_INFO_FIRSTCODETYPE, &first);
  if (options & PCRE2_ANCHORED) return CUT_NOWHERE;
  return first == STARTS_A_LINE ? CUT_AT_LINES : CUT_AT_CHARACTERS;
}

Regex *regex_compile(Bytes pattern, bool is_whole, Error *error) {
  if (!lib_load(error)) return NULL;
  Text spelled = {0};
  translate(pattern, &spelled);
  Regex *regex = spelled.failed ? NULL : mem_alloc(sizeof *regex + pattern.size);
  int code = PCRE2_ERROR_NOMEMORY;
  PCRE2_SIZE where;
  const uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY |
                           PCRE2_ALT_CIRCUMFLEX | PCRE2_USE_OFFSET_LIMIT |
                           (is_whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
  if (regex)
    regex->code =
        lib.pcre2_compile_8((PCRE2_SPTR)spelled.data, spelled.size, options, &code, &where, NULL);
  text_free(&spelled);
  if (!regex || !regex->code) {
    mem_free(regex);
    fail(code, pattern, "is invalid", error);
    return NULL;
  }
  // Without machine code PCRE2 interprets, and then checks all the rest of the text in each call.
  const bool is_machine_code = lib.pcre2_jit_compile_8(regex->code, PCRE2_JIT_COMPLETE) == 0;
  regex->cuts = is_machine_code ? find_cuts(regex->code) : CUT_NOWHERE;
  object_init(&regex->object, &regex_kind);
  regex->is_whole = is_whole;
  regex->size = pattern.size;
  if (pattern.size) memcpy(regex->pattern, pattern.data, pattern.size);
  return regex;
}

bool regex_is(const Regex *regex, Bytes pattern, bool is_whole) {
  return regex->is_whole == is_whole && bytes_equal(pattern, (Bytes){regex->pattern, regex->size});
}

bool matcher_open(Matcher *matcher, const Regex *regex, Error *error) {
  *matcher = (Matcher){.regex = regex,
                       .groups = lib.pcre2_match_data_create_from_pattern_8(regex->code, NULL),
                       .limits = lib.pcre2_match_context_create_8(NULL)};
  if (!matcher->groups || !matcher->limits) {
    matcher_close(matcher);
    return out_of_memory(error);
  }
  lib.pcre2_set_heap_limit_8(matcher->limits, MOST_HEAP_KIB);
  return true;
}

void matcher_close(Matcher *matcher) {
  lib.pcre2_match_data_free_8(matcher->groups);
  lib.pcre2_match_context_free_8(matcher->limits);
}

// The first cut at or after `at`. The last lies one past the text, since a match may start at its
// end.
static size_t next_cut(Cuts cuts, Bytes text, size_t at) {
  for (; cuts != CUT_NOWHERE && at < text.size; at++) {
    if (cuts == CUT_AT_LINES ? text.data[at - 1] == '\n' : !utf8_is_continuation(text.data[at]))
      return at;
  }
  return text.size + 1;
}

// Short texts all have the same limits, which are then set only once.
static void open_window(Matcher *matcher, Bytes text, size_t start, size_t width) {
  matcher->window_end = next_cut(matcher->regex->cuts, text, start + width);
  const size_t last = matcher->window_end > text.size ? PCRE2_UNSET : matcher->window_end - 1;
  if (last == matcher->last_start && width == matcher->width) return;
  matcher->last_start = last;
  matcher->width = width;
  lib.pcre2_set_offset_limit_8(matcher->limits, last);
  lib.pcre2_set_match_limit_8(matcher->limits,
                              (uint32_t)MIN(STEPS_FOR_A_WINDOW / width, MOST_STEPS));
}

// Tries the window's starts from `start` on, and gives PCRE2's code.
static int try_window(Matcher *matcher, Bytes text, size_t start) {
  const pcre2_code *code = matcher->regex->code;
  const PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
  const int result =
      lib.pcre2_jit_match_8(code, subject, text.size, start, 0, matcher->groups, matcher->limits);
  if (result != PCRE2_ERROR_JIT_STACKLIMIT && result != PCRE2_ERROR_JIT_BADOPTION) return result;
  // The interpreter needs no machine code, and its stack grows on the heap.
  return lib.pcre2_match_8(code, subject, text.size, start, PCRE2_NO_JIT, matcher->groups,
                           matcher->limits);
}

// The first search in a text starts at 0. Later ones go on in its window.
static bool search(Matcher *matcher, Bytes text, size_t start, bool *is_found, Error *error) {
  const Regex *regex = matcher->regex;
  if (!start || start >= matcher->window_end)
    open_window(matcher, text, start,
                regex->cuts == CUT_NOWHERE ? NARROWEST_WINDOW : WIDEST_WINDOW);
  int code;
  for (;;) {
    if (!may_go_on(error)) return false;
    code = try_window(matcher, text, start);
    if (code == PCRE2_ERROR_NOMATCH && matcher->window_end <= text.size) {
      start = matcher->window_end;
      open_window(matcher, text, start, matcher->width);
    } else if (code == PCRE2_ERROR_MATCHLIMIT && matcher->width > NARROWEST_WINDOW) {
      open_window(matcher, text, start, matcher->width / NARROWING);
    } else {
      break;
    }
  }
  *is_found = code >= 0;
  return *is_found || code == PCRE2_ERROR_NOMATCH ||
         fail(code, (Bytes){regex->pattern, regex->size}, "cannot be matched", error);
}

bool matcher_test(Matcher *matcher, Bytes text, bool *matches, Error *error) {
  if (!search(matcher, text, 0, matches, error)) return false;
  // PCRE2 takes each valid stretch of malformed text for a text of its own.
  const PCRE2_SIZE *ends = lib.pcre2_get_ovector_pointer_8(matcher->groups);
  if (*matches && matcher->regex->is_whole) *matches = ends[0] == 0 && ends[1] == text.size;
  return true;
}

static bool append_rewrite(Matcher *matcher, Bytes text, Bytes rewrite, Text *output,
                           Error *error) {
  const PCRE2_SIZE *ends = lib.pcre2_get_ovector_pointer_8(matcher->groups);
  for (size_t i = 0; i < rewrite.size; i++) {
    const bool is_escape = rewrite.data[i] == '\\';
    i += is_escape;
    if (i < rewrite.size && (!is_escape || rewrite.data[i] == '\\')) {
      text_append(output, (Bytes){rewrite.data + i, 1});
      continue;
    }
    const size_t group = i < rewrite.size ? (size_t)(rewrite.data[i] - '0') : SIZE_MAX;
    if (group > 9 || group >= lib.pcre2_get_ovector_count_8(matcher->groups)) {
      return FAIL(
          error, CODE_INVALID_ARGUMENT,
          "a backslash in the rewrite '%.*s' must precede another, or the number of a group",
          (int)MIN(rewrite.size, 200), rewrite.data);
    }
    const PCRE2_SIZE start = ends[2 * group], end = ends[2 * group + 1];
    if (start < end) text_append(output, (Bytes){text.data + start, end - start});
  }
  return true;
}

bool matcher_replace(Matcher *matcher, Bytes text, Bytes rewrite, bool replaces_all, Text *output,
                     Error *error) {
  const PCRE2_SIZE *ends = lib.pcre2_get_ovector_pointer_8(matcher->groups);
  size_t copied = 0, start = 0, last_end = SIZE_MAX;
  for (bool is_found;;) {
    if (!search(matcher, text, start, &is_found, error)) return false;
    if (!is_found || ends[0] < start || ends[1] < ends[0]) break;
    if (ends[1] == last_end) {  // An empty match right after another does not count.
      if (start == text.size) break;
      Bytes rest = {text.data + start, text.size - start};
      take_utf8(&rest);
      start = text.size - rest.size;
      continue;
    }
    text_append(output, (Bytes){text.data + copied, ends[0] - copied});
    if (!append_rewrite(matcher, text, rewrite, output, error)) return false;
    copied = start = last_end = ends[1];
    if (!replaces_all) break;
  }
  text_append(output, (Bytes){text.data + copied, text.size - copied});
  return true;
}
