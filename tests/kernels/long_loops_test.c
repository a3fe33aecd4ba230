// Kernels whose work can far exceed the size of their arrays stop at an interrupt, even where one
// thread has all of it as one task.
#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "kernels/attention.h"
#include "kernels/convolution.h"
#include "kernels/image/depthwise.h"
#include "kernels/image/local_response.h"
#include "kernels/image/pool.h"
#include "kernels/image/resample.h"
#include "kernels/image/suppress.h"
#include "support/test.h"

enum { LENGTH = 1 << 14, CAPACITY = 16 * LENGTH, SCRATCH_SIZE = 16 << 20 };

static float ones[CAPACITY], result[CAPACITY];
static double wide_ones[2 * LENGTH], wide_result[LENGTH];
static void *scratch;

// A window as long as the row of outputs.
static const WindowAxis long_axis = {2 * LENGTH - 1, LENGTH, LENGTH, 1, 1, 0};

static int interrupt_thread(void **state) {
  static const _Atomic uint64_t cancellations = 1;
  static const Interrupt due = {.cancellations = &cancellations};
  current_interrupt = &due;
  for (int i = 0; i < CAPACITY; i++) ones[i] = 1, result[i] = NAN;
  for (int i = 0; i < COUNT_OF(wide_ones); i++) wide_ones[i] = 1;
  scratch = mem_alloc_aligned(SCRATCH_SIZE);
  return !scratch;
}

static int calm_thread(void **state) {
  current_interrupt = NULL;
  mem_free(scratch);
  return 0;
}

static void *scratch_of(size_t size) {
  assert_in_range(size, 0, SCRATCH_SIZE);
  return scratch;
}

static Window long_row(void) { return (Window){1, 1, UNIT_AXIS, UNIT_AXIS, long_axis}; }

static void pooling_stops(void **state) {
  const Pool pooling = {long_row(), POOL_AVERAGE, DT_FLOAT};
  pool(&pooling, ones, result, 1);
  assert_true(isnan(result[LENGTH - 1]));
  pool_gradient(&pooling, ones, ones, result, 1);
  assert_false(result[2 * LENGTH - 2] > 0);
}

static void depthwise_convolution_stops(void **state) {
  depthwise(&(Depthwise){long_row(), ones, ones, .output = result}, 1);
  assert_true(isnan(result[LENGTH - 1]));
  depthwise_solve(&(DepthwiseProblem){long_row(), 1, .result = DEPTHWISE_OUTPUT},
                  (void *[]){ones, ones, result}, 1);
  assert_true(result[0] < LENGTH);
}

static void convolution_stops(void **state) {
  Convolution conv = {CONV_FORWARD, long_row(), 1, 1};
  convolve_arrays(&conv, &(ConvArrays){DT_DOUBLE, wide_ones, wide_ones, wide_result}, NULL, 1);
  assert_true(wide_result[0] < LENGTH);

  conv.direction = CONV_FILTER_GRADIENT;
  conv.window.width = (WindowAxis){LENGTH + 1023, LENGTH, 1024, 1, 1, 0};
  convolve_arrays(&conv, &(ConvArrays){DT_FLOAT, ones, result, ones},
                  scratch_of(convolve_arrays_scratch_size(&conv, DT_FLOAT, 1)), 1);
  assert_false(result[0] >= LENGTH);
}

static void local_response_stops(void **state) {
  const LocalResponse response = {1, LENGTH, LENGTH, 1, 1, 1};
  local_response(&response, ones, result, scratch, 1);
  local_response_gradient(&response, ones, ones, ones, result, scratch, 1);
  assert_true(isnan(result[LENGTH - 1]));
}

static void resampling_stops(void **state) {
  const Resample resampling = {
      1, 1, {1, LENGTH, 1, 0}, {LENGTH, 1, 1, 0}, DT_FLOAT, .filter = FILTER_AREA};
  resample(&resampling, ones, result, scratch_of(resample_scratch_size(&resampling, 1)), 1);
  assert_true(isnan(result[LENGTH - 1]));
}

// Boxes without an area overlap nothing, so all would be picked.
static void suppression_stops(void **state) {
  const Suppression problem = {LENGTH, LENGTH, ones, ones, 4, 1, .overlap_limit = 0.5F};
  const Pick *picks;
  assert_true(suppress_boxes(&problem, &picks, scratch_of(suppression_scratch_size(LENGTH))) <
              LENGTH);
}

static void attention_stops(void **state) {
  const HeadLayout column = {.rows = {LENGTH, 1}, .columns = {1, 1}};
  const HeadLayout row = {.rows = {1, 1}, .columns = {LENGTH, 1}};
  const Attention attention = {{column, row, column}, column, .scale = 1};
  attend(&attention, result, (const void *[ATTENTION_OPERANDS]){ones, ones, ones},
         scratch_of(attention_scratch_size(&attention, 1)), 1);
  assert_true(isnan(result[LENGTH - 1]));
}

#define INTERRUPTED(test) cmocka_unit_test_setup_teardown(test, interrupt_thread, calm_thread)

TEST_MAIN(INTERRUPTED(pooling_stops), INTERRUPTED(depthwise_convolution_stops),
          INTERRUPTED(convolution_stops), INTERRUPTED(local_response_stops),
          INTERRUPTED(resampling_stops), INTERRUPTED(suppression_stops),
          INTERRUPTED(attention_stops))
