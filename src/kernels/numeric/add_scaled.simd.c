// Adds a multiple of one run of elements to another.
#include "kernels/numeric/add_scaled.h"
#include "kernels/simd/simd.h"

#define DEFINE_ADD_SCALED(name, Type)                                                   \
  static void name(void *sums, const void *factor, const void *values, int64_t count) { \
    const Type scale = *(const Type *)factor;                                           \
    FOR_EACH_LANE(count) { ((Type *)sums)[i] += scale * ((const Type *)values)[i]; }    \
  }

DEFINE_ADD_SCALED(add_floats, float)
DEFINE_ADD_SCALED(add_doubles, double)
DEFINE_ADD_SCALED(add_int32s, uint32_t)
DEFINE_ADD_SCALED(add_int64s, uint64_t)

#define DEFINE_ADD_SCALED_COMPLEX(name, Type)                                           \
  static void name(void *sums, const void *factor, const void *values, int64_t count) { \
    const Type real = ((const Type *)factor)[0], imaginary = ((const Type *)factor)[1]; \
    const Type *x = values;                                                             \
    FOR_EACH_LANE(count) {                                                              \
      ((Type *)sums)[2 * i] += real * x[2 * i] - imaginary * x[2 * i + 1];              \
      ((Type *)sums)[2 * i + 1] += real * x[2 * i + 1] + imaginary * x[2 * i];          \
    }                                                                                   \
  }

DEFINE_ADD_SCALED_COMPLEX(add_complex64s, float)
DEFINE_ADD_SCALED_COMPLEX(add_complex128s, double)

AddScaled *SIMD_NAME(find_add_scaled)(DType type) {
  switch (type) {
    case DT_FLOAT: return add_floats;
    case DT_DOUBLE: return add_doubles;
    case DT_INT32: return add_int32s;
    case DT_INT64: return add_int64s;
    case DT_COMPLEX64: return add_complex64s;
    case DT_COMPLEX128: return add_complex128s;
    default: return NULL;
  }
}
