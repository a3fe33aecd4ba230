// The ops that parse tf.Example and tf.SequenceExample records.
#include "base/map.h"
#include "base/parallel.h"
#include "ops/sparse/entries.h"
#include "ops/text/columns.h"

// Where an op has the names of the features.
enum { NAMES_IN_SCALARS, NAMES_IN_VECTORS, NAMES_IN_ATTRS };

// The features, or the feature lists, that are wanted. Sparse ones come first, then dense, then
// ragged: in the names, in the columns and in the outputs.
typedef struct {
  int sparse, dense, ragged;
  int first_name, first_default, first_output;
  const Shape *shapes;
  const Bytes *sparse_names, *dense_names;  // If they are in attributes.
  bool is_lists, has_lengths;
} Request;

typedef struct {
  Request requests[2];
  const Bytes *optional_lists;  // Their names, if those are in an attribute.
  int optional_count;
} ParseParams;

// Which feature lists may be missing: their names beside scalar names, and flags beside vectors.
enum { OPTIONAL_NAMES_INPUT = 1, MAY_BE_MISSING_INPUT = 8 };

static bool has_lists(const OpCall *call) {
  return ((const ParseParams *)call->params)->requests[1].is_lists;
}

static int attr_length(const OpCall *call, const char *name) {
  const Attr *attr = op_attr(call, name);
  return attr ? attr->count : 0;
}

static int dense_output(const Request *request, int index) {
  return request->first_output + 3 * request->sparse + index;
}

static int ragged_output(const Request *request, int index) {
  return dense_output(request, request->dense * (1 + request->has_lengths)) + index;
}

static int outputs_end(const Request *request) {
  return ragged_output(request, request->ragged * (2 + request->is_lists));
}

static bool infer_dense(OpCall *call, const Request *request, int index) {
  const Shape *shape = &request->shapes[index];
  const bool is_padded = !request->is_lists && shape->rank > 0 && shape->dims[0] == UNKNOWN;
  REQUIRE(call, shape->rank >= 0 && shape_product(shape, is_padded, shape->rank) >= 0,
          "too much of the dense shape %s is unknown", shape_text(shape).text);
  if (request->has_lengths) {
    call->outputs[dense_output(request, request->dense + index)].shape = *input_shape(call, 0);
  } else if (!request->is_lists) {
    const Shape *fallback = input_shape(call, request->first_default + index);
    const int64_t count = shape_count(fallback);
    REQUIRE(call,
            count == UNKNOWN || (is_padded ? count == 1 : !count || count == shape_count(shape)),
            "a default of shape %s does not suit the dense shape %s", shape_text(fallback).text,
            shape_text(shape).text);
  }
  Shape *output = &call->outputs[dense_output(request, index)].shape;
  *output = *input_shape(call, 0);
  if (output->rank == UNKNOWN) return true;
  if (request->is_lists) output->dims[output->rank++] = UNKNOWN;
  for (int i = 0; i < shape->rank; i++) {
    if (!shape_append(output, shape->dims[i], call->error)) return false;
  }
  return true;
}

static bool infer_request(OpCall *call, Request *request, const char *shapes_name) {
  const Attr *shapes = op_attr(call, shapes_name);
  REQUIRE(call, shapes->count == request->dense, "%s has %d shapes, for %d features", shapes_name,
          shapes->count, request->dense);
  request->shapes = shapes->shapes;
  const int rank = input_shape(call, 0)->rank;
  for (int i = 0; i < request->sparse; i++) {
    output_sparse(call, request->first_output + i, request->sparse,
                  rank < 0 ? UNKNOWN : rank + 1 + request->is_lists);
  }
  for (int i = 0; i < request->dense; i++) {
    if (!infer_dense(call, request, i)) return false;
  }
  for (int i = ragged_output(request, 0); i < outputs_end(request); i++)
    call->outputs[i].shape = SHAPE(UNKNOWN);
  const int counts[] = {request->sparse, request->dense, request->ragged};
  for (int i = 0; op_variant(call) == NAMES_IN_SCALARS && i < counts[0] + counts[1]; i++) {
    if (!require_rank(call, request->first_name + i, 0)) return false;
  }
  for (int i = 0; op_variant(call) == NAMES_IN_VECTORS && i < COUNT_OF(counts); i++) {
    const int64_t count = shape_count(input_shape(call, request->first_name + i));
    REQUIRE(call, dims_compatible(count, counts[i]), "there are %" PRId64 " keys, for %d features",
            count, counts[i]);
  }
  return true;
}

