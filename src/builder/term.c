// Sheets and their terms.
#include "builder/term.h"

#include "base/macros.h"
#include "ops/registry.h"
#include "tensor/string_element.h"

typedef struct {
  int count;
  TermData items[];
} TermBlock;

void sheet_open(Sheet *sheet, Builder *builder, Error *error) {
  *sheet = (Sheet){.builder = builder, .error = error};
  sheet->failure.sheet = sheet;
  sheet->failure.operand.tensor.shape.rank = UNKNOWN;
}

bool sheet_close(Sheet *sheet) {
  arena_free(&sheet->arena);
  return !sheet->has_failed;
}

void *sheet_alloc(Sheet *sheet, size_t count, size_t size) {
  if (sheet->has_failed) return NULL;
  void *memory = arena_alloc(&sheet->arena, count, size);
  sheet_check(sheet, memory || out_of_memory(sheet->error));
  return memory;
}

void *sheet_hold(Sheet *sheet, void *object) {
  return sheet_check(sheet, object_give_to(object, &sheet->arena, sheet->error)) ? object : NULL;
}

static void release_block(void *pointer) {
  TermBlock *block = pointer;
  for (int i = 0; i < block->count; i++) operand_release(&block->items[i].operand);
}

// NULL once anything has failed.
static TermData *new_terms(Sheet *sheet, int count) {
  TermBlock *block = sheet_alloc(sheet, 1, sizeof *block + (size_t)count * sizeof(TermData));
  if (!block || !sheet_check(sheet, arena_defer(&sheet->arena, release_block, block) ||
                                        out_of_memory(sheet->error))) {
    return NULL;
  }
  block->count = count;
  for (int i = 0; i < count; i++) block->items[i].sheet = sheet;
  return block->items;
}

Term term_of(Sheet *sheet, const Operand *operand) {
  TermData *term = new_terms(sheet, 1);
  if (!term) return &sheet->failure;
  term->operand = operand_share(operand);
  term->node = operand->value.node;
  return term;
}

Term term_of_value(Sheet *sheet, Value value) { return term_of(sheet, &(Operand){.value = value}); }

Term term_of_tensor(Sheet *sheet, const Tensor *tensor) {
  TermData *term = new_terms(sheet, 1);
  return term && sheet_check(sheet, tensor_keep(&term->operand.tensor, tensor, NULL, sheet->error))
             ? term
             : &sheet->failure;
}

Term term_text(Sheet *sheet, const char *text) {
  Tensor scalar = {0};
  if (sheet->has_failed ||
      !sheet_check(sheet, tensor_create(&scalar, DT_STRING, &(Shape){0}, sheet->error)))
    return &sheet->failure;
  sheet_check(sheet, string_set(scalar.data, bytes_of(text)) || out_of_memory(sheet->error));
  const Term term = term_of_tensor(sheet, &scalar);
  tensor_release(&scalar);
  return term;
}

static Term literal(Sheet *sheet, DType type, const void *numbers, Shape shape) {
  TermData *term = new_terms(sheet, 1);
  const Tensor tensor = {type, (void *)numbers, NULL, shape};
  return term && sheet_check(sheet, operand_literal(&term->operand, &tensor, sheet->error))
             ? term
             : &sheet->failure;
}

Term term_real(Sheet *sheet, double value) { return literal(sheet, DT_DOUBLE, &value, (Shape){0}); }

Term term_int(Sheet *sheet, int64_t value) { return literal(sheet, DT_INT64, &value, (Shape){0}); }

Term term_ints(Sheet *sheet, const int64_t *values, int count) {
  static const int64_t none;
  return literal(sheet, DT_INT64, count ? values : &none, SHAPE(count));
}

// A list's length is given as an attribute, or else follows from the inputs.
static int count_outputs(Sheet *sheet, const OpRequest *request) {
  const OpDef *def = request->def;
  int count = 0, measured = 0;
  for (; measured < def->output_count; measured++) {
    const int index = MAX(def->outputs[measured].count_attr, def->outputs[measured].types_attr);
    const Attr *given = index < 0 ? NULL : attrs_find(request->attrs, def->attrs[index].name);
    if (index >= 0 && !given) break;
    count += !given ? 1 : given->is_list ? given->count : (int)MAX(given->integer, 0);
  }
  if (measured == def->output_count) return count;
  Attr *bound = SHEET_NEW(sheet, Attr, def->attr_count);
  const Tensor **inputs = SHEET_NEW(sheet, const Tensor *, request->input_count);
  if (!inputs) return 0;
  for (int i = 0; i < request->input_count; i++) inputs[i] = operand_tensor(request->inputs[i]);
  return sheet_check(sheet, op_bind(def, request->attrs, inputs, request->input_count, bound,
                                    &sheet->arena, sheet->error))
             ? args_length(def->outputs, def->output_count, bound)
             : 0;
}

