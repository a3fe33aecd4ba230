// Feature crosses: for each row, every choice of one value from each column, joined or hashed.
#include "base/decimal.h"
#include "base/pace.h"
#include "formats/fingerprint.h"
#include "ops/sparse/entries.h"

enum { KEYED, WITH_SEPARATOR, SALTED, RAGGED };

typedef enum { RAGGED_COLUMN, SPARSE_COLUMN, DENSE_COLUMN, COLUMN_KIND_COUNT } ColumnKind;

enum { CYCLES_FOR_A_COLUMN = 20 };

typedef struct {
  int ragged, sparse, dense;  // The inputs are in this order.
  Bytes order;                // 'R', 'S' or 'D' for each column, or empty for the inputs' order.
  int64_t bucket_count, key;
} CrossParams;

typedef struct {
  const Tensor *values;
  Tensor splits;  // Of the values, into rows. None for a dense column.
  uint64_t *hashes;
  bool is_sparse;
  int64_t begin, end, chosen;  // In the present row.
} Column;

static int64_t int_or_zero(const OpCall *call, const char *name) {
  const Attr *attr = op_attr(call, name);
  return !attr ? 0 : attr->is_list ? attr->count : attr->integer;
}

// COLUMN_KIND_COUNT for a letter that stands for none.
static ColumnKind column_kind(const CrossParams *params, int column) {
  if (!params->order.size) return column < params->sparse ? SPARSE_COLUMN : DENSE_COLUMN;
  switch (params->order.data[column]) {
    case 'R': return RAGGED_COLUMN;
    case 'S': return SPARSE_COLUMN;
    case 'D': return DENSE_COLUMN;
    default: return COLUMN_KIND_COUNT;
  }
}

static bool check_order(OpCall *call, const CrossParams *params) {
  int left[COLUMN_KIND_COUNT + 1] = {params->ragged, params->sparse, params->dense};
  const int count = params->ragged + params->sparse + params->dense;
  bool fits = params->order.size == (size_t)count;
  for (int i = 0; fits && i < count; i++) fits = left[column_kind(params, i)]-- > 0;
  REQUIRE(call, fits, "input_order '%.*s' does not match the inputs", QUOTED(params->order));
  return true;
}

static bool infer_cross(OpCall *call) {
  const bool is_ragged = op_variant(call) == RAGGED;
  CrossParams *params = NEW_PARAMS(call, CrossParams);
  *params = (CrossParams){(int)int_or_zero(call, "ragged_values_types"),
                          (int)int_or_zero(call, is_ragged ? "Nsparse" : "N"),
                          (int)int_or_zero(call, "dense_types"),
                          is_ragged ? op_attr(call, "input_order")->string : (Bytes){0},
                          int_or_zero(call, "num_buckets"),
                          int_or_zero(call, "hash_key")};
  REQUIRE(call,
          params->sparse == int_or_zero(call, is_ragged ? "sparse_values_types" : "sparse_types") &&
              params->ragged == int_or_zero(call, "ragged_splits_types"),
          "each column must have its values, and its indices or splits");
  REQUIRE(call,
          !op_attr(call, "hashed_output") ||
              op_flag(call, "hashed_output") == (call->outputs[!is_ragged].type == DT_INT64),
          "the output must be int64 if it is hashed, and string if not");
  const int first = 2 * params->ragged, end = first + 3 * params->sparse + params->dense;
  for (int i = 0; i < call->input_count; i++) {
    const bool is_matrix =
        i < end && i >= first && (i < first + params->sparse || i >= end - params->dense);
    const bool is_salt = op_variant(call) == SALTED && i == call->input_count - 1;
    if (!require_rank(call, i, is_matrix ? 2 : i < end || is_salt)) return false;
    REQUIRE(call, !is_salt || dims_compatible(shape_count(input_shape(call, i)), 2),
            "the salt must have 2 elements");
  }
  for (int i = first; i < first + params->sparse; i++) {
    Shape matrix;
    if (!input_sparse(call, i, i + params->sparse, i + 2 * params->sparse, &matrix)) return false;
    REQUIRE(call, dims_compatible(matrix.dims[1], 2), "a sparse column must have rank 2");
  }
  if (is_ragged) {
    call->outputs[0].shape = call->outputs[1].shape = SHAPE(UNKNOWN);
    return check_order(call, params);
  }
  output_sparse(call, 0, 1, 2);
  return true;
}