// Pairs of attributes, of which the first counts what the second lists or counts again.
static bool check_counts(OpCall *call) {
  static const char *const pairs[][2] = {
      {"Nsparse", "sparse_types"},
      {"Ndense", "Tdense"},
      {"num_sparse", "sparse_types"},
      {"sparse_keys", "sparse_types"},
      {"dense_keys", "Tdense"},
      {"ragged_split_types", "ragged_value_types"},
      {"Ncontext_sparse", "context_sparse_types"},
      {"Ncontext_dense", "Tcontext_dense"},
      {"context_sparse_keys", "context_sparse_types"},
      {"context_dense_keys", "Tcontext_dense"},
      {"feature_list_sparse_keys", "feature_list_sparse_types"},
      {"feature_list_dense_keys", "feature_list_dense_types"},
      {"context_ragged_split_types", "context_ragged_value_types"},
      {"Nfeature_list_sparse", "feature_list_sparse_types"},
      {"Nfeature_list_dense", "feature_list_dense_types"},
      {"feature_list_ragged_split_types", "feature_list_ragged_value_types"}};
  for (int i = 0; i < COUNT_OF(pairs); i++) {
    const Attr *attr = op_attr(call, pairs[i][0]);
    REQUIRE(
        call,
        !attr || (attr->is_list ? attr->count : attr->integer) == attr_length(call, pairs[i][1]),
        "%s and %s must stand for the same number of features", pairs[i][0], pairs[i][1]);
  }
  REQUIRE(call, input_shape(call, 0)->rank <= 1,
          "the records must be a scalar or a vector, but have shape %s",
          shape_text(input_shape(call, 0)).text);
  return true;
}

static bool infer_examples(OpCall *call) {
  Request *request = NEW_PARAMS(call, ParseParams)->requests;
  *request = (Request){attr_length(call, "sparse_types"), attr_length(call, "Tdense"),
                       attr_length(call, "ragged_value_types"), .first_name = 2};
  request->first_default = call->input_count - request->dense;
  if (op_variant(call) == NAMES_IN_ATTRS) {
    request->sparse_names = op_attr(call, "sparse_keys")->strings;
    request->dense_names = op_attr(call, "dense_keys")->strings;
  }
  return check_counts(call) && infer_request(call, request, "dense_shapes");
}

static bool infer_sequences(OpCall *call) {
  ParseParams *params = NEW_PARAMS(call, ParseParams);
  Request *context = &params->requests[0], *lists = &params->requests[1];
  const bool is_single = op_variant(call) == NAMES_IN_SCALARS;
  *context =
      (Request){attr_length(call, "context_sparse_types"), attr_length(call, "Tcontext_dense"),
                attr_length(call, "context_ragged_value_types"), .first_name = 2};
  context->first_default = call->input_count - context->dense - is_single;
  *lists = (Request){attr_length(call, "feature_list_sparse_types"),
                     attr_length(call, "feature_list_dense_types"),
                     attr_length(call, "feature_list_ragged_value_types"),
                     .first_name = 2 + (is_single ? context->sparse + context->dense : 3),
                     .first_output = outputs_end(context),
                     .is_lists = true,
                     .has_lengths = !is_single};
  if (op_variant(call) == NAMES_IN_ATTRS) {
    context->sparse_names = op_attr(call, "context_sparse_keys")->strings;
    context->dense_names = op_attr(call, "context_dense_keys")->strings;
    lists->sparse_names = op_attr(call, "feature_list_sparse_keys")->strings;
    lists->dense_names = op_attr(call, "feature_list_dense_keys")->strings;
    const Attr *optional = op_attr(call, "feature_list_dense_missing_assumed_empty");
    params->optional_lists = optional->strings;
    params->optional_count = optional->count;
  }
  REQUIRE(call,
          op_variant(call) != NAMES_IN_VECTORS ||
              dims_compatible(shape_count(input_shape(call, MAY_BE_MISSING_INPUT)), lists->dense),
          "feature_list_dense_missing_assumed_empty must have %d elements", lists->dense);
  return check_counts(call) && (!is_single || require_rank(call, 0, 0)) &&
         infer_request(call, context, "context_dense_shapes") &&
         infer_request(call, lists, "feature_list_dense_shapes");
}

