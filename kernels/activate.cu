// The feed-forward activation. One block per row. When gated, an input row is twice as wide as an
// output row, and the function of its first half multiplies its second half.
#include "common.cuh"

enum Function { RELU = 0, GELU = 1, GELU_TANH = 2 };

__device__ inline float apply(int function, float x) {
    if (function == RELU) return fmaxf(x, 0.f);
    if (function == GELU) return 0.5f * x * (1.f + erff(x * 0.70710678f));
    return 0.5f * x * (1.f + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
}

KERNEL activate(float* __restrict__ output, const float* __restrict__ input, int columns,
                int function, int gated) {
    const float* from = input + (size_t)blockIdx.x * columns * (gated ? 2 : 1);
    float* to = output + (size_t)blockIdx.x * columns;
    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        to[column] = apply(function, from[column]) * (gated ? from[columns + column] : 1.f);
    }
}
