// The ops on lookup tables. Most have an older form, whose handle is a TF1 reference.
#include "base/pace.h"
#include "formats/file_set.h"
#include "ops/file_access.h"
#include "ops/state/handle.h"
#include "ops/text/buckets.h"
#include "ops/text/elements.h"
#include "ops/text/hash_table.h"

enum { FILLED_ONCE, MUTABLE };

typedef struct {
  TableSpec spec;
  SharedName name;
} HandleParams;

static bool infer_buckets(OpCall *call, TableSpec *spec) {
  spec->bucket_count = op_attr(call, "initial_num_buckets")->integer;
  spec->most_load = op_attr(call, "max_load_factor")->real;
  REQUIRE(call, spec->bucket_count >= 4 && !(spec->bucket_count & (spec->bucket_count - 1)),
          "initial_num_buckets must be a power of two, and at least 4");
  REQUIRE(call, spec->most_load > 0 && spec->most_load < 1,
          "max_load_factor must be between 0 and 1");
  return (input_shape(call, 0)->rank == 0 && input_shape(call, 1)->rank == 0) ||
         FAIL(call->error, CODE_UNIMPLEMENTED, "a table's keys must be scalars");
}

static bool infer_handle(OpCall *call) {
  HandleParams *params = NEW_PARAMS(call, HandleParams);
  TableSpec *spec = &params->spec;
  const Attr *shape = op_attr(call, "value_shape");
  *spec =
      (TableSpec){op_attr(call, "key_dtype")->type, op_attr(call, "value_dtype")->type,
                  shape ? *shape->shape : (Shape){0}, .is_mutable = op_variant(call) == MUTABLE};
  REQUIRE(call,
          spec->key_type == DT_STRING || spec->key_type == DT_INT32 || spec->key_type == DT_INT64,
          "keys must be string, int32 or int64, but are %s", dtype_name(spec->key_type));
  REQUIRE(call, spec->value_type != DT_RESOURCE, "a table cannot hold handles");
  REQUIRE(call, shape_is_known(&spec->value_shape), "value_shape must be known, but is %s",
          shape_text(&spec->value_shape).text);
  params->name = shared_name_of(call);
  call->outputs[0].shape = call->outputs[0].type == DT_RESOURCE ? (Shape){0} : SHAPE(2);
  return !call->input_count || infer_buckets(call, spec);
}

static bool run_handle(OpCall *call) {
  const HandleParams *params = call->params;
  TableSpec spec = params->spec;
  spec.marks = call->inputs;
  REQUIRE(call,
          !spec.bucket_count ||
              !bytes_equal(element_bytes(spec.marks[0], 0), element_bytes(spec.marks[1], 0)),
          "empty_key and deleted_key must differ");
  return output_named_object(call, params->name, &hash_table_kind, hash_table_create, &spec);
}

// Input 0. The keys and values, where there are any, must have its types.
static HashTable *table_input(OpCall *call, const Tensor *keys, const Tensor *values) {
  const Tensor *handle = call->inputs[0];
  HashTable *table = handle->type == DT_RESOURCE && tensor_count(handle)
                         ? *(HashTable *const *)handle->data
                         : NULL;
  if (!table || table->object.kind != &hash_table_kind) {
    error_set(call->error, CODE_INVALID_ARGUMENT, "expected the handle of a table");
    return NULL;
  }
  const TableSpec *spec = &table->spec;
  const DType key_type = keys ? keys->type : spec->key_type,
              value_type = values ? values->type : spec->value_type;
  if (key_type == spec->key_type && value_type == spec->value_type) return table;
  error_set(call->error, CODE_INVALID_ARGUMENT, "the table maps %s to %s, not %s to %s",
            dtype_name(spec->key_type), dtype_name(spec->value_type), dtype_name(key_type),
            dtype_name(value_type));
  return NULL;
}

static bool shape_of_values(OpCall *call, const HashTable *table, Shape *shape) {
  *shape = *input_shape(call, 1);
  for (int i = 0; i < table->spec.value_shape.rank; i++) {
    if (!shape_append(shape, table->spec.value_shape.dims[i], call->error)) return false;
  }
  return true;
}

// Only a table of scalars takes a scalar default.
static bool infer_find(OpCall *call) {
  if (input_shape(call, 2)->rank == 0) call->outputs[0].shape = *input_shape(call, 1);
  return true;
}

static bool run_find(OpCall *call) {
  const Tensor *keys = call->inputs[1], *fallback = call->inputs[2];
  HashTable *table = table_input(call, keys, fallback);
  Shape shape;
  if (!table || !shape_of_values(call, table, &shape)) return false;
  REQUIRE(call,
          shape_equal(&fallback->shape, &table->spec.value_shape) ||
              shape_equal(&fallback->shape, &shape),
          "the default must have shape %s or %s, but has %s",
          shape_text(&table->spec.value_shape).text, shape_text(&shape).text,
          shape_text(&fallback->shape).text);
  return buckets_check_keys(table, keys, call->error) && output_allocate(call, 0, &shape) &&
         hash_table_find(table, keys, fallback, &call->outputs[0], call->threads, call->error);
}

