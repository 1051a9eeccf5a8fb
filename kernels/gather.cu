// Embedding lookup and row selection. One block per output row.
#include "common.cuh"

KERNEL gather(float* __restrict__ output, const float* __restrict__ table,
              const unsigned* __restrict__ rows, int columns, float scale) {
    const float* from = table + (size_t)rows[blockIdx.x] * columns;
    float* to = output + (size_t)blockIdx.x * columns;
    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        to[column] = from[column] * scale;
    }
}
