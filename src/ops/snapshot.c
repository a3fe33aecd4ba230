// Holds weights once: as loaded or as packed.
#include "ops/snapshot.h"

#include <stdalign.h>

#include "base/memory.h"
#include "graph/execute.h"
#include "kernels/convolution/in_place.h"
#include "kernels/low_bits.h"
#include "ops/family.h"

enum {
  FEWEST_WEIGHTS = 1 << 13,
  MOST_WEIGHTS = 1 << 29,
  FIRST_LABEL = 0x00800000,  // As floats, all labels are normal numbers below 1.
};

// The form that stands for the value.
typedef struct {
  FilterLayout layout;
  Tensor packed, scale;
  LowBits low;
} Packed;

struct Snapshot {
  Object object;
  Mutex lock;
  int64_t identity;
  Tensor value;  // Without data while `form` has some.
  Packed form;
  bool was_rebuilt;  // Then the value is in demand, and stays.
};

static void release_form(Packed *form) {
  tensor_release(&form->packed);
  tensor_release(&form->scale);
  mem_free(form->low.bits);
  *form = (Packed){0};
}

static void destroy_snapshot(Object *object) {
  Snapshot *snapshot = (Snapshot *)object;
  tensor_release(&snapshot->value);
  release_form(&snapshot->form);
  mutex_destroy(&snapshot->lock);
  mem_free(snapshot);
}

static const ObjectKind snapshot_kind = {"snapshot", .destroy = destroy_snapshot};

bool suits_snapshot(const Tensor *value) {
  return value->type == DT_FLOAT && value->storage && !value->storage->is_wrapped &&
         value->shape.rank > 1 && tensor_size(value) == value->storage->size &&
         tensor_count(value) >= FEWEST_WEIGHTS && tensor_count(value) <= MOST_WEIGHTS;
}

Snapshot *snapshot_create(const Tensor *value) {
  static _Atomic int64_t last_identity;
  Snapshot *snapshot = MEM_NEW(Snapshot, 1);
  if (!snapshot) return NULL;
  object_init(&snapshot->object, &snapshot_kind);
  mutex_init(&snapshot->lock);
  snapshot->identity = ++last_identity;
  snapshot->value = tensor_share(value);
  return snapshot;
}

int64_t snapshot_identity(const Snapshot *snapshot) { return snapshot->identity; }

// Packing a label for each weight shows where that weight went, whatever the layout.
static bool rebuild(Snapshot *snapshot, Error *error) {
  const Packed *form = &snapshot->form;
  const int64_t packed_count = tensor_count(&form->packed);
  uint32_t *labels = mem_alloc_zeroed((size_t)packed_count, sizeof *labels);
  const bool ok =
      (labels || out_of_memory(error)) && tensor_allocate(&snapshot->value, NULL, error);
  if (ok) {
    uint32_t *words = snapshot->value.data;
    for (int64_t i = 0; i < form->low.count; i++) words[i] = (uint32_t)(FIRST_LABEL + i);
    pack_filter((float *)labels, &form->layout, snapshot->value.data, NULL, 1);
    const uint32_t *packed = form->packed.data;
    for (int64_t i = 0; i < packed_count; i++) {
      const uint32_t index = labels[i] - FIRST_LABEL;  // Padding and flags give none.
      if (index < form->low.count) words[index] = packed[i];
    }
    low_bits_unscale(&form->low, snapshot->value.data);
    release_form(&snapshot->form);
    snapshot->was_rebuilt = true;
  }
  mem_free(labels);
  return ok;
}

bool snapshot_read(Snapshot *snapshot, Tensor *value, Error *error) {
  mutex_lock(&snapshot->lock);
  const bool ok = snapshot->value.data || rebuild(snapshot, error);
  value->data = snapshot->value.data;
  value->storage = storage_retain(snapshot->value.storage);
  mutex_unlock(&snapshot->lock);
  return ok;
}

// Fills in all but the packed weights.
static bool open_form(Packed *form, OpCall *call) {
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  OpCall inference = *call;
  inference.params = params;
  if (!op_infer(&inference)) return false;
  memcpy(&form->layout, params, sizeof form->layout);
  form->packed = call->outputs[0];
  form->low.count = tensor_count(call->inputs[0]);
  if (call->input_count == 1) return true;
  if (!tensor_copy(&form->scale, call->inputs[1], NULL, call->error)) return false;
  form->low.scale = form->scale.data;
  form->low.channels = tensor_count(&form->scale);
  form->low.bits = mem_alloc((size_t)low_bit_words(form->low.count) * sizeof(uint32_t));
  return form->low.bits || out_of_memory(call->error);
}

static bool replace_value(Snapshot *snapshot, OpCall *call) {
  Packed *form = &snapshot->form;
  Tensor *value = &snapshot->value;
  if (!open_form(form, call)) return false;
  const bool scales_rows = form->layout.is_transposed && form->scale.data;
  if (scales_rows || !low_bits_take(&form->low, value->data, call->threads))
    return op_execute(call);
  const size_t scratch_size = in_place_scratch_size(&form->layout, call->threads);
  if (scratch_size && tensor_size(&form->packed) <= tensor_size(value) + STORAGE_SLACK) {
    void *scratch = mem_alloc_aligned(scratch_size);
    if (!scratch) return out_of_memory(call->error);
    pack_filter_in_place(value->data, &form->layout, form->scale.data, scratch, call->threads);
    mem_free(scratch);
    storage_touch(value->storage);
    form->packed.data = value->data;
    form->packed.storage = storage_retain(value->storage);
  } else {
    if (!tensor_allocate(&form->packed, NULL, call->error)) return false;
    pack_filter(form->packed.data, &form->layout, value->data, form->scale.data, call->threads);
  }
  tensor_release(value);
  call->outputs[0] = tensor_share(&form->packed);
  return true;
}

bool snapshot_pack(Snapshot *snapshot, OpCall *call) {
  enum { THIS_AND_THE_CALLER = 2 };
  mutex_lock(&snapshot->lock);
  const bool may_go = !snapshot->was_rebuilt &&
                      atomic_load(&snapshot->value.storage->references) == THIS_AND_THE_CALLER;
  const bool ok = may_go ? replace_value(snapshot, call) : op_execute(call);
  if (snapshot->value.data) release_form(&snapshot->form);
  mutex_unlock(&snapshot->lock);
  return ok;
}

static bool infer_recall(OpCall *call) {
  call->outputs[0].shape = *op_attr(call, "shape")->shape;
  return true;
}

static bool run_recall(OpCall *call) {
  return snapshot_read(*(Snapshot **)call->inputs[0]->data, call->outputs, call->error);
}

static const Op ops[] = {
    {"_Recall(snapshot: resource) -> (value: float)", "shape: shape; identity: int",
     "Reads a snapshot. The identity tells it from an earlier one at the same address.",
     .infer = infer_recall, .run = run_recall, .flags = OP_MAKES_OUTPUTS},
};

OP_FAMILY(snapshot, ops);
