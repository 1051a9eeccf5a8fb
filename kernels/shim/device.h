// What a kernel sees of CUDA, for compiling it as C++. See fibers.cpp for how threads run.
#pragma once

#include <math.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#define __global__
#define __device__
#define __launch_bounds__(...)
// Blocks run one after another, so a static variable is a block's shared memory.
#define __shared__ static

using std::max;
using std::min;

struct Index {
    unsigned x;
};

extern Index threadIdx, blockIdx;

void __syncthreads();
void __syncwarp();

// Offers `bits` to the warp, and returns what `lane` offered.
uint32_t exchange_in_warp(uint32_t bits, unsigned lane);

template <class T>
T __shfl_sync(unsigned, T value, int lane) {
    static_assert(sizeof(T) == sizeof(uint32_t));
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    bits = exchange_in_warp(bits, lane % 32);
    std::memcpy(&value, &bits, sizeof bits);
    return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

// Runs `kernel` on every thread of a grid. False if threads were left waiting at a barrier.
bool run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);
