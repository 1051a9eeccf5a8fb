// Multi-head attention on tensor cores, for `Backend::attend` in bf16 with heads of width 32 or 64.
//
// A warp handles one head of 16 consecutive queries, and takes their keys 16 positions at a time,
// under an online softmax. Queries that have the same cache rows at those positions are computed
// together: the tokens of one packed sentence, or the candidates that share a decoded prefix. Where
// they differ, the warp repeats the step for each group, with the others' weights at zero. So a
// query's sums are the same, bit for bit, whichever queries stand beside it.
//
// A dot product may take its terms in any order, and the output's columns may be permuted too. So
// each lane reads its fragments as adjacent values straight from the cache, and no shared memory
// is needed. intrinsics.cuh shows the fragments: a quad of four lanes holds two queries.
#include "attention.cuh"

constexpr int TILE = 16;

// The position in a tile of each of the four keys for which a lane holds scores.
__device__ inline int key_in_tile(int key) { return threadIdx.x % 4 * 2 + key % 2 + key / 2 * 8; }

// WORDS pairs of bf16 from a row of a matrix, or zeros for NO_ROW.
template <int WORDS>
__device__ inline Pack<unsigned, WORDS> load_words(const Bf16* column, unsigned row, int width) {
    if (row == NO_ROW) return {};
    return *reinterpret_cast<const Pack<unsigned, WORDS>*>(column + (size_t)row * width);
}

template <class Combine>
__device__ inline float quad_reduce(float value, Combine combine) {
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, 1));
    return combine(value, __shfl_xor_sync(ALL_LANES, value, 2));
}

// The queries that take one step together.
struct Group {
    // The cache rows of the lane's four keys.
    unsigned rows[4];
    // Whether each of the lane's two queries is in the group.
    bool has[2];
};

// Takes the next group out of the `pending` queries, whose cache rows are `own`. Returns false if
// none is left. The last query leads, because in a tree its rows include those of its ancestors.
__device__ inline bool next_group(Group& group, bool (&pending)[2], const unsigned (&own)[2][4]) {
    const int lane = threadIdx.x % WARP;
    const unsigned upper = __ballot_sync(ALL_LANES, pending[1]);
    const unsigned lanes = upper ? upper : __ballot_sync(ALL_LANES, pending[0]);
    if (!lanes) return false;
    const int leader = (31 - __clz(lanes)) / 4 * 4 + lane % 4;
    UNROLLED(key, 4) group.rows[key] = __shfl_sync(ALL_LANES, upper ? own[1][key] : own[0][key], leader);
    UNROLLED(query, 2) {
        bool differs = false;
        UNROLLED(key, 4) differs |= own[query][key] != NO_ROW && own[query][key] != group.rows[key];
        const unsigned in_quad = __ballot_sync(ALL_LANES, differs) >> (lane / 4 * 4) & 0xf;
        group.has[query] = pending[query] && !in_quad;
        pending[query] &= !group.has[query];
    }
    return true;
}

// The dot products of the 16 queries with the group's keys, as two matrices of 8 keys.
template <int D>
__device__ inline void multiply_keys(float (&dots)[2][4], const Pack<unsigned, 4> (&queries)[2][D / 32],
                                     const Group& group, const Bf16* head_keys, int width) {
    const int quad = threadIdx.x % WARP / 4;
    UNROLLED(half, 2) {
        const unsigned even = __shfl_sync(ALL_LANES, group.rows[2 * half], quad / 2);
        const unsigned odd = __shfl_sync(ALL_LANES, group.rows[2 * half + 1], quad / 2);
        UNROLLED(part, D / 32) {
            const Bf16* column = head_keys + 32 * part + threadIdx.x % 4 * 8;
            const Pack<unsigned, 4> key = load_words<4>(column, quad % 2 ? odd : even, width);
            const unsigned *upper = queries[0][part].at, *lower = queries[1][part].at;
            mma(dots[half], {upper[0], lower[0], upper[1], lower[1]}, key.at[0], key.at[1]);
            mma(dots[half], {upper[2], lower[2], upper[3], lower[3]}, key.at[2], key.at[3]);
        }
    }
}

