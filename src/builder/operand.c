// Literals.
#include "builder/operand.h"

#include <math.h>

#include "tensor/number.h"

static bool fits_32_bits(const Tensor *numbers) {
  for (int64_t i = 0, count = tensor_count(numbers); i < count; i++) {
    const double value = tensor_real(numbers, i);
    if (numbers->type == DT_INT64 ? value < INT32_MIN || value > INT32_MAX
                                  : isfinite(value) && !isfinite((float)value)) {
      return false;
    }
  }
  return true;
}

bool operand_literal(Operand *literal, const Tensor *numbers, Error *error) {
  *literal = (Operand){.is_literal = true};
  Tensor *tensor = &literal->tensor;
  if (!fits_32_bits(numbers)) return tensor_copy(tensor, numbers, NULL, error);
  if (numbers->type == DT_INT64) return tensor_convert(tensor, numbers, DT_INT32, error);
  const size_t count = (size_t)tensor_count(numbers), size = count * sizeof(double);
  Storage *storage = storage_create(NULL, DT_FLOAT, 2 * size);
  if (!storage) return out_of_memory(error);
  *tensor = (Tensor){DT_FLOAT, storage->data, storage, numbers->shape};
  literal->exact = memcpy((char *)storage->data + size, numbers->data, size);
  for (size_t i = 0; i < count; i++) ((float *)tensor->data)[i] = (float)literal->exact[i];
  return true;
}

static void release_storage(void *storage) { storage_release(storage); }

const Operand *operand_as_type(const Operand *operand, DType type, Arena *arena, Error *error) {
  if (!operand->is_literal || operand->tensor.type == type || !dtype_is_valid(type)) return operand;
  const Tensor exact = {DT_DOUBLE, (void *)operand->exact, NULL, operand->tensor.shape};
  Tensor tensor;
  if (!tensor_convert(&tensor, exact.data ? &exact : &operand->tensor, type, error)) return NULL;
  const Operand *converted = arena_defer(arena, release_storage, tensor.storage)
                                 ? ARENA_COPY(arena, &(Operand){.tensor = tensor}, 1)
                                 : NULL;
  if (!converted) out_of_memory(error);
  return converted;
}

bool operand_check_at_hand(const Operand *operand, Error *error) {
  return !operand->value.node ||
         FAIL(error, CODE_FAILED_PRECONDITION,
              "'%s:%d' is a tensor of a graph, and has no elements until a session fetches it",
              operand->value.node->name, operand->value.index);
}
