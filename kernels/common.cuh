// The launch constants and the warp and block reductions that all kernels share. No toolkit header
// is included: NVRTC has the intrinsics built in, and shim/device.h supplies them when the same
// files are compiled as C++.
#pragma once

#include "numbers.cuh"

constexpr int BLOCK = 128;
constexpr int WARP = 32;
constexpr int WARPS = BLOCK / WARP;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr float LOWEST = -3.402823466e38f;

// A multiprocessor is to hold this many blocks at once, which bounds a thread's registers.
#define KERNEL_OF_BLOCKS(blocks) extern "C" __global__ void __launch_bounds__(BLOCK, blocks)
// Eight blocks allow a thread 64 registers. With no bound, the assembler spills to stay at 48.
#define KERNEL KERNEL_OF_BLOCKS(8)

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Combines `value` over the warp. Every lane gets the result.
template <class Combine>
__device__ inline float warp_reduce(float value, Combine combine) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

// Combines `value` over the block. Every thread gets the result.
template <class Combine>
__device__ inline float block_reduce(float value, Combine combine) {
    __shared__ float partial[WARPS];
    value = warp_reduce(value, combine);
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = value;
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < WARPS; ++warp) value = combine(value, partial[warp]);
    // This barrier keeps the next call from overwriting `partial` while it is still being read.
    __syncthreads();
    return value;
}
