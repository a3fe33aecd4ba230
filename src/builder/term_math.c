// Reads the formulas of MATH, and applies each op as it comes.
#include <ctype.h>

#include "base/macros.h"
#include "builder/term.h"
#include "ops/registry.h"

enum { MOST_ARGUMENTS = 10, MOST_ATTRS = 2 * MOST_ARGUMENTS };

typedef struct {
  Sheet *sheet;
  const char *formula, *next, *names;
  Terms terms;
  Attrs attrs;
} Reader;

typedef struct {
  Term inputs[MOST_ARGUMENTS];
  Attr attrs[MOST_ATTRS];
  int input_count, attr_count;
} Arguments;

static Term read_formula(Reader *reader);

static Term malformed(const Reader *reader) {
  return SHEET_FAIL(reader->sheet, CODE_INTERNAL, "the formula '%s' is wrong before '%s'",
                    reader->formula, reader->next);
}

static char peek(Reader *reader) {
  while (*reader->next == ' ') reader->next++;
  return *reader->next;
}

static bool take(Reader *reader, const char *symbol) {
  if (peek(reader) != *symbol || strncmp(reader->next, symbol, strlen(symbol)) != 0) return false;
  reader->next += strlen(symbol);
  return true;
}

static Term expect(Reader *reader, const char *symbol, Term result) {
  return take(reader, symbol) ? result : malformed(reader);
}

static Bytes word_at(const char *text) {
  size_t size = 0;
  while (isalnum((unsigned char)text[size]) || text[size] == '_') size++;
  return (Bytes){text, size};
}

static const char *take_word(Reader *reader) {
  const Bytes word = word_at(reader->next);
  reader->next += word.size;
  char *text = SHEET_NEW(reader->sheet, char, word.size + 1);
  return text ? memcpy(text, word.data, word.size) : "";
}

// Appends digits to `value`, and gives their number. strtod would heed the host's locale.
static int take_digits(Reader *reader, int64_t *value) {
  int count = 0;
  for (; isdigit((unsigned char)*reader->next); count++)
    *value = *value * 10 + (*reader->next++ - '0');
  return count;
}

static Term read_number(Reader *reader, int sign) {
  int64_t digits = 0, exponent = 0;
  take_digits(reader, &digits);
  if (*reader->next != '.' && *reader->next != 'e') return term_int(reader->sheet, sign * digits);
  const int decimals = take(reader, ".") ? take_digits(reader, &digits) : 0;
  if (take(reader, "e-")) take_digits(reader, &exponent);
  double divisor = 1;
  for (int64_t i = 0; i < exponent + decimals; i++) divisor *= 10;
  return term_real(reader->sheet, sign * (double)digits / divisor);
}

static Attr read_attr(Reader *reader) {
  const char *name = take_word(reader);
  take(reader, "=");
  if (take(reader, "true")) return bool_attr(name, true);
  if (take(reader, "false")) return bool_attr(name, false);
  const int sign = take(reader, "-") ? -1 : 1;
  int64_t value = 0;
  take_digits(reader, &value);
  return int_attr(name, sign * value);
}

static bool follows_from_inputs(const OpDef *def, int attr) {
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    if (arg->type_attr == attr || arg->count_attr == attr || arg->types_attr == attr) return true;
  }
  return false;
}

// An attribute that was spelled out before them comes first, and so wins.
static void pass_attrs_on(const Reader *reader, const char *op, Arguments *arguments) {
  const OpDef *def = op_find(bytes_of(op));
  for (int i = 0; def && i < def->attr_count && arguments->attr_count < MOST_ATTRS; i++) {
    const Attr *attr = attrs_find(reader->attrs, def->attrs[i].name);
    if (attr && !follows_from_inputs(def, i)) arguments->attrs[arguments->attr_count++] = *attr;
  }
}

static bool read_arguments(Reader *reader, const char *op, const char *closer,
                           Arguments *arguments) {
  arguments->input_count = arguments->attr_count = 0;
  do {
    peek(reader);
    const char *after_word = reader->next + word_at(reader->next).size;
    if (take(reader, "...")) {
      pass_attrs_on(reader, op, arguments);
    } else if (after_word[0] == '=' && after_word[1] != '=') {
      arguments->attrs[arguments->attr_count++] = read_attr(reader);
    } else {
      arguments->inputs[arguments->input_count++] = read_formula(reader);
    }
  } while (arguments->input_count + arguments->attr_count < MOST_ARGUMENTS && take(reader, ","));
  return take(reader, closer) && arguments->input_count;
}

// A list of integers is a literal too. NULL for any other.
static Term literal_list(Sheet *sheet, const Arguments *items) {
  int64_t values[MOST_ARGUMENTS];
  for (int i = 0; i < items->input_count; i++) {
    const Operand *item = &items->inputs[i]->operand;
    if (!item->is_literal || item->tensor.type != DT_INT32 || item->tensor.shape.rank) return NULL;
    values[i] = tensor_int(&item->tensor, 0);
  }
  return term_ints(sheet, values, items->input_count);
}

