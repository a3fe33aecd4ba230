// Reads an op's declaration. op.h gives the grammar.
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/macros.h"
#include "graph/op.h"

typedef struct {
  const char *next;
  Arena *arena;
  bool failed;  // Sticky.
} Parser;

static bool check(Parser *parser, bool condition) {
  parser->failed |= !condition;
  return !parser->failed;
}

static bool accept(Parser *parser, const char *token) {
  parser->next += strspn(parser->next, " ");
  const size_t length = strlen(token);
  if (parser->failed || strncmp(parser->next, token, length) != 0) return false;
  parser->next += length;
  return true;
}

static void expect(Parser *parser, const char *token) { check(parser, accept(parser, token)); }

// Whether another item comes before `closer`. Takes the comma between items, or the closer.
static bool has_item(Parser *parser, int items_so_far, const char *closer) {
  if (accept(parser, closer)) return false;
  if (items_so_far) expect(parser, ",");
  return !parser->failed;
}

static Bytes read_word(Parser *parser) {
  parser->next += strspn(parser->next, " ");
  const Bytes word = {parser->next, strcspn(parser->next, " :;,()[]{}*=>'")};
  parser->next += word.size;
  check(parser, word.size > 0);
  return word;
}

static const char *keep(Parser *parser, Bytes text) {
  const char *kept = arena_text(parser->arena, text);
  return check(parser, kept) ? kept : "";
}

static bool word_is(Bytes word, const char *text) { return bytes_equal(word, bytes_of(text)); }

// After the opening quote.
static Bytes read_quoted(Parser *parser) {
  const Bytes text = {parser->next, strcspn(parser->next, "'")};
  parser->next += text.size;
  expect(parser, "'");
  return (Bytes){keep(parser, text), text.size};
}

static int64_t read_int(Parser *parser) {
  char *end;
  const int64_t value = strtoll(parser->next, &end, 10);
  check(parser, end != parser->next);
  parser->next = end;
  return value;
}

// Not strtod, whose decimal point depends on the locale.
static float read_float(Parser *parser) {
  const double sign = accept(parser, "-") ? -1 : 1;
  if (accept(parser, "inf")) return (float)sign * INFINITY;
  double value = (double)read_int(parser);
  if (accept(parser, ".")) {
    const char *first_digit = parser->next;
    const double digits = (double)read_int(parser);
    value += digits / pow(10, (double)(parser->next - first_digit));
  }
  if (accept(parser, "e")) value *= pow(10, (double)read_int(parser));
  return (float)(sign * value);
}

static Shape read_shape(Parser *parser) {
  if (accept(parser, "unknown")) return shape_unknown(UNKNOWN);
  Shape shape = {0};
  expect(parser, "[");
  while (has_item(parser, shape.rank, "]") && check(parser, shape.rank < MAX_RANK)) {
    shape.dims[shape.rank++] = read_int(parser);
  }
  return shape;
}

static DType type_named(Parser *parser, Bytes word) {
  const DType type = dtype_from_name(word);
  check(parser, type != DT_INVALID);
  return type;
}

static void read_item(Parser *parser, AttrKind kind, void *item) {
  switch (kind) {
    case ATTR_STRING:
      expect(parser, "'");
      *(Bytes *)item = read_quoted(parser);
      break;
    case ATTR_INT: *(int64_t *)item = read_int(parser); break;
    case ATTR_FLOAT: *(float *)item = read_float(parser); break;
    case ATTR_BOOL: *(bool *)item = word_is(read_word(parser), "true"); break;
    case ATTR_TYPE: *(DType *)item = type_named(parser, read_word(parser)); break;
    case ATTR_SHAPE: *(Shape *)item = read_shape(parser); break;
    default: check(parser, false);
  }
}

// One more than the separators in the text: room for the items of a list that starts there.
static size_t most_items(const char *text, const char *closers, char separator) {
  size_t count = 1;
  for (; !strchr(closers, *text); text++) count += *text == separator;
  return count;
}

static void read_default(Parser *parser, AttrDef *def) {
  Attr *value = &def->default_value;
  *value = (Attr){.name = def->name, .kind = def->kind, .is_list = def->is_list};
  def->has_default = true;
  if (!def->is_list && def->kind < ATTR_SHAPE) {
    read_item(parser, def->kind, &value->string);
    return;
  }
  const size_t size = attr_item_size(def->kind);
  char *items = arena_alloc(parser->arena, most_items(parser->next, ";", ','), size);
  value->shape = (const void *)items;
  if (!check(parser, items)) return;
  if (!def->is_list) {
    read_item(parser, def->kind, items);
    return;
  }
  for (expect(parser, "["); has_item(parser, value->count, "]"); value->count++) {
    read_item(parser, def->kind, items + (size_t)value->count * size);
  }
}

