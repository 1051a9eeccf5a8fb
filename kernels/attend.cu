// Multi-head attention, for `Backend::attend`. A query attends to a contiguous range of rows of the
// key-value cache (`memory`) plus a few scattered rows, which serves the encoder, cross-attention
// and the tree of candidates alike.
//
// A warp handles one head of one query. Keys are taken 32 at a time, one per lane, under an online
// softmax, so any length fits. For the values the lanes switch to a pair of columns each, which
// makes those reads coalesce.
//
// Tensor cores would not pay here. Over one sentence, attention is about a hundredth of a layer's
// arithmetic, and no two branches of the tree see the same keys.
#include "common.cuh"

constexpr int MAX_HEAD_WIDTH = 128;

// The cache rows that one query attends to. The layout must match `VisibleKeys` in the Rust
// backend, which documents the fields.
struct Sight {
    unsigned first_row, rows, first_scattered, scattered, position;
};

struct Attention {
    const Sight* sights;
    const unsigned* scattered;
    const float* position_bias;
    int max_distance, query_count, heads, head_width;
    float scale;
};

// `query` is the warp's own buffer in shared memory.
template <int N, class T>
__device__ inline void attend(T* output, const T* queries, const T* memory, const Attention& on,
                              float* query) {
    constexpr int OWN = N > 1 ? 2 : 1, PARTS = MAX_HEAD_WIDTH / (WARP * OWN);
    const int lane = threadIdx.x % WARP, task = blockIdx.x * WARPS + threadIdx.x / WARP;
    if (task >= on.query_count * on.heads) return;
    const int head = task % on.heads, width = on.heads * on.head_width;
    const Sight sight = on.sights[task / on.heads];
    const int keys = sight.rows + sight.scattered;

    for (int column = lane; column < on.head_width; column += WARP) {
        query[column] = widen(queries[(size_t)task * on.head_width + column]);
    }
    __syncwarp();

    const T* head_memory = memory + head * on.head_width;
    Pack<float, OWN> sums[PARTS] = {};
    float most = LOWEST, total = 0;
    for (int first = 0; first < keys; first += WARP) {
        const int key = first + lane;
        unsigned row = 0;
        float score = LOWEST;
        if (key < keys) {
            const int beyond = key - (int)sight.rows;
            row = beyond < 0 ? sight.first_row + key : on.scattered[sight.first_scattered + beyond];
            const T* own_key = head_memory + (size_t)row * 2 * width;
            score = 0;
#pragma unroll 4
            for (int column = 0; column < on.head_width; column += N) {
                const Pack<float, N> a = load<N>(query + column), b = load<N>(own_key + column);
                for (int at = 0; at < N; ++at) score += a.at[at] * b.at[at];
            }
            score *= on.scale;
            if (on.position_bias) {
                const int reach = on.max_distance, distance = key - (int)sight.position;
                score += on.position_bias[head * (2 * reach + 1) + reach + min(max(distance, -reach), reach)];
            }
        }

        const float new_most = fmaxf(most, warp_reduce(score, Max()));
        const float decay = expf(most - new_most);
        const float weight = key < keys ? expf(score - new_most) : 0.f;
        most = new_most;
        total = total * decay + warp_reduce(weight, Sum());
#pragma unroll
        for (int part = 0; part < PARTS; ++part) {
            for (int at = 0; at < OWN; ++at) sums[part].at[at] *= decay;
        }

#pragma unroll 2
        for (int owner = 0; owner < min(WARP, keys - first); ++owner) {
            const float its_weight = __shfl_sync(ALL_LANES, weight, owner);
            const unsigned its_row = __shfl_sync(ALL_LANES, row, owner);
            const T* values = head_memory + (size_t)its_row * 2 * width + width;
#pragma unroll
            for (int part = 0; part < PARTS; ++part) {
                const int column = (part * WARP + lane) * OWN;
                if (column >= on.head_width) continue;
                const Pack<float, OWN> value = load<OWN>(values + column);
                for (int at = 0; at < OWN; ++at) sums[part].at[at] += its_weight * value.at[at];
            }
        }
    }

#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
        const int column = (part * WARP + lane) * OWN;
        if (column >= on.head_width) continue;
        for (int at = 0; at < OWN; ++at) sums[part].at[at] /= total;
        store<OWN>(output + (size_t)task * on.head_width + column, sums[part]);
    }
}

#define ATTEND(NAME, T)                                                                          \
    KERNEL attend_##NAME(T* __restrict__ output, const T* __restrict__ queries,                  \
                         const T* __restrict__ memory, const Sight* __restrict__ sights,         \
                         const unsigned* __restrict__ scattered,                                 \
                         const float* __restrict__ position_bias, int max_distance,              \
                         int query_count, int heads, int head_width, float scale) {              \
        __shared__ Pack<float, 4> query[WARPS][MAX_HEAD_WIDTH / 4];                              \
        const Attention on = {sights, scattered,  position_bias, max_distance, query_count,      \
                              heads,  head_width, scale};                                        \
        IN_PACKS(head_width, attend, output, queries, memory, on,                                \
                 reinterpret_cast<float*>(query[threadIdx.x / WARP]));                           \
    }
FOR_BOTH_TYPES(ATTEND)
