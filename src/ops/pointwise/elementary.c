// Exponentials, logarithms, trigonometry and special functions.
#include "ops/pointwise/pointwise.h"

static const Op ops[] = {
    {"Exp" UNARY, FIELD_TYPES, "Raises e to each element.", BROADCASTING(DO_EXP)},
    {"Expm1" UNARY, FIELD_TYPES, "Gives exp(x) - 1, accurately near 0.", BROADCASTING(DO_EXPM1)},
    {"Log" UNARY, FIELD_TYPES, "Gives the natural logarithm.", BROADCASTING(DO_LOG)},
    {"Log1p" UNARY, FIELD_TYPES, "Gives log(1 + x), accurately near 0.", BROADCASTING(DO_LOG1P)},
    {"Xlogy" BINARY, FIELD_TYPES, "Gives x log(y), or 0 where x is 0.", BROADCASTING(DO_XLOGY)},
    {"Xlog1py" BINARY, FIELD_TYPES, "Gives x log(1 + y), or 0 where x is 0.",
     BROADCASTING(DO_XLOG1PY)},
    {"Sin" UNARY, FIELD_TYPES, "Gives the sine of an angle in radians.", BROADCASTING(DO_SIN)},
    {"Cos" UNARY, FIELD_TYPES, "Gives the cosine of an angle in radians.", BROADCASTING(DO_COS)},
    {"Tan" UNARY, FIELD_TYPES, "Gives the tangent of an angle in radians.", BROADCASTING(DO_TAN)},
    {"Asin" UNARY, FIELD_TYPES, "Gives the inverse sine.", BROADCASTING(DO_ASIN)},
    {"Acos" UNARY, FIELD_TYPES, "Gives the inverse cosine.", BROADCASTING(DO_ACOS)},
    {"Atan" UNARY, FIELD_TYPES, "Gives the inverse tangent.", BROADCASTING(DO_ATAN)},
    {"Sinh" UNARY, FIELD_TYPES, "Gives the hyperbolic sine.", BROADCASTING(DO_SINH)},
    {"Cosh" UNARY, FIELD_TYPES, "Gives the hyperbolic cosine.", BROADCASTING(DO_COSH)},
    {"Asinh" UNARY, FIELD_TYPES, "Gives the inverse hyperbolic sine.", BROADCASTING(DO_ASINH)},
    {"Acosh" UNARY, FIELD_TYPES, "Gives the inverse hyperbolic cosine.", BROADCASTING(DO_ACOSH)},
    {"Atanh" UNARY, FIELD_TYPES, "Gives the inverse hyperbolic tangent.", BROADCASTING(DO_ATANH)},
    {"Atan2(y: T, x: T) -> (z: T)", FLOAT_TYPES,
     "Gives the angle of the point (x, y), from -pi to pi.", BROADCASTING(DO_ATAN2)},
    {"Erf" UNARY, FLOAT_TYPES, "Gives the error function.", BROADCASTING(DO_ERF)},
    {"Erfc" UNARY, FLOAT_TYPES, "Gives 1 - erf(x), accurately for large x.", BROADCASTING(DO_ERFC)},
    {"Erfinv" UNARY, FLOAT_TYPES, "Gives the inverse of Erf.", BROADCASTING(DO_ERFINV)},
    {"Ndtri" UNARY, FLOAT_TYPES, "Gives the quantiles of the standard normal distribution.",
     BROADCASTING(DO_NDTRI)},
    {"Lgamma" UNARY, FLOAT_TYPES, "Gives the logarithm of the size of the gamma function.",
     BROADCASTING(DO_LGAMMA)},
    {"Digamma" UNARY, FLOAT_TYPES, "Gives the derivative of Lgamma.", BROADCASTING(DO_DIGAMMA)},
    {"Polygamma(a: T, x: T) -> (z: T)", "T: {float, double}",
     "Gives derivative number a of Digamma.", BROADCASTING(DO_POLYGAMMA)},
    {"Zeta(x: T, q: T) -> (z: T)", "T: {float, double}", "Gives Hurwitz's zeta function.",
     BROADCASTING(DO_ZETA)},
};

OP_FAMILY(elementary, ops);
