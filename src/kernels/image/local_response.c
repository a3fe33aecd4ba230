// Splits local response normalisation over threads.
#include "kernels/image/local_response.h"

#include "base/parallel.h"
#include "kernels/dispatch.h"

typedef void Normalise(const LocalResponse *response, const float *input, float *output,
                       float *squares);
SIMD_DECLARE(Normalise, local_response_pixels);
typedef void Differentiate(const LocalResponse *response, const float *x, const float *y,
                           const float *dy, float *dx, float *squares);
SIMD_DECLARE(Differentiate, local_response_gradient_pixels);

enum { CYCLES_PER_ELEMENT = 3 };

typedef struct {
  const LocalResponse *response;
  const float *input;
  float *result, *scratch;
  const float *output, *output_gradient;  // Only for the gradient.
} Job;

static void normalise_range(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  LocalResponse part = *job->response;
  part.pixels = end - begin;
  const int64_t first = begin * part.channels;
  float *squares = job->scratch + worker * local_response_room(&part);
  const float *input = job->input + first;
  float *result = job->result + first;
  if (job->output) {
    Differentiate *differentiate = SIMD_SELECT(local_response_gradient_pixels);
    differentiate(&part, input, job->output + first, job->output_gradient + first, result, squares);
  } else {
    SIMD_SELECT(local_response_pixels)(&part, input, result, squares);
  }
}

static void run_job(Job job, int threads) {
  parallel_ranges(threads, job.response->pixels, job.response->channels * CYCLES_PER_ELEMENT,
                  normalise_range, &job);
}

void local_response(const LocalResponse *response, const float *input, float *output,
                    float *scratch, int threads) {
  run_job((Job){response, input, output, scratch, NULL, NULL}, threads);
}

void local_response_gradient(const LocalResponse *response, const float *input, const float *output,
                             const float *output_gradient, float *input_gradient, float *scratch,
                             int threads) {
  run_job((Job){response, input, input_gradient, scratch, output, output_gradient}, threads);
}
