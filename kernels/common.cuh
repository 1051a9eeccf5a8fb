// Shared by all kernels. No toolkit header is included: NVRTC has the intrinsics built in, and
// shim/device.h supplies them when the same files are compiled as C++.
#pragma once

#include "numbers.cuh"

constexpr int BLOCK = 128;
constexpr int WARP = 32;
constexpr int WARPS = BLOCK / WARP;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr float LOWEST = -3.402823466e38f;

// Asking for eight blocks on a multiprocessor allows a thread 64 registers. Left to choose, the
// assembler spills to stay at 48.
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, 8)

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Every lane gets the result.
template <class Combine>
__device__ inline float warp_reduce(float value, Combine combine) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

// Every thread gets the result.
template <class Combine>
__device__ inline float block_reduce(float value, Combine combine) {
    __shared__ float partial[WARPS];
    value = warp_reduce(value, combine);
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = value;
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < WARPS; ++warp) value = combine(value, partial[warp]);
    // The next call writes the same array.
    __syncthreads();
    return value;
}
