// Reads Einsum equations and plans their work. Clients such as tfjs-node recognise the errors by
// TensorFlow's first words for them.
#include "ops/reduction/contraction.h"

#include <inttypes.h>
#include <limits.h>

#include "base/macros.h"

// Stands for an axis of one element that an ellipsis broadcasts.
enum { UNIT_LABEL = 0 };

#define REFUSE(parser, ...) FAIL((parser)->error, CODE_INVALID_ARGUMENT, __VA_ARGS__)

typedef struct {
  Contraction *plan;
  Error *error;
  int label_count;
  uint8_t letter_labels[UCHAR_MAX + 1];  // 0 until a letter is seen.
  Labels ellipsis;                       // From the last axis that it covers, backwards.
} Parser;

int labels_find(const Labels *labels, int label) {
  for (int i = 0; i < labels->count; i++) {
    if (labels->items[i] == label) return i;
  }
  return -1;
}

bool labels_equal(const Labels *a, const Labels *b) {
  return a->count == b->count && memcmp(a->items, b->items, (size_t)a->count) == 0;
}

Shape labels_shape(const Contraction *plan, const Labels *labels) {
  Shape shape = {.rank = labels->count};
  for (int i = 0; i < labels->count; i++) shape.dims[i] = plan->sizes[labels->items[i]];
  return shape;
}

static void push(Labels *labels, uint8_t label) { labels->items[labels->count++] = label; }

static uint8_t new_label(Parser *parser, int64_t size) {
  parser->plan->sizes[parser->label_count] = size;
  return (uint8_t)parser->label_count++;
}

// The letters of one subscript, before and after its ellipsis.
typedef struct {
  Bytes before, after;
  bool has_ellipsis;
} Subscript;

static bool read_subscript(Parser *parser, Bytes text, Subscript *subscript) {
  const char *dots = memmem(text.data, text.size, "...", 3), *end = text.data + text.size;
  *subscript = (Subscript){text, {end, 0}, dots != NULL};
  if (dots) {
    subscript->before.size = (size_t)(dots - text.data);
    subscript->after = (Bytes){dots + 3, (size_t)(end - dots - 3)};
  }
  if (memchr(subscript->before.data, '.', subscript->before.size) ||
      memchr(subscript->after.data, '.', subscript->after.size)) {
    return REFUSE(parser, "the dots in '%.*s' must form one ellipsis", (int)text.size, text.data);
  }
  return true;
}

static bool refuse_axis(Parser *parser, char letter, int64_t size, const Shape *shape, int axis) {
  error_set(parser->error, CODE_INVALID_ARGUMENT,
            "the label '%c' needs dimension %" PRId64 " at axis %d of the input shaped ", letter,
            size, axis);
  for (int i = 0; i < shape->rank; i++) {
    error_append(parser->error, "%c%" PRId64, i ? ',' : '[', shape->dims[i]);
  }
  error_append(parser->error, "]");
  return false;
}

static bool label_letters(Parser *parser, Bytes letters, const Shape *shape, Labels *labels) {
  for (size_t i = 0; i < letters.size; i++) {
    const int64_t dim = shape->dims[labels->count];
    uint8_t *label = &parser->letter_labels[(uint8_t)letters.data[i]];
    if (!*label) *label = new_label(parser, dim);
    int64_t *size = &parser->plan->sizes[*label];
    if (!dims_compatible(*size, dim)) {
      return refuse_axis(parser, letters.data[i], *size, shape, labels->count);
    }
    *size = MAX(*size, dim);
    push(labels, *label);
  }
  return true;
}