static bool may_be_missing(const OpCall *call, int dense, Bytes name) {
  if (op_variant(call) == NAMES_IN_VECTORS)
    return tensor_int(call->inputs[MAY_BE_MISSING_INPUT], dense);
  const ParseParams *params = call->params;
  const Tensor *names =
      op_variant(call) == NAMES_IN_SCALARS ? call->inputs[OPTIONAL_NAMES_INPUT] : NULL;
  for (int64_t i = 0; i < (names ? tensor_count(names) : params->optional_count); i++) {
    if (bytes_equal(name, names ? string_at(names, i) : params->optional_lists[i])) return true;
  }
  return false;
}

static Bytes feature_name(const OpCall *call, const Request *request, int index) {
  if (op_variant(call) == NAMES_IN_SCALARS)
    return string_at(call->inputs[request->first_name + index], 0);
  if (op_variant(call) == NAMES_IN_ATTRS) {
    return index < request->sparse ? request->sparse_names[index]
                                   : request->dense_names[index - request->sparse];
  }
  const Tensor *const *names = &call->inputs[request->first_name];
  int64_t at = index;
  while (at >= tensor_count(*names)) at -= tensor_count(*names++);
  return string_at(*names, at);
}

typedef struct {
  const Tensor *records;
  bool is_lists;
  Map columns;                // By name.
  _Atomic int64_t malformed;  // A record's index, or -1.
} Scan;

typedef struct {
  const Scan *scan;
  int64_t record;
} Cursor;

// The cell of a feature list holds its whole message, until split_steps.
static bool keep_entry(void *context, Bytes name, Bytes message) {
  const Cursor *cursor = context;
  const Column *column = map_get(&cursor->scan->columns, name);
  if (!column) return true;
  Feature *cell = &column->cells[cursor->record];
  cell->list = message;
  return cursor->scan->is_lists || feature_parse(message, cell);
}

static void scan_records(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Scan *scan = context;
  for (Cursor cursor = {scan, begin}; cursor.record < end; cursor.record++) {
    if (!record_visit(string_at(scan->records, cursor.record),
                      scan->is_lists ? FEATURE_LISTS_FIELD : FEATURES_FIELD, keep_entry, &cursor)) {
      scan->malformed = cursor.record;
    }
  }
}

static bool split_steps(OpCall *call, Column *column, bool is_optional, Arena *arena) {
  const Feature *lists = column->cells;
  int64_t count = 0;
  Record step;
  for (int64_t i = 0; i < column->record_count; i++) {
    REQUIRE(call, is_optional || lists[i].list.data,
            "record %" PRId64 " lacks the feature list '%.*s'", i, QUOTED(column->name));
    for (Bytes rest = lists[i].list; rest.size && take_record(&rest, &step);) count++;
  }
  column->cells = ARENA_NEW(arena, Feature, count);
  column->steps = ARENA_NEW(arena, int64_t, column->record_count + 1);
  if (!column->cells || !column->steps) return out_of_memory(call->error);
  column->cell_count = 0;
  for (int64_t i = 0; i < column->record_count; i++) {
    for (Bytes rest = lists[i].list; rest.size;) {
      REQUIRE(call,
              take_record(&rest, &step) &&
                  feature_parse(step.contents, &column->cells[column->cell_count++]),
              "the feature list '%.*s' of record %" PRId64 " is malformed", QUOTED(column->name),
              i);
    }
    column->steps[i + 1] = column->cell_count;
  }
  return true;
}

static bool write_column(OpCall *call, const Request *request, int index, Column *column,
                         Arena *arena) {
  const int dense = index - request->sparse, ragged = dense - request->dense;
  const bool is_dense = dense >= 0 && ragged < 0;
  if (request->is_lists &&
      !split_steps(call, column, !is_dense || may_be_missing(call, dense, column->name), arena))
    return false;
  if (dense < 0) {
    const int first = request->first_output + index;
    return column_to_sparse(call, column, first, first + request->sparse,
                            first + 2 * request->sparse);
  }
  if (ragged >= 0) {
    const int first = ragged_output(request, ragged);
    if (!column_to_ragged(call, column, first, first + request->ragged * (1 + request->is_lists),
                          first + request->ragged))
      return false;
    // TensorFlow gives no splits for a lone tf.Example.
    return column->is_batched || has_lists(call) ||
           output_allocate(call, first + request->ragged, &SHAPE(0));
  }
  for (int64_t i = 0; request->has_lengths && i < column->record_count; i++) {
    set_index(&call->outputs[dense_output(request, request->dense + dense)], i,
              column->steps[i + 1] - column->steps[i]);
  }
  return column_to_dense(call, column, &request->shapes[dense],
                         request->is_lists ? NULL : call->inputs[request->first_default + dense],
                         dense_output(request, dense));
}

