// Vectorised loads and stores of f32 or bf16, so that each kernel is written once for both types.
// All arithmetic is in f32.
#pragma once

// A bf16 is the upper half of an f32. It has the same range, which T5's activations need.
struct Bf16 {
    unsigned short bits;
};

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(Bf16 value) { return __uint_as_float((unsigned)value.bits << 16); }

__device__ inline void narrow(float& to, float value) { to = value; }

// Rounds to the nearest value, with ties to even. A NaN is handled apart, because the carry of
// rounding could turn it into a zero.
__device__ inline void narrow(Bf16& to, float value) {
    const unsigned bits = __float_as_uint(value);
    to.bits = value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// N adjacent values that one instruction loads or stores.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
    T at[N];
};

template <int N, class T>
__device__ inline Pack<float, N> load(const T* from) {
    const Pack<T, N> stored = *reinterpret_cast<const Pack<T, N>*>(from);
    Pack<float, N> values;
#pragma unroll
    for (int at = 0; at < N; ++at) values.at[at] = widen(stored.at[at]);
    return values;
}

template <int N, class T>
__device__ inline void store(T* to, const Pack<float, N>& values) {
    Pack<T, N> stored;
#pragma unroll
    for (int at = 0; at < N; ++at) narrow(stored.at[at], values.at[at]);
    *reinterpret_cast<Pack<T, N>*>(to) = stored;
}

// Calls `function` with packs of four if four divides the width, so that rows are aligned for them,
// and otherwise with single values. All real models have such widths.
#define IN_PACKS(width, function, ...) \
    ((width) % 4 == 0 ? function<4>(__VA_ARGS__) : function<1>(__VA_ARGS__))

// Defines a kernel's two entry points, NAME_f32 and NAME_bf16.
#define FOR_BOTH_TYPES(ENTRY) ENTRY(f32, float) ENTRY(bf16, Bf16)