// Gives the column's number of rows too.
static bool open_column(OpCall *call, ColumnKind kind, int index, Column *column, int64_t *rows,
                        Arena *arena) {
  const CrossParams *params = call->params;
  const Tensor *const *sparse = &call->inputs[params->ragged + params->ragged + index];
  if (kind == RAGGED_COLUMN) {
    *column =
        (Column){.values = call->inputs[index], .splits = *call->inputs[params->ragged + index]};
    *rows = tensor_count(&column->splits) - 1;
    return check_splits(call, &column->splits, tensor_count(column->values));
  }
  const Tensor *const *values = sparse + params->sparse, *const *shape = values + params->sparse;
  if (kind == DENSE_COLUMN) {
    *column = (Column){.values = shape[params->sparse]};
    *rows = column->values->shape.dims[0];
    return true;
  }
  *column = (Column){.values = *values, .is_sparse = true};
  *rows = index_at(*shape, 0);
  REQUIRE(call, *rows >= 0 && *rows < INT64_MAX, "there cannot be %" PRId64 " rows", *rows);
  if (!arena_tensor(arena, &column->splits, DT_INT64, &SHAPE(*rows + 1), call->error)) return false;
  return splits_from_row_ids(call, *sparse, &column->splits);
}

static bool hash_column(OpCall *call, Column *column, Arena *arena) {
  const Tensor *values = column->values, *const *last = &call->inputs[call->input_count - 1];
  const bool is_salted = op_variant(call) == SALTED,
             is_strong = is_salted && tensor_int(last[-1], 0);
  const Fingerprint fingerprint = farmhash_load(call->error);
  column->hashes = ARENA_NEW(arena, uint64_t, tensor_count(values));
  if (!fingerprint || !column->hashes) return fingerprint && out_of_memory(call->error);
  // Most integers stand for themselves. Of the others, TensorFlow hashes the low four bytes.
  const bool is_own_hash =
      values->type == DT_INT64 && !is_strong && !(is_salted && column->is_sparse);
  for (int64_t i = 0, count = tensor_count(values); i < count; i++) {
    const Bytes bytes =
        values->type == DT_STRING ? string_at(values, i) : (Bytes){element_at(values, i), 4};
    column->hashes[i] = is_own_hash ? (uint64_t)index_at(values, i)
                        : is_strong ? sip_hash((*last)->data, bytes)
                                    : fingerprint(bytes.data, bytes.size);
  }
  return true;
}

// Moves the columns to a row, and gives its number of crosses, or INT64_MAX if that is more.
static int64_t start_row(Column *columns, int count, int64_t row) {
  int64_t crosses = 1;
  for (Column *column = columns; column < columns + count; column++) {
    const int64_t width = column->values->shape.dims[1];
    column->chosen = column->begin =
        column->splits.data ? index_at(&column->splits, row) : row * width;
    column->end = column->splits.data ? index_at(&column->splits, row + 1) : (row + 1) * width;
    if (__builtin_mul_overflow(crosses, column->end - column->begin, &crosses)) crosses = INT64_MAX;
  }
  return crosses;
}

static int64_t hash_cross(const OpCall *call, const Column *columns, int count) {
  const CrossParams *params = call->params;
  const bool is_salted = op_variant(call) == SALTED;
  const int64_t buckets =
      is_salted ? index_at(call->inputs[call->input_count - 3], 0) : params->bucket_count;
  uint64_t hash = (uint64_t)params->key;
  for (int i = 0; i < count && columns[i].hashes; i++) {
    const uint64_t own = columns[i].hashes[columns[i].chosen];
    hash = is_salted && !i ? own : fingerprint_join(hash, own);
  }
  return (int64_t)(hash % (uint64_t)(buckets > 0 ? buckets : INT64_MAX));
}

static void join_cross(const OpCall *call, const Column *columns, int count, Text *text) {
  const Bytes separator = op_variant(call) == WITH_SEPARATOR
                              ? string_at(call->inputs[call->input_count - 1], 0)
                              : bytes_of("_X_");
  for (const Column *column = columns; column < columns + count; column++) {
    if (column > columns) text_append(text, separator);
    if (column->values->type == DT_STRING) {
      text_append(text, string_at(column->values, column->chosen));
    } else {
      text_append_integer(text, index_at(column->values, column->chosen));
    }
  }
}

static bool allocate_crosses(OpCall *call, Column *columns, int count, int64_t rows) {
  int64_t total = 0, widest = 0;
  Pace pace = {0};
  for (int64_t row = 0; row < rows; row++) {
    if (!may_go_on_after(&pace, CYCLES_FOR_A_COLUMN * (int64_t)count, call->error)) return false;
    const int64_t crosses = start_row(columns, count, row);
    REQUIRE(call, !__builtin_add_overflow(total, crosses, &total),
            "there are 2^63 crosses or more");
    widest = MAX(widest, crosses);
  }
  if (op_variant(call) != RAGGED) {
    set_index(&call->outputs[2], 0, rows);
    set_index(&call->outputs[2], 1, widest);
    return allocate_entries(call, 0, 1, total, 2);
  }
  if (!check_split_fits(call, 1, total) || !output_allocate(call, 0, &SHAPE(total)) ||
      !output_allocate(call, 1, &SHAPE(rows + 1)))
    return false;
  set_index(&call->outputs[1], 0, 0);
  return true;
}

