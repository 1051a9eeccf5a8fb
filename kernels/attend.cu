// Attention over a stretch of memory rows plus a few scattered ones, which serves the encoder,
// cross-attention and the tree of candidates alike. One warp per query and head.
//
// Keys are taken 32 at a time, one per lane, under a running softmax, so any length fits. For the
// values the lanes switch to one column each, which makes those reads coalesce.
#include "common.cuh"

constexpr int MAX_HEAD_WIDTH = 128;
constexpr int COLUMNS_PER_LANE = MAX_HEAD_WIDTH / WARP;

struct Sight {
    unsigned first_row, rows, first_scattered, scattered, position;
};

KERNEL attend(float* __restrict__ output, const float* __restrict__ queries,
              const float* __restrict__ memory, const Sight* __restrict__ sights,
              const unsigned* __restrict__ scattered, const float* __restrict__ position_bias,
              int max_distance, int query_count, int heads, int head_width, float scale) {
    __shared__ float query[WARPS][MAX_HEAD_WIDTH];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int task = blockIdx.x * WARPS + warp;
    if (task >= query_count * heads) return;
    const int head = task % heads, width = heads * head_width;
    const Sight sight = sights[task / heads];
    const int keys = sight.rows + sight.scattered;

    for (int column = lane; column < head_width; column += WARP) {
        query[warp][column] = queries[(size_t)task * head_width + column];
    }
    __syncwarp();

    const float* head_memory = memory + head * head_width;
    float sums[COLUMNS_PER_LANE] = {};
    float most = LOWEST, total = 0;
    for (int first = 0; first < keys; first += WARP) {
        const int key = first + lane;
        unsigned row = 0;
        float score = LOWEST;
        if (key < keys) {
            const int beyond = key - (int)sight.rows;
            row = beyond < 0 ? sight.first_row + key : scattered[sight.first_scattered + beyond];
            const float* key_values = head_memory + (size_t)row * 2 * width;
            score = 0;
            for (int column = 0; column < head_width; ++column) {
                score += query[warp][column] * key_values[column];
            }
            score *= scale;
            if (position_bias) {
                const int distance = min(max(key - (int)sight.position, -max_distance), max_distance);
                score += position_bias[head * (2 * max_distance + 1) + max_distance + distance];
            }
        }

        const float new_most = fmaxf(most, warp_reduce(score, Max()));
        const float decay = expf(most - new_most);
        const float weight = key < keys ? expf(score - new_most) : 0.f;
        most = new_most;
        total = total * decay + warp_reduce(weight, Sum());
#pragma unroll
        for (int part = 0; part < COLUMNS_PER_LANE; ++part) sums[part] *= decay;

        for (int owner = 0; owner < min(WARP, keys - first); ++owner) {
            const float its_weight = __shfl_sync(ALL_LANES, weight, owner);
            const unsigned its_row = __shfl_sync(ALL_LANES, row, owner);
            const float* values = head_memory + (size_t)its_row * 2 * width + width;
#pragma unroll
            for (int part = 0; part < COLUMNS_PER_LANE; ++part) {
                const int column = part * WARP + lane;
                if (column < head_width) sums[part] += its_weight * values[column];
            }
        }
    }

#pragma unroll
    for (int part = 0; part < COLUMNS_PER_LANE; ++part) {
        const int column = part * WARP + lane;
        if (column < head_width) output[(size_t)task * head_width + column] = sums[part] / total;
    }
}
