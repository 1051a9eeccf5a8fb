// Residual addition fused with layer norm, or with RMS norm when there is no bias.
// One block per row. A thread rereads only the columns that it wrote.
#include "common.cuh"

KERNEL add_norm(float* __restrict__ output, float* __restrict__ residual,
                const float* __restrict__ change, const float* __restrict__ weight,
                const float* __restrict__ bias, int columns, float epsilon, int replaces_residual) {
    const size_t start = (size_t)blockIdx.x * columns;
    float* sum = residual + start;

    float total = 0;
    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        if (change) sum[column] += change[start + column];
        total += sum[column];
    }
    const float mean = bias ? block_reduce(total, Sum()) / columns : 0.f;

    float squares = 0;
    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        squares += (sum[column] - mean) * (sum[column] - mean);
    }
    const float scale = 1.f / sqrtf(block_reduce(squares, Sum()) / columns + epsilon);

    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        const float value = (sum[column] - mean) * scale * weight[column] + (bias ? bias[column] : 0.f);
        output[start + column] = value;
        if (replaces_residual) sum[column] = value;
    }
}
