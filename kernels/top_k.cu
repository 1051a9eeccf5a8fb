// Log-softmax fused with top-k, for `Backend::log_softmax`, so that logits never leave the device.
//
// A block handles one row, and reads it once. Each thread keeps an online softmax of its own
// columns. For k = 1 it also keeps their best. For a greater k, the logits above a threshold go to a
// list in shared memory. Whenever that may fill, it is sorted and cut to k, which raises the
// threshold. Among equal logits the lower token comes first.
#include "common.cuh"

// Must match `MAX_TOP_K` in the Rust backend.
constexpr int MAX_K = 256;
constexpr int LIST = 1024;
// The packs that a thread loads before it uses the first, to hide the latency of memory.
constexpr int IN_FLIGHT = 4;
static_assert(MAX_K + 4 * BLOCK <= LIST, "a cut list must have room for a pack of each thread");

// A logit and its token, as an integer that is greater for the better of two.
using Choice = unsigned long long;

__device__ inline Choice choice_of(float logit, unsigned token) {
    // Adding zero turns -0 into 0.
    const unsigned bits = __float_as_uint(logit + 0.f);
    return (Choice)(bits >> 31 ? ~bits : bits | 0x80000000u) << 32 | ~token;
}

__device__ inline float logit_of(Choice choice) {
    const unsigned bits = choice >> 32;
    return __uint_as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

// Sorts the list with the best first, by a bitonic network, and cuts it to k. The whole block calls
// this after a barrier.
__device__ inline void keep_best(Choice* list, int& length, int k) {
    const int filled = length;
    int size = 2;
    while (size < filled || size < k) size *= 2;
    for (int at = filled + threadIdx.x; at < size; at += BLOCK) list[at] = 0;
    __syncthreads();
    if (threadIdx.x == 0) length = min(filled, k);
    for (int run = 2; run <= size; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            for (int pair = threadIdx.x; pair < size / 2; pair += BLOCK) {
                const int at = 2 * pair - (pair & (distance - 1));
                const Choice a = list[at], b = list[at + distance];
                if ((a < b) == !(at & run)) list[at] = b, list[at + distance] = a;
            }
            __syncthreads();
        }
    }
}

template <int N>
__device__ inline void top_k_of_row(float* top, float* log_sums, const float* row, int columns, int k,
                                    Choice* list, int& length) {
    float most = LOWEST, total = 0, threshold = LOWEST;
    unsigned best_token = 0;
    for (int first = 0; first < columns; first += IN_FLIGHT * BLOCK * N) {
        Pack<float, N> packs[IN_FLIGHT];
        UNROLLED(pack, IN_FLIGHT) {
            const int column = first + (pack * BLOCK + threadIdx.x) * N;
            UNROLLED(at, N) packs[pack].at[at] = LOWEST;
            if (column < columns) packs[pack] = load<N>(row + column);
        }
        UNROLLED(pack, IN_FLIGHT) {
            const int column = first + (pack * BLOCK + threadIdx.x) * N;
            const float* logits = packs[pack].at;
            const float before = most;
            UNROLLED(at, N) if (logits[at] > most) most = logits[at], best_token = column + at;
            total *= __expf(before - most);
            if (column < columns) UNROLLED(at, N) total += __expf(logits[at] - most);
            if (k <= 1) continue;

            bool may_fill = false;
            UNROLLED(at, N) if (logits[at] > threshold) {
                const int place = atomicAdd(&length, 1);
                list[place] = choice_of(logits[at], column + at);
                may_fill |= place >= LIST - 4 * BLOCK;
            }
            if (!__syncthreads_or(may_fill)) continue;
            keep_best(list, length, k);
            threshold = logit_of(list[k - 1]);
        }
    }

    const float row_most = block_reduce(most, Max());
    const float log_sum = row_most + logf(block_reduce(total * __expf(most - row_most), Sum()));
    if (threadIdx.x == 0) log_sums[blockIdx.x] = log_sum;
    if (k == 0) return;
    if (k == 1 && most == row_most) list[atomicAdd(&length, 1)] = choice_of(most, best_token);
    __syncthreads();
    keep_best(list, length, k);
    for (int place = threadIdx.x; place < k; place += BLOCK) {
        float* entry = top + 2 * ((size_t)blockIdx.x * k + place);
        entry[0] = (float)~(unsigned)list[place];
        entry[1] = logit_of(list[place]) - log_sum;
    }
}

KERNEL top_k(float* __restrict__ top, float* __restrict__ log_sums, const float* __restrict__ logits,
             int columns, int k) {
    __shared__ Choice list[LIST];
    __shared__ int length;
    if (threadIdx.x == 0) length = 0;
    __syncthreads();
    IN_PACKS(columns, top_k_of_row, top, log_sums, logits + (size_t)blockIdx.x * columns, columns, k, list, length);
}
