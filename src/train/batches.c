// Gathers and converts the rows of a batch.
#include "train/batches.h"

#include <inttypes.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convert.h"

enum { FORESEEN_BYTES = 512 };  // Of the next row. The processor foresees the rest.

static size_t row_size(const Tensor *tensor) {
  return (size_t)shape_product(&tensor->shape, 1, tensor->shape.rank) * dtype_size(tensor->type);
}

static bool check_source(const Batches *batches, const Tensor *source, DType type, const char *name,
                         Error *error) {
  const DTypeSet numbers = DTYPES_FLOAT | DTYPES_INTEGER | DTYPE_BIT(DT_BOOL);
  if (batches->batch_size < 1) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the batch size is %" PRId64, batches->batch_size);
  }
  if (source->type != type && !(dtype_in(source->type, numbers) && dtype_in(type, numbers))) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' must be %s, but is %s", name, dtype_name(type),
                dtype_name(source->type));
  }
  if (!source->shape.rank)
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is a scalar, and has no samples", name);
  return !batches->columns.count || source->shape.dims[0] == batches->sample_count ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "'%s' has %" PRId64 " samples, but the first input has %" PRId64, name,
              source->shape.dims[0], batches->sample_count);
}

bool batches_add(Batches *batches, const Tensor *source, DType type, const char *name,
                 Error *error) {
  if (!check_source(batches, source, type, name, error)) return false;
  batches->sample_count = source->shape.dims[0];
  Arena *arena = &batches->arena;
  Column *column = ARENA_NEW(arena, Column, 1);
  if (!column) return out_of_memory(error);
  *column = (Column){.source = source, .batch = {.type = type, .shape = source->shape}};
  const size_t rows = (size_t)MIN(batches->batch_size, batches->sample_count);
  column->buffer = mem_alloc_aligned(MAX(rows * row_size(&column->batch), CACHE_LINE));
  return (column->buffer && arena_defer(arena, mem_free, column->buffer) &&
          ARRAY_PUSH(arena, &batches->columns, column) &&
          ARRAY_PUSH(arena, &batches->feeds, &column->batch)) ||
         out_of_memory(error);
}

bool batches_add_inputs(Batches *batches, const Trainable *trainable, const Tensor *const *inputs,
                        int count, Error *error) {
  if (count != trainable->inputs.count || !count) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "%d inputs are given, but the network takes %d",
                count, trainable->inputs.count);
  }
  for (int i = 0; i < count; i++) {
    const TrainablePort *port = &trainable->inputs.items[i];
    Shape any_batch = port->shape;
    any_batch.dims[0] = UNKNOWN;
    if (!shapes_compatible(&inputs[i]->shape, &any_batch)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' must have shape %s, but has %s", port->name,
                  shape_text(&any_batch).text, shape_text(&inputs[i]->shape).text);
    }
    if (!batches_add(batches, inputs[i], port->type, port->name, error)) return false;
  }
  return true;
}

typedef struct {
  const Column *column;
  const int64_t *order;
  int64_t first;
} Gathering;

static void gather_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Gathering *job = context;
  const Tensor *source = job->column->source, *batch = &job->column->batch;
  const int64_t width = shape_product(&source->shape, 1, source->shape.rank);
  const size_t from_size = row_size(source), to_size = row_size(batch);
  for (int64_t i = begin; i < end; i++) {
    const int64_t row = job->order ? job->order[job->first + i] : job->first + i;
    const char *from = (const char *)source->data + (size_t)row * from_size;
    if (job->order && i + 1 < end) {
      const char *next =
          (const char *)source->data + (size_t)job->order[job->first + i + 1] * from_size;
      for (size_t k = 0; k < MIN(from_size, FORESEEN_BYTES); k += CACHE_LINE)
        __builtin_prefetch(next + k);
    }
    char *to = job->column->buffer + (size_t)i * to_size;
    if (batch->type == source->type) {
      memcpy(to, from, to_size);
    } else {
      convert_elements(batch->type, to, source->type, from, width);
    }
  }
}

int64_t batches_fill(Batches *batches, const int64_t *order, int64_t first) {
  const int64_t count = MIN(batches->batch_size, batches->sample_count - first);
  for (int i = 0; i < batches->columns.count; i++) {
    Column *column = batches->columns.items[i];
    const Tensor *source = column->source;
    column->batch.shape.dims[0] = count;
    if (!order && column->batch.type == source->type) {
      column->batch.data = (char *)source->data + (size_t)first * row_size(source);
      continue;
    }
    column->batch.data = column->buffer;
    parallel_ranges(batches->threads, count, 20 + (int64_t)row_size(&column->batch) / 4,
                    gather_rows, &(Gathering){column, order, first});
  }
  return count;
}