static bool label_ellipsis(Parser *parser, int count, const Shape *shape, Labels *labels) {
  while (parser->ellipsis.count < count) push(&parser->ellipsis, new_label(parser, 1));
  for (int from_end = count - 1; from_end >= 0; from_end--) {
    const int64_t dim = shape->dims[labels->count];
    const uint8_t label = parser->ellipsis.items[from_end];
    int64_t *size = &parser->plan->sizes[label];
    if (dim != 1 && *size != 1 && !dims_compatible(*size, dim)) {
      return REFUSE(parser,
                    "the ellipses cover axes of sizes %" PRId64 " and %" PRId64
                    ", which do not broadcast",
                    *size, dim);
    }
    if (dim != 1) *size = *size == 1 ? dim : MAX(*size, dim);
    push(labels, dim == 1 ? UNIT_LABEL : label);
  }
  return true;
}

static bool label_input(Parser *parser, Bytes text, const Shape *shape, Labels *labels) {
  Subscript subscript;
  if (!read_subscript(parser, text, &subscript)) return false;
  const int64_t spare = shape->rank - (int64_t)(subscript.before.size + subscript.after.size);
  if (subscript.has_ellipsis ? spare < 0 : spare != 0) {
    return REFUSE(parser, "the subscript '%.*s' does not fit an input of shape %s", (int)text.size,
                  text.data, shape_text(shape).text);
  }
  return label_letters(parser, subscript.before, shape, labels) &&
         label_ellipsis(parser, (int)spare, shape, labels) &&
         label_letters(parser, subscript.after, shape, labels);
}

static bool find_letters(Parser *parser, Bytes letters, Labels *labels) {
  for (size_t i = 0; i < letters.size; i++) {
    const uint8_t label = parser->letter_labels[(uint8_t)letters.data[i]];
    if (!label) return REFUSE(parser, "the output's label '%c' is in no input", letters.data[i]);
    push(labels, label);
  }
  return true;
}

static bool label_output(Parser *parser, Bytes text, Labels *labels) {
  Subscript subscript;
  if (!read_subscript(parser, text, &subscript)) return false;
  if (parser->ellipsis.count > 0 && !subscript.has_ellipsis) {
    return REFUSE(parser, "the output needs an ellipsis, since the inputs' covers some axes");
  }
  if (subscript.before.size + subscript.after.size + (size_t)parser->ellipsis.count > MAX_RANK) {
    return REFUSE(parser, "the output's rank must be at most %d", MAX_RANK);
  }
  if (!find_letters(parser, subscript.before, labels)) return false;
  for (int i = parser->ellipsis.count - 1; i >= 0; i--) push(labels, parser->ellipsis.items[i]);
  return find_letters(parser, subscript.after, labels);
}

static bool parse(Parser *parser, Bytes equation, const Shape *const *shapes) {
  Contraction *plan = parser->plan;
  const char *next = equation.data, *end = next + equation.size;
  const char *arrow = equation.size > 0 ? memmem(next, equation.size, "->", 2) : NULL;
  if (!arrow || memmem(arrow + 2, (size_t)(end - arrow - 2), "->", 2)) {
    return REFUSE(parser, "Expecting exactly one '->', before the output's subscript");
  }
  int subscripts = 1;
  for (const char *c = next; c < arrow; c++) subscripts += *c == ',';
  if (subscripts != plan->operand_count) {
    return REFUSE(parser, "Expected %d inputs but got: %d", subscripts, plan->operand_count);
  }
  for (int i = 0; i < plan->operand_count; i++) {
    const char *comma = memchr(next, ',', (size_t)(arrow - next)), *stop = comma ? comma : arrow;
    plan->operands[i].input = i;
    const Bytes text = {next, (size_t)(stop - next)};
    if (!label_input(parser, text, shapes[i], &plan->operands[i].given)) return false;
    next = stop + 1;
  }
  return label_output(parser, (Bytes){arrow + 2, (size_t)(end - arrow - 2)}, &plan->output);
}

// Bit `label` is set for each member.
typedef uint64_t LabelSet;

static LabelSet set_of(const Labels *labels) {
  LabelSet set = 0;
  for (int i = 0; i < labels->count; i++) set |= (LabelSet)1 << labels->items[i];
  return set;
}

