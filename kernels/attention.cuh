// The mask and the parameters that both attention kernels take. A query attends to a contiguous
// range of rows of the key-value cache plus a few scattered rows, which serves the encoder,
// cross-attention and the tree of candidates alike.
#pragma once

#include "common.cuh"

constexpr unsigned NO_ROW = 0xffffffffu;

// The layout must match `VisibleKeys` in the Rust backend, which documents the fields.
struct VisibleKeys {
    unsigned first_row, rows, first_scattered, scattered, position;
};

struct Attention {
    const VisibleKeys* visible;
    const unsigned* scattered;
    const float* position_bias;
    // Only attend.cu reads these.
    const float* relative_keys;
    int max_distance, query_count, heads, head_width;
    float scale;

    // The cache row of a query's key at `position`, or NO_ROW beyond its last.
    __device__ unsigned row_of(const VisibleKeys& keys, unsigned position) const {
        if (position < keys.rows) return keys.first_row + position;
        const unsigned beyond = position - keys.rows;
        return beyond < keys.scattered ? scattered[keys.first_scattered + beyond] : NO_ROW;
    }

    // Where the tables of distances have a query's key at `position`.
    __device__ int distance_index(const VisibleKeys& keys, int position) const {
        return max_distance + min(max(position - (int)keys.position, -max_distance), max_distance);
    }

    __device__ float score(float dot, int head, const VisibleKeys& keys, int position) const {
        if (!position_bias) return dot * scale;
        return dot * scale + position_bias[head * (2 * max_distance + 1) + distance_index(keys, position)];
    }
};

// The parameters of an entry point for values of type T, and the `Attention` that they make.
#define ATTENTION_PARAMETERS(T)                                                                 \
    T *__restrict__ output, const T *__restrict__ queries, const T *__restrict__ kv_cache,      \
        const VisibleKeys *__restrict__ visible, const unsigned *__restrict__ scattered,        \
        const float *__restrict__ position_bias, const float *__restrict__ relative_keys,       \
        int max_distance, int query_count, int heads, int head_width, float scale
#define ATTENTION                                                                          \
    Attention { visible, scattered, position_bias, relative_keys, max_distance, query_count, \
                heads, head_width, scale }