static bool parse_request(OpCall *call, const Request *request, Arena *arena) {
  const int count = request->sparse + request->dense + request->ragged;
  const int64_t records = tensor_count(call->inputs[0]);
  Scan scan = {call->inputs[0], request->is_lists, .malformed = -1};
  Column *columns = ARENA_NEW(arena, Column, count);
  if (!columns) return out_of_memory(call->error);
  for (int i = 0; i < count; i++) {
    const Bytes name = feature_name(call, request, i);
    const Column *same = map_get(&scan.columns, name);
    columns[i] = (Column){name, same ? same->cells : ARENA_NEW(arena, Feature, records), records,
                          .record_count = records, .is_batched = input_shape(call, 0)->rank > 0};
    if (!columns[i].cells || !map_put(&scan.columns, arena, name, &columns[i]))
      return out_of_memory(call->error);
  }
  parallel_ranges(call->threads, records, 100 + 100 * (int64_t)count, scan_records, &scan);
  const int64_t malformed = scan.malformed;
  REQUIRE(call, malformed < 0, "record %" PRId64 " is not a serialized tf.%sExample", malformed,
          has_lists(call) ? "Sequence" : "");
  for (int i = 0; i < count; i++) {
    if (!write_column(call, request, i, &columns[i], arena)) return false;
  }
  return true;
}

static bool parse_records(OpCall *call, Arena *arena) {
  const Request *requests = ((const ParseParams *)call->params)->requests;
  return parse_request(call, &requests[0], arena) &&
         (!has_lists(call) || parse_request(call, &requests[1], arena));
}

static bool run_parse(OpCall *call) { return run_with_arena(call, parse_records); }

#define VALUE_TYPES ": list({float, int64, string}) >= 0"
#define SPLIT_TYPES ": list({int32, int64}) >= 0"
#define TYPES_AND_SHAPES \
  "sparse_types" VALUE_TYPES "; Tdense" VALUE_TYPES "; dense_shapes: list(shape) >= 0"
#define OUTPUTS(count)                                                                         \
  " -> (sparse_indices: " count " * int64, sparse_values: sparse_types, sparse_shapes: " count \
  " * int64, dense_values: Tdense"
#define NAMES ": list(string) >= 0; "
#define OLD_OUTPUTS                                                                              \
  " -> (context_sparse_indices: Ncontext_sparse * int64, context_sparse_values: "                \
  "context_sparse_types, context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: " \
  "Tcontext_dense, feature_list_sparse_indices: Nfeature_list_sparse * int64, "                  \
  "feature_list_sparse_values: feature_list_sparse_types, feature_list_sparse_shapes: "          \
  "Nfeature_list_sparse * int64, feature_list_dense_values: feature_list_dense_types"
#define OLD_ATTRS                                                                                  \
  "Ncontext_sparse: int >= 0 = 0; Ncontext_dense: int >= 0 = 0; Nfeature_list_sparse: int >= 0 = " \
  "0; Nfeature_list_dense: int >= 0 = 0; context_sparse_types" VALUE_TYPES                         \
  " = []; Tcontext_dense" VALUE_TYPES " = []; feature_list_dense_types" VALUE_TYPES                \
  " = []; context_dense_shapes: list(shape) >= 0 = []; "                                           \
  "feature_list_sparse_types" VALUE_TYPES                                                          \
  " = []; feature_list_dense_shapes: list(shape) >= 0 = []"

