// The data sets that walk through tensors in memory, by rows or by batches, and their iterators.
//
// A data set is a variant. Its items are its components, with a row for each element, and its limit
// is the size of a batch, or UNKNOWN.
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/state/handle.h"
#include "ops/state/variant.h"
#include "tensor/locked_object.h"

enum { WHOLE, SLICED };

static Variant *output_dataset(OpCall *call) {
  return output_variant(call, &dataset_kind, DT_INVALID, &(Shape){.rank = UNKNOWN});
}

static bool run_from_tensors(OpCall *call) {
  Variant *dataset = output_dataset(call);
  for (int i = 0; dataset && i < call->input_count; i++) {
    Tensor rows = *call->inputs[i];
    if (op_variant(call) == WHOLE) {
      if (!shape_insert(&rows.shape, 0, 1, call->error)) return false;
    } else {
      REQUIRE(call, rows.shape.rank > 0 && rows.shape.dims[0] == input_shape(call, 0)->dims[0],
              "the components need the same number of rows, but have the shapes %s and %s",
              shape_text(input_shape(call, 0)).text, shape_text(&rows.shape).text);
    }
    if (!sequence_put(call, &dataset->items, i, &rows)) return false;
  }
  return dataset;
}

static bool infer_batch(OpCall *call) {
  return scalar_operands(call, 0, call->input_count) && infer_scalars(call);
}

static bool run_batch(OpCall *call) {
  const Variant *source = input_variant(call, 0, &dataset_kind);
  if (!source) return false;
  if (source->limit != UNKNOWN) {
    return FAIL(call->error, CODE_UNIMPLEMENTED, "Beck cannot batch a data set of batches");
  }
  const int64_t size = tensor_int(call->inputs[1], 0);
  REQUIRE(call, size > 0, "'batch_size' must be positive, but is %" PRId64, size);
  Variant *dataset = output_dataset(call);
  if (!dataset) return false;
  dataset->limit = size;
  for (int64_t i = 0; i < source->items.length; i++) {
    Tensor rows = *sequence_item(&source->items, i);
    if (call->input_count > 2 && tensor_int(call->inputs[2], 0))
      rows.shape.dims[0] -= rows.shape.dims[0] % size;
    if (!sequence_put(call, &dataset->items, i, &rows)) return false;
  }
  return true;
}

typedef struct {
  LockedObject head;
  Variant *dataset;  // NULL at first.
  int64_t next_row;
} Iterator;

static void destroy_iterator(Object *object) {
  object_release((Object *)((Iterator *)object)->dataset);
  locked_object_free(object);
}

static bool takes_a_dataset(const Object *iterator) {
  (void)iterator;
  return true;
}

static const LockedKind iterator_kind = {{"iterator", destroy_iterator, takes_a_dataset},
                                         sizeof(Iterator)};

static bool run_iterator(OpCall *call) { return output_shared_object(call, &iterator_kind); }

static bool run_start(OpCall *call) {
  Variant *dataset = input_variant(call, 0, &dataset_kind);
  Iterator *iterator = dataset ? (Iterator *)object_input(call, 1, &iterator_kind.kind) : NULL;
  if (!iterator) return false;
  mutex_lock(&iterator->head.lock);
  Variant *earlier = iterator->dataset;
  iterator->dataset = (Variant *)object_retain(&dataset->object);
  iterator->next_row = 0;
  mutex_unlock(&iterator->head.lock);
  object_release((Object *)earlier);
  return true;
}

static bool take_next(OpCall *call, Iterator *iterator) {
  const Variant *dataset = iterator->dataset;
  if (!dataset) {
    return FAIL(call->error, CODE_FAILED_PRECONDITION,
                "the iterator has no data set: run MakeIterator first");
  }
  REQUIRE(call, dataset->items.length == call->output_count,
          "the data set has %" PRId64 " components, not %d", dataset->items.length,
          call->output_count);
  const int64_t first = iterator->next_row,
                left = sequence_item(&dataset->items, 0)->shape.dims[0] - first;
  if (left == 0) return FAIL(call->error, CODE_OUT_OF_RANGE, "the data set has ended");
  const int64_t count = dataset->limit == UNKNOWN ? 1 : MIN(dataset->limit, left);
  for (int i = 0; i < call->output_count; i++) {
    Tensor part = *sequence_item(&dataset->items, i);
    part.data = (char *)part.data + first * slice_size(&part, 1);
    part.shape.dims[0] = count;
    if (dataset->limit == UNKNOWN) shape_remove(&part.shape, 0);
    if (!output_declared(call, i, &part)) return false;
  }
  iterator->next_row += count;
  return true;
}

static bool run_next(OpCall *call) {
  Iterator *iterator = (Iterator *)object_input(call, 0, &iterator_kind.kind);
  if (!iterator) return false;
  mutex_lock(&iterator->head.lock);
  const bool ok = take_next(call, iterator);
  mutex_unlock(&iterator->head.lock);
  return ok;
}

#define ELEMENTS "output_types: list(type) >= 1; output_shapes: list(shape) >= 1"
#define FROM_TENSORS                                  \
  "(components: Toutput_types) -> (handle: variant)", \
      "Toutput_types: list(type) >= 1; output_shapes: list(shape) >= 1; "
#define ITERATOR                                                                   \
  "() -> (handle: resource)", "shared_name: string; container: string; " ELEMENTS, \
      "Gives the handle of an iterator.", infer_shared_object, run_iterator,       \
      OP_STATEFUL | OP_MAKES_OUTPUTS
#define GET_NEXT                                                                          \
  "(iterator: resource) -> (components: output_types)", ELEMENTS,                         \
      "Gives the next element, or fails as out of range after the last.", infer_declared, \
      run_next, OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK

static const Op ops[] = {
    {"TensorDataset" FROM_TENSORS "metadata: string = ''", "Makes a data set of one element.",
     infer_scalars, run_from_tensors, OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK, WHOLE},
    {"TensorSliceDataset" FROM_TENSORS
     "is_files: bool = false; metadata: string = ''; replicate_on_split: bool = false",
     "Makes a data set of the tensors' rows.", infer_scalars, run_from_tensors,
     OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK, SLICED},
    {"BatchDataset(input_dataset: variant, batch_size: int64) -> (handle: variant)",
     ELEMENTS "; metadata: string = ''",
     "Stacks the elements of a data set that is not yet batched.", infer_batch, run_batch,
     OP_MAKES_OUTPUTS | OP_ANY_RANK, 0},
    {"BatchDatasetV2(input_dataset: variant, batch_size: int64, drop_remainder: bool) -> (handle: "
     "variant)",
     "parallel_copy: bool = false; " ELEMENTS "; metadata: string = ''",
     "Does what BatchDataset does, and may drop a short last batch.", infer_batch, run_batch,
     OP_MAKES_OUTPUTS | OP_ANY_RANK, 0},
    {"Iterator" ITERATOR, 0},
    {"IteratorV2" ITERATOR, 0},
    {"MakeIterator(dataset: variant, iterator: resource) -> ()", "",
     "Puts an iterator at the start of a data set.", NULL, run_start, OP_HAS_EFFECT | OP_ANY_RANK,
     0},
    {"IteratorGetNext" GET_NEXT, 0},
    {"IteratorGetNextSync" GET_NEXT, 0},
};
OP_FAMILY(dataset, ops);
