// Serves one model from several threads, and replaces it meanwhile with no lost request.
//
//   serve MODEL INPUT.npy
#include <beck/beck.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 4, REQUESTS = 200, RELOADS = 10 };

static _Atomic beck_model current;
static beck_tensor request;
static atomic_int answered;

// A call keeps its model alive. Only one that starts on a handle that was just closed must retry.
static beck_tensor answer(beck_scope s, beck_tensor input) {
  for (;;) {
    const beck_model model = current;
    const beck_tensor output = beck_model_call(s, model, input);
    const beck_model latest = current;
    if (beck_error_code(s) != BECK_INVALID_HANDLE || latest.id == model.id) return output;
    beck_error_clear(s);
  }
}

static void *serve(void *unused) {
  for (int i = 0; i < REQUESTS; i++) {
    beck_scope s = beck_scope_open(NULL);  // Holds this request's tensors and its error.
    answer(s, request);
    if (beck_failed(s)) fprintf(stderr, "serve: %s\n", beck_error_message(s));
    answered += !beck_failed(s);
    beck_scope_close(s);
  }
  return unused;
}

// A model that fails to load leaves the old one serving.
static void reload(beck_scope s, const char *path) {
  const beck_model fresh = beck_model_load(s, path, NULL);
  beck_model_prepare(s, fresh, NULL, 0);
  if (!beck_failed(s)) beck_close(atomic_exchange(&current, fresh));
}

int main(int count, char **arguments) {
  if (count != 3) {
    fputs("usage: serve MODEL INPUT.npy\n", stderr);
    return 2;
  }
  beck_scope s = beck_scope_open(NULL);
  request = beck_tensor_load(s, arguments[2]);
  reload(s, arguments[1]);

  pthread_t threads[THREADS];
  int started = 0;
  while (started < THREADS && !beck_failed(s) &&
         pthread_create(&threads[started], NULL, serve, NULL) == 0) {
    started++;
  }
  for (int i = 0; i < RELOADS; i++) reload(s, arguments[1]);
  while (started) pthread_join(threads[--started], NULL);

  printf("%d of %d requests answered\n", (int)answered, THREADS * REQUESTS);
  const bool failed = beck_failed(s);
  if (failed) fprintf(stderr, "serve: %s\n", beck_error_message(s));
  beck_scope_close(s);
  return failed || answered < THREADS * REQUESTS;
}
