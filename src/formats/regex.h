// Regular expressions in RE2's syntax, on UTF-8. PCRE2 runs them, and loads on first use.
#pragma once

#include "base/text.h"
#include "tensor/object.h"

// A compiled pattern, for any number of threads. Release it as an Object.
typedef struct Regex Regex;

// One that must match a whole text when `is_whole`.
Regex *regex_compile(Bytes pattern, bool is_whole, Error *error);

bool regex_is(const Regex *regex, Bytes pattern, bool is_whole);

// One thread's working memory for a pattern.
typedef struct {
  const Regex *regex;
  void *groups, *limits;
  size_t window_end, last_start, width;  // Of the starts that `limits` allows.
} Matcher;

bool matcher_open(Matcher *matcher, const Regex *regex, Error *error);
void matcher_close(Matcher *matcher);

// Both fail, rather than take very long, on a pattern that backtracks without end.
bool matcher_test(Matcher *matcher, Bytes text, bool *matches, Error *error);

// Appends the text, with its first match or all of them replaced. In `rewrite`, \0 to \9 stand for
// groups and \\ for a backslash.
bool matcher_replace(Matcher *matcher, Bytes text, Bytes rewrite, bool replaces_all, Text *output,
                     Error *error);
