// Ops that change the type of elements, and those that take complex numbers apart.
#include "ops/pointwise/pointwise.h"

static const int mantissa_bits[DT_COUNT] = {
    [DT_BFLOAT16] = 8,   [DT_HALF] = 11,       [DT_FLOAT] = 24,      [DT_DOUBLE] = 53,
    [DT_COMPLEX64] = 24, [DT_COMPLEX128] = 53, [DT_FLOAT8_E5M2] = 3, [DT_FLOAT8_E4M3FN] = 4};

// Zeroing the bits that the target lacks leaves the conversion nothing to round.
static void plan_truncation(OpCall *call, DType from, DType to) {
  int dropped = mantissa_bits[from] - mantissa_bits[to];
  // These are worked on as the next wider type.
  if (from == DT_HALF || from == DT_BFLOAT16 || from == DT_COMPLEX64) {
    dropped = mantissa_bits[from == DT_COMPLEX64 ? DT_DOUBLE : DT_FLOAT] - mantissa_bits[to];
  }
  Chain *chain = new_chain(call, 2);
  chain->steps[0] = (ChainStep){
      {DO_DROP_BITS, (uint8_t)from, (uint8_t)from, (float)dropped}, {0, 0, 0}, CHAIN_TEMPORARY};
  chain->steps[1] = (ChainStep){{DO_CAST, (uint8_t)from, (uint8_t)to, 0}, {1, 1, 1}, 0};
  chain_plan(chain, input_shape(call, 0),
             &(ChainSource){.shape = input_shape(call, 0), .type = from});
}

static bool infer_cast(OpCall *call) {
  const DType from = call->inputs[0]->type, to = call->outputs[0].type;
  call->outputs[0].shape = *input_shape(call, 0);
  if (from == to) {
    outputs_view_input(call, 0);
    return true;
  }
  if (!dtype_is_plain(from) || !dtype_is_plain(to)) {
    return FAIL(call->error, CODE_UNIMPLEMENTED,
                "cannot cast %s to %s; only numbers and bools convert", dtype_name(from),
                dtype_name(to));
  }
  const bool loses_bits = mantissa_bits[to] > 0 && mantissa_bits[to] < mantissa_bits[from] &&
                          !dtype_in(from, DTYPES_FLOAT8);
  if (loses_bits && op_flag(call, "Truncate") && shape_is_known(input_shape(call, 0))) {
    plan_truncation(call, from, to);
  } else {
    plan_formula(call, NULL);
  }
  return true;
}

static bool infer_complex(OpCall *call) {
  const DType from = call->inputs[0]->type, to = call->outputs[0].type;
  REQUIRE(call, mantissa_bits[from] == mantissa_bits[to],
          "Tout is %s, but must have the precision of %s", dtype_name(to), dtype_name(from));
  return infer_broadcasting(call);
}

#define PART "(input: T) -> (output: Tout)"
#define PART_TYPES "T: {complex64, complex128} = complex64; Tout: {float, double} = float"

static const Op ops[] = {
    {"Cast(x: SrcT) -> (y: DstT)", "SrcT: type; DstT: type; Truncate: bool = false",
     "Converts each element to another type.", infer_cast, run_chain, OP_ANY_RANK, DO_CAST},
    {"Complex(real: T, imag: T) -> (out: Tout)",
     "T: {float, double} = float; Tout: {complex64, complex128} = complex64",
     "Makes complex numbers from their two parts.", infer_complex, run_chain, 0, DO_COMPLEX},
    {"Real" PART, PART_TYPES, "Gives the real part.", infer_complex, run_chain, 0, DO_REAL},
    {"Imag" PART, PART_TYPES, "Gives the imaginary part.", infer_complex, run_chain, 0, DO_IMAG},
    {"Angle" PART, PART_TYPES, "Gives the angle of a complex number, from -pi to pi.",
     infer_complex, run_chain, 0, DO_ANGLE},
    {"ComplexAbs(x: T) -> (y: Tout)", PART_TYPES, "Gives the size of a complex number.",
     infer_complex, run_chain, 0, DO_ABS},
    {"Conj(input: T) -> (output: T)", "T: {complex64, complex128, variant} = complex64",
     "Negates the imaginary part.", BROADCASTING(DO_CONJ)},
};

OP_FAMILY(cast, ops);