static Term read_call(Reader *reader, const char *name, const char *closer) {
  Arguments given;
  if (!read_arguments(reader, name, closer, &given)) return malformed(reader);
  const Term first = given.inputs[0], last = given.inputs[given.input_count - 1];
  if (same_text(name, "shape")) return term_shape(first);
  if (same_text(name, "size")) return term_size(first);
  if (same_text(name, "rank")) return term_rank(first);
  if (same_text(name, "conj")) return term_conjugate(first);
  if (same_text(name, "int")) return term_cast(first, DT_INT32);
  if (same_text(name, "cast")) return term_cast(first, term_type(last));
  const Term list = *closer == ']' ? literal_list(reader->sheet, &given) : NULL;
  if (list) return list;
  const Term result = term_apply(reader->sheet, name, (Terms){given.inputs, given.input_count},
                                 (Attrs){given.attrs, given.attr_count});
  int64_t output = 0;
  if (take(reader, ".")) take_digits(reader, &output);
  return term_output(result, (int)output);
}

static Term read_variable(Reader *reader) {
  const Bytes word = word_at(reader->next);
  reader->next += word.size;
  const char *name = reader->names;
  for (int i = 0; i < reader->terms.count; i++) {
    const Bytes candidate = word_at(name += strspn(name, ", "));
    if (bytes_equal(word, candidate) && reader->terms.items[i]) return reader->terms.items[i];
    name += candidate.size;
  }
  return malformed(reader);
}

static Term read_primary(Reader *reader) {
  if (reader->sheet->has_failed) return &reader->sheet->failure;
  if (take(reader, "(")) return expect(reader, ")", read_formula(reader));
  if (take(reader, "[")) return read_call(reader, "Pack", "]");
  if (isdigit((unsigned char)*reader->next)) return read_number(reader, 1);
  if (reader->next[word_at(reader->next).size] != '(') return read_variable(reader);
  const char *name = take_word(reader);
  take(reader, "(");
  return read_call(reader, name, ")");
}

static Term as_bound(Sheet *sheet, Term index) {
  if (index && !index->operand.is_literal) return OP("Pack", index);
  return term_ints(sheet, &(int64_t){index ? tensor_int(term_tensor(index), 0) : 0}, 1);
}

static Term read_part(Reader *reader, Term whole) {
  Sheet *sheet = reader->sheet;
  const Term begin = peek(reader) == ':' ? NULL : read_formula(reader);
  const bool is_range = take(reader, ":");
  const Term end = !is_range || peek(reader) == ']' ? NULL : read_formula(reader);
  const Term first = as_bound(sheet, begin), last = as_bound(sheet, end);
  const Attrs masks = ATTRS(int_attr("begin_mask", !begin), int_attr("end_mask", is_range && !end),
                            int_attr("shrink_axis_mask", !is_range));
  const Term step = term_ints(sheet, &(int64_t){1}, 1);
  return expect(reader, "]", OP_WITH("StridedSlice", masks, whole, first, last, step));
}

static Term read_factor(Reader *reader) {
  if (take(reader, "-")) {
    return isdigit((unsigned char)*reader->next) ? read_number(reader, -1)
                                                 : OP("Neg", read_factor(reader));
  }
  Term term = read_primary(reader);
  while (take(reader, "[")) term = read_part(reader, term);
  return term;
}

static const struct {
  const char *symbol, *op;
  int strength;
} operators[] = {{"*", "Mul", 2},      {"/", "RealDiv", 2},    {"+", "AddV2", 1},
                 {"-", "Sub", 1},      {"<=", "LessEqual", 0}, {">=", "GreaterEqual", 0},
                 {"<", "Less", 0},     {">", "Greater", 0},    {"==", "Equal", 0},
                 {"!=", "NotEqual", 0}};

// Reads on while the operators bind at least this strongly.
static Term read_operations(Reader *reader, int strength) {
  Term left = read_factor(reader);
  for (int i = 0; i < COUNT_OF(operators) && operators[i].strength >= strength;) {
    if (!take(reader, operators[i].symbol)) {
      i++;
      continue;
    }
    left = OP(operators[i].op, left, read_operations(reader, operators[i].strength + 1));
    i = 0;
  }
  return left;
}

static Term read_formula(Reader *reader) { return read_operations(reader, 0); }

Term term_math(const char *formula, const char *names, Terms terms, Attrs attrs) {
  Reader reader = {terms.items[0]->sheet, formula, formula, names, terms, attrs};
  const Term result = read_formula(&reader);
  return peek(&reader) ? malformed(&reader) : result;
}
