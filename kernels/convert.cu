// Converts a matrix between f32 and bf16, when an operand lacks the type that an operation needs.
// Each entry point is named for its output type.
//
// A block handles one row, and its threads stride over the columns.
#include "common.cuh"

template <int N, class To, class From>
__device__ inline void convert(To* output, const From* input, int columns) {
    const size_t start = (size_t)blockIdx.x * columns;
    for (int column = threadIdx.x * N; column < columns; column += BLOCK * N) {
        store<N>(output + start + column, load<N>(input + start + column));
    }
}

KERNEL convert_f32(float* __restrict__ output, const Bf16* __restrict__ input, int columns) {
    IN_PACKS(columns, convert, output, input, columns);
}

KERNEL convert_bf16(Bf16* __restrict__ output, const float* __restrict__ input, int columns) {
    IN_PACKS(columns, convert, output, input, columns);
}
