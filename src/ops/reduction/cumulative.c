// Running totals along an axis.
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/fold.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

typedef struct {
  Folder folder;
  int64_t outer, length, inner;
  bool is_exclusive, is_reversed;
} ScanParams;

static bool infer_scan(OpCall *call) {
  const Tensor *x = call->inputs[0];
  call->outputs[0].shape = x->shape;
  int axis;
  if (!input_as_axis(call, 1, x->shape.rank, &axis)) return false;
  if (axis == UNKNOWN || !shape_is_known(&x->shape)) return true;
  const Folder folder = folder_for((Fold)op_variant(call), x->type, false);
  *NEW_PARAMS(call, ScanParams) =
      (ScanParams){.folder = folder,
                   .outer = shape_product(&x->shape, 0, axis),
                   .length = x->shape.dims[axis],
                   .inner = shape_product(&x->shape, axis + 1, x->shape.rank),
                   .is_exclusive = op_flag(call, "exclusive"),
                   .is_reversed = op_flag(call, "reverse")};
  if (folder.wide_type != x->type)
    call->scratch_size = (size_t)(tensor_count(x) * folder.wide_size);
  return true;
}

// Scans one [length, inner] block. An exclusive scan is that of the rows moved along by one.
static void scan_block(const ScanParams *scan, char *totals, const char *x) {
  enum { STRETCH = 1 << 16 };
  const Folder *folder = &scan->folder;
  const int64_t row_size = scan->inner * folder->wide_size;
  const int64_t step = scan->is_reversed ? -1 : 1;
  int64_t count = scan->length - scan->is_exclusive;
  char *row = scan->is_reversed ? totals + (scan->length - 1) * row_size : totals;
  if (scan->is_exclusive) {
    fold_identity(folder, row, scan->inner, false);
    if (count == 0) return;
    row += step * row_size;
    if (scan->is_reversed) {
      x += scan->inner * folder->size;
    } else {
      totals = row;
    }
  }
  fold_begin(folder, totals, x, count * scan->inner);
  if (scan->inner == 1) {
    // Each stretch starts at the last total of the one before.
    for (; count > STRETCH; count -= STRETCH, row += STRETCH * step * row_size) {
      if (must_stop()) return;
      folder->loops.run(row, STRETCH + 1, step);
    }
    folder->loops.run(row, count, step);
    return;
  }
  Pace pace = {0};
  for (int64_t i = 1; i < count && keeps_going(&pace, scan->inner); i++, row += step * row_size) {
    folder->loops.accumulate(row + step * row_size, row, scan->inner);
  }
}

static void scan_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const ScanParams *scan = call->params;
  const Folder *folder = &scan->folder;
  const int64_t count = scan->length * scan->inner;
  const bool is_wide = folder->type == folder->wide_type;
  Pace pace = {0};
  for (int64_t at = begin * count; at < end * count && keeps_going(&pace, count); at += count) {
    char *output = (char *)call->outputs[0].data + at * folder->size;
    char *totals = is_wide ? output : (char *)call->scratch + at * folder->wide_size;
    scan_block(scan, totals, (const char *)call->inputs[0]->data + at * folder->size);
    if (!is_wide) convert_elements(folder->type, output, folder->wide_type, totals, count);
  }
}

static bool run_scan(OpCall *call) {
  const ScanParams *scan = call->params;
  if (tensor_count(call->inputs[0]) == 0) return true;
  parallel_ranges(call->threads, scan->outer, 20 + 2 * scan->length * scan->inner, scan_range,
                  call);
  return true;
}

#define SCAN(name, types, summary, fold)                                 \
  {                                                                      \
    name "(x: T, axis: Tidx) -> (out: T)",                               \
        "exclusive: bool = false; reverse: bool = false; T: " types      \
        "; Tidx: {int32, int64} = int32",                                \
        summary, .infer = infer_scan, .run = run_scan, .variant = (fold) \
  }

static const Op ops[] = {
    SCAN("Cumsum", "numbertype", "Gives the running sum along an axis.", FOLD_SUM),
    SCAN("Cumprod", "numbertype", "Gives the running product along an axis.", FOLD_PRODUCT),
    SCAN("CumulativeLogsumexp", "floats",
         "Gives the logarithm of the running sum of exponentials along an axis.", FOLD_LOG_SUM_EXP),
};

OP_FAMILY(cumulative, ops);
