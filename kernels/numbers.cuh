// Reading and writing rows of f32 or bf16. All arithmetic is in f32.
#pragma once

// The upper half of an f32. Its range is the same, which T5 needs.
struct Bf16 {
    unsigned short bits;
};

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(Bf16 value) { return __uint_as_float((unsigned)value.bits << 16); }

__device__ inline void narrow(float& to, float value) { to = value; }

// To the nearest, and to the even one of two. Rounding would carry a NaN over into a zero.
__device__ inline void narrow(Bf16& to, float value) {
    const unsigned bits = __float_as_uint(value);
    to.bits = value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Neighbouring values that one instruction moves.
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

// Rows of a width that four divides are aligned for packs of four. Real models have no others.
#define IN_PACKS(width, function, ...) \
    ((width) % 4 == 0 ? function<4>(__VA_ARGS__) : function<1>(__VA_ARGS__))

// A kernel's two entry points, NAME_f32 and NAME_bf16.
#define FOR_BOTH_TYPES(ENTRY) ENTRY(f32, float) ENTRY(bf16, Bf16)