static bool write_crosses(OpCall *call, Column *columns, int count, int64_t rows) {
  const bool is_ragged = op_variant(call) == RAGGED;
  const Tensor *values = &call->outputs[!is_ragged], *places = &call->outputs[is_ragged];
  Text text = {0};
  Pace pace = {0};
  bool ok = true;
  for (int64_t row = 0, at = 0; ok && row < rows; row++) {
    for (int64_t i = 0, crosses = start_row(columns, count, row); ok && i < crosses; i++, at++) {
      if (!is_ragged) memcpy(index_row(places, at), (int64_t[]){row, i}, 2 * sizeof(int64_t));
      if (values->type == DT_INT64) {
        set_index(values, at, hash_cross(call, columns, count));
      } else {
        join_cross(call, columns, count, &text);
        ok = flush_text(values, at, &text, call->error);
      }
      for (int j = count - 1; j >= 0 && ++columns[j].chosen == columns[j].end; j--)
        columns[j].chosen = columns[j].begin;
      ok = ok && may_go_on_after(&pace, CYCLES_FOR_A_COLUMN * (int64_t)count, call->error);
    }
    if (is_ragged) set_index(places, row + 1, at);
    ok = ok && may_go_on_after(&pace, CYCLES_FOR_A_COLUMN * (int64_t)count, call->error);
  }
  text_free(&text);
  return ok;
}

static bool cross(OpCall *call, Arena *arena) {
  const CrossParams *params = call->params;
  const int count = params->ragged + params->sparse + params->dense;
  const bool is_hashed = call->outputs[op_variant(call) != RAGGED].type == DT_INT64;
  Column *columns = ARENA_NEW(arena, Column, count);
  if (!columns) return out_of_memory(call->error);
  int64_t rows = 0;
  for (int i = 0, used[COLUMN_KIND_COUNT + 1] = {0}; i < count; i++) {
    const ColumnKind kind = column_kind(params, i);
    int64_t own_rows;
    if (!open_column(call, kind, used[kind]++, &columns[i], &own_rows, arena) ||
        (is_hashed && !hash_column(call, &columns[i], arena)))
      return false;
    REQUIRE(call, !i || own_rows == rows, "the columns have %" PRId64 " and %" PRId64 " rows", rows,
            own_rows);
    rows = own_rows;
  }
  return allocate_crosses(call, columns, count, rows) && write_crosses(call, columns, count, rows);
}

static bool run_cross(OpCall *call) { return run_with_arena(call, cross); }

#define COLUMNS \
  "(indices: N * int64, values: sparse_types, shapes: N * int64, dense_inputs: dense_types"
#define CROSSES(type) ") -> (output_indices: int64, output_values: " type ", output_shape: int64)"
#define TYPES ": list({int64, string}) >= 0"
#define COLUMN_TYPES "sparse_types" TYPES "; dense_types" TYPES
#define HASHING "hashed_output: bool; num_buckets: int >= 0; hash_key: int; "
#define CROSS(kind) .infer = infer_cross, .run = run_cross, .flags = OP_ANY_RANK, .variant = (kind)

static const Op ops[] = {
    {"SparseCross" COLUMNS CROSSES("out_type"),
     "N: int >= 0; " HASHING COLUMN_TYPES
     "; out_type: {int64, string}; internal_type: {int64, string}",
     "Crosses sparse and dense columns, into strings or hashes.", CROSS(KEYED)},
    {"SparseCrossV2" COLUMNS ", sep: string" CROSSES("string"), "N: int >= 0; " COLUMN_TYPES,
     "Crosses sparse and dense columns into strings.", CROSS(WITH_SEPARATOR)},
    {"SparseCrossHashed" COLUMNS
     ", num_buckets: int64, strong_hash: bool, salt: int64" CROSSES("int64"),
     "N: int >= 0; " COLUMN_TYPES, "Crosses sparse and dense columns into hashes.", CROSS(SALTED)},
    {"RaggedCross(ragged_values: ragged_values_types, ragged_row_splits: ragged_splits_types, "
     "sparse_indices: Nsparse * int64, sparse_values: sparse_values_types, sparse_shape: Nsparse * "
     "int64, dense_inputs: dense_types) -> (output_values: out_values_type, output_row_splits: "
     "out_row_splits_type)",
     "Nsparse: int >= 0; input_order: string; " HASHING "ragged_values_types" TYPES
     "; ragged_splits_types: list({int32, int64}) >= 0; sparse_values_types" TYPES
     "; dense_types" TYPES
     "; out_values_type: {int64, string}; out_row_splits_type: {int32, int64}",
     "Crosses ragged, sparse and dense columns, into strings or hashes.", CROSS(RAGGED)},
};
OP_FAMILY(crosses, ops);
