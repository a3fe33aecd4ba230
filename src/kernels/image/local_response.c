// Splits local response normalisation over threads.
#include "kernels/image/local_response.h"

#include "base/parallel.h"
#include "kernels/dispatch.h"

typedef void Normalise(const LocalResponse *response, const float *input, float *output,
                       float *squares);
SIMD_DECLARE(Normalise, local_response_pixels);

enum { CYCLES_PER_ELEMENT = 3 };

typedef struct {
  const LocalResponse *response;
  const float *input;
  float *output, *scratch;
} Job;

static void normalise_range(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  LocalResponse part = *job->response;
  part.pixels = end - begin;
  const int64_t first = begin * part.channels;
  float *squares = job->scratch + worker * local_response_room(&part);
  SIMD_SELECT(local_response_pixels)(&part, job->input + first, job->output + first, squares);
}

void local_response(const LocalResponse *response, const float *input, float *output,
                    float *scratch, int threads) {
  Job job = {response, input, output, scratch};
  parallel_ranges(threads, response->pixels, response->channels * CYCLES_PER_ELEMENT,
                  normalise_range, &job);
}
