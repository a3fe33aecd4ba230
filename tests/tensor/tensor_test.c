// Shapes, storage, strings and 16-bit floats.
#include "support/ops.h"

#include <math.h>

#include "tensor/half.h"
#include "tensor/object.h"
#include "tensor/string_element.h"

static void partial_shapes_merge_relax_and_broadcast(void **state) {
  Shape shape = SHAPE(UNKNOWN, 3, 1);
  assert_false(shape_merge(&shape, &SHAPE(2, 4, 1)));
  assert_true(shape_merge(&shape, &SHAPE(2, UNKNOWN, 1)));
  assert_string_equal(shape_text(&shape).text, "[2,3,1]");
  shape_relax(&shape, &SHAPE(2, 5, 1));
  assert_string_equal(shape_text(&shape).text, "[2,?,1]");
  assert_true(shape_broadcast(&shape, &SHAPE(0, UNKNOWN), &shape));
  assert_string_equal(shape_text(&shape).text, "[2,0,?]");
  assert_false(shape_broadcast(&SHAPE(2), &SHAPE(3), &shape));
}

static void impossible_tensors_are_refused(void **state) {
  Tensor tensor;
  Error error;
  assert_fails(tensor_create(&tensor, (DType)374, &SHAPE(1), &error), &error, CODE_INVALID_ARGUMENT,
               "374");
  assert_fails(tensor_create(&tensor, DT_FLOAT, &SHAPE(1LL << 40, 0, 1LL << 40), &error), &error,
               CODE_INVALID_ARGUMENT, "too many");
  assert_fails(tensor_create(&tensor, DT_FLOAT, &SHAPE(1LL << 50), &error), &error,
               CODE_RESOURCE_EXHAUSTED, "out of memory");
}

static void a_pool_reuses_storage_and_may_close_first(void **state) {
  StoragePool *pool = storage_pool_create();
  for (size_t size = 0; size < 3000; size += 7) {
    Storage *first = storage_create(pool, DT_UINT8, size);
    const void *data = memset(first->data, 1, size);
    const uint64_t identity = storage_identity(first);
    assert_int_equal((uintptr_t)data % 64, 0);
    storage_release(first);
    Storage *second = storage_create(pool, DT_UINT8, size);
    assert_ptr_equal(second->data, data);
    assert_int_not_equal(storage_identity(second), identity);
    storage_release(second);
  }
  Storage *survivor = storage_create(pool, DT_STRING, sizeof(String));
  storage_pool_close(pool);
  assert_true(string_set(survivor->data, bytes_of("long enough to be on the heap")));
  storage_release(survivor);
}

static void a_copy_of_strings_stands_alone(void **state) {
  const Tensor *original = STRINGS(SHAPE(2), "short", "long enough to be on the heap");
  Tensor copy;
  Error error;
  assert_ok(tensor_copy(&copy, original, NULL, &error), &error);
  assert_true(string_set((String *)original->data + 1, bytes_of("changed")));
  assert_tensor_equal(test_adopt(copy),
                      STRINGS(SHAPE(2), "short", "long enough to be on the heap"));
}

static void every_half_survives_widening_and_ties_go_to_even(void **state) {
  for (uint16_t bits = 0; bits < 0x7c00; bits++) {
    const int exponent = bits >> 10;
    const float value = half_to_float(bits);
    assert_true(value ==
                ldexpf((bits & 0x3ff) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25));
    assert_int_equal(half_from_float(-value), bits | 0x8000);
    const float above = bits == 0x7bff ? 65536 : half_to_float(bits + 1);
    assert_int_equal(half_from_float((value + above) / 2), bits + bits % 2);
  }
  assert_true(isnan(half_to_float(half_from_float(NAN))));
  assert_int_equal(bfloat16_from_float(1 + 0x1p-8F), 0x3f80);
  assert_int_equal(bfloat16_from_float(1 + 0x3p-8F), 0x3f82);
}

typedef struct {
  Object object;
  Object *inner;
  int *destroyed;
} Link;

static void destroy_link(Object *object) {
  const Link *link = (const Link *)object;
  object_release(link->inner);
  ++*link->destroyed;
}

// As a loop makes it that puts a list in a list.
static void a_long_chain_of_objects_is_freed(void **state) {
  enum { LENGTH = 1000000 };
  static const ObjectKind kind = {"link", .destroy = destroy_link};
  static Link links[LENGTH];
  static int destroyed;
  for (int i = 0; i < LENGTH; i++) {
    links[i] = (Link){.inner = i ? &links[i - 1].object : NULL, .destroyed = &destroyed};
    object_init(&links[i].object, &kind);
  }
  object_release(&links[LENGTH - 1].object);
  assert_int_equal(destroyed, LENGTH);
}

TEST_MAIN(cmocka_unit_test(a_long_chain_of_objects_is_freed),
          cmocka_unit_test(partial_shapes_merge_relax_and_broadcast),
          cmocka_unit_test(impossible_tensors_are_refused),
          cmocka_unit_test(a_pool_reuses_storage_and_may_close_first),
          cmocka_unit_test(a_copy_of_strings_stands_alone),
          cmocka_unit_test(every_half_survives_widening_and_ties_go_to_even))
