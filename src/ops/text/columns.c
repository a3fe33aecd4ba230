// The tensors that a feature of a batch of records becomes.
#include "ops/text/columns.h"

#include "ops/text/elements.h"

typedef struct {
  int64_t values, widest_cell, most_steps;
} Extent;

static int64_t first_cell(const Column *column, int64_t record) {
  return column->steps ? column->steps[record] : record;
}

static bool measure(OpCall *call, const Column *column, DType type, Extent *extent) {
  *extent = (Extent){0};
  for (int64_t i = 0; i < column->cell_count; i++) {
    const Feature *cell = &column->cells[i];
    REQUIRE(call, cell->type == type || cell->type == DT_INVALID,
            "feature '%.*s' must hold %s, but holds %s", QUOTED(column->name), dtype_name(type),
            dtype_name(cell->type));
    extent->values += cell->count;
    extent->widest_cell = MAX(extent->widest_cell, cell->count);
  }
  for (int64_t i = 0; column->steps && i < column->record_count; i++) {
    extent->most_steps = MAX(extent->most_steps, column->steps[i + 1] - column->steps[i]);
  }
  return true;
}

static bool read_all(OpCall *call, const Column *column, int output, Extent *extent) {
  const Tensor *values = &call->outputs[output];
  if (!measure(call, column, values->type, extent) ||
      !output_allocate(call, output, &SHAPE(extent->values)))
    return false;
  for (int64_t i = 0, at = 0; i < column->cell_count; at += column->cells[i++].count) {
    if (!feature_read(&column->cells[i], element_at(values, at))) return out_of_memory(call->error);
  }
  return true;
}

// Writes the coordinates that the column has, and gives their end.
static int64_t *put_coordinates(int64_t *next, const Column *column, int64_t record, int64_t step,
                                int64_t position) {
  if (column->is_batched) *next++ = record;
  if (column->steps) *next++ = step;
  *next++ = position;
  return next;
}

bool column_to_sparse(OpCall *call, const Column *column, int indices, int values, int shape) {
  const int rank = 1 + column->is_batched + (column->steps != NULL);
  Extent extent;
  if (!read_all(call, column, values, &extent) ||
      !output_allocate(call, indices, &SHAPE(extent.values, rank)))
    return false;
  put_coordinates(call->outputs[shape].data, column, column->record_count, extent.most_steps,
                  extent.widest_cell);
  int64_t *next = call->outputs[indices].data;
  for (int64_t record = 0; record < column->record_count; record++) {
    const int64_t first = first_cell(column, record);
    for (int64_t cell = first; cell < first_cell(column, record + 1); cell++) {
      for (int64_t i = 0; i < column->cells[cell].count; i++)
        next = put_coordinates(next, column, record, cell - first, i);
    }
  }
  return true;
}

bool column_to_ragged(OpCall *call, const Column *column, int values, int splits, int step_splits) {
  Extent extent;
  if (!read_all(call, column, values, &extent) ||
      !output_allocate(call, splits, &SHAPE(column->cell_count + 1)))
    return false;
  set_index(&call->outputs[splits], 0, 0);
  for (int64_t i = 0, end = 0; i < column->cell_count; i++) {
    end += column->cells[i].count;
    set_index(&call->outputs[splits], i + 1, end);
  }
  if (!column->steps) return true;
  if (!output_allocate(call, step_splits, &SHAPE(column->record_count + 1))) return false;
  for (int64_t i = 0; i <= column->record_count; i++)
    set_index(&call->outputs[step_splits], i, column->steps[i]);
  return true;
}

static bool allocate_dense(OpCall *call, const Column *column, const Shape *cell, int64_t steps,
                           int output) {
  Shape shape = {0};
  if (column->is_batched) shape.dims[shape.rank++] = column->record_count;
  if (column->steps) shape.dims[shape.rank++] = steps;
  for (int i = 0; i < cell->rank; i++) {
    if (!shape_append(&shape, cell->dims[i], call->error)) return false;
  }
  return output_allocate(call, output, &shape);
}

bool column_to_dense(OpCall *call, const Column *column, const Shape *shape, const Tensor *fallback,
                     int output) {
  const Tensor *dense = &call->outputs[output];
  Extent extent;
  if (!measure(call, column, dense->type, &extent)) return false;
  const bool is_padded = shape->rank > 0 && shape->dims[0] == UNKNOWN;
  const int64_t unit = shape_product(shape, is_padded, shape->rank);
  Shape cell_shape = *shape;
  if (is_padded) cell_shape.dims[0] = unit ? extent.widest_cell / unit : 0;
  if (!allocate_dense(call, column, &cell_shape, extent.most_steps, output)) return false;
  if (column->steps && dense->type != DT_STRING) memset(dense->data, 0, tensor_size(dense));
  const int64_t width = shape_count(&cell_shape),
                stride = width * (column->steps ? extent.most_steps : 1);
  for (int64_t record = 0; record < column->record_count; record++) {
    for (int64_t i = first_cell(column, record), at = record * stride;
         i < first_cell(column, record + 1); i++, at += width) {
      const Feature *cell = &column->cells[i];
      const bool is_missing = cell->type == DT_INVALID && fallback;
      REQUIRE(call, !is_missing || tensor_count(fallback) || !width,
              "record %" PRId64 " lacks feature '%.*s', which has no default", record,
              QUOTED(column->name));
      REQUIRE(call,
              is_missing || (is_padded && unit ? cell->count % unit == 0 && cell->count <= width
                                               : cell->count == width),
              "feature '%.*s' of record %" PRId64 " has %" PRId64
              " values, which do not fit its shape %s",
              QUOTED(column->name), record, cell->count, shape_text(shape).text);
      if (!feature_read(cell, element_at(dense, at))) return out_of_memory(call->error);
      if (fallback && cell->count < width &&
          !repeat_elements(dense, at + cell->count, width - cell->count, fallback, call->error))
        return false;
    }
  }
  return true;
}
