// Log-softmax fused with top-k, for `Backend::log_softmax`, so that logits never leave the device.
//
// A block handles one row, and each thread holds the best of its own columns. Each of the k rounds
// takes the best of those, and the whole block then searches the winning thread's columns for its
// next best. Among equal logits the lower token comes first.
#include "common.cuh"

struct Choice {
    unsigned token;
    float value;
};

constexpr unsigned NO_TOKEN = 0xffffffffu;

__device__ inline bool precedes(Choice a, Choice b) {
    return a.value > b.value || (a.value == b.value && a.token < b.token);
}

// Returns the best choice that ranks after `taken`, among every `step`th column from `first`. If
// `taken` is NO_TOKEN, all those columns count.
__device__ inline Choice best_after(Choice taken, const float* row, int first, int step, int columns) {
    Choice best = {NO_TOKEN, LOWEST};
    for (int column = first; column < columns; column += step) {
        const Choice next = {(unsigned)column, row[column]};
        if ((taken.token == NO_TOKEN || precedes(taken, next)) && precedes(next, best)) best = next;
    }
    return best;
}

__device__ inline Choice block_best(Choice best) {
    __shared__ Choice partial[WARPS];
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const unsigned token = __shfl_xor_sync(ALL_LANES, best.token, distance);
        const Choice other = {token, __shfl_xor_sync(ALL_LANES, best.value, distance)};
        if (precedes(other, best)) best = other;
    }
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = best;
    __syncthreads();
    for (int warp = 0; warp < WARPS; ++warp) {
        if (precedes(partial[warp], best)) best = partial[warp];
    }
    __syncthreads();
    return best;
}

KERNEL top_k(Choice* __restrict__ top, float* __restrict__ log_sums,
             const float* __restrict__ logits, int columns, int k) {
    const float* row = logits + (size_t)blockIdx.x * columns;
    Choice own = best_after(Choice{NO_TOKEN, 0.f}, row, threadIdx.x, BLOCK, columns);

    const float most = block_reduce(own.value, Max());
    float total = 0;
    for (int column = threadIdx.x; column < columns; column += BLOCK) {
        total += expf(row[column] - most);
    }
    const float log_sum = most + logf(block_reduce(total, Sum()));
    if (threadIdx.x == 0) log_sums[blockIdx.x] = log_sum;

    for (int place = 0; place < k; ++place) {
        const Choice best = block_best(own);
        if (threadIdx.x == 0) {
            top[(size_t)blockIdx.x * k + place] = Choice{best.token, best.value - log_sum};
        }
        if (place + 1 == k) break;
        const unsigned winner = best.token % BLOCK;
        const Choice next = block_best(best_after(best, row, winner + threadIdx.x * BLOCK, BLOCK * BLOCK, columns));
        if (threadIdx.x == winner) own = next;
    }
}
