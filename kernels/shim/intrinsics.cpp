// The instructions of intrinsics.cuh and the warp's vote, on the host. `mma` finds each element in
// the fragments by the formulas of the PTX manual for the shape m16n8k16.
#include "device.h"

namespace {

// A NaN is handled apart, because the carry of rounding could turn it into a zero.
unsigned to_bf16(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float half_of(uint32_t pair, unsigned half) { return __uint_as_float(pair >> 16 * half << 16); }

}  // namespace

unsigned pack_bf16(float low, float high) { return to_bf16(high) << 16 | to_bf16(low); }

unsigned __ballot_sync(unsigned, bool vote) {
    const Offer* lanes = exchange_in_warp({vote});
    unsigned votes = 0;
    for (unsigned lane = 0; lane < 32; ++lane) votes |= lanes[lane][0] << lane;
    return votes;
}

void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    const Offer* lanes = exchange_in_warp({a[0], a[1], a[2], a[3], b0, b1});
    const unsigned lane = threadIdx.x % 32;
    for (unsigned at = 0; at < 4; ++at) {
        const unsigned row = lane / 4 + at / 2 * 8, column = lane % 4 * 2 + at % 2;
        for (unsigned inner = 0; inner < 16; ++inner) {
            const uint32_t of_a = lanes[row % 8 * 4 + inner % 8 / 2][row / 8 + inner / 8 * 2];
            const uint32_t of_b = lanes[column * 4 + inner % 8 / 2][4 + inner / 8];
            sums[at] += half_of(of_a, inner % 2) * half_of(of_b, inner % 2);
        }
    }
}
