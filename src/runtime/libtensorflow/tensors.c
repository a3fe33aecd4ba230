// Tensors on their way to and from libtensorflow.
#include "runtime/libtensorflow/tensors.h"

#include "graph/execute.h"

static bool check_crosses(int type, Error *error) {
  if (!dtype_is_valid(type))
    return FAIL(error, CODE_UNIMPLEMENTED, "Beck lacks TensorFlow's data type %d", type);
  return !dtype_in((DType)type, DTYPES_OBJECT) ||
         FAIL(error, CODE_UNIMPLEMENTED, "a %s tensor cannot pass between Beck and libtensorflow",
              dtype_name((DType)type));
}

static void release_storage(void *data, size_t size, void *storage) {
  (void)data, (void)size;
  storage_release(storage);
}

TfTensor *tf_tensor_lend(const Tensor *tensor, bool may_be_kept, Error *error) {
  if (!check_crosses((int)tensor->type, error)) return NULL;
  Tensor lent;
  if (!may_be_kept) {
    lent = tensor_share(tensor);
  } else if (!tensor_keep(&lent, tensor, NULL, error)) {
    return NULL;
  }
  TfTensor *result = tf.TF_NewTensor(lent.type, lent.shape.dims, lent.shape.rank, lent.data,
                                     tensor_size(&lent), release_storage, lent.storage);
  if (!result) out_of_memory(error);
  return result;
}

static bool view_of(Tensor *view, const TfTensor *given, Error *error) {
  static char no_elements;
  const int type = tf.TF_TensorType(given);
  if (!check_crosses(type, error)) return false;
  *view = (Tensor){.type = (DType)type};
  for (int i = 0; i < tf.TF_NumDims(given); i++) {
    if (!shape_append(&view->shape, tf.TF_Dim(given, i), error)) return false;
  }
  if (!shape_check_size(&view->shape, error)) return false;
  view->data = tensor_count(view) ? tf.TF_TensorData(given) : &no_elements;
  return true;
}

static Storage *storage_around(const Tensor *view, const Tensor *const *lent, int count) {
  for (int i = 0; i < count; i++) {
    const uintptr_t offset = (uintptr_t)view->data - (uintptr_t)lent[i]->data;
    Storage *storage = lent[i]->storage;
    if (storage && !storage->is_wrapped && offset < tensor_size(lent[i])) return storage;
  }
  return NULL;
}

static void delete_tensor(void *data, size_t size, void *tensor) {
  (void)data, (void)size;
  tf.TF_DeleteTensor(tensor);
}

// Strings are copied, since each side frees only what its own allocator gave.
static bool can_adopt(const Tensor *view, TfTensor *given) {
  return dtype_is_plain(view->type) && tensor_count(view) && tf.TF_TensorMaybeMove(given);
}

bool tf_tensor_take(Tensor *result, TfTensor *given, const Tensor *const *lent, int lent_count,
                    Error *error) {
  Tensor view;
  bool ok = view_of(&view, given, error);
  if (ok && result->data) {
    ok = tensor_fill_buffer(result, &view, error);
  } else if (ok && (view.storage = storage_around(&view, lent, lent_count))) {
    *result = tensor_share(&view);
  } else if (ok && can_adopt(&view, given) &&
             (view.storage = storage_adopt(view.data, tensor_size(&view), delete_tensor, given))) {
    *result = view;
    return true;
  } else if (ok) {
    ok = tensor_copy(result, &view, NULL, error);
  }
  tf.TF_DeleteTensor(given);
  return ok;
}