// The members of `set`, each once, in the order in which `labels` has them.
static Labels pick(const Labels *labels, LabelSet set) {
  Labels picked = {0};
  for (int i = 0; i < labels->count; i++) {
    if (set >> labels->items[i] & 1) push(&picked, labels->items[i]);
    set &= ~((LabelSet)1 << labels->items[i]);
  }
  return picked;
}

static void drop_units(const Contraction *plan, Labels *labels) {
  Labels kept = {0};
  for (int i = 0; i < labels->count; i++) {
    if (plan->sizes[labels->items[i]] != 1) push(&kept, labels->items[i]);
  }
  *labels = kept;
}

static Labels join(Labels first, const Labels *second, const Labels *third) {
  for (int i = 0; i < second->count; i++) push(&first, second->items[i]);
  for (int i = 0; i < third->count; i++) push(&first, third->items[i]);
  return first;
}

static int64_t size_of(const Contraction *plan, const Labels *labels) {
  int64_t size = 1;
  for (int i = 0; i < labels->count; i++) size *= plan->sizes[labels->items[i]];
  return size;
}

// An operand that already holds the transposed matrices stays as it is.
static void arrange(ContractionOperand *operand, const Labels *batch, const Labels *rows,
                    const Labels *columns) {
  const Labels plain = join(*batch, rows, columns), transposed = join(*batch, columns, rows);
  operand->is_transposed =
      !labels_equal(&plain, &operand->summed) && labels_equal(&transposed, &operand->summed);
  operand->arranged = operand->is_transposed ? transposed : plain;
}

static void plan_product(Contraction *plan, int weights) {
  ContractionOperand *left = &plan->operands[0], *right = &plan->operands[1];
  const LabelSet shared = set_of(&left->summed) & set_of(&right->summed);
  const Labels unshared = pick(&plan->output, ~shared);
  const bool columns_come_first =
      (set_of(&left->summed) & ~shared) && labels_find(&right->summed, unshared.items[0]) >= 0;
  if (weights >= 0 ? weights == 0 : columns_come_first) {
    const ContractionOperand first = *left;
    *left = *right;
    *right = first;
  }
  const Labels batch = pick(&left->summed, shared & set_of(&plan->output));
  const Labels depth = pick(&left->summed, shared & ~set_of(&plan->output));
  const Labels rows = pick(&left->summed, ~shared);
  const Labels columns = pick(&unshared, set_of(&right->summed));
  arrange(left, &batch, &rows, &depth);
  arrange(right, &batch, &depth, &columns);
  plan->result = join(batch, &rows, &columns);
  plan->batch = size_of(plan, &batch);
  plan->rows = size_of(plan, &rows);
  plan->depth = size_of(plan, &depth);
  plan->columns = size_of(plan, &columns);
}

bool contraction_plan(Contraction *plan, Shape *output_shape, Bytes equation,
                      const Shape *const *shapes, int count, int weights, Error *error) {
  *plan = (Contraction){.sizes[UNIT_LABEL] = 1, .operand_count = count};
  Parser parser = {.plan = plan, .error = error, .label_count = 1};
  if (count > 2) return REFUSE(&parser, "Expecting 1 or 2 inputs, not %d", count);
  if (!parse(&parser, equation, shapes)) return false;
  *output_shape = labels_shape(plan, &plan->output);
  if (!shape_check_size(output_shape, error)) return false;
  for (int i = 0; i < count; i++) {
    if (shape_count(shapes[i]) <= 0) return true;
  }
  drop_units(plan, &plan->output);
  for (int i = 0; i < count; i++) {
    ContractionOperand *operand = &plan->operands[i];
    drop_units(plan, &operand->given);
    operand->diagonal = pick(&operand->given, UINT64_MAX);
    operand->arranged = operand->summed =
        pick(&operand->given, set_of(&plan->output) | set_of(&plan->operands[1 - i].given));
  }
  plan->result = plan->operands[0].summed;
  if (count == 2) plan_product(plan, weights);
  return true;
}