Term term_apply_def(Sheet *sheet, const OpDef *def, Terms inputs, Attrs attrs, Library *library) {
  const Operand **operands = SHEET_NEW(sheet, const Operand *, inputs.count);
  if (!operands) return &sheet->failure;
  for (int i = 0; i < inputs.count; i++) operands[i] = &inputs.items[i]->operand;
  const OpRequest request = {def, attrs, operands, inputs.count, library};
  const int count = count_outputs(sheet, &request);
  TermData *terms = new_terms(sheet, MAX(count, 1));
  if (!terms) return &sheet->failure;
  OpResults results = {count > 1 ? SHEET_NEW(sheet, Operand, count) : &terms->operand, count, NULL};
  if (!results.items ||
      !sheet_check(sheet, builder_apply(sheet->builder, &request, &results, sheet->error))) {
    terms->operand = (Operand){0};
    return &sheet->failure;
  }
  for (int i = 0; count > 1 && i < count; i++) terms[i].operand = results.items[i];
  for (int i = 0; i < MAX(count, 1); i++) terms[i].node = results.node;
  return terms;
}

Term term_apply(Sheet *sheet, const char *op, Terms inputs, Attrs attrs) {
  const OpDef *def = op_find(bytes_of(op));
  return def ? term_apply_def(sheet, def, inputs, attrs, NULL)
             : SHEET_FAIL(sheet, CODE_NOT_FOUND, "Beck has no op '%s'", op);
}

// Of a resource, that of its variable.
static Shape known_shape(Term term) {
  if (term_type(term) != DT_RESOURCE) return *term_static_shape(term);
  const Value value = term->operand.value;
  const Held *held = value.node ? value_facts(value)->held : NULL;
  return held ? held->shape : shape_unknown(UNKNOWN);
}

// Not a literal, so that it stays an integer whatever it meets.
static Term settled(Term literal_term) {
  ((TermData *)literal_term)->operand.is_literal = false;
  return literal_term;
}

Term term_shape(Term term) {
  const Shape shape = known_shape(term);
  if (shape_is_known(&shape)) return settled(term_ints(term->sheet, shape.dims, shape.rank));
  return OP(term_type(term) == DT_RESOURCE ? "VariableShape" : "Shape", term);
}

Term term_size(Term term) {
  const Shape shape = known_shape(term);
  if (shape_is_known(&shape)) return settled(term_int(term->sheet, shape_count(&shape)));
  return term_type(term) == DT_RESOURCE ? MATH("Prod(shape(term), 0)", term) : OP("Size", term);
}

Term term_rank(Term term) {
  const Shape shape = known_shape(term);
  if (shape.rank >= 0) return settled(term_int(term->sheet, shape.rank));
  return term_type(term) == DT_RESOURCE ? OP("Size", term_shape(term)) : OP("Rank", term);
}

Term term_cast(Term term, DType type) {
  Sheet *sheet = term->sheet;
  if (sheet->has_failed || !term->operand.is_literal) {
    return term_type(term) == type ? term : OP_WITH("Cast", ATTRS(type_attr("DstT", type)), term);
  }
  const Operand *converted = operand_as_type(&term->operand, type, &sheet->arena, sheet->error);
  return sheet_check(sheet, converted) ? settled(term_of(sheet, converted)) : &sheet->failure;
}

Term term_conjugate(Term term) {
  return dtype_in(term_type(term), DTYPES_COMPLEX) ? OP("Conj", term) : term;
}

Term term_zeros(Term shape, DType type) {
  return OP("Fill", shape, term_cast(term_int(shape->sheet, 0), type));
}

Term *terms_create(Sheet *sheet, int count) {
  Term *terms = SHEET_NEW(sheet, Term, count);
  for (int i = 0; terms && i < count; i++) terms[i] = &sheet->failure;
  return terms;
}
