// Vectorised loads and stores of f32 or bf16, so that each kernel is written once for both types.
// All arithmetic is in f32.
#pragma once

#include "intrinsics.cuh"

// A loop that is unrolled, so that the arrays which it indexes can stay in registers.
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// A bf16 is the upper half of an f32. It has the same range, which T5's activations need.
struct Bf16 {
    unsigned short bits;
};

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(Bf16 value) { return __uint_as_float((unsigned)value.bits << 16); }

__device__ inline void narrow(float& to, float value) { to = value; }
__device__ inline void narrow(Bf16& to, float value) { to.bits = pack_bf16(value, 0.f); }

// N adjacent values that one instruction loads or stores.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
    T at[N];
};

template <int N, class T>
__device__ inline Pack<float, N> load(const T* from) {
    const Pack<T, N> stored = *reinterpret_cast<const Pack<T, N>*>(from);
    Pack<float, N> values;
    UNROLLED(at, N) values.at[at] = widen(stored.at[at]);
    return values;
}

template <int N>
__device__ inline void store(float* to, const Pack<float, N>& values) {
    *reinterpret_cast<Pack<float, N>*>(to) = values;
}

// One instruction rounds two values.
template <int N>
__device__ inline void store(Bf16* to, const Pack<float, N>& values) {
    if constexpr (N == 1) {
        narrow(*to, values.at[0]);
    } else {
        Pack<unsigned, N / 2> pairs;
        UNROLLED(at, N / 2) pairs.at[at] = pack_bf16(values.at[2 * at], values.at[2 * at + 1]);
        *reinterpret_cast<Pack<unsigned, N / 2>*>(to) = pairs;
    }
}

// Calls `function` with packs of four if four divides the width, so that rows are aligned for them,
// and otherwise with single values. All real models have such widths.
#define IN_PACKS(width, function, ...) \
    ((width) % 4 == 0 ? function<4>(__VA_ARGS__) : function<1>(__VA_ARGS__))

// Defines a kernel's two entry points, NAME_f32 and NAME_bf16.
#define FOR_BOTH_TYPES(ENTRY) ENTRY(f32, float) ENTRY(bf16, Bf16)
