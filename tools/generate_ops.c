// Writes the typed C function of every op in the registry to standard output:
//
//   generate_ops header|source|reference
#include <stdio.h>

#include "base/macros.h"
#include "op_names.h"
#include "ops/registry.h"

// For each kind of attribute: its C type, and the word in its constructor's name.
static const struct {
  const char *type, *word;
} attr_kinds[] = {
    [ATTR_STRING] = {"beck_bytes", "string"},  [ATTR_INT] = {"int64_t", "int"},
    [ATTR_FLOAT] = {"float", "float"},         [ATTR_BOOL] = {"bool", "bool"},
    [ATTR_TYPE] = {"beck_type", "type"},       [ATTR_SHAPE] = {"beck_shape", "shape"},
    [ATTR_TENSOR] = {"beck_tensor", "tensor"}, [ATTR_FUNCTION] = {"beck_function", "function"},
};

static bool is_list(const ArgDef *arg) { return arg->count_attr >= 0 || arg->types_attr >= 0; }

static int count_lists(const ArgDef *args, int count) {
  int lists = 0;
  for (int i = 0; i < count; i++) lists += is_list(&args[i]);
  return lists;
}

static bool gives_lists(const OpDef *def) { return count_lists(def->outputs, def->output_count); }

// Whether the input is always one integer that a program seldom computes, such as an axis.
static bool is_number(const OpDef *def, const ArgDef *arg) {
  static const char *const names[] = {"axis",      "concat_dim", "depth",    "dim",
                                      "dimension", "k",          "split_dim"};
  static const char *const takes_vectors[] = {"Matrix", "Reverse", "Roll", "Unique"};
  for (int i = 0; i < COUNT_OF(takes_vectors); i++) {
    if (strstr(def->name, takes_vectors[i]) == def->name) return false;
  }
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (same_text(arg->name, names[i])) return true;
  }
  return false;
}

typedef enum { IMPLIED, OUTPUT_COUNT, REQUIRED, OPTIONAL } Role;

static Role attr_role(const OpDef *def, int index) {
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    if (arg->type_attr == index || arg->count_attr == index || arg->types_attr == index)
      return IMPLIED;
  }
  if (def->output_count == 1 && def->outputs[0].count_attr == index) return OUTPUT_COUNT;
  return def->attrs[index].has_default ? OPTIONAL : REQUIRED;
}

static bool has_options(const OpDef *def) {
  for (int i = 0; i < def->attr_count; i++) {
    if (attr_role(def, i) == OPTIONAL) return true;
  }
  return false;
}

// With a NULL type, prints only the names, as a call's arguments.
static void print_parameter(const char *type, const char *raw_name, bool is_array) {
  const Name name = parameter_name(raw_name);
  if (!type) {
    printf(is_array ? ", %s, %s_count" : ", %s", name.text, name.text);
  } else if (is_array) {
    printf(", const %s *%s, int %s_count", type, name.text, name.text);
  } else {
    printf(", %s%s%s", type, strchr(type, '*') ? "" : " ", name.text);
  }
}

static void print_parameters(const OpDef *def, bool with_types, const char *options) {
  printf(with_types ? "(beck_scope scope" : "(scope");
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    const char *type = is_number(def, arg) ? "int64_t" : "beck_tensor";
    print_parameter(with_types ? type : NULL, arg->name, is_list(arg));
  }
  for (int i = 0; i < def->attr_count; i++) {
    const AttrDef *attr = &def->attrs[i];
    const char *type =
        attr->kind == ATTR_STRING && !attr->is_list ? "const char *" : attr_kinds[attr->kind].type;
    if (attr_role(def, i) == REQUIRED)
      print_parameter(with_types ? type : NULL, attr->name, attr->is_list);
  }
  printf("%s%s)", options,
         !gives_lists(def) ? ""
         : with_types      ? ", beck_tensor *results, int result_count"
                           : ", results, result_count");
}

static bool gives_struct(const OpDef *def) { return def->output_count > 1 && !gives_lists(def); }

static void print_prototype(const OpDef *def, const char *name, bool with_options) {
  if (gives_struct(def)) {
    printf("%s_outputs ", name);
  } else {
    printf(gives_lists(def) ? "void " : def->output_count ? "beck_tensor " : "beck_node ");
  }
  printf("%s%s", name, with_options ? "_with" : "");
  print_parameters(def, true, with_options ? ", const beck_attr *attrs, int attr_count" : "");
}

// A default may hold a newline.
static void print_on_one_line(const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) {
    if (text[i] == '\n') {
      printf("\\n");
    } else {
      putchar(text[i]);
    }
  }
}

// Prints each optional attribute as its op declares it.
static void print_options(const OpDef *def) {
  const char *next = def->op.attrs;
  for (int i = 0; i < def->attr_count; i++) {
    next += strspn(next, "; ");
    const size_t length = strcspn(next, ";");
    if (attr_role(def, i) == OPTIONAL) {
      printf("// Optional: ");
      print_on_one_line(next, length);
      putchar('\n');
    }
    next += length;
  }
}

static void print_declarations(const OpDef *def, const char *name, const char *prefix) {
  if (gives_struct(def)) {
    printf("typedef struct { beck_tensor");
    for (int i = 0; i < def->output_count; i++) {
      printf("%s %s", i ? "," : "", parameter_name(def->outputs[i].name).text);
    }
    printf("; } %s_outputs;\n", name);
  }
  for (int with_options = 0; with_options <= has_options(def); with_options++) {
    if (with_options) print_options(def);
    fputs(prefix, stdout);
    print_prototype(def, name, with_options);
    puts(";");
  }
}

