// The C names of ops and of their arguments.
#include "op_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "ops/registry.h"

static Name lower_case(Bytes name) {
  Name result = {""};
  size_t size = 0;
  for (size_t i = 0; i < name.size && size < sizeof result.text / 2; i++) {
    const unsigned char *letter = (const unsigned char *)name.data + i;
    const bool starts_word = i && isupper(*letter) && letter[-1] != '_' &&
                             (islower(letter[-1]) || (i + 1 < name.size && islower(letter[1])));
    if (starts_word) result.text[size++] = '_';
    result.text[size++] = (char)tolower(*letter);
  }
  return result;
}

static bool is_among(const char *word, const char *const *words, int count) {
  for (int i = 0; i < count; i++) {
    if (same_text(word, words[i])) return true;
  }
  return false;
}

Name parameter_name(const char *name) {
  static const char *const keywords[] = {
      "auto",  "bool", "case", "class",    "complex", "const",  "default", "delete",   "double",
      "float", "int",  "new",  "operator", "scope",   "signed", "switch",  "template", "this"};
  Name result = lower_case(bytes_of(name));
  if (is_among(result.text, keywords, COUNT_OF(keywords))) result.text[strlen(result.text)] = '_';
  return result;
}

// Splits off a suffix such as "V2". With none the version is 1, and an explicit V1 is older still.
static Bytes family_name(const char *name, long *version) {
  const char *mark = strrchr(name, 'V');
  const bool has_version = mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
  *version = has_version ? strtol(mark + 1, NULL, 10) : 1;
  if (has_version && *version == 1) *version = 0;
  return (Bytes){name, has_version ? (size_t)(mark - name) : strlen(name)};
}

static bool is_newest(Bytes family, long version) {
  for (int i = 0; i < op_count(); i++) {
    long other;
    if (bytes_equal(family, family_name(op_at(i)->name, &other)) && other > version) return false;
  }
  return true;
}

Name function_name(const OpDef *def) {
  static const char *const compounds[] = {"arg_max", "arg_min", "mat_mul", "lin_space"};
  static const char *const taken[] = {"print", "variable"};  // By the rest of the API.
  long version;
  const Bytes family = family_name(def->name, &version);
  Name words = lower_case(family), result;
  for (int i = 0; i < COUNT_OF(compounds); i++) {
    char *found = strstr(words.text, compounds[i]), *gap = found ? strchr(found, '_') : NULL;
    if (gap) memmove(gap, gap + 1, strlen(gap));
  }
  const char *suffix = same_text(words.text, "shape")                 ? "_of"
                       : is_among(words.text, taken, COUNT_OF(taken)) ? "_op"
                                                                      : "";
  snprintf(result.text, sizeof result.text,
           is_newest(family, version) ? "beck_%.80s%s" : "beck_%.80s%s_v%ld", words.text, suffix,
           MAX(version, 1));
  return result;
}
