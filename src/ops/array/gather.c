// Ops that pick slices of a tensor by index.
#include "ops/array/gather.h"

#include "base/parallel.h"
#include "kernels/stream.h"
#include "kernels/strided.h"
#include "ops/array/coordinates.h"
#include "ops/family.h"

// The source is a run of tables of slices. Each table gives `picks` slices of the result.
typedef struct {
  char *target;
  const char *source;
  Coordinates coordinates;
  int64_t slice_size, table_size, picks;
  int64_t tables_per_batch;  // These share their indices.
  bool streams;
  atomic_bool met_bad_index;
} Gather;

enum { LOOKAHEAD = 16, PREFETCHED_SIZE = 4 * CACHE_LINE };

ALWAYS_INLINE uint64_t slice_number(const void *slices, bool is_wide, int64_t i) {
  return (uint64_t)(is_wide ? ((const int64_t *)slices)[i] : ((const int32_t *)slices)[i]);
}

// A slice number that is not below `limit` gives zeros, and the result false.
ALWAYS_INLINE bool pick_slices(char *target, const char *table, const void *slices, bool is_wide,
                               int64_t count, uint64_t limit, bool streams, int64_t size) {
  bool all_good = true;
  for (int64_t i = 0; i < count; i++, target += size) {
    // The processor looks far enough ahead on its own only past short copies.
    if (size > 16 && i + LOOKAHEAD < count &&
        slice_number(slices, is_wide, i + LOOKAHEAD) < limit) {
      const char *next = table + (int64_t)slice_number(slices, is_wide, i + LOOKAHEAD) * size;
      __builtin_prefetch(next);
      for (int64_t at = CACHE_LINE; at < MIN(size, PREFETCHED_SIZE); at += CACHE_LINE) {
        __builtin_prefetch(next + at);
      }
    }
    const uint64_t slice = slice_number(slices, is_wide, i);
    if (__builtin_expect(slice >= limit, false)) {
      memset(target, 0, (size_t)size);
      all_good = false;
    } else if (size >= PREFETCHED_SIZE && streams) {
      stream_bytes(target, table + (int64_t)slice * size, size);
    } else {
      move_bytes(target, table + (int64_t)slice * size, size);
    }
  }
  return all_good;
}

ALWAYS_INLINE bool pick_from_table(const Gather *job, char *target, const char *table,
                                   int64_t first, int64_t count, int64_t size) {
  const Coordinates *coordinates = &job->coordinates;
  const Tensor *indices = coordinates->indices;
  if (coordinates->depth == 1 && dtype_size(indices->type) >= 4) {
    const uint64_t limit = (uint64_t)coordinates->dims[0];
    return indices->type == DT_INT32
               ? pick_slices(target, table, (const int32_t *)indices->data + first, false, count,
                             limit, job->streams, size)
               : pick_slices(target, table, (const int64_t *)indices->data + first, true, count,
                             limit, job->streams, size);
  }
  bool all_good = true;
  int64_t slices[SLICE_BATCH];
  for (int64_t done = 0; done < count; done += SLICE_BATCH) {
    const int64_t found = find_slices(coordinates, first + done, first + count, slices);
    all_good &= pick_slices(target + done * size, table, slices, true, found, INT64_MAX,
                            job->streams, size);
  }
  return all_good;
}

ALWAYS_INLINE bool pick_from_tables(const Gather *job, int64_t begin, int64_t end, int64_t size) {
  int64_t table = begin / job->picks, pick = begin % job->picks;
  int64_t batch = table / job->tables_per_batch;
  bool all_good = true;
  for (int64_t at = begin; at < end; table++, pick = 0) {
    batch += table == (batch + 1) * job->tables_per_batch;
    const int64_t first = batch * job->picks + pick, count = MIN(job->picks - pick, end - at);
    all_good &= pick_from_table(job, job->target + at * size, job->source + table * job->table_size,
                                first, count, size);
    at += count;
  }
  return all_good;
}

static void gather_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Gather *job = context;
  if (!WITH_CONSTANT_SIZE(job->slice_size, pick_from_tables, job, begin, end)) {
    atomic_store_explicit(&job->met_bad_index, true, memory_order_relaxed);
  }
  if (job->streams) stream_finish();
}

// Whether all indices were in range. The result must not be empty.
static bool gather_slices(const OpCall *call, const Tensor *params, const Coordinates *coordinates,
                          GatherAxes axes, const Tensor *result) {
  Gather job = {
      .target = result->data,
      .source = params->data,
      .coordinates = *coordinates,
      .slice_size = slice_size(params, axes.axis + coordinates->depth),
      .table_size = slice_size(params, axes.axis),
      .picks = coordinates->count / shape_product(&params->shape, 0, axes.batch_dims),
      .tables_per_batch = shape_product(&params->shape, axes.batch_dims, axes.axis),
      .streams = worth_streaming((int64_t)tensor_size(result)),
  };
  const int64_t count = shape_product(&params->shape, 0, axes.axis) * job.picks;
  parallel_ranges(call->threads, count, job.slice_size / 8 + 3, gather_range, &job);
  return !atomic_load_explicit(&job.met_bad_index, memory_order_relaxed);
}

