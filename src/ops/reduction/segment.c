// Ops that fold the rows of a tensor into numbered segments.
#include <inttypes.h>
#include <math.h>

#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/fold.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

// An op's variant is a Fold with these.
enum {
  FOLD_MASK = 7,
  SORTED = 1 << 3,   // The ids are a vector, and never fall.
  SPARSE = 1 << 4,   // Input 1 picks the rows.
  COUNTED = 1 << 5,  // The last input is the number of segments.
  MEAN = 1 << 6,
  ROOT = 1 << 7,  // With MEAN: divides by the root of the count.
};

static int ids_input(const OpCall *call) { return op_variant(call) & SPARSE ? 2 : 1; }

// Gives how many leading axes of the data the ids cover.
static bool check_ids(OpCall *call, int *covered) {
  const Shape *data = input_shape(call, 0), *ids = input_shape(call, ids_input(call));
  Shape rows;
  if (op_variant(call) & SORTED && !input_of_rank(call, ids_input(call), 1, &rows)) return false;
  *covered = ids->rank;
  rows = *data;
  rows.rank = MIN(data->rank, ids->rank);
  if (op_variant(call) & SPARSE) {
    REQUIRE(call, data->rank >= 1, "the data must have rank 1 or more");
    if (!input_of_rank(call, 1, 1, &rows)) return false;
  }
  REQUIRE(call, shapes_compatible(&rows, ids), "segment ids of shape %s do not fit %s of shape %s",
          shape_text(ids).text, op_variant(call) & SPARSE ? "indices" : "data",
          shape_text(op_variant(call) & SPARSE ? &rows : data).text);
  return true;
}

static bool infer_segments(OpCall *call) {
  const Shape *data = input_shape(call, 0);
  Shape *result = &call->outputs[0].shape;
  int covered;
  if (!check_ids(call, &covered)) return false;
  *result = SHAPE(UNKNOWN);
  if (op_variant(call) & COUNTED && !input_as_count(call, call->input_count - 1, result->dims)) {
    return false;
  }
  for (int i = covered; i < data->rank; i++) {
    if (!shape_append(result, data->dims[i], call->error)) return false;
  }
  const int64_t id_count = MAX(shape_count(input_shape(call, ids_input(call))), 0);
  call->scratch_size = (size_t)(id_count * ids_input(call)) * sizeof(int64_t);
  return shape_check_size(result, call->error);
}

typedef struct {
  Folder folder;
  int variant;
  int64_t id_count, segment_count, width;
  const int64_t *ids, *rows;  // Without `rows`, id i belongs to row i.
  const char *data;
  char *totals;
} Segments;

static bool check_values(OpCall *call, const Segments *segments) {
  const int64_t *ids = segments->ids;
  const bool is_sorted = segments->variant & SORTED;
  for (int64_t i = 0; i < segments->id_count; i++) {
    REQUIRE(call, ids[i] < segments->segment_count && (ids[i] >= 0 || !is_sorted),
            "segment_ids[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, ids[i],
            segments->segment_count);
    REQUIRE(call, !is_sorted || i == 0 || ids[i] >= ids[i - 1],
            "the segment ids must be sorted, but %" PRId64 " follows %" PRId64, ids[i], ids[i - 1]);
    if (!segments->rows) continue;
    const int64_t row = segments->rows[i], row_count = input_shape(call, 0)->dims[0];
    REQUIRE(call, row >= 0 && row < row_count,
            "indices[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, row,
            row_count);
  }
  return true;
}

// Each task owns some segments, and looks through all the ids for them.
static void fold_segments(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Segments *segments = context;
  const Folder *folder = &segments->folder;
  const int64_t width = segments->width, total_size = width * folder->wide_size;
  const bool is_sorted = segments->variant & SORTED;
  char *first_total = segments->totals + begin * total_size;
  if (!(segments->variant & COUNTED) && folder->fold != FOLD_PRODUCT) {
    memset(first_total, 0, (size_t)((end - begin) * total_size));
  } else {
    fold_identity(folder, first_total, (end - begin) * width, true);
  }
  Pace pace = {0};
  for (int64_t i = 0, run = 0; i < segments->id_count; i++) {
    const int64_t id = segments->ids[i];
    if (id < begin || id >= end) continue;
    if (!keeps_going(&pace, width)) return;
    const char *row =
        segments->data + (segments->rows ? segments->rows[i] : i) * width * folder->size;
    char *total = segments->totals + id * total_size;
    (is_sorted && run == 0 ? fold_begin : fold_into)(folder, total, row, width);
    run++;
    if (!is_sorted || (i + 1 < segments->id_count && segments->ids[i + 1] == id)) continue;
    if (segments->variant & MEAN) {
      fold_divide(folder, total, width, segments->variant & ROOT ? sqrt((double)run) : (double)run);
    }
    run = 0;
  }
}

static const int64_t *widen(int64_t *target, const Tensor *indices) {
  convert_elements(DT_INT64, target, indices->type, indices->data, tensor_count(indices));
  return target;
}