// D is the width of a head.
template <int D>
__device__ inline void attend_tile(Bf16* output, const Bf16* queries, const Bf16* kv_cache, const Attention& on) {
    // The columns of the values that one quad reads.
    constexpr int COLUMNS = D / 8;
    const int quad = threadIdx.x % WARP / 4, in_quad = threadIdx.x % 4, width = on.heads * D;
    const int task = blockIdx.x * WARPS + threadIdx.x / WARP, head = task % on.heads;
    const int first_query = task / on.heads * TILE;
    if (first_query >= on.query_count) return;

    VisibleKeys visible[2] = {};
    Pack<unsigned, 4> fragments[2][D / 32] = {};
    UNROLLED(query, 2) {
        const int row = first_query + 8 * query + quad;
        if (row >= on.query_count) continue;
        visible[query] = on.visible[row];
        UNROLLED(part, D / 32) {
            fragments[query][part] = load_words<4>(queries + head * D + 32 * part + 8 * in_quad, row, width);
        }
    }

    float sums[COLUMNS][4] = {}, most[2] = {LOWEST, LOWEST}, totals[2] = {};
    for (unsigned first = 0;; first += TILE) {
        unsigned own[2][4];
        bool pending[2];
        UNROLLED(query, 2) {
            UNROLLED(key, 4) own[query][key] = on.row_of(visible[query], first + key_in_tile(key));
            pending[query] = first < visible[query].rows + visible[query].scattered;
        }
        if (!__ballot_sync(ALL_LANES, pending[0] || pending[1])) break;

        for (Group group; next_group(group, pending, own);) {
            Pack<unsigned, COLUMNS / 2> values[4];
            UNROLLED(key, 4) {
                const Bf16* column = kv_cache + width + head * D + COLUMNS * quad;
                values[key] = load_words<COLUMNS / 2>(column, group.rows[key], 2 * width);
            }
            float dots[2][4] = {};
            multiply_keys<D>(dots, fragments, group, kv_cache + head * D, 2 * width);

            unsigned weights[4];
            UNROLLED(query, 2) {
                float scores[4], best = most[query];
                UNROLLED(key, 4) {
                    const float dot = dots[key / 2][2 * query + key % 2];
                    const bool counts = group.has[query] && own[query][key] != NO_ROW;
                    scores[key] = counts ? on.score(dot, head, visible[query], first + key_in_tile(key)) : LOWEST;
                    best = fmaxf(best, scores[key]);
                }
                best = quad_reduce(best, Max());
                const float decay = __expf(most[query] - best);
                most[query] = best;
                UNROLLED(key, 4) scores[key] = scores[key] == LOWEST ? 0.f : __expf(scores[key] - best);
                totals[query] = totals[query] * decay + ((scores[0] + scores[1]) + (scores[2] + scores[3]));
                UNROLLED(half, 2) weights[2 * half + query] = pack_bf16(scores[2 * half], scores[2 * half + 1]);
                UNROLLED(column, COLUMNS) UNROLLED(at, 2) sums[column][2 * query + at] *= decay;
            }

            UNROLLED(column, COLUMNS) {
                // A fragment pairs two keys, where a row pairs two columns.
                const unsigned halves = column % 2 ? 0x7632 : 0x5410, word = column / 2;
                mma(sums[column], weights, __byte_perm(values[0].at[word], values[1].at[word], halves),
                    __byte_perm(values[2].at[word], values[3].at[word], halves));
            }
        }
    }

    UNROLLED(query, 2) {
        const float scale = 1.f / quad_reduce(totals[query], Sum());
        const int row = first_query + 8 * query + quad;
        if (row >= on.query_count) continue;
        UNROLLED(at, 2) {
            Pack<float, COLUMNS> mean;
            UNROLLED(column, COLUMNS) mean.at[column] = sums[column][2 * query + at] * scale;
            store<COLUMNS>(output + (size_t)row * width + head * D + COLUMNS * (2 * in_quad + at), mean);
        }
    }
}

KERNEL_OF_BLOCKS(4) attend_tiles_32(ATTENTION_PARAMETERS(Bf16)) {
    attend_tile<32>(output, queries, kv_cache, ATTENTION);
}

KERNEL_OF_BLOCKS(3) attend_tiles_64(ATTENTION_PARAMETERS(Bf16)) {
    attend_tile<64>(output, queries, kv_cache, ATTENTION);
}
