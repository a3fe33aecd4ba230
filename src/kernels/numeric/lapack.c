// Finds LAPACK's routines.
#include "kernels/numeric/lapack.h"

#include <stdio.h>

#include "base/macros.h"
#include "base/shared_library.h"
#include "base/sync.h"

static Mutex lock = MUTEX_INITIALIZER;

static bool load(Lapack *lapack, char prefix, bool is_complex, Error *error) {
  const struct {
    const char *name;
    void *address;
  } routines[] = {{"getrf", &lapack->getrf},
                  {"getrs", &lapack->getrs},
                  {"potrf", &lapack->potrf},
                  {"trsm", &lapack->trsm},
                  {"geqrf", &lapack->geqrf},
                  {is_complex ? "ungqr" : "orgqr", &lapack->orgqr},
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
  mutex_lock(&lock);
  if (!is_loaded[kind]) is_loaded[kind] = load(&tables[kind], "sdcz"[kind], kind >= 2, error);
  if (is_loaded[kind]) return &tables[kind];
  mutex_unlock(&lock);
  return NULL;
}

void lapack_release(void) { mutex_unlock(&lock); }
