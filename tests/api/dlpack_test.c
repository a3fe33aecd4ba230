// Exchanging tensors through DLPack.
#include <dlpack/dlpack.h>

#include "api/checks.h"

static int deletions;
static float values[] = {1, 2, 3, 4, 5, 6};

static void count_deletion(DLManagedTensor *managed) { deletions++; }

static DLManagedTensor floats(int rank, int64_t *dims, int64_t *strides, uint64_t offset) {
  deletions = 0;
  return (DLManagedTensor){
      {values, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, dims, strides, offset}, NULL, count_deletion};
}

static void an_export_shares_the_elements_and_outlives_its_handle(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor x = BECK_TENSOR(s, BECK_INT16, BECK_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
  DLManagedTensor *managed = beck_tensor_to_dlpack(s, x);
  const DLTensor *view = &managed->dl_tensor;
  assert_ptr_equal(view->data, beck_tensor_data(s, x, BECK_INT16));
  beck_close(x);
  assert_true(view->dtype.code == kDLInt && view->dtype.bits == 16 && view->dtype.lanes == 1);
  assert_true(view->device.device_type == kDLCPU && view->ndim == 2);
  assert_memory_equal(view->shape, ((int64_t[]){2, 3}), 2 * sizeof(int64_t));
  assert_memory_equal(view->strides, ((int64_t[]){3, 1}), 2 * sizeof(int64_t));
  assert_int_equal(((const int16_t *)view->data)[5], 6);
  managed->deleter(managed);
}

static void every_shared_type_crosses_both_ways(void **state) {
  const beck_scope s = scope_of(state);
  const beck_type types[] = {BECK_FLOAT16, BECK_BFLOAT16,  BECK_FLOAT32,   BECK_FLOAT64,
                             BECK_INT8,    BECK_INT64,     BECK_UINT8,     BECK_UINT32,
                             BECK_BOOL,    BECK_COMPLEX64, BECK_COMPLEX128};
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    const beck_tensor x = beck_ones(s, types[i], BECK_SHAPE(2, 1));
    const beck_tensor back = beck_tensor_from_dlpack(s, beck_tensor_to_dlpack(s, x));
    assert_ptr_equal(beck_tensor_data(s, back, types[i]), beck_tensor_data(s, x, types[i]));
  }
  const beck_tensor empty = beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(0, 4));
  assert_prints(s, beck_tensor_from_dlpack(s, beck_tensor_to_dlpack(s, empty)), text_of(s, empty));
  assert_null(beck_tensor_to_dlpack(s, beck_string(s, "text")));
  assert_error(s, BECK_INVALID_ARGUMENT, "no type for string");
}

static void dense_memory_is_held_until_the_tensor_closes(void **state) {
  const beck_scope s = scope_of(state);
  DLManagedTensor source = floats(2, (int64_t[]){1, 4}, (int64_t[]){99, 1}, 2 * sizeof(float));
  const beck_tensor x = beck_tensor_from_dlpack(s, &source);
  assert_ptr_equal(beck_tensor_data(s, x, BECK_FLOAT32), values + 2);
  assert_int_equal(deletions, 0);
  beck_close(x);
  assert_int_equal(deletions, 1);
}

static void other_layouts_are_copied(void **state) {
  const beck_scope s = scope_of(state);
  DLManagedTensor source = floats(2, (int64_t[]){3, 2}, (int64_t[]){1, 3}, 0);
  assert_prints(s, beck_tensor_from_dlpack(s, &source),
                "float32 [3,2] =\n[[1, 4],\n [2, 5],\n [3, 6]]");
  assert_int_equal(deletions, 1);
  source = floats(1, (int64_t[]){3}, (int64_t[]){-2}, 5 * sizeof(float));
  assert_prints(s, beck_tensor_from_dlpack(s, &source), "float32 [3] = [6, 4, 2]");
  source = floats(1, (int64_t[]){2}, (int64_t[]){0}, 0);
  assert_prints(s, beck_tensor_from_dlpack(s, &source), "float32 [2] = [1, 1]");

  _Alignas(float) char shifted[1 + sizeof values];
  memcpy(shifted + 1, values, sizeof values);
  source = floats(1, (int64_t[]){2}, NULL, 1);
  source.dl_tensor.data = shifted;
  assert_prints(s, beck_tensor_from_dlpack(s, &source), "float32 [2] = [1, 2]");
  source = floats(2, (int64_t[]){2, 2}, (int64_t[]){1, 2}, 1);
  source.dl_tensor.data = shifted;
  assert_prints(s, beck_tensor_from_dlpack(s, &source), "float32 [2,2] =\n[[1, 3],\n [2, 4]]");
  assert_int_equal(deletions, 1);
}

static void a_refused_tensor_is_deleted_once(void **state) {
  const beck_scope s = scope_of(state);
  int64_t dims[] = {6};
  DLManagedTensor source = floats(1, dims, NULL, 0);
  source.dl_tensor.device.device_type = kDLCUDA;
  beck_tensor_from_dlpack(s, &source);
  assert_int_equal(deletions, 1);
  beck_tensor_from_dlpack(s, &source);  // In a scope that has failed.
  assert_int_equal(deletions, 2);
  assert_error(s, BECK_INVALID_ARGUMENT, "move it to the CPU");
  source = floats(1, dims, NULL, 0);
  source.dl_tensor.dtype.lanes = 2;
  beck_tensor_from_dlpack(s, &source);
  assert_error(s, BECK_INVALID_ARGUMENT, "2 lanes");
  source = floats(17, dims, NULL, 0);
  beck_tensor_from_dlpack(s, &source);
  assert_error(s, BECK_INVALID_ARGUMENT, "rank 17");
  source = floats(1, (int64_t[]){-1}, NULL, 0);
  beck_tensor_from_dlpack(s, &source);
  assert_error(s, BECK_INVALID_ARGUMENT, "dimension of -1");
  beck_tensor_from_dlpack(s, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "is NULL");
}

TEST_MAIN(SCOPED(an_export_shares_the_elements_and_outlives_its_handle),
          SCOPED(every_shared_type_crosses_both_ways),
          SCOPED(dense_memory_is_held_until_the_tensor_closes), SCOPED(other_layouts_are_copied),
          SCOPED(a_refused_tensor_is_deleted_once))