static DTypeSet types_named(Parser *parser, Bytes word) {
  const DTypeSet real = DTYPES_FLOAT | DTYPES_INTEGER;
  if (word_is(word, "floats")) return DTYPES_FLOAT;
  if (word_is(word, "integers")) return DTYPES_INTEGER;
  if (word_is(word, "realnumbertype")) return real;
  if (word_is(word, "quantizedtype")) return DTYPES_QUANTIZED;
  if (word_is(word, "numbertype")) return real | DTYPES_COMPLEX | DTYPES_QUANTIZED;
  return DTYPE_BIT(type_named(parser, word));
}

// After the opening brace.
static void read_allowed(Parser *parser, AttrDef *def) {
  Array(Bytes) strings = {0};
  for (int count = 0; has_item(parser, count, "}"); count++) {
    if (accept(parser, "'")) {
      check(parser, ARRAY_PUSH(parser->arena, &strings, read_quoted(parser)));
    } else {
      def->allowed_types |= types_named(parser, read_word(parser));
    }
  }
  def->kind = strings.count ? ATTR_STRING : ATTR_TYPE;
  def->allowed_strings = strings.items;
  def->allowed_string_count = strings.count;
}

static void read_kind(Parser *parser, AttrDef *def) {
  if (accept(parser, "{")) {
    read_allowed(parser, def);
    return;
  }
  const Bytes word = read_word(parser);
  for (def->kind = ATTR_STRING; def->kind <= ATTR_FUNCTION; def->kind++) {
    if (word_is(word, attr_kind_name(def->kind))) return;
  }
  def->kind = ATTR_TYPE;
  def->allowed_types = types_named(parser, word);
}

static void read_attrs(Parser *parser, OpDef *op) {
  AttrDef *attrs = ARENA_NEW(parser->arena, AttrDef, most_items(parser->next, "", ';'));
  op->attrs = attrs;
  while (*parser->next && check(parser, attrs)) {
    AttrDef *def = &attrs[op->attr_count++];
    def->name = keep(parser, read_word(parser));
    expect(parser, ":");
    def->is_list = accept(parser, "list(");
    read_kind(parser, def);
    if (def->is_list) expect(parser, ")");
    def->has_minimum = accept(parser, ">=");
    if (def->has_minimum) def->minimum = read_int(parser);
    if (accept(parser, "=")) read_default(parser, def);
    if (*parser->next) expect(parser, ";");
  }
}

static int attr_index(const OpDef *op, Bytes name, AttrKind kind) {
  for (int i = 0; i < op->attr_count; i++) {
    if (op->attrs[i].kind == kind && word_is(name, op->attrs[i].name)) return i;
  }
  return -1;
}

static void read_arg(Parser *parser, const OpDef *op, ArgDef *arg) {
  *arg = (ArgDef){.type_attr = -1, .count_attr = -1, .types_attr = -1};
  arg->name = keep(parser, read_word(parser));
  expect(parser, ":");
  arg->is_ref = accept(parser, "Ref(");
  Bytes word = read_word(parser);
  if (accept(parser, "*")) {
    arg->count_attr = attr_index(op, word, ATTR_INT);
    check(parser, arg->count_attr >= 0);
    word = read_word(parser);
  }
  const int attr = attr_index(op, word, ATTR_TYPE);
  if (attr < 0) {
    arg->type = type_named(parser, word);
  } else {
    *(op->attrs[attr].is_list ? &arg->types_attr : &arg->type_attr) = attr;
  }
  if (arg->is_ref) expect(parser, ")");
}

static const ArgDef *read_args(Parser *parser, const OpDef *op, int *count) {
  expect(parser, "(");
  ArgDef *args = ARENA_NEW(parser->arena, ArgDef, most_items(parser->next, "-", ','));
  while (check(parser, args) && has_item(parser, *count, ")")) {
    read_arg(parser, op, &args[(*count)++]);
  }
  return args;
}

const OpDef *op_parse(const Op *op, Arena *arena, Error *error) {
  Parser parser = {op->attrs ? op->attrs : "", arena, false};
  OpDef def = {.op = *op};
  read_attrs(&parser, &def);
  if (!parser.failed) parser.next = op->signature;
  def.name = keep(&parser, read_word(&parser));
  def.inputs = read_args(&parser, &def, &def.input_count);
  expect(&parser, "->");
  def.outputs = read_args(&parser, &def, &def.output_count);
  if (op_has(&def, OP_TOUCHES_FILES)) {
    OpDef twin = def;
    twin.is_confined = true;
    def.confined_twin = arena_copy(arena, &twin, sizeof twin);
    check(&parser, def.confined_twin);
  }
  const OpDef *kept = arena_copy(arena, &def, sizeof def);
  if (check(&parser, kept && !*parser.next)) return kept;
  error_set(error, CODE_INTERNAL, "cannot read the declaration of %s at \"%s\"", op->signature,
            parser.next);
  return NULL;
}
