// Pools the states of tokens into embeddings of unit length, for `Backend::pool`, and compares
// embeddings, for `Backend::row_dots`. Only their cosines then need to leave the device.
//
// In both kernels a block handles one output row, and its threads stride over the columns.
#include "common.cuh"

// The layout must match `PooledRows` in the Rust backend, which documents the fields.
struct PooledRows {
    unsigned first, end, gap_first, gap_end, takes_maximum;
};

template <int N, class T>
__device__ inline void pool(float* output, const T* states, PooledRows rows, int columns) {
    float squares = 0;
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> pooled;
        UNROLLED(at, N) pooled.at[at] = rows.takes_maximum ? LOWEST : 0.f;
        for (unsigned row = rows.first; row < rows.end; ++row) {
            if (rows.gap_first <= row && row < rows.gap_end) continue;
            const Pack<float, N> state = load<N>(states + (size_t)row * columns + column);
            UNROLLED(at, N) {
                pooled.at[at] = rows.takes_maximum ? fmaxf(pooled.at[at], state.at[at]) : pooled.at[at] + state.at[at];
            }
        }
        UNROLLED(at, N) squares += pooled.at[at] * pooled.at[at];
        store<N>(output + column, pooled);
    }
    // The least normal number keeps the mean of no rows at zero.
    const float length = fmaxf(sqrtf(block_reduce(squares, Sum())), 1.17549435e-38f);
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> pooled = load<N>(output + column);
        UNROLLED(at, N) pooled.at[at] /= length;
        store<N>(output + column, pooled);
    }
}

#define POOL(NAME, T)                                                                                 \
    KERNEL pool_##NAME(float* __restrict__ output, const T* __restrict__ states,                      \
                       const PooledRows* __restrict__ rows, int columns) {                            \
        IN_PACKS(columns, pool, output + (size_t)blockIdx.x * columns, states, rows[blockIdx.x], columns); \
    }
FOR_BOTH_TYPES(POOL)

KERNEL row_dots(float* __restrict__ output, const float* __restrict__ left, const float* __restrict__ right,
                const unsigned* __restrict__ right_rows, int columns) {
    const float *a = left + (size_t)blockIdx.x * columns, *b = right + (size_t)right_rows[blockIdx.x] * columns;
    float sum = 0;
    for (int column = threadIdx.x; column < columns; column += BLOCK) sum += a[column] * b[column];
    sum = block_reduce(sum, Sum());
    if (threadIdx.x == 0) output[blockIdx.x] = sum;
}