static const Op ops[] = {
    {"ParseExample(serialized: string, names: string, sparse_keys: Nsparse * string, dense_keys: "
     "Ndense * string, dense_defaults: Tdense)" OUTPUTS("Nsparse") ")",
     "Nsparse: int >= 0; Ndense: int >= 0; " TYPES_AND_SHAPES,
     "Reads sparse and dense features from tf.Example records.", .infer = infer_examples,
     .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_SCALARS},
    {"ParseExampleV2(serialized: string, names: string, sparse_keys: string, dense_keys: string, "
     "ragged_keys: string, dense_defaults: Tdense)" OUTPUTS(
         "num_sparse") ", ragged_values: ragged_value_types, ragged_row_splits: "
                       "ragged_split_types)",
     "Tdense" VALUE_TYPES "; num_sparse: int >= 0; sparse_types" VALUE_TYPES
     "; ragged_value_types" VALUE_TYPES "; ragged_split_types" SPLIT_TYPES
     "; dense_shapes: list(shape) >= 0",
     "Reads sparse, dense and ragged features from tf.Example records.", .infer = infer_examples,
     .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_VECTORS},
    {"ParseSingleExample(serialized: string, dense_defaults: Tdense)" OUTPUTS("num_sparse") ")",
     "num_sparse: int >= 0; sparse_keys: list(string) >= 0; dense_keys: list(string) >= "
     "0; " TYPES_AND_SHAPES,
     "Reads sparse and dense features from one tf.Example record.", .infer = infer_examples,
     .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_ATTRS},
    {"ParseSequenceExampleV2(serialized: string, debug_name: string, context_sparse_keys: string, "
     "context_dense_keys: string, context_ragged_keys: string, feature_list_sparse_keys: string, "
     "feature_list_dense_keys: string, feature_list_ragged_keys: string, "
     "feature_list_dense_missing_assumed_empty: bool, context_dense_defaults: Tcontext_dense) -> "
     "(context_sparse_indices: Ncontext_sparse * int64, context_sparse_values: "
     "context_sparse_types, context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: "
     "Tcontext_dense, context_ragged_values: context_ragged_value_types, "
     "context_ragged_row_splits: context_ragged_split_types, feature_list_sparse_indices: "
     "Nfeature_list_sparse * int64, feature_list_sparse_values: feature_list_sparse_types, "
     "feature_list_sparse_shapes: Nfeature_list_sparse * int64, feature_list_dense_values: "
     "feature_list_dense_types, feature_list_dense_lengths: Nfeature_list_dense * int64, "
     "feature_list_ragged_values: feature_list_ragged_value_types, "
     "feature_list_ragged_outer_splits: feature_list_ragged_split_types, "
     "feature_list_ragged_inner_splits: feature_list_ragged_split_types)",
     "Ncontext_sparse: int >= 0 = 0; Tcontext_dense" VALUE_TYPES
     " = []; context_sparse_types" VALUE_TYPES " = []; context_ragged_value_types" VALUE_TYPES
     " = []; context_ragged_split_types" SPLIT_TYPES
     " = []; context_dense_shapes: list(shape) >= 0 = []; Nfeature_list_sparse: int >= 0 = 0; "
     "Nfeature_list_dense: int >= 0 = 0; feature_list_dense_types" VALUE_TYPES
     " = []; feature_list_sparse_types" VALUE_TYPES
     " = []; feature_list_ragged_value_types" VALUE_TYPES
     " = []; feature_list_ragged_split_types" SPLIT_TYPES
     " = []; feature_list_dense_shapes: list(shape) >= 0 = []",
     "Reads features and lists of features from tf.SequenceExample records.",
     .infer = infer_sequences, .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_VECTORS},
    {"ParseSequenceExample(serialized: string, debug_name: string, context_dense_defaults: "
     "Tcontext_dense)" OLD_OUTPUTS ", feature_list_dense_lengths: Nfeature_list_dense * int64)",
     "feature_list_dense_missing_assumed_empty" NAMES "context_sparse_keys" NAMES
     "context_dense_keys" NAMES "feature_list_sparse_keys" NAMES
     "feature_list_dense_keys" NAMES OLD_ATTRS,
     "Is ParseSequenceExampleV2 without ragged features.", .infer = infer_sequences,
     .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_ATTRS},
    {"ParseSingleSequenceExample(serialized: string, feature_list_dense_missing_assumed_empty: "
     "string, "
     "context_sparse_keys: Ncontext_sparse * string, context_dense_keys: Ncontext_dense * string, "
     "feature_list_sparse_keys: Nfeature_list_sparse * string, feature_list_dense_keys: "
     "Nfeature_list_dense * string, context_dense_defaults: Tcontext_dense, debug_name: "
     "string)" OLD_OUTPUTS ")",
     OLD_ATTRS, "Is ParseSequenceExample for one record.", .infer = infer_sequences,
     .run = run_parse, .flags = OP_ANY_RANK, .variant = NAMES_IN_SCALARS},
};
OP_FAMILY(examples, ops);
