// The ops on regular expressions.
#include "formats/regex.h"
#include "graph/resources.h"
#include "ops/text/elements.h"
#include "tensor/locked_object.h"

enum { KEPT_PATTERNS = 64 };

// The patterns that a session compiled last.
typedef struct {
  LockedObject head;
  Regex *kept[KEPT_PATTERNS];
  int oldest;
} Patterns;

static void destroy_patterns(Object *object) {
  Patterns *patterns = (Patterns *)object;
  for (int i = 0; i < KEPT_PATTERNS; i++) object_release((Object *)patterns->kept[i]);
  locked_object_free(object);
}

static const LockedKind patterns_kind = {{"set of patterns", .destroy = destroy_patterns},
                                         sizeof(Patterns)};

// Gives a reference.
static Regex *find_regex(OpCall *call, Bytes pattern, bool is_whole) {
  if (!call->host || !call->host->resources) return regex_compile(pattern, is_whole, call->error);
  Patterns *patterns = (Patterns *)resources_get(call->host->resources, &patterns_kind.kind, "", "",
                                                 locked_object_create, &patterns_kind, call->error);
  if (!patterns) return NULL;
  mutex_lock(&patterns->head.lock);
  Regex *regex = NULL;
  for (int i = 0; !regex && i < KEPT_PATTERNS && patterns->kept[i]; i++) {
    if (regex_is(patterns->kept[i], pattern, is_whole)) regex = patterns->kept[i];
  }
  if (!regex) {
    regex = regex_compile(pattern, is_whole, call->error);
    if (regex) {
      object_release((Object *)patterns->kept[patterns->oldest]);
      patterns->kept[patterns->oldest] = regex;
      patterns->oldest = (patterns->oldest + 1) % KEPT_PATTERNS;
    }
  }
  object_retain((Object *)regex);
  mutex_unlock(&patterns->head.lock);
  return regex;
}

typedef struct {
  Bytes pattern, rewrite;
  bool replaces_all;
} PatternParams;

static bool infer_pattern(OpCall *call) {
  PatternParams *params = NEW_PARAMS(call, PatternParams);
  const Attr *pattern = op_attr(call, "pattern"), *rewrite = op_attr(call, "rewrite");
  if (pattern) params->pattern = pattern->string;
  if (rewrite) params->rewrite = rewrite->string;
  params->replaces_all = op_flag(call, "replace_global");
  return scalar_operands(call, 1, call->input_count) && infer_same_shape(call);
}

static bool replace(OpCall *call, void *matcher, Bytes input, Text *output) {
  const PatternParams *params = call->params;
  const Bytes rewrite = call->input_count > 2 ? string_at(call->inputs[2], 0) : params->rewrite;
  return matcher_replace(matcher, input, rewrite, params->replaces_all, output, call->error);
}

static bool test_all(OpCall *call, Matcher *matcher) {
  bool *matches = call->outputs[0].data;
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
    if (!matcher_test(matcher, string_at(call->inputs[0], i), &matches[i], call->error))
      return false;
  }
  return true;
}

static bool run_pattern(OpCall *call) {
  const bool is_test = call->outputs[0].type == DT_BOOL;
  const Bytes pattern = call->input_count > 1 ? string_at(call->inputs[1], 0)
                                              : ((const PatternParams *)call->params)->pattern;
  Regex *regex = find_regex(call, pattern, is_test);
  Matcher matcher;
  bool ok = regex && matcher_open(&matcher, regex, call->error);
  if (ok) {
    ok = is_test ? test_all(call, &matcher) : map_strings(call, replace, &matcher);
    matcher_close(&matcher);
  }
  object_release((Object *)regex);
  return ok;
}

#define FUNCTIONS .infer = infer_pattern, .run = run_pattern, .flags = OP_ANY_RANK

static const Op ops[] = {
    {"RegexFullMatch(input: string, pattern: string) -> (output: bool)", "",
     "Tells which whole strings match a regular expression.", FUNCTIONS},
    {"StaticRegexFullMatch(input: string) -> (output: bool)", "pattern: string",
     "RegexFullMatch with a constant pattern.", FUNCTIONS},
    {"RegexReplace(input: string, pattern: string, rewrite: string) -> (output: string)",
     "replace_global: bool = true", "Replaces the matches of a regular expression.", FUNCTIONS},
    {"StaticRegexReplace(input: string) -> (output: string)",
     "pattern: string; rewrite: string; replace_global: bool = true",
     "RegexReplace with a constant pattern.", FUNCTIONS},
};
OP_FAMILY(patterns, ops);
