// Finds LAPACK's routines.
#include "kernels/numeric/lapack.h"

#include <stdio.h>

#include "base/macros.h"
#include "base/shared_library.h"
#include "base/sync.h"

static Mutex lock = MUTEX_INITIALIZER;

static bool load(Lapack *lapack, DType type, char prefix, Error *error) {
  static const float float_units[2][2] = {{1, 0}, {-1, 0}};
  static const double double_units[2][2] = {{1, 0}, {-1, 0}};
  const bool is_single = dtype_part_size(type) == sizeof(float);
  const bool is_complex = lapack->is_complex = dtype_in(type, DTYPES_COMPLEX);
  lapack->size = (int64_t)dtype_size(type);
  lapack->one = is_single ? (const void *)float_units[0] : double_units[0];
  lapack->minus_one = is_single ? (const void *)float_units[1] : double_units[1];
  const struct {
    const char *name;
    void *address;
  } routines[] = {{"gemm", &lapack->gemm},
                  {"laswp", &lapack->laswp},
                  {"getrf", &lapack->getrf},
                  {"getrs", &lapack->getrs},
                  {"potrf", &lapack->potrf},
                  {"trsm", &lapack->trsm},
                  {"geqrf", &lapack->geqrf},
                  {is_complex ? "ungqr" : "orgqr", &lapack->orgqr},
                  {is_complex ? "unmqr" : "ormqr", &lapack->ormqr},
                  {is_complex ? "heevd" : "syevd", &lapack->syevd},
                  {"gesdd", &lapack->real_gesdd}};
  for (int i = 0; i < COUNT_OF(routines); i++) {
    char symbol[16];
    (void)snprintf(symbol, sizeof symbol, "%c%s_", prefix, routines[i].name);
    if (!shared_library_find("liblapack.so.3", symbol, routines[i].address, error)) return false;
  }
  return true;
}

const Lapack *lapack_acquire(DType type, Error *error) {
  static Lapack tables[4];
  static bool is_loaded[4];
  const int kind = type == DT_FLOAT ? 0 : type == DT_DOUBLE ? 1 : type == DT_COMPLEX64 ? 2 : 3;
  if (!mutex_lock_or_stop(&lock, error)) return NULL;
  if (!is_loaded[kind]) is_loaded[kind] = load(&tables[kind], type, "sdcz"[kind], error);
  if (is_loaded[kind]) return &tables[kind];
  mutex_unlock(&lock);
  return NULL;
}

void lapack_release(void) { mutex_unlock(&lock); }
