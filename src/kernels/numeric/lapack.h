// The LAPACK routines that Beck calls, for float32, float64 and the two complex types.
//
// These are Fortran's calls: matrices are column-major, numbers pass by address, and the length of
// each letter follows the other arguments. LAPACK ends the process on a bad size, so no dimension
// may be 0.
#pragma once

#include "base/error.h"
#include "tensor/dtype.h"

// Keeps every size of a workspace within LAPACK's 32-bit integers.
enum { LAPACK_MOST_ELEMENTS = 1 << 28 };

typedef struct {
  int64_t size;  // Of an element.
  bool is_complex;
  const void *one, *minus_one;
  void (*gemm)(const char *transa, const char *transb, const int *m, const int *n, const int *k,
               const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
               const void *beta, void *c, const int *ldc, size_t, size_t);
  void (*laswp)(const int *n, void *a, const int *lda, const int *first, const int *last,
                const int *pivots, const int *step);
  void (*getrf)(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
  void (*getrs)(const char *trans, const int *n, const int *nrhs, const void *a, const int *lda,
                const int *pivots, void *b, const int *ldb, int *info, size_t);
  void (*potrf)(const char *uplo, const int *n, void *a, const int *lda, int *info, size_t);
  void (*trsm)(const char *side, const char *uplo, const char *trans, const char *diag,
               const int *m, const int *n, const void *alpha, const void *a, const int *lda,
               void *b, const int *ldb, size_t, size_t, size_t, size_t);
  void (*geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                const int *lwork, int *info);
  void (*orgqr)(const int *m, const int *n, const int *k, void *a, const int *lda, const void *tau,
                void *work, const int *lwork, int *info);
  void (*ormqr)(const char *side, const char *trans, const int *m, const int *n, const int *k,
                void *a, const int *lda, const void *tau, void *c, const int *ldc, void *work,
                const int *lwork, int *info, size_t, size_t);
  union {
    void (*syevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda,
                  void *values, void *work, const int *lwork, int *iwork, const int *liwork,
                  int *info, size_t, size_t);
    void (*heevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda,
                  void *values, void *work, const int *lwork, void *rwork, const int *lrwork,
                  int *iwork, const int *liwork, int *info, size_t, size_t);
  };
  union {
    void (*real_gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda,
                       void *values, void *u, const int *ldu, void *vt, const int *ldvt, void *work,
                       const int *lwork, int *iwork, int *info, size_t);
    void (*complex_gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda,
                          void *values, void *u, const int *ldu, void *vt, const int *ldvt,
                          void *work, const int *lwork, void *rwork, int *iwork, int *info, size_t);
  };
} Lapack;

// Loads the library on first use. Not all builds of it are thread-safe, so the caller has it to
// itself until lapack_release. NULL, with nothing to release, when it is not installed or the wait
// is interrupted.
const Lapack *lapack_acquire(DType type, Error *error);
void lapack_release(void);
