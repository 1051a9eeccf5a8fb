// Looks up the log-probabilities of chosen tokens, as the second half of `Backend::log_softmax`. It
// uses the log-sum-exp of each row, which top_k.cu has written.
//
// A thread handles one pick.
#include "common.cuh"

struct Place {
    unsigned row, token;
};

KERNEL pick(float* __restrict__ picked, const float* __restrict__ log_sums,
            const float* __restrict__ logits, const Place* __restrict__ places, int columns,
            int count) {
    const int at = blockIdx.x * BLOCK + threadIdx.x;
    if (at >= count) return;
    const Place place = places[at];
    picked[at] = logits[(size_t)place.row * columns + place.token] - log_sums[place.row];
}
