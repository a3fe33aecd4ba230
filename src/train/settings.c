// Reads settings from text, and checks them against their declarations.
#include "train/settings.h"

#include <math.h>

#include "base/array.h"
#include "graph/op.h"

#define QUOTES "'\""

typedef struct {
  const char *next;
  Arena *arena;
  bool is_malformed, lacks_memory;
} Reader;

static bool take(Reader *reader, const char *symbols) {
  reader->next += strspn(reader->next, " \n");
  if (!*reader->next || !strchr(symbols, *reader->next)) return false;
  reader->next++;
  return true;
}

static const char *keep(Reader *reader, const char *start, size_t size) {
  const char *text = arena_text(reader->arena, (Bytes){start, size});
  reader->lacks_memory |= !text;
  return text ? text : "";
}

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static int take_digits(Reader *reader, double *value) {
  int count = 0;
  for (; is_digit(*reader->next); count++) *value = *value * 10 + (*reader->next++ - '0');
  return count;
}

static double take_sign(Reader *reader) {
  return take(reader, "+-") && reader->next[-1] == '-' ? -1 : 1;
}

// Not strtod, whose decimal point depends on the locale.
static Attr read_number(Reader *reader) {
  const double sign = take_sign(reader);
  double digits = 0, exponent = 0;
  const int whole = take_digits(reader, &digits);
  const bool has_point = take(reader, ".");
  const int decimals = take_digits(reader, &digits);
  const bool has_exponent = take(reader, "eE");
  const double exponent_sign = has_exponent ? take_sign(reader) : 1;
  reader->is_malformed |= !(whole + decimals) || (has_exponent && !take_digits(reader, &exponent));
  if (!has_point && !has_exponent && digits < 0x1p53)
    return int_attr(NULL, (int64_t)(sign * digits));
  return float_attr(NULL, (float)(sign * digits * pow(10, exponent_sign * exponent - decimals)));
}

static Attr read_list(Reader *reader) {
  Array(int64_t) integers = {0};
  Array(float) reals = {0};
  while (!reader->is_malformed && !reader->lacks_memory && !take(reader, ")]")) {
    const Attr item = read_number(reader);
    const bool is_integer = item.kind == ATTR_INT;
    reader->lacks_memory |=
        !ARRAY_PUSH(reader->arena, &reals, is_integer ? (float)item.integer : item.real) ||
        (is_integer && !ARRAY_PUSH(reader->arena, &integers, item.integer));
    take(reader, ",");
  }
  return integers.count == reals.count ? ints_attr(NULL, integers.items, integers.count)
                                       : floats_attr(NULL, reals.items, reals.count);
}

static bool names_match(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, "_");
    b += strspn(b, "_");
    if (!*a || !*b) return *a == *b;
    if ((*a | 0x20) != (*b | 0x20)) return false;
  }
}

static Attr read_text(Reader *reader) {
  const char *start = reader->next, *end = start;
  for (int depth = 0; *end && (depth || !strchr(",)", *end)); end++) {
    depth += (strchr("([", *end) != NULL) - (strchr(")]", *end) != NULL);
  }
  reader->next = end;
  while (end > start && end[-1] == ' ') end--;
  reader->is_malformed |= end == start;
  const char *text = keep(reader, start, (size_t)(end - start));
  const bool is_true = names_match(text, "true");
  return is_true || names_match(text, "false") ? bool_attr(NULL, is_true) : string_attr(NULL, text);
}

// What follows an opening quote.
static const char *read_quoted(Reader *reader) {
  const char *start = reader->next, *end = strchr(start, start[-1]);
  reader->is_malformed |= !end;
  reader->next = end ? end + 1 : start;
  return keep(reader, start, end ? (size_t)(end - start) : 0);
}

// What follows a list's first opening quote.
static Attr read_quoted_list(Reader *reader) {
  Array(Bytes) texts = {0};
  do {
    const Bytes text = bytes_of(read_quoted(reader));
    reader->lacks_memory |= !ARRAY_PUSH(reader->arena, &texts, text);
  } while (take(reader, ",") && take(reader, QUOTES));
  reader->is_malformed |= !take(reader, ")]");
  return (Attr){NULL, ATTR_STRING, true, texts.count, .strings = texts.items};
}

static Attr read_value(Reader *reader) {
  if (take(reader, "(["))
    return take(reader, QUOTES) ? read_quoted_list(reader) : read_list(reader);
  if (take(reader, QUOTES)) return string_attr(NULL, read_quoted(reader));
  const bool is_number = *reader->next && strchr("+-.0123456789", *reader->next);
  return is_number ? read_number(reader) : read_text(reader);
}

static const char *read_name(Reader *reader) {
  reader->next += strspn(reader->next, " \n");
  const size_t size = strcspn(reader->next, " \n=,()[]'\"");
  reader->next += size;
  return keep(reader, reader->next - size, size);
}

static Attr read_setting(Reader *reader) {
  const char *start = reader->next, *name = read_name(reader);
  const bool is_named = take(reader, "=");
  if (!is_named) reader->next = start;
  Attr setting = read_value(reader);
  setting.name = is_named ? name : NULL;
  return setting;
}

