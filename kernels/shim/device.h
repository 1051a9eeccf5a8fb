// The CUDA keywords and intrinsics that the kernels use, defined for the host, so that the test
// shim can compile the kernels as C++. See fibers.cpp for how their threads run.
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

template <class To, class From>
To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }

void __syncthreads();
void __syncwarp();

// Offers `bits` to the warp, and returns what `lane` offered.
uint32_t exchange_in_warp(uint32_t bits, unsigned lane);

template <class T>
T __shfl_sync(unsigned, T value, int lane) {
    return same_bits<T>(exchange_in_warp(same_bits<uint32_t>(value), lane % 32));
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

// Runs `kernel` on every thread of a grid. Returns false if threads were left waiting at a barrier.
bool run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);