static bool run_size(OpCall *call) {
  HashTable *table = table_input(call, NULL, NULL);
  if (table) set_index(&call->outputs[0], 0, hash_table_size(table));
  return table;
}

static bool check_mutable(OpCall *call, const HashTable *table) {
  REQUIRE(call, table->spec.is_mutable, "only a mutable table can be changed");
  return true;
}

enum { IMPORT, INSERT };

static bool run_store(OpCall *call) {
  const Tensor *keys = call->inputs[1], *values = call->inputs[2];
  HashTable *table = table_input(call, keys, values);
  if (!table) return false;
  if (op_variant(call) == IMPORT && table->spec.bucket_count)
    return buckets_import(table, keys, values, call->error);
  Shape shape;
  if (!shape_of_values(call, table, &shape) || !buckets_check_keys(table, keys, call->error))
    return false;
  REQUIRE(call, shape_equal(&values->shape, &shape), "the values must have shape %s, but have %s",
          shape_text(&shape).text, shape_text(&values->shape).text);
  if (op_variant(call) == IMPORT) return hash_table_import(table, keys, values, call->error);
  return check_mutable(call, table) && hash_table_insert(table, keys, values, call->error);
}

static bool run_remove(OpCall *call) {
  HashTable *table = table_input(call, call->inputs[1], NULL);
  if (!table || !check_mutable(call, table) ||
      !buckets_check_keys(table, call->inputs[1], call->error))
    return false;
  hash_table_remove(table, call->inputs[1]);
  return true;
}

static bool run_export(OpCall *call) {
  HashTable *table = table_input(call, &call->outputs[0], &call->outputs[1]);
  return table && (table->spec.bucket_count ? buckets_export : hash_table_export)(
                      table, &call->outputs[0], &call->outputs[1], call->error);
}

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

typedef struct {
  int64_t columns[2];  // Of the key and of the value.
  int64_t line_count, first_number;
  Bytes delimiter;
} FileParams;

static bool infer_from_file(OpCall *call) {
  FileParams *params = NEW_PARAMS(call, FileParams);
  *params =
      (FileParams){{op_attr(call, "key_index")->integer, op_attr(call, "value_index")->integer},
                   op_attr(call, "vocab_size")->integer,
                   op_attr(call, "offset")->integer,
                   op_attr(call, "delimiter")->string};
  REQUIRE(call, params->delimiter.size == 1, "the delimiter must be one byte, but is '%.*s'",
          QUOTED(params->delimiter));
  return require_rank(call, 1, 0);
}

static bool read_field(OpCall *call, Bytes line, int64_t number, int64_t column,
                       const Tensor *into) {
  const FileParams *params = call->params;
  if (column == LINE_NUMBER) {
    REQUIRE(call, into->type == DT_INT64 || into->type == DT_INT32, "a line's number is no %s",
            dtype_name(into->type));
    set_index(into, number, (int64_t)((uint64_t)number + (uint64_t)params->first_number));
    return true;
  }
  Bytes field = line;
  for (int64_t i = 0; i <= column; i++) {
    REQUIRE(call, take_until(&line, params->delimiter, &field) || i == column,
            "the line has %" PRId64 " columns, but needs %" PRId64, i + 1, column + 1);
  }
  return parse_element(into, number, field, call->error);
}

static bool read_line(OpCall *call, Bytes *rest, int64_t number, const Tensor entries[2]) {
  const FileParams *params = call->params;
  Bytes line;
  take_until(rest, bytes_of("\n"), &line);
  if (line.size && line.data[line.size - 1] == '\r') line.size--;
  REQUIRE(call, line.size, "the line is empty");
  return read_field(call, line, number, params->columns[0], &entries[0]) &&
         read_field(call, line, number, params->columns[1], &entries[1]);
}

static bool fill_from_file(OpCall *call, Arena *arena) {
  HashTable *table = table_input(call, NULL, NULL);
  if (!table) return false;
  REQUIRE(call, !table->spec.is_mutable, "a mutable table cannot be filled from a file");
  if (table->is_ready) return true;  // Several initializers may share a vocabulary.
  const int64_t wanted = ((const FileParams *)call->params)->line_count;
  const char *path = op_path(call, 1, 0, arena);
  Bytes text;
  if (!path ||
      !file_set_read_all(op_files(call, path, &(FileSet){0}), path, arena, &text, call->error))
    return false;
  int64_t count = 0;
  for (Bytes rest = text, line; rest.size && count != wanted; count++)
    take_until(&rest, bytes_of("\n"), &line);
  REQUIRE(call, count >= wanted, "vocab_size is %" PRId64 ", but %s has %" PRId64 " lines", wanted,
          path, count);
  Tensor entries[2];
  if (!arena_tensor(arena, &entries[0], table->spec.key_type, &SHAPE(count), call->error) ||
      !arena_tensor(arena, &entries[1], table->spec.value_type, &SHAPE(count), call->error))
    return false;
  Pace pace = {0};
  for (int64_t i = 0; i < count; i++) {
    if (!may_go_on_after(&pace, 200, call->error)) return false;
    if (read_line(call, &text, i, entries)) continue;
    error_add_context(call->error, "line %" PRId64 " of %s", i + 1, path);
    return false;
  }
  return hash_table_import(table, &entries[0], &entries[1], call->error);
}