bool settings_parse(const char *text, const char **name, Attrs *given, Arena *arena, Error *error) {
  Reader reader = {.next = text, .arena = arena};
  Array(Attr) all = {0};
  *name = read_name(&reader);
  if (take(&reader, "(") && !take(&reader, ")")) {
    do {
      const Attr setting = read_setting(&reader);
      reader.lacks_memory |= !ARRAY_PUSH(arena, &all, setting);
    } while (!reader.is_malformed && take(&reader, ","));
    reader.is_malformed |= !take(&reader, ")");
  }
  for (int i = 0; i < given->count; i++) {
    reader.lacks_memory |= !ARRAY_PUSH(arena, &all, given->items[i]);
  }
  *given = (Attrs){all.items, all.count};
  if (reader.lacks_memory) return out_of_memory(error);
  return (!reader.is_malformed && !reader.next[strspn(reader.next, " \n")]) ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "cannot read \"%s\" at \"%s\": the form is name(value, key=value)", text,
              reader.next);
}

static bool fit_kind(Attr *setting, const AttrDef *def, Arena *arena) {
  if (def->is_list && !setting->is_list && setting->kind != ATTR_NONE) {
    const void *item = arena_copy(arena, attr_items(setting), attr_item_size(setting->kind));
    *setting = (Attr){setting->name, setting->kind, true, 1, .integers = item};
    if (!item) return false;
  }
  if (def->kind != ATTR_FLOAT || setting->kind != ATTR_INT) return true;
  if (!setting->is_list) {
    *setting = float_attr(setting->name, (float)setting->integer);
    return true;
  }
  float *reals = ARENA_NEW(arena, float, setting->count);
  for (int i = 0; reals && i < setting->count; i++) reals[i] = (float)setting->integers[i];
  *setting = floats_attr(setting->name, reals, setting->count);
  return reals;
}

static const AttrDef *find_declared(const OpDef *def, const char *name, int position,
                                    Error *error) {
  for (int i = 0; i < def->attr_count; i++) {
    if (name ? same_text(name, def->attrs[i].name) : i == position) return &def->attrs[i];
  }
  if (name) {
    error_set(error, CODE_INVALID_ARGUMENT, "there is no setting '%s'", name);
  } else {
    error_set(error, CODE_INVALID_ARGUMENT, "more than %d settings are given", def->attr_count);
  }
  for (int i = 0; i < def->attr_count; i++) {
    error_append(error, "%s%s", i ? ", " : "; the settings are ", def->attrs[i].name);
  }
  return NULL;
}

static bool bind(const char *declaration, Attrs given, Attrs *bound, Arena *arena, Error *error) {
  const OpDef *def =
      op_parse(&(Op){.signature = "Settings() -> ()", .attrs = declaration}, arena, error);
  Attr *named = ARENA_COPY(arena, given.items, given.count);
  Attr *all = def ? ARENA_NEW(arena, Attr, def->attr_count) : NULL;
  if (!named || !all) return out_of_memory(error);
  for (int i = 0; i < given.count; i++) {
    const AttrDef *declared = find_declared(def, named[i].name, i, error);
    if (!declared) return false;
    if (attrs_find((Attrs){named, i}, declared->name)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is given twice", declared->name);
    }
    named[i].name = declared->name;
    if (!fit_kind(&named[i], declared, arena)) return out_of_memory(error);
  }
  *bound = (Attrs){all, def->attr_count};
  return op_bind(def, (Attrs){named, given.count}, NULL, 0, all, arena, error) &&
         (attrs_own(bound, arena) || out_of_memory(error));
}

bool settings_bind(const char *owner, const char *declaration, Attrs given, Attrs *bound,
                   Arena *arena, Error *error) {
  if (bind(declaration, given, bound, arena, error)) return true;
  error_add_context(error, "%s", owner);
  return false;
}

bool kind_is_named(const KindHead *kind, const char *name) { return names_match(kind->name, name); }

const void *kind_find(const void *table, int count, size_t row_size, const char *what,
                      const char *name, Error *error) {
  const char *end = (const char *)table + (size_t)count * row_size;
  for (const char *row = table; row < end; row += row_size) {
    if (kind_is_named((const void *)row, name)) return row;
  }
  error_set(error, CODE_NOT_FOUND, "there is no %s '%s'; the choices are", what, name);
  for (const char *row = table; row < end; row += row_size) {
    error_append(error, " %s", ((const KindHead *)(const void *)row)->name);
  }
  return NULL;
}

const void *kind_read(const void *table, int count, size_t row_size, const char *what,
                      const char *text, Attrs *bound, Arena *arena, Error *error) {
  const char *name;
  Attrs given = NO_ATTRS;
  const KindHead *kind = settings_parse(text, &name, &given, arena, error)
                             ? kind_find(table, count, row_size, what, name, error)
                             : NULL;
  return kind && settings_bind(kind->name, kind->declaration, given, bound, arena, error) ? kind
                                                                                          : NULL;
}

double setting_real(Attrs settings, const char *name) {
  const float value = attrs_find(settings, name)->real;
  for (int decimals = 0; decimals < 16; decimals++) {
    const double scale = pow(10, decimals), decimal = round(value * scale) / scale;
    if ((float)decimal == value) return decimal;
  }
  return value;
}

bool setting_check_range(Attrs settings, const char *name, double lowest, double highest,
                         Error *error) {
  const double value = setting_real(settings, name);
  return (value >= lowest && value <= highest) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is %g, but must be from %g to %g", name, value,
              lowest, highest);
}
