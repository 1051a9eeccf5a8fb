// The PTX instructions that CUDA has no built-in function for. shim/device.h declares the same
// functions for the host.
#pragma once

#ifdef __CUDA_ARCH__

// Rounds two values to bf16, with ties to even. The first goes in the low half of the result.
__device__ inline unsigned pack_bf16(float low, float high) {
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

// On a tensor core, adds the product of A (16 by 16) and B (16 by 8), both in bf16, to `sums`. The
// whole warp must call it, and each lane holds a fragment of each matrix. With g = lane / 4 and
// t = lane % 4, and two adjacent values in each word:
//
//     a[0], a[1]   A[g][2t..], A[g + 8][2t..]       b0   B[2t..][g]       sums[0], sums[1]   C[g][2t..]
//     a[2], a[3]   the same, 8 columns further      b1   B[2t + 8..][g]   sums[2], sums[3]   C[g + 8][2t..]
__device__ inline void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif
