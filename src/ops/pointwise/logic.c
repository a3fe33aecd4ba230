// Comparisons, and operations on bools and bits.
#include "ops/pointwise/pointwise.h"

#define COMPARISON "(x: T, y: T) -> (z: bool)"
#define TEST "(x: T) -> (y: bool)"

static const Op ops[] = {
    {"Equal" COMPARISON, "T: type; incompatible_shape_error: bool = true",
     "Tells where x equals y.", BROADCASTING(DO_EQUAL)},
    {"NotEqual" COMPARISON, "T: type; incompatible_shape_error: bool = true",
     "Tells where x differs from y.", BROADCASTING(DO_NOT_EQUAL)},
    {"ApproximateEqual" COMPARISON, "T: numbertype; tolerance: float = 1e-05",
     "Tells where x and y differ by less than the tolerance.", MATCHING(DO_APPROXIMATE_EQUAL)},
    {"Less" COMPARISON, "T: realnumbertype", "Tells where x < y.", BROADCASTING(DO_LESS)},
    {"LessEqual" COMPARISON, "T: realnumbertype", "Tells where x <= y.",
     BROADCASTING(DO_LESS_EQUAL)},
    {"Greater" COMPARISON, "T: realnumbertype", "Tells where x > y.", BROADCASTING(DO_GREATER)},
    {"GreaterEqual" COMPARISON, "T: realnumbertype", "Tells where x >= y.",
     BROADCASTING(DO_GREATER_EQUAL)},
    {"IsNan" TEST, FLOAT_TYPES, "Tells which elements are NaN.", BROADCASTING(DO_IS_NAN)},
    {"IsInf" TEST, FLOAT_TYPES, "Tells which elements are infinite.", BROADCASTING(DO_IS_INF)},
    {"IsFinite" TEST, FLOAT_TYPES, "Tells which elements are neither infinite nor NaN.",
     BROADCASTING(DO_IS_FINITE)},
    {"LogicalAnd(x: bool, y: bool) -> (z: bool)", "", "Tells where both are true.",
     BROADCASTING(DO_AND)},
    {"LogicalOr(x: bool, y: bool) -> (z: bool)", "", "Tells where either is true.",
     BROADCASTING(DO_OR)},
    {"LogicalNot(x: bool) -> (y: bool)", "", "Tells which elements are false.",
     BROADCASTING(DO_NOT)},
    {"BitwiseAnd" BINARY, "T: {integers}", "Keeps the bits that are set in both.",
     BROADCASTING(DO_AND)},
    {"BitwiseOr" BINARY, "T: {integers}", "Keeps the bits that are set in either.",
     BROADCASTING(DO_OR)},
    {"BitwiseXor" BINARY, "T: {integers}", "Keeps the bits that are set in just one.",
     BROADCASTING(DO_XOR)},
    {"Invert" UNARY, "T: {integers}", "Flips every bit.", BROADCASTING(DO_NOT)},
    {"LeftShift" BINARY, "T: {integers}",
     "Shifts x left by y bits, with y clamped to the width of the type less one.",
     BROADCASTING(DO_LEFT_SHIFT)},
    {"RightShift" BINARY, "T: {integers}",
     "Shifts x right by y bits, clamped as in LeftShift, and keeps its sign.",
     BROADCASTING(DO_RIGHT_SHIFT)},
    {"PopulationCount(x: T) -> (y: uint8)", "T: {integers}", "Counts the set bits of each element.",
     BROADCASTING(DO_POPULATION_COUNT)},
};

OP_FAMILY(logic, ops);
