// Tensors and their strings.
#include "base/macros.h"
#include "compat/internal.h"
#include "formats/tensor_proto.h"

// Every TF_Tensor is the start of one.
typedef struct {
  Tensor tensor;
  size_t length;  // The caller may have asked for more than the elements take.
} GivenTensor;

bool shape_from_abi(Shape *shape, const int64_t *dims, int rank, Error *error) {
  if (rank > 0 && !dims) return FAIL(error, CODE_INVALID_ARGUMENT, "the dimensions are NULL");
  int64_t known[MAX_RANK] = {0};
  for (int i = 0; i < MIN(rank, MAX_RANK); i++) known[i] = MAX(dims[i], UNKNOWN);
  *shape = shape_unknown(UNKNOWN);
  return rank < 0 || shape_from_dims(shape, known, rank, error);
}

bool shape_to_abi(const Shape *shape, const char *owner, int64_t *dims, int rank, Error *error) {
  if (rank != shape->rank) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' has rank %d, not %d", owner, shape->rank, rank);
  }
  if (rank > 0 && !dims) return FAIL(error, CODE_INVALID_ARGUMENT, "the dimensions are NULL");
  for (int i = 0; i < rank; i++) dims[i] = shape->dims[i];
  return true;
}

static TF_Tensor *hand_over(Tensor *tensor, size_t length, Error *error) {
  GivenTensor *result = mem_alloc(sizeof *result);
  if (!result) {
    tensor_release(tensor);
    return out_of_memory(error), NULL;
  }
  if (storage_is_private(tensor->storage)) tensor->storage->is_wrapped = true;
  *result = (GivenTensor){*tensor, length};
  return &result->tensor;
}

TF_Tensor *tensor_hand_over(Tensor *tensor, Error *error) {
  return hand_over(tensor, tensor_size(tensor), error);
}

static void replace_contents(TF_Tensor *tensor, const Tensor *taken) {
  tensor_release(tensor);
  *(GivenTensor *)tensor = (GivenTensor){*taken, tensor_size(taken)};
}

TF_Tensor *tensor_hand_over_copy(const Tensor *tensor, Error *error) {
  Tensor copy;
  return tensor_copy(&copy, tensor, NULL, error) ? tensor_hand_over(&copy, error) : NULL;
}

size_t TF_DataTypeSize(DType type) { return dtype_is_plain(type) ? dtype_size(type) : 0; }

size_t TF_TensorDefaultAlignment(void) { return CACHE_LINE; }

// Objects come only from ops, since their elements are pointers.
bool tensor_describe(Tensor *tensor, DType type, const int64_t *dims, int rank, Error *error) {
  *tensor = (Tensor){.type = type};
  if (!dtype_is_valid(type) || dtype_in(type, DTYPES_OBJECT)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a tensor cannot be made of the type with code %d",
                (int)type);
  }
  return shape_from_abi(&tensor->shape, dims, rank, error) &&
         (shape_is_known(&tensor->shape) ||
          FAIL(error, CODE_INVALID_ARGUMENT, "a tensor needs a whole shape, not %s",
               shape_text(&tensor->shape).text));
}

// Strings that the caller puts in stay the caller's to free, as they do in TensorFlow.
TF_Tensor *TF_AllocateTensor(DType type, const int64_t *dims, int rank, size_t length) {
  Tensor tensor;
  Error error;
  if (!tensor_describe(&tensor, type, dims, rank, &error)) return NULL;
  if (type == DT_STRING) length = MAX(length, tensor_size(&tensor));
  tensor.storage = length >= tensor_size(&tensor) ? storage_create(NULL, DT_UINT8, length) : NULL;
  if (!tensor.storage) return NULL;
  tensor.data = tensor.storage->data;
  if (type == DT_STRING) memset(tensor.data, 0, length);
  return hand_over(&tensor, length, &error);
}

static bool is_aligned(const void *data, DType type) {
  const size_t size = dtype_part_size(type);
  return (uintptr_t)data % MIN(size, sizeof(void *)) == 0;
}

// Memory that is not aligned to `alignment`, or as its type needs, is copied.
static TF_Tensor *wrap(DType type, const int64_t *dims, int rank, void *data, size_t length,
                       StorageRelease deallocator, void *context, size_t alignment) {
  Tensor tensor;
  Error error;
  TF_Tensor *copy = NULL;
  if (tensor_describe(&tensor, type, dims, rank, &error) && length >= tensor_size(&tensor)) {
    tensor.data = data;
    if (data && is_aligned(data, type) && (uintptr_t)data % alignment == 0) {
      tensor.storage = storage_wrap(data, length, deallocator, context);
      if (tensor.storage) return hand_over(&tensor, length, &error);
    } else if (data || length == 0) {
      copy = TF_AllocateTensor(type, dims, rank, length);
      if (copy && length) memcpy(copy->data, data, length);
    }
  }
  if (deallocator) deallocator(data, length, context);
  return copy;
}

