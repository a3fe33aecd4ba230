// Checks that each op of the drop-in has TensorFlow's arguments, attributes and defaults.
//
// Usage: check_op_defs BECK_LIBRARY TENSORFLOW_LIBRARY
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "compat/abi.h"
#include "graph/attr_proto.h"

static _Noreturn void stop(const char *problem) {
  fprintf(stderr, "check_op_defs: %s\n", problem);
  exit(2);
}

static const Pb__OpList *load_ops(const char *path, Arena *arena) {
  Error error;
  TF_Buffer *(*get_all)(void);
  if (!shared_library_find(path, "TF_GetAllOpList", &get_all, &error)) stop(error.message);
  const TF_Buffer *buffer = get_all();
  if (!buffer) stop("a library gives no list of ops");
  const Pb__OpList *ops = message_unpack(&pb__op_list__descriptor,
                                         (Bytes){buffer->data, buffer->length}, arena, &error);
  if (!ops) stop(error.message);
  return ops;
}

static void describe_args(Text *text, const char *role, Pb__OpDef__ArgDef *const *args,
                          size_t count) {
  for (size_t i = 0; i < count; i++) {
    const Pb__OpDef__ArgDef *arg = args[i];
    text_format(text, "%s %s: %s%s%s%s%s%s\n", role, arg->name, arg->is_ref ? "Ref " : "",
                arg->number_attr, *arg->number_attr ? " * " : "",
                arg->type ? dtype_name(dtype_from_proto(arg->type)) : "", arg->type_attr,
                arg->type_list_attr);
  }
}

// As the bytes that Beck would write, since one value has several encodings.
static void describe_default(Text *text, const Pb__AttrValue *value, Arena *arena) {
  Attr attr = {.name = ""};
  Bytes bytes;
  Error error;
  if (!attr_from_proto(&attr, value, NO_ATTRS, arena, &error) ||
      !attr_pack(&attr, &bytes, &error)) {
    stop(error.message);
  }
  text_format(text, " = AttrValue ");
  for (size_t i = 0; i < bytes.size; i++) text_format(text, "%02x", (unsigned char)bytes.data[i]);
  mem_free((void *)bytes.data);
}

static int compare_strings(const void *a, const void *b) {
  const Bytes x = field_bytes(*(const ProtobufCBinaryData *)a),
              y = field_bytes(*(const ProtobufCBinaryData *)b);
  const int order = memcmp(x.data, y.data, MIN(x.size, y.size));
  return order ? order : (x.size > y.size) - (x.size < y.size);
}

// In a fixed order, and without the types that Beck lacks.
static void describe_allowed(Text *text, Pb__AttrValue__ListValue *allowed) {
  DTypeSet types = 0;
  for (size_t i = 0; i < allowed->n_type; i++)
    types |= DTYPE_BIT(dtype_from_proto(allowed->type[i]));
  text_format(text, " in");
  for (DType type = DT_FLOAT; type < DT_COUNT; type++) {
    if (dtype_in(type, types)) text_format(text, " %s", dtype_name(type));
  }
  if (allowed->n_s > 0) qsort(allowed->s, allowed->n_s, sizeof *allowed->s, compare_strings);
  for (size_t i = 0; i < allowed->n_s; i++) {
    text_format(text, " '%.*s'", (int)allowed->s[i].len, field_bytes(allowed->s[i]).data);
  }
}

// A line for each argument and attribute.
static Text describe(const Pb__OpDef *op, Arena *arena) {
  Text text = {0};
  text_append(&text, bytes_of(""));
  describe_args(&text, "input", op->input_arg, op->n_input_arg);
  describe_args(&text, "output", op->output_arg, op->n_output_arg);
  for (size_t i = 0; i < op->n_attr; i++) {
    const Pb__OpDef__AttrDef *attr = op->attr[i];
    text_format(&text, "attribute %s: %s", attr->name, attr->type);
    if (attr->has_minimum) text_format(&text, " >= %" PRId64, attr->minimum);
    if (attr->default_value) describe_default(&text, attr->default_value, arena);
    if (attr->allowed_values) describe_allowed(&text, attr->allowed_values->list);
    text_format(&text, "\n");
  }
  if (text.failed) stop("out of memory");
  return text;
}

// Prints the lines that differ.
static bool same_definition(const Pb__OpDef *ours, const Pb__OpDef *theirs, Arena *arena) {
  Text our_text = describe(ours, arena), their_text = describe(theirs, arena);
  const bool is_same = same_text(our_text.data, their_text.data);
  for (const char *a = our_text.data, *b = their_text.data; *a || *b;) {
    const Bytes x = {a, strcspn(a, "\n")}, y = {b, strcspn(b, "\n")};
    if (!bytes_equal(x, y)) {
      printf("%s\n  Beck:       %.*s\n  TensorFlow: %.*s\n", ours->name, (int)x.size, a,
             (int)y.size, b);
    }
    a += x.size + (*a != '\0');
    b += y.size + (*b != '\0');
  }
  text_free(&our_text);
  text_free(&their_text);
  return is_same;
}

int main(int argc, char **argv) {
  if (argc != 3) stop("give the paths of Beck's libtensorflow.so.2 and of TensorFlow's");
  Arena arena = {0};
  const Pb__OpList *ours = load_ops(argv[1], &arena), *theirs = load_ops(argv[2], &arena);
  size_t failed = 0;
  for (size_t i = 0; i < ours->n_op; i++) {
    const Pb__OpDef *op = ours->op[i], *namesake = NULL;
    for (size_t j = 0; j < theirs->n_op; j++) {
      if (same_text(theirs->op[j]->name, op->name)) namesake = theirs->op[j];
    }
    if (!namesake) printf("%s\n  TensorFlow has no such op\n", op->name);
    failed += !namesake || !same_definition(op, namesake, &arena);
  }
  printf("%zu of Beck's %zu ops match those among TensorFlow's %zu\n", ours->n_op - failed,
         ours->n_op, theirs->n_op);
  const bool passed = failed == 0 && ours->n_op > 0;
  arena_free(&arena);
  return !passed;
}
