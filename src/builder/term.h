// Formulas over a builder. A sheet owns every term that is made on it, and keeps the first error:
// after that, calls do nothing and give a harmless term, so they nest and one check serves all.
//
//   Sheet sheet;
//   sheet_open(&sheet, builder, error);
//   Term x = term_of(&sheet, input), w = term_of(&sheet, weights);
//   Term y = MATH("Relu(MatMul(x, w) - 0.5)", x, w);
//   if (!sheet.has_failed) *output = operand_share(&y->operand);
//   return sheet_close(&sheet);
#pragma once

#include "builder/builder.h"

typedef struct Sheet Sheet;

typedef struct {
  Operand operand;
  Sheet *sheet;
  Node *node;  // What a recorder added for it, even for an op without outputs. May be NULL.
} TermData;

typedef const TermData *Term;

typedef struct {
  const Term *items;
  int count;
} Terms;

#define TERMS(...) \
  ((Terms){(const Term[]){__VA_ARGS__}, (int)(sizeof((Term[]){__VA_ARGS__}) / sizeof(Term))})
#define NO_TERMS ((Terms){NULL, 0})

// It must not move while it is open.
struct Sheet {
  Builder *builder;  // Borrowed. May be swapped, as for a recorder with another name scope.
  Arena arena;
  Error *error;
  bool has_failed;
  TermData failure;  // Has no type, and an unknown rank.
};

void sheet_open(Sheet *sheet, Builder *builder, Error *error);

// Frees all the terms. False if anything failed.
bool sheet_close(Sheet *sheet);

// Notes the outcome of a call that was given the sheet's error. False if anything has failed.
static inline bool sheet_check(Sheet *sheet, bool is_done) {
  sheet->has_failed |= !is_done;
  return !sheet->has_failed;
}

// Sets the error unless one is set, and gives the harmless term.
#define SHEET_FAIL(sheet, ...) \
  ((sheet)->has_failed ? (void)0 : error_set((sheet)->error, __VA_ARGS__), sheet_give_up(sheet))

static inline Term sheet_give_up(Sheet *sheet) {
  sheet->has_failed = true;
  return &sheet->failure;
}

// Zeroed memory that lasts as the sheet does. NULL once anything has failed.
void *sheet_alloc(Sheet *sheet, size_t count, size_t size);
#define SHEET_NEW(sheet, Type, count) ((Type *)sheet_alloc(sheet, (size_t)(count), sizeof(Type)))

// Has the sheet hold the caller's reference to an Object. Takes NULL, after an error.
void *sheet_hold(Sheet *sheet, void *object);

// These three share what they are given. A borrowed tensor is copied.
Term term_of(Sheet *sheet, const Operand *operand);
Term term_of_value(Sheet *sheet, Value value);
Term term_of_tensor(Sheet *sheet, const Tensor *tensor);

// A scalar string.
Term term_text(Sheet *sheet, const char *text);

// Literals: they take the type that their use calls for, and else float32 or int32.
Term term_real(Sheet *sheet, double value);
Term term_int(Sheet *sheet, int64_t value);
Term term_ints(Sheet *sheet, const int64_t *values, int count);

// Applies an op and gives its first output. `library` may be NULL.
Term term_apply(Sheet *sheet, const char *op, Terms inputs, Attrs attrs);
Term term_apply_def(Sheet *sheet, const OpDef *def, Terms inputs, Attrs attrs, Library *library);

// Another output of the op whose first output is given.
static inline Term term_output(Term first, int index) {
  return first->sheet->has_failed ? &first->sheet->failure : first + index;
}

// The same on the sheet of the first input: OP("Mul", a, b), OP_WITH("Pack", ATTRS(...), a, b).
#define OP(op, ...) term_op(op, TERMS(__VA_ARGS__), NO_ATTRS)
#define OP_WITH(op, attrs, ...) term_op(op, TERMS(__VA_ARGS__), attrs)

static inline Term term_op(const char *op, Terms inputs, Attrs attrs) {
  return term_apply(inputs.items[0]->sheet, op, inputs, attrs);
}

// Applies a formula to the terms that follow it, which must be plain variables, since it knows them
// by their names: MATH("m + (g - m) * (1 - beta)", m, g, beta). The formula is Beck's, never a
// user's. It has:
//
//   a + b, a - b, a * b, a / b, -a    AddV2, Sub, Mul, RealDiv and Neg
//   a < b, a > b, <=, >=, ==, !=      comparisons
//   2, -0.5, 1e-7                     literals
//   Sum(x, -1, keep_dims=true)        any op, with attributes that are bools or integers
//   MaxPoolGrad(x, y, dy, ...)        those of term_math's attributes that the op needs
//   TopKV2(x, 3).1                    an output other than the first
//   [n, -1]                           Pack
//   s[0], s[1:], s[:n]                parts along the first axis
//   shape(x), size(x), rank(x)        term_shape and its like, below
//   conj(x)                           term_conjugate
//   cast(x, like), int(x)             x with the type of `like`, or as int32
#define MATH(formula, ...) term_math(formula, #__VA_ARGS__, TERMS(__VA_ARGS__), NO_ATTRS)

// `names` are separated by commas. Terms that the formula does not use may be NULL, but the first.
Term term_math(const char *formula, const char *names, Terms terms, Attrs attrs);

// What is known before a run.
static inline const Tensor *term_tensor(Term term) { return operand_tensor(&term->operand); }
static inline DType term_type(Term term) { return term_tensor(term)->type; }
static inline const Shape *term_static_shape(Term term) { return &term_tensor(term)->shape; }

// As int32, and constant where that is known. A resource gives its variable's.
Term term_shape(Term term);
Term term_size(Term term);
Term term_rank(Term term);

// The term itself if it has that type.
Term term_cast(Term term, DType type);

// The term itself unless it is complex.
Term term_conjugate(Term term);

Term term_zeros(Term shape, DType type);

// `count` terms, all harmless. NULL once anything has failed.
Term *terms_create(Sheet *sheet, int count);