bool gather_shape(OpCall *call, const Shape *params, const Shape *indices, int64_t axis,
                  int64_t batch_dims, GatherAxes *axes, Shape *result) {
  REQUIRE(call, params->rank > 0, "nothing can be gathered from a scalar");
  if (!resolve_axis(call, axis, params->rank, &axes->axis)) return false;
  const int64_t shared = batch_dims < 0 ? batch_dims + indices->rank : batch_dims;
  REQUIRE(call, shared >= 0 && shared <= MIN(indices->rank, axes->axis),
          "'batch_dims' is %" PRId64
          ", but may reach neither past axis %d nor past the %d axes of "
          "the indices",
          batch_dims, axes->axis, indices->rank);
  axes->batch_dims = (int)shared;
  *result = *params;
  result->rank = axes->axis;
  for (int i = 0; i < shared; i++) {
    REQUIRE(call, dims_compatible(params->dims[i], indices->dims[i]),
            "the shapes %s and %s must agree on their first %d axes", shape_text(params).text,
            shape_text(indices).text, axes->batch_dims);
    result->dims[i] = MAX(params->dims[i], indices->dims[i]);
  }
  return shape_extend(result, indices, axes->batch_dims, indices->rank, call->error) &&
         shape_extend(result, params, axes->axis + 1, params->rank, call->error);
}

bool gather(OpCall *call, const Tensor *params, const Tensor *indices, GatherAxes axes,
            const Tensor *result) {
  const Coordinates coordinates = {indices, &params->shape.dims[axes.axis], 1,
                                   tensor_count(indices)};
  return tensor_count(result) == 0 || gather_slices(call, params, &coordinates, axes, result) ||
         coordinates_check(&coordinates, call->error);
}

bool gather_nd_shape(OpCall *call, const Shape *params, const Shape *indices, Shape *result) {
  REQUIRE(call, params->rank != 0 && indices->rank != 0,
          "neither 'params' nor 'indices' may be a scalar");
  const int64_t depth = indices->rank < 0 ? UNKNOWN : indices->dims[indices->rank - 1];
  result->rank = UNKNOWN;
  if (depth < 0 || params->rank < 0) return true;
  REQUIRE(call, depth <= params->rank, "indices of %" PRId64 " coordinates do not fit the shape %s",
          depth, shape_text(params).text);
  *result = *indices;
  result->rank--;
  return shape_extend(result, params, (int)depth, params->rank, call->error);
}

bool gather_nd(OpCall *call, const Tensor *params, const Tensor *indices, bool ignores_bad_indices,
               const Tensor *result) {
  const int last = indices->shape.rank - 1;
  const Coordinates coordinates = {indices, params->shape.dims, (int)indices->shape.dims[last],
                                   shape_product(&indices->shape, 0, last)};
  if (coordinates.count == 0) return true;
  REQUIRE(call, tensor_count(params) > 0, "nothing can be gathered from the empty shape %s",
          shape_text(&params->shape).text);
  return gather_slices(call, params, &coordinates, (GatherAxes){0, 0}, result) ||
         ignores_bad_indices || coordinates_check(&coordinates, call->error);
}

// Entries picked from a vector that spells a shape spell another.
static void spell_gathered(OpCall *call) {
  Shape entries, picked;
  if (!spelled_by_input(call, 0, &entries) || !spelled_by_input(call, 1, &picked)) return;
  for (int i = 0; i < picked.rank; i++) {
    const int64_t index = picked.dims[i];
    picked.dims[i] = index >= 0 && index < entries.rank ? entries.dims[index] : UNKNOWN;
  }
  output_spells(call, 0, &picked);
}

static bool infer_gather(OpCall *call) {
  const Shape *params = input_shape(call, 0), *indices = input_shape(call, 1);
  if (params->rank < 0 || indices->rank < 0) return true;
  const Attr *batch_attr = op_attr(call, "batch_dims");
  const int64_t batch_dims = batch_attr ? batch_attr->integer : 0;
  int64_t axis = params->rank - 1;
  if (call->input_count < 3) {
    axis = 0;
  } else if (!operand_scalar(call, 2, &axis)) {
    return false;
  }
  Shape *shape = &call->outputs[0].shape;
  if (!gather_shape(call, params, indices, axis, batch_dims, NEW_PARAMS(call, GatherAxes), shape)) {
    return false;
  }
  if (call->lacks_values) {
    *shape = shape_unknown(shape->rank);
  } else {
    spell_gathered(call);
  }
  return true;
}

static bool run_gather(OpCall *call) {
  return gather(call, call->inputs[0], call->inputs[1], *(const GatherAxes *)call->params,
                &call->outputs[0]);
}

static bool infer_gather_nd(OpCall *call) {
  return read_bad_indices_policy(call, NEW_PARAMS(call, bool)) &&
         gather_nd_shape(call, input_shape(call, 0), input_shape(call, 1), &call->outputs[0].shape);
}

static bool run_gather_nd(OpCall *call) {
  return gather_nd(call, call->inputs[0], call->inputs[1], *(const bool *)call->params,
                   &call->outputs[0]);
}

static const Op ops[] = {
    {"GatherV2(params: Tparams, indices: Tindices, axis: Taxis) -> (output: Tparams)",
     "batch_dims: int = 0; Tparams: type; Tindices: {int16, int32, int64}; Taxis: {int32, int64}",
     "Picks positions of one axis by index.", .infer = infer_gather, .run = run_gather,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"Gather(params: Tparams, indices: Tindices) -> (output: Tparams)",
     "validate_indices: bool = true; Tparams: type; Tindices: {int32, int64}",
     "GatherV2 on the first axis.", .infer = infer_gather, .run = run_gather,
     .flags = OP_MOVES_ELEMENTS},
    {"GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams)",
     "Tparams: type; Tindices: {int16, int32, int64}; bad_indices_policy: string = ''",
     "Picks elements or slices by their coordinates.", .infer = infer_gather_nd,
     .run = run_gather_nd, .flags = OP_MOVES_ELEMENTS},
};

OP_FAMILY(gather, ops);
