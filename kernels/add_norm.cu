// Residual addition fused with layer norm, or with RMS norm when there is no bias, for
// `Backend::add_norm`. Without a weight it only adds, for `Backend::add`. The residual is always f32.
//
// A block handles one row, in three passes: the sum, the variance and the output. A thread rereads
// only the columns that it wrote, so only the reductions need barriers.
#include "common.cuh"

template <int N, class T>
__device__ inline void add_norm(T* output, float* residual, const T* change, const float* weight,
                                const float* bias, int columns, float epsilon, int replaces_residual) {
    const size_t start = (size_t)blockIdx.x * columns;
    float* sum = residual + start;

    float total = 0;
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> values = load<N>(sum + column);
        if (change) {
            const Pack<float, N> more = load<N>(change + start + column);
            for (int at = 0; at < N; ++at) values.at[at] += more.at[at];
            store<N>(sum + column, values);
        }
        if (!weight) store<N>(output + start + column, values);
        for (int at = 0; at < N; ++at) total += values.at[at];
    }
    if (!weight) return;
    const float mean = bias ? block_reduce(total, Sum()) / columns : 0.f;

    float squares = 0;
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        const Pack<float, N> values = load<N>(sum + column);
        for (int at = 0; at < N; ++at) squares += (values.at[at] - mean) * (values.at[at] - mean);
    }
    const float scale = 1.f / sqrtf(block_reduce(squares, Sum()) / columns + epsilon);

    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> values = load<N>(sum + column);
        const Pack<float, N> weights = load<N>(weight + column);
        const Pack<float, N> biases = bias ? load<N>(bias + column) : Pack<float, N>{};
        for (int at = 0; at < N; ++at) {
            values.at[at] = (values.at[at] - mean) * scale * weights.at[at] + biases.at[at];
        }
        store<N>(output + start + column, values);
        if (replaces_residual) store<N>(sum + column, values);
    }
}

#define ADD_NORM(NAME, T)                                                                      \
    KERNEL add_norm_##NAME(T* __restrict__ output, float* __restrict__ residual,               \
                           const T* __restrict__ change, const float* __restrict__ weight,     \
                           const float* __restrict__ bias, int columns, float epsilon,         \
                           int replaces_residual) {                                            \
        IN_PACKS(columns, add_norm, output, residual, change, weight, bias, columns, epsilon,  \
                 replaces_residual);                                                           \
    }
FOR_BOTH_TYPES(ADD_NORM)