static bool run_from_file(OpCall *call) { return run_with_arena(call, fill_from_file); }

#define TYPES "key_dtype: type; value_dtype: type"
#define SHAPED "; value_shape: shape = []"
#define BUCKETS "; initial_num_buckets: int = 131072; max_load_factor: float = 0.8"
#define MARKS "(empty_key: key_dtype, deleted_key: key_dtype) -> (table_handle: resource)"
#define NAMED \
  "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; "

#define HANDLE(signature, attrs, summary, kind, more_flags)                                \
  {                                                                                        \
    signature, attrs, summary, .infer = infer_handle, .run = run_handle,                   \
                               .flags = OP_MAKES_OUTPUTS | (more_flags), .variant = (kind) \
  }
#define HANDLES(name, attrs, what, kind)                                                          \
  HANDLE(name "() -> (table_handle: Ref(string))", NAMED attrs, "Gives a reference to " what ".", \
         kind, 0),                                                                                \
      HANDLE(name "V2() -> (table_handle: resource)", NAMED attrs,                                \
             "Gives the handle of " what ".", kind, 0),                                           \
      HANDLE("Anonymous" name "() -> (table_handle: resource)", attrs, "Makes " what ".", kind,   \
             OP_STATEFUL)
#define BOTH_FORMS(name, arguments, ...)                        \
  {name "(table_handle: Ref(string)" arguments, __VA_ARGS__}, { \
    name "V2(table_handle: resource" arguments, __VA_ARGS__     \
  }

enum { READS = OP_STATEFUL | OP_ANY_RANK, WRITES = OP_HAS_EFFECT | OP_ANY_RANK };

static const Op ops[] = {
    HANDLES("HashTable", TYPES, "a table that is filled once", FILLED_ONCE),
    HANDLES("MutableHashTable", TYPES, "a mutable table of scalars", MUTABLE),
    HANDLES("MutableHashTableOfTensors", TYPES SHAPED, "a mutable table of tensors", MUTABLE),
    HANDLE("MutableDenseHashTableV2" MARKS, NAMED TYPES SHAPED BUCKETS,
           "Gives the handle of a mutable table that is saved as buckets.", MUTABLE, OP_STATEFUL),
    HANDLE("AnonymousMutableDenseHashTable" MARKS, TYPES SHAPED BUCKETS,
           "Makes a mutable table that is saved as buckets.", MUTABLE, OP_STATEFUL),
    BOTH_FORMS("LookupTableFind", ", keys: Tin, default_value: Tout) -> (values: Tout)",
               "Tin: type; Tout: type", "Looks keys up in a table.", .infer = infer_find,
               .run = run_find, .flags = READS),
    BOTH_FORMS("LookupTableSize", ") -> (size: int64)", "", "Counts a table's keys.",
               .infer = infer_scalars, .run = run_size, .flags = READS),
    BOTH_FORMS("LookupTableExport", ") -> (keys: Tkeys, values: Tvalues)",
               "Tkeys: type; Tvalues: type", "Gives all of a table's keys and values.",
               .run = run_export, .flags = READS | OP_MAKES_OUTPUTS),
    BOTH_FORMS("LookupTableImport", ", keys: Tin, values: Tout) -> ()", "Tin: type; Tout: type",
               "Sets all of a table's keys and values.", .run = run_store, .flags = WRITES,
               .variant = IMPORT),
    BOTH_FORMS("LookupTableInsert", ", keys: Tin, values: Tout) -> ()", "Tin: type; Tout: type",
               "Sets some keys' values in a mutable table.", .run = run_store, .flags = WRITES,
               .variant = INSERT),
    BOTH_FORMS("InitializeTable", ", keys: Tkey, values: Tval) -> ()", "Tkey: type; Tval: type",
               "Fills a table.", .run = run_store, .flags = WRITES, .variant = IMPORT),
    BOTH_FORMS("InitializeTableFromTextFile", ", filename: string) -> ()",
               "key_index: int >= -2; value_index: int >= -2; vocab_size: int >= -1 = -1; "
               "delimiter: string = '\t'; offset: int = 0",
               "Fills a table from the lines of a file.", .infer = infer_from_file,
               .run = run_from_file, .flags = WRITES | OP_TOUCHES_FILES),
    {"LookupTableRemoveV2(table_handle: resource, keys: Tin) -> ()", "Tin: type",
     "Removes keys from a mutable table.", .run = run_remove, .flags = WRITES},
};
OP_FAMILY(tables, ops);
