// What a matrix product or a convolution does to each result before it stores it.
#pragma once

#include <stdint.h>

typedef enum {
  ACTIVATION_NONE,
  ACTIVATION_RELU,
  ACTIVATION_RELU6,
  ACTIVATION_LEAKY_RELU,
  ACTIVATION_ELU,
  ACTIVATION_SIGMOID,
  ACTIVATION_TANH,
  ACTIVATION_SWISH,
  ACTIVATION_HARD_SIGMOID,  // relu6(x + 3) / 6
  ACTIVATION_HARD_SWISH,
  ACTIVATION_GELU,
  ACTIVATION_GELU_TANH,
  ACTIVATION_COUNT
} ActivationKind;

typedef struct {
  ActivationKind kind;
  float slope;  // Of ACTIVATION_LEAKY_RELU.
} Activation;

// result = activation(sum + bias[channel] + residual[the result's own position]).
typedef struct {
  const float *bias;      // May be NULL.
  const float *residual;  // May be NULL.
  Activation activation;
} Epilogue;

// For the results from this channel and this position on.
static inline Epilogue epilogue_at(Epilogue epilogue, int64_t channel, int64_t position) {
  if (epilogue.bias) epilogue.bias += channel;
  if (epilogue.residual) epilogue.residual += position;
  return epilogue;
}

// `target` may be `source`.
void activation_map(float *target, const float *source, int64_t count, Activation activation);

static inline void activation_apply(float *values, int64_t count, Activation activation) {
  if (activation.kind != ACTIVATION_NONE) activation_map(values, values, count, activation);
}
