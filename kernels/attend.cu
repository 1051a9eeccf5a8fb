// Multi-head attention without tensor cores, for `Backend::attend` in f32, and for the widths of
// head and the relative keys that attend_tiles.cu lacks.
//
// A warp handles one head of one query. Keys are taken 32 at a time, one per lane, under an online
// softmax, so any length fits. For the values the lanes switch to a pair of columns each, which
// makes those reads coalesce.
#include "attention.cuh"

constexpr int MAX_HEAD_WIDTH = 128;

// `query` is the warp's own buffer in shared memory.
template <int N, class T>
__device__ inline void attend(T* output, const T* queries, const T* kv_cache, const Attention& on,
                              float* query) {
    constexpr int OWN = N > 1 ? 2 : 1, PARTS = MAX_HEAD_WIDTH / (WARP * OWN);
    const int lane = threadIdx.x % WARP, task = blockIdx.x * WARPS + threadIdx.x / WARP;
    if (task >= on.query_count * on.heads) return;
    const int head = task % on.heads, width = on.heads * on.head_width;
    const VisibleKeys visible = on.visible[task / on.heads];
    const int keys = visible.rows + visible.scattered;

    for (int column = lane; column < on.head_width; column += WARP) {
        query[column] = widen(queries[(size_t)task * on.head_width + column]);
    }
    __syncwarp();

    const T* head_keys = kv_cache + head * on.head_width;
    Pack<float, OWN> sums[PARTS] = {};
    float most = LOWEST, total = 0;
    for (int first = 0; first < keys; first += WARP) {
        const int key = first + lane;
        const unsigned row = on.row_of(visible, key);
        float score = LOWEST;
        if (key < keys) {
            const T* own_key = head_keys + (size_t)row * 2 * width;
            score = 0;
#pragma unroll 4
            for (int column = 0; column < on.head_width; column += N) {
                const Pack<float, N> a = load<N>(query + column), b = load<N>(own_key + column);
                for (int at = 0; at < N; ++at) score += a.at[at] * b.at[at];
            }
            if (on.relative_keys) {
                const size_t distance = on.distance_index(visible, key);
                const float* added = on.relative_keys + distance * width + head * on.head_width;
                for (int column = 0; column < on.head_width; ++column) score += query[column] * added[column];
            }
            score = on.score(score, head, visible, key);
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
            const T* values = head_keys + (size_t)its_row * 2 * width + width;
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

#define ATTEND(NAME, T)                                                        \
    KERNEL attend_##NAME(ATTENTION_PARAMETERS(T)) {                            \
        __shared__ Pack<float, 4> query[WARPS][MAX_HEAD_WIDTH / 4];            \
        IN_PACKS(head_width, attend, output, queries, kv_cache, ATTENTION,     \
                 reinterpret_cast<float*>(query[threadIdx.x / WARP]));         \
    }
FOR_BOTH_TYPES(ATTEND)
