// The CUDA keywords and intrinsics that the kernels use, defined for the host, so that the test
// shim can compile the kernels as C++. See fibers.cpp for how their threads run.
#pragma once

#include <math.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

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

int __syncthreads_or(int condition);

inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
#define __expf expf

// Only one thread runs at a time.
inline int atomicAdd(int* to, int more) { return std::exchange(*to, *to + more); }

// Each hexadecimal digit of `selector` picks one of the eight bytes of `a` and `b`.
inline unsigned __byte_perm(unsigned a, unsigned b, unsigned selector) {
    const uint64_t bytes = uint64_t(b) << 32 | a;
    unsigned result = 0;
    for (int at = 0; at < 4; ++at) result |= (bytes >> 8 * (selector >> 4 * at & 7) & 0xff) << 8 * at;
    return result;
}

// What one lane shows to the others of its warp.
using Offer = std::array<uint32_t, 6>;

// Shows `own` to the warp, and returns the offers of its 32 lanes.
const Offer* exchange_in_warp(const Offer& own);

unsigned __ballot_sync(unsigned mask, bool vote);

// These two stand in for intrinsics.cuh.
unsigned pack_bf16(float low, float high);
void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1);

template <class T>
T __shfl_sync(unsigned, T value, int lane) {
    return same_bits<T>(exchange_in_warp({same_bits<uint32_t>(value)})[lane % 32][0]);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

// Runs `kernel` on every thread of a grid. Returns false if threads were left waiting at a barrier.
bool run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);