static void print_arguments(const OpDef *def) {
  if (!def->input_count) return;
  printf(",\n      .argument_count = %d, .arguments = (const Argument[]){", def->input_count);
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    const Name name = parameter_name(arg->name);
    printf(is_number(def, arg) ? "{NULL, 1, true, %s}, "
           : is_list(arg)      ? "{%s, %s_count, false, 0}, "
                               : "{&%s, 1, false, 0}, ",
           name.text, name.text);
  }
  printf("}");
}

static void start_required(int *count) {
  printf((*count)++ ? ", " : ",\n      .required = (const beck_attr[]){");
}

static void print_required(const OpDef *def) {
  int count = 0;
  for (int i = 0; i < def->attr_count; i++) {
    const AttrDef *attr = &def->attrs[i];
    const Role role = attr_role(def, i);
    if (role != REQUIRED && role != OUTPUT_COUNT) continue;
    const Name name = parameter_name(role == REQUIRED ? attr->name : "result_count");
    start_required(&count);
    printf(attr->is_list ? "beck_%ss_attr(\"%s\", %s, %s_count)" : "beck_%s_attr(\"%s\", %s)",
           attr_kinds[attr->kind].word, attr->name, name.text, name.text);
  }
  // Several lists laid end to end do not show where each ends.
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    if (arg->count_attr < 0 || count_lists(def->inputs, def->input_count) < 2) continue;
    start_required(&count);
    printf("beck_int_attr(\"%s\", %s_count)", def->attrs[arg->count_attr].name,
           parameter_name(arg->name).text);
  }
  if (count) printf("}, .required_count = %d", count);
}

static void print_definitions(const OpDef *def, const char *name, int index) {
  const int fixed_outputs = gives_lists(def) ? 0 : def->output_count;
  print_prototype(def, name, has_options(def));
  puts(" {");
  if (fixed_outputs) printf("  beck_tensor results[%d];\n", fixed_outputs);
  printf("  %sapply_typed(scope, &(Application){.op = %d", def->output_count ? "" : "return ",
         index);
  print_arguments(def);
  print_required(def);
  if (has_options(def)) printf(",\n      .attrs = attrs, .attr_count = attr_count");
  if (def->output_count) printf(",\n      .outputs = results, .output_count = ");
  if (def->output_count) printf(fixed_outputs ? "%d" : "result_count", fixed_outputs);
  puts("});");
  if (fixed_outputs) printf(gives_struct(def) ? "  return (%s_outputs){" : "  return ", name);
  for (int i = 0; i < fixed_outputs; i++) printf("%sresults[%d]", i ? ", " : "", i);
  if (fixed_outputs) puts(gives_struct(def) ? "};" : ";");
  puts("}");
  if (!has_options(def)) return;
  print_prototype(def, name, false);
  printf(" {\n  %s%s_with", gives_lists(def) ? "" : "return ", name);
  print_parameters(def, false, ", NULL, 0");
  puts(";\n}");
}

typedef enum { HEADER, SOURCE, REFERENCE, PRODUCT_COUNT } Product;

static void print_op(Product product, int index) {
  const OpDef *def = op_at(index);
  const Name name = function_name(def);
  const char *summary = def->op.summary ? def->op.summary : "";
  if (product == HEADER) {
    printf("\n// %s: %s\n", def->name, summary);
    print_declarations(def, name.text, "BECK_API ");
  } else if (product == SOURCE) {
    putchar('\n');
    print_definitions(def, name.text, index);
  } else {
    printf("\n### %s\n\n%s\n\n`%s`\n\n", def->name, summary, def->op.signature);
    if (def->attr_count) {
      printf("Attributes: `");
      print_on_one_line(def->op.attrs, strlen(def->op.attrs));
      puts("`\n");
    }
    puts("```c");
    print_declarations(def, name.text, "");
    puts("```");
  }
}

int main(int count, char **words) {
  static const char *const products[][2] = {
      [HEADER] = {"header",
                  "// A typed function for each op, generated from the op registry. One whose name "
                  "ends in _with also\n// takes optional attributes: see <beck/op.h>.\n"
                  "#pragma once\n\n#include <beck/op.h>"},
      [SOURCE] = {"source",
                  "// Generated from the op registry.\n#include <beck/ops.h>\n\n"
                  "#include \"api/apply.h\""},
      [REFERENCE] = {
          "reference",
          "# Ops\n\nEvery op that Beck has, by family, with its TensorFlow signature and "
          "its C functions."}};
  Product product = HEADER;
  while (product < PRODUCT_COUNT && (count != 2 || !same_text(words[1], products[product][0])))
    product++;
  if (product == PRODUCT_COUNT)
    return fputs("usage: generate_ops header|source|reference\n", stderr), 2;
  for (int i = 0; i < op_count(); i++) {
    if (!op_at(i)) return fprintf(stderr, "an op in '%s' is malformed\n", op_family_at(i)), 1;
  }
  puts(products[product][1]);
  const char *family = "";
  for (int i = 0; i < op_count(); i++) {
    if (op_at(i)->name[0] == '_') continue;
    if (product == REFERENCE && !same_text(family, op_family_at(i)))
      printf("\n## %s\n", op_family_at(i));
    family = op_family_at(i);
    print_op(product, i);
  }
  return fflush(stdout) != 0;
}
