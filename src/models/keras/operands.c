// Turns the arguments in a Keras file into terms.
#include "models/keras/operands.h"

#include "models/keras/import.h"

static Term not_understood(Sheet *sheet) {
  return SHEET_FAIL(sheet, CODE_UNIMPLEMENTED,
                    "an argument is of a kind that is not supported: " WAY_OUT);
}

// Whether it is numbers in lists of this shape.
static bool is_array(const Config *config, const Shape *shape, int axis, bool *has_reals) {
  *has_reals |= config->kind == CONFIG_REAL;
  if (axis == shape->rank) return config_is_number(config);
  bool fits = !config->input && config->kind == CONFIG_LIST && config->count == shape->dims[axis];
  for (int i = 0; fits && i < config->count; i++)
    fits = is_array(&config->items[i], shape, axis + 1, has_reals);
  return fits;
}

static void store_numbers(const Config *config, const Tensor *tensor, int64_t *next) {
  for (int i = 0; i < config->count; i++) store_numbers(&config->items[i], tensor, next);
  if (config->kind == CONFIG_LIST) return;
  if (tensor->type == DT_INT64) {
    ((int64_t *)tensor->data)[(*next)++] = config->integer;
  } else {
    ((double *)tensor->data)[(*next)++] = config->real;
  }
}

// Sets the type and shape. False unless it is an array of numbers.
static bool as_array(const Config *config, Tensor *array) {
  Tensor numbers = {0};
  for (const Config *item = config; item->kind == CONFIG_LIST && numbers.shape.rank < MAX_RANK;
       item = config_at(item, 0)) {
    numbers.shape.dims[numbers.shape.rank++] = item->count;
  }
  bool has_reals = false;
  if (!is_array(config, &numbers.shape, 0, &has_reals)) return false;
  numbers.type = has_reals ? DT_DOUBLE : DT_INT64;
  *array = numbers;
  return true;
}

static Term array_literal(Sheet *sheet, const Config *config, Tensor numbers) {
  numbers.data = SHEET_NEW(sheet, int64_t, tensor_count(&numbers));
  if (!numbers.data) return &sheet->failure;
  store_numbers(config, &numbers, &(int64_t){0});
  Operand literal = {0};
  if (!sheet_check(sheet, operand_literal(&literal, &numbers, sheet->error)))
    return &sheet->failure;
  const Term term = term_of(sheet, &literal);
  operand_release(&literal);
  return term;
}

Term term_of_config(LayerCall *call, const Config *config) {
  Sheet *sheet = call->sheet;
  if (config->input > call->inputs.count) return not_understood(sheet);
  if (config->input) return call->inputs.items[config->input - 1].value;
  if (config->kind == CONFIG_FLAG) return term_cast(term_int(sheet, config->integer), DT_BOOL);
  Tensor numbers;
  if (as_array(config, &numbers)) return array_literal(sheet, config, numbers);
  Term *items = terms_create(sheet, config->count);
  if (!items) return &sheet->failure;
  if (config->kind != CONFIG_LIST) return not_understood(sheet);
  for (int i = 0; i < config->count; i++) items[i] = term_of_config(call, &config->items[i]);
  return term_apply(sheet, "Pack", (Terms){items, config->count}, NO_ATTRS);
}

Term term_at_key(LayerCall *call, Term x, const Config *key) {
  Sheet *sheet = call->sheet;
  const bool is_list = key->kind == CONFIG_LIST && !key->input;
  const int count = is_list ? key->count : 1;
  if (count > MAX_RANK) return not_understood(sheet);
  static const char *const fields[] = {"start", "stop", "step"};
  Term bounds[3][MAX_RANK];
  int64_t open[3] = {0}, ellipses = 0, new_axes = 0, shrunk = 0;
  for (int i = 0; i < count; i++) {
    const Config *item = is_list ? &key->items[i] : key;
    const Config *slice = config_get(item, "class_name")->kind ? config_get(item, "config") : item;
    if (item->input) return not_understood(sheet);
    for (int f = 0; f < 3; f++) {
      const Config *bound = config_get(slice, fields[f]);
      bounds[f][i] = bound->kind ? term_of_config(call, bound) : term_int(sheet, 1);
      open[f] |= (int64_t)(item->kind == CONFIG_MAP && !bound->kind) << i;
    }
    if (same_text(config_text(item, "class_name"), "__ellipsis__")) {
      ellipses |= 1 << i;
    } else if (!item->kind) {
      new_axes |= 1 << i;
    } else if (item->kind == CONFIG_INTEGER) {
      shrunk |= 1 << i;
      bounds[0][i] = term_int(sheet, item->integer);
    } else if (item->kind != CONFIG_MAP) {
      return not_understood(sheet);
    }
  }
  Term packed[3];
  for (int f = 0; f < 3; f++)
    packed[f] = term_apply(sheet, "Pack", (Terms){bounds[f], count}, NO_ATTRS);
  const Attrs masks =
      ATTRS(int_attr("begin_mask", open[0]), int_attr("end_mask", open[1]),
            int_attr("ellipsis_mask", ellipses), int_attr("new_axis_mask", new_axes),
            int_attr("shrink_axis_mask", shrunk));
  return OP_WITH("StridedSlice", masks, x, packed[0], packed[1], packed[2]);
}

// Floats come after integers, and those after bools. Within each, wider ones come later.
static size_t standing(DType type) {
  return type == DT_BOOL ? 0 : dtype_size(type) + (dtype_in(type, DTYPES_FLOAT) ? 16 : 0);
}

void promote(Term *terms, int count, bool needs_reals) {
  DType common = DT_BOOL;
  for (int i = 0; i < count; i++) {
    if (!terms[i]) continue;
    const DType type = term_type(terms[i]);
    if (!terms[i]->operand.is_literal || common == DT_BOOL) {
      common = standing(type) > standing(common) ? type : common;
    }
    needs_reals |= dtype_in(type, DTYPES_FLOAT);
  }
  if (needs_reals && !dtype_in(common, DTYPES_FLOAT)) common = DT_FLOAT;
  for (int i = 0; i < count; i++) {
    if (terms[i] && !terms[i]->operand.is_literal) terms[i] = term_cast(terms[i], common);
  }
}
