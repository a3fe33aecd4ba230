// Activation functions and their gradients.
#include "ops/pointwise/pointwise.h"

#define ACTIVATION "(features: T) -> (activations: T)"
#define INPUT_GRADIENT "(gradients: T, features: T) -> (backprops: T)"

static const Op ops[] = {
    {"Relu" ACTIVATION, "T: {realnumbertype, qint8}", "Gives max(x, 0).", BROADCASTING(DO_RELU)},
    {"Relu6" ACTIVATION, "T: realnumbertype", "Gives min(max(x, 0), 6).", BROADCASTING(DO_RELU6)},
    {"LeakyRelu" ACTIVATION, "alpha: float = 0.2; T: {floats} = float",
     "Multiplies the negative elements by alpha.", BROADCASTING(DO_LEAKY_RELU)},
    {"Elu" ACTIVATION, FLOAT_TYPES, "Turns each negative element into exp(x) - 1.",
     BROADCASTING(DO_ELU)},
    {"Selu" ACTIVATION, FLOAT_TYPES,
     "Is Elu with the scales that keep a mean of 0 and a variance of 1.", BROADCASTING(DO_SELU)},
    {"Softplus" ACTIVATION, FLOAT_TYPES, "Gives log(1 + exp(x)).", BROADCASTING(DO_SOFTPLUS)},
    {"Softsign" ACTIVATION, FLOAT_TYPES, "Gives x / (1 + abs(x)).", BROADCASTING(DO_SOFTSIGN)},
    {"Sigmoid" UNARY, FIELD_TYPES, "Gives 1 / (1 + exp(-x)).", BROADCASTING(DO_SIGMOID)},
    {"Tanh" UNARY, FIELD_TYPES, "Gives the hyperbolic tangent.", BROADCASTING(DO_TANH)},
    {"ReluGrad" INPUT_GRADIENT, "T: realnumbertype", "Gives the gradient of Relu from its input.",
     MATCHING(DO_RELU_GRAD)},
    {"Relu6Grad" INPUT_GRADIENT, "T: realnumbertype", "Gives the gradient of Relu6 from its input.",
     MATCHING(DO_RELU6_GRAD)},
    {"LeakyReluGrad" INPUT_GRADIENT, "alpha: float = 0.2; T: {floats} = float",
     "Gives the gradient of LeakyRelu from its input.", MATCHING(DO_LEAKY_RELU_GRAD)},
    {"SoftplusGrad" INPUT_GRADIENT, FLOAT_TYPES, "Gives the gradient of Softplus from its input.",
     MATCHING(DO_SOFTPLUS_GRAD)},
    {"SoftsignGrad" INPUT_GRADIENT, FLOAT_TYPES, "Gives the gradient of Softsign from its input.",
     MATCHING(DO_SOFTSIGN_GRAD)},
    {"EluGrad(gradients: T, outputs: T) -> (backprops: T)", FLOAT_TYPES,
     "Gives the gradient of Elu from its output.", MATCHING(DO_ELU_GRAD)},
    {"SeluGrad(gradients: T, outputs: T) -> (backprops: T)", FLOAT_TYPES,
     "Gives the gradient of Selu from its output.", MATCHING(DO_SELU_GRAD)},
    {"SigmoidGrad" OUTPUT_GRADIENT, FIELD_TYPES, "Gives the gradient of Sigmoid from its output.",
     MATCHING(DO_SIGMOID_GRAD)},
    {"TanhGrad" OUTPUT_GRADIENT, FIELD_TYPES, "Gives the gradient of Tanh from its output.",
     MATCHING(DO_TANH_GRAD)},
    {"_Activation(x: float) -> (y: float)", "kind: int >= 0", "Applies an ActivationKind.",
     BROADCASTING(DO_COPY)},
    {"_GatedTanh(a: float, b: float) -> (y: float)", "", "Gives sigmoid(a) tanh(b).",
     BROADCASTING(DO_GATED_TANH)},
    {"_GatedSum(a: float, b: float, c: float) -> (y: float)", "", "Gives sigmoid(a) b + c.",
     BROADCASTING(DO_GATED_SUM)},
    {"_GatedBlend(a: float, b: float, c: float) -> (y: float)", "",
     "Gives sigmoid(a) b + (1 - sigmoid(a)) c.", BROADCASTING(DO_GATED_BLEND)},
};

OP_FAMILY(activations, ops);