// The number of segments may be known only now, so totals wider than the output are allocated.
static bool fold_all(OpCall *call, Segments *segments) {
  const Tensor *output = &call->outputs[0];
  Tensor wide = {.type = segments->folder.wide_type, .shape = output->shape};
  if (wide.type != output->type && !tensor_allocate(&wide, op_pool(call), call->error))
    return false;
  segments->totals = wide.data ? wide.data : output->data;
  // Short rows cost less to fold than their ids do to look through again.
  const int threads = segments->width >= 32 ? call->threads : 1;
  const int64_t cost = (segments->id_count / segments->segment_count + 1) * segments->width / 2;
  parallel_ranges(threads, segments->segment_count, cost, fold_segments, segments);
  if (wide.data) {
    convert_elements(output->type, output->data, wide.type, wide.data, tensor_count(output));
  }
  tensor_release(&wide);
  return true;
}

static bool run_segments(OpCall *call) {
  const Tensor *data = call->inputs[0], *ids = call->inputs[ids_input(call)];
  const int variant = op_variant(call);
  Segments segments = {
      .folder = folder_for((Fold)(variant & FOLD_MASK), data->type, variant & MEAN),
      .variant = variant,
      .id_count = tensor_count(ids),
      .width = shape_product(&data->shape, ids->shape.rank, data->shape.rank),
      .data = data->data};
  if (segments.id_count > 0) {
    segments.ids = widen(call->scratch, ids);
    if (variant & SPARSE) {
      segments.rows = widen((int64_t *)call->scratch + segments.id_count, call->inputs[1]);
    }
  }
  if (variant & COUNTED) {
    segments.segment_count = call->outputs[0].shape.dims[0];
  } else {
    for (int64_t i = 0; i < segments.id_count; i++) {
      segments.segment_count = MAX(segments.segment_count, MIN(segments.ids[i], INT64_MAX - 1) + 1);
    }
  }
  if (!check_values(call, &segments)) return false;
  if (!(variant & COUNTED)) {
    Shape shape = data->shape;
    shape.dims[0] = segments.segment_count;
    if (!output_allocate(call, 0, &shape)) return false;
  }
  return segments.segment_count == 0 || segments.width == 0 || fold_all(call, &segments);
}

#define SEGMENT_OP(name, inputs, attrs, summary, how)                  \
  {                                                                    \
    name "(data: T, " inputs ") -> (output: T)", attrs, summary,       \
        .infer = infer_segments, .run = run_segments, .variant = (how) \
  }
#define COUNT_ATTR "Tnumsegments: {int32, int64} = int32"
#define COUNTED_OP(name, types, ids, summary, how)                      \
  SEGMENT_OP(name, "segment_ids: Tindices, num_segments: Tnumsegments", \
             "T: " types "; Tindices: " ids "; " COUNT_ATTR, summary, (how) | COUNTED)
#define IDS "{int32, int64}"
#define SORTED_OP(name, types, summary, how) \
  SEGMENT_OP(name, "segment_ids: Tindices", "T: " types "; Tindices: " IDS, summary, (how) | SORTED)

// The unsorted op, the sorted one, and the sorted one that is told the number of segments.
#define THREE_OPS(name, types, unsorted_ids, verb, fold)                                     \
  COUNTED_OP("UnsortedSegment" name, types, unsorted_ids,                                    \
             verb " the rows that share an id, and drops those with a negative one.", fold), \
      SORTED_OP("Segment" name, types, verb " the rows that share an id, given sorted ids.", \
                fold),                                                                       \
      COUNTED_OP("Segment" name "V2", types, IDS,                                            \
                 verb " the rows that share an id, given sorted ids and their limit.",       \
                 (fold) | SORTED)

#define SPARSE_ATTRS "Tsegmentids: " IDS " = int32; sparse_gradient: bool = false"
#define SPARSE_OPS(name, types, summary, how)                                                   \
  SEGMENT_OP("SparseSegment" name, "indices: Tidx, segment_ids: Tsegmentids",                   \
             "T: " types "; Tidx: " IDS " = int32; " SPARSE_ATTRS, summary,                     \
             (how) | SORTED | SPARSE),                                                          \
      SEGMENT_OP("SparseSegment" name "WithNumSegments",                                        \
                 "indices: Tidx, segment_ids: Tsegmentids, num_segments: Tnumsegments",         \
                 "T: " types "; Tidx: " IDS " = int32; " COUNT_ATTR "; " SPARSE_ATTRS, summary, \
                 (how) | SORTED | SPARSE | COUNTED)

static const Op ops[] = {
    THREE_OPS("Sum", "numbertype", "{int16, int32, int64}", "Adds up", FOLD_SUM),
    THREE_OPS("Prod", "numbertype", IDS, "Multiplies", FOLD_PRODUCT),
    THREE_OPS("Max", "realnumbertype", IDS, "Takes the largest of", FOLD_MAX),
    THREE_OPS("Min", "realnumbertype", IDS, "Takes the smallest of", FOLD_MIN),
    SORTED_OP("SegmentMean", "numbertype", "Averages the rows that share an id, given sorted ids.",
              MEAN),
    SPARSE_OPS("Sum", "realnumbertype", "Adds up the chosen rows that share an id.", FOLD_SUM),
    SPARSE_OPS("Mean", "floats", "Averages the chosen rows that share an id.", MEAN),
    SPARSE_OPS("SqrtN", "floats",
               "Adds up the chosen rows that share an id, and divides by the root of their count.",
               MEAN | ROOT),
};

OP_FAMILY(segment, ops);
