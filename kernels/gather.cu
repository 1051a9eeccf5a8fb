// Copies and scales chosen rows of a table, for `Backend::gather`: embedding lookup and row
// selection.
//
// A block handles one output row, and its threads stride over the columns.
#include "common.cuh"

template <int N, class T>
__device__ inline void gather(T* output, const T* table, const unsigned* rows, int columns, float scale) {
    const T* from = table + (size_t)rows[blockIdx.x] * columns;
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        Pack<float, N> values = load<N>(from + column);
        for (int at = 0; at < N; ++at) values.at[at] *= scale;
        store<N>(output + (size_t)blockIdx.x * columns + column, values);
    }
}

#define GATHER(NAME, T)                                                                 \
    KERNEL gather_##NAME(T* __restrict__ output, const T* __restrict__ table,           \
                         const unsigned* __restrict__ rows, int columns, float scale) { \
        IN_PACKS(columns, gather, output, table, rows, columns, scale);                 \
    }
FOR_BOTH_TYPES(GATHER)
