// Matrix products.
#include <inttypes.h>

#include "base/memory.h"
#include "kernels/batch_matmul.h"
#include "kernels/convert.h"
#include "ops/family.h"

typedef enum { ONE_PRODUCT, EQUAL_BATCHES, BROADCAST_BATCHES } Batching;

// The scratch memory holds the operands that change their type, and then the kernel's.
typedef struct {
  size_t converted_sizes[2];
  BatchMatmul product;
} MatmulParams;

// The dimension `back` places before the last.
static int64_t dim_from_end(const Shape *shape, int back) {
  return shape->rank < 0 ? UNKNOWN : shape->dims[shape->rank - 1 - back];
}

static bool infer_batch_shape(OpCall *call, Shape *batch) {
  if (op_variant(call) == ONE_PRODUCT) {
    batch->rank = 0;
    return true;
  }
  Shape other = *input_shape(call, 1);
  *batch = *input_shape(call, 0);
  if (batch->rank >= 0) batch->rank -= 2;
  if (other.rank >= 0) other.rank -= 2;
  const bool is_equal = op_variant(call) == EQUAL_BATCHES;
  REQUIRE(call, is_equal ? shape_merge(batch, &other) : shape_broadcast(batch, &other, batch),
          "the batch dimensions of %s and %s must %s", shape_text(input_shape(call, 0)).text,
          shape_text(input_shape(call, 1)).text, is_equal ? "be equal" : "broadcast");
  return true;
}

static void describe_batch(BatchMatmul *product, const Shape *a, const Shape *b, const Shape *c) {
  product->batch_rank = c->rank - 2;
  int64_t a_step = 1, b_step = 1;
  for (int back = 2; back < c->rank; back++) {
    const int64_t a_dim = back < a->rank ? dim_from_end(a, back) : 1;
    const int64_t b_dim = back < b->rank ? dim_from_end(b, back) : 1;
    product->batch[c->rank - 1 - back] =
        (BatchAxis){dim_from_end(c, back), a_dim == 1 ? 0 : a_step, b_dim == 1 ? 0 : b_step};
    a_step *= a_dim;
    b_step *= b_dim;
  }
}

static bool infer_matmul(OpCall *call) {
  const bool is_batch = op_variant(call) != ONE_PRODUCT;
  for (int i = 0; i < 2; i++) {
    const Shape *shape = input_shape(call, i);
    REQUIRE(call, shape->rank < 0 || shape->rank == 2 || (is_batch && shape->rank > 2),
            "input %d must have rank 2%s, but has shape %s", i, is_batch ? " or more" : "",
            shape_text(shape).text);
  }
  const Shape *a = input_shape(call, 0), *b = input_shape(call, 1);
  const bool transposes_a = op_attr(call, is_batch ? "adj_x" : "transpose_a")->boolean;
  const bool transposes_b = op_attr(call, is_batch ? "adj_y" : "transpose_b")->boolean;
  const int64_t rows = dim_from_end(a, !transposes_a), depth = dim_from_end(a, transposes_a);
  const int64_t columns = dim_from_end(b, transposes_b), b_depth = dim_from_end(b, !transposes_b);
  REQUIRE(call, dims_compatible(depth, b_depth),
          "cannot multiply %s by %s: the inner dimensions %" PRId64 " and %" PRId64
          " must be equal",
          shape_text(a).text, shape_text(b).text, depth, b_depth);
  Shape *c = &call->outputs[0].shape;
  if (!infer_batch_shape(call, c)) return false;
  if (c->rank < 0) return true;
  c->dims[c->rank++] = rows;
  c->dims[c->rank++] = columns;
  if (!shape_is_known(a) || !shape_is_known(b)) return true;
  if (!shape_check_size(c, call->error)) return false;

  MatmulParams *params = NEW_PARAMS(call, MatmulParams);
  BatchMatmul *product = &params->product;
  product->type = call->outputs[0].type;
  product->rows = rows;
  product->depth = depth;
  product->columns = columns;
  product->transposes_a = transposes_a;
  product->transposes_b = transposes_b;
  product->conjugates = is_batch;
  describe_batch(product, a, b, c);
  if (shape_count(c) == 0) return true;
  call->scratch_size = batch_matmul_scratch_size(product, call->threads);
  for (int i = 0; i < 2; i++) {
    if (call->inputs[i]->type == product->type) continue;
    params->converted_sizes[i] =
        align_to_cache_line((size_t)tensor_count(call->inputs[i]) * dtype_size(product->type));
    call->scratch_size += params->converted_sizes[i];
  }
  call->flops = multiply_add_flops(shape_count(c), depth);
  return true;
}

static bool run_matmul(OpCall *call) {
  const MatmulParams *params = call->params;
  const void *operands[2] = {call->inputs[0]->data, call->inputs[1]->data};
  char *scratch = call->scratch;
  for (int i = 0; i < 2; i++) {
    if (params->converted_sizes[i] == 0) continue;
    const Tensor *input = call->inputs[i];
    convert_elements(params->product.type, scratch, input->type, input->data, tensor_count(input));
    operands[i] = scratch;
    scratch += params->converted_sizes[i];
  }
  batch_matmul(&params->product, call->outputs[0].data, operands[0], operands[1], scratch,
               call->threads);
  return true;
}

#define BATCH_FLAGS \
  "adj_x: bool = false; adj_y: bool = false; grad_x: bool = false; grad_y: bool = false"
#define MATMUL_FUNCTIONS \
  .infer = infer_matmul, .run = run_matmul, .flags = OP_ANY_RANK | OP_WIDENS_HALVES

static const Op ops[] = {
    {"MatMul(a: T, b: T) -> (product: T)",
     "transpose_a: bool = false; transpose_b: bool = false; "
     "T: {bfloat16, half, float, double, int32, int64, uint8, uint16, uint32, uint64, complex64, "
     "complex128}; grad_a: bool = false; grad_b: bool = false",
     "Multiplies two matrices.", MATMUL_FUNCTIONS, .variant = ONE_PRODUCT},
    {"BatchMatMul(x: T, y: T) -> (output: T)",
     "T: {bfloat16, half, float, double, int32, int64, complex64, complex128}; " BATCH_FLAGS,
     "Multiplies the matrices of two equal batches.", MATMUL_FUNCTIONS, .variant = EQUAL_BATCHES},
    {"BatchMatMulV2(x: T, y: T) -> (output: T)",
     "T: {bfloat16, half, float, double, int16, int32, int64, uint8, uint16, uint32, uint64, "
     "complex64, complex128}; " BATCH_FLAGS,
     "Multiplies the matrices of two batches, which broadcast.", MATMUL_FUNCTIONS,
     .variant = BROADCAST_BATCHES},
    {"BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout)",
     "Ta: {bfloat16, half, float, double, uint8, int8, int16, int32, int64, complex64, "
     "complex128}; "
     "Tb: {bfloat16, half, float, double, uint8, int8, int16, int32, int64, complex64, "
     "complex128}; "
     "Tout: {bfloat16, half, float, double, int16, int32, int64, complex64, "
     "complex128}; " BATCH_FLAGS,
     "Multiplies the matrices of two batches, which broadcast, in the type of the output.",
     MATMUL_FUNCTIONS, .variant = BROADCAST_BATCHES},
};

OP_FAMILY(matmul, ops);