TF_Tensor *tensor_wrap(DType type, const int64_t *dims, int rank, void *data, size_t length,
                       StorageRelease deallocator, void *context) {
  return wrap(type, dims, rank, data, length, deallocator, context, 1);
}

// TensorFlow copies numbers that lie off a cache line, as those of a large malloc always do, so a
// program that frees or reuses such memory at once works there. Beck copies them too.
TF_Tensor *TF_NewTensor(DType type, const int64_t *dims, int rank, void *data, size_t length,
                        StorageRelease deallocator, void *context) {
  return wrap(type, dims, rank, data, length, deallocator, context,
              type == DT_STRING ? 1 : CACHE_LINE);
}

void TF_DeleteTensor(TF_Tensor *tensor) {
  if (!tensor) return;
  storage_release(tensor->storage);
  mem_free(tensor);
}

TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor) {
  return ref_is_only(&tensor->storage->references) && !tensor->storage->release ? tensor : NULL;
}

DType TF_TensorType(const TF_Tensor *tensor) { return tensor->type; }

int TF_NumDims(const TF_Tensor *tensor) { return tensor->shape.rank; }

int64_t TF_Dim(const TF_Tensor *tensor, int index) {
  return index >= 0 && index < tensor->shape.rank ? tensor->shape.dims[index] : UNKNOWN;
}

size_t TF_TensorByteSize(const TF_Tensor *tensor) { return ((const GivenTensor *)tensor)->length; }

void *TF_TensorData(const TF_Tensor *tensor) { return tensor->data; }

int64_t TF_TensorElementCount(const TF_Tensor *tensor) { return tensor_count(tensor); }

bool TF_TensorIsAligned(const TF_Tensor *tensor) {
  return (uintptr_t)tensor->data % CACHE_LINE == 0;
}

// There is no status to fail with, so a shape that the memory cannot hold changes nothing.
void TF_SetShape(TF_Tensor *tensor, const int64_t *dims, int rank) {
  Tensor shaped;
  Error error;
  if (tensor_describe(&shaped, tensor->type, dims, rank, &error) &&
      tensor_size(&shaped) <= TF_TensorByteSize(tensor)) {
    tensor->shape = shaped.shape;
  }
}

void TF_TensorBitcastFrom(const TF_Tensor *from, DType type, TF_Tensor *to, const int64_t *dims,
                          int rank, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, from && to, );
  Tensor view;
  if (!tensor_describe(&view, type, dims, rank, status)) return;
  if (!dtype_is_plain(type) || !dtype_is_plain(from->type) ||
      tensor_size(&view) != tensor_size(from) || !is_aligned(from->data, type)) {
    error_set(status, CODE_INVALID_ARGUMENT, "%s %s cannot be seen as %s %s",
              dtype_name(from->type), shape_text(&from->shape).text, dtype_name(type),
              shape_text(&view.shape).text);
    return;
  }
  view.data = from->data;
  view.storage = storage_retain(from->storage);
  replace_contents(to, &view);
}

void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, buffer_is_whole(from) && to, );
  Arena arena = {0};
  const Pb__TensorProto *proto =
      message_unpack(&pb__tensor_proto__descriptor, buffer_bytes(from), &arena, status);
  Tensor tensor;
  if (proto && tensor_from_proto(&tensor, proto, status)) {
    tensor.storage->is_wrapped = true;
    replace_contents(to, &tensor);
  }
  arena_free(&arena);
}

void TF_StringInit(TF_TString *string) { memset(string, 0, sizeof *string); }

void TF_StringCopy(TF_TString *string, const char *data, size_t size) {
  if (!string_set(string, (Bytes){data, size})) string_free(string);
}

void TF_StringAssignView(TF_TString *string, const char *data, size_t size) {
  string_free(string);
  string->view.tagged_size = size << 2 | STRING_VIEW;
  string->view.data = data;
}

const char *TF_StringGetDataPointer(const TF_TString *string) { return string_bytes(string).data; }

StringKind TF_StringGetType(const TF_TString *string) { return string_kind(string); }

size_t TF_StringGetSize(const TF_TString *string) { return string_bytes(string).size; }

size_t TF_StringGetCapacity(const TF_TString *string) {
  if (string_kind(string) == STRING_LARGE) return string->large.capacity;
  return string_kind(string) == STRING_SMALL ? STRING_SMALL_CAPACITY : 0;
}

void TF_StringDealloc(TF_TString *string) { string_free(string); }
