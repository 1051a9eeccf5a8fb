// The activation function of the feed-forward sublayer, for `Backend::activate`.
//
// A block handles one row, and its threads stride over the columns. When gated, an input row is
// twice as wide as an output row, and the function of its first half multiplies its second half.
#include "common.cuh"

// The values must match `ActivationFunction` in the Rust backend.
enum Function { RELU = 0, GELU = 1, GELU_TANH = 2, SILU = 3 };

__device__ inline float apply(int function, float x) {
    if (function == RELU) return fmaxf(x, 0.f);
    if (function == GELU) return 0.5f * x * (1.f + erff(x * 0.70710678f));
    if (function == SILU) return x / (1.f + expf(-x));
    return 0.5f * x * (1.f + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
}

template <int N, class T>
__device__ inline void activate(T* output, const T* input, int columns, int function, int gated) {
    const T* from = input + (size_t)blockIdx.x * columns * (gated ? 2 : 1);
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> values = load<N>(from + column);
        for (int at = 0; at < N; ++at) values.at[at] = apply(function, values.at[at]);
        if (gated) {
            const Pack<float, N> factors = load<N>(from + columns + column);
            for (int at = 0; at < N; ++at) values.at[at] *= factors.at[at];
        }
        store<N>(output + (size_t)blockIdx.x * columns + column, values);
    }
}

#define ACTIVATE(NAME, T)                                                                     \
    KERNEL activate_##NAME(T* __restrict__ output, const T* __restrict__ input, int columns,  \
                           int function, int gated) {                                         \
        IN_PACKS(columns, activate, output, input, columns, function, gated);                 \
    }
FOR_BOTH_TYPES(ACTIVATE)
