// Emulates CUDA's threads on the host for the test shim. The threads of a block run as fibers, each
// until it reaches a barrier or ends.
//
// LEXSUB_SHIM_ORDER (forward, reverse or shuffled) sets the order in which they are resumed. A warp
// runs as far as it can before the next one starts, so a missing barrier shows in some order.
#include <ucontext.h>

#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "device.h"

Index threadIdx, blockIdx;

namespace {

constexpr unsigned LANES = 32;
constexpr size_t STACK_BYTES = 64 << 10;

struct Barrier {
    unsigned expected = 0, arrived = 0, generation = 0;
};

struct Fiber {
    ucontext_t context;
    std::vector<char> stack = std::vector<char>(STACK_BYTES);
    bool done;
    const Barrier* waits_at;
    unsigned waits_in_generation;
    unsigned exchanges, votes;

    bool ready() const { return !done && !(waits_at && waits_at->generation == waits_in_generation); }
};

ucontext_t scheduler;
std::vector<Fiber> fibers;
std::vector<Barrier> warp_barriers;
Barrier block_barrier;
// Exchanges use the two slots in turn, so that one barrier for each is enough. So do a block's votes.
std::vector<Offer> offers[2];
std::vector<char> votes[2];
const std::function<void()>* current_kernel;

void wait_at(Barrier& barrier) {
    Fiber& self = fibers[threadIdx.x];
    self.waits_at = &barrier;
    self.waits_in_generation = barrier.generation;
    if (++barrier.arrived == barrier.expected) {
        barrier.arrived = 0;
        ++barrier.generation;
    }
    swapcontext(&self.context, &scheduler);
}

void run_thread() {
    (*current_kernel)();
    fibers[threadIdx.x].done = true;
}

std::vector<unsigned> order_of(unsigned count) {
    static const std::string order = getenv("LEXSUB_SHIM_ORDER") ? getenv("LEXSUB_SHIM_ORDER") : "";
    static std::mt19937 random(1);
    std::vector<unsigned> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    if (order == "reverse") std::reverse(indices.begin(), indices.end());
    if (order == "shuffled") std::shuffle(indices.begin(), indices.end(), random);
    return indices;
}

// Runs the lanes of a warp until all are blocked or done. Returns false if no lane could run.
bool run_warp(unsigned warp) {
    const std::vector<unsigned> lanes = order_of(LANES);
    for (bool ran = false;; ran = true) {
        bool resumed = false;
        for (unsigned lane : lanes) {
            threadIdx.x = warp * LANES + lane;
            if (!fibers[threadIdx.x].ready()) continue;
            swapcontext(&scheduler, &fibers[threadIdx.x].context);
            resumed = true;
        }
        if (!resumed) return ran;
    }
}

bool run_block() {
    const unsigned warps = fibers.size() / LANES;
    block_barrier = Barrier{unsigned(fibers.size())};
    warp_barriers.assign(warps, Barrier{LANES});
    for (Fiber& fiber : fibers) {
        fiber.done = false;
        fiber.waits_at = nullptr;
        fiber.exchanges = fiber.votes = 0;
        getcontext(&fiber.context);
        fiber.context.uc_stack = {};
        fiber.context.uc_stack.ss_sp = fiber.stack.data();
        fiber.context.uc_stack.ss_size = STACK_BYTES;
        fiber.context.uc_link = &scheduler;
        makecontext(&fiber.context, run_thread, 0);
    }
    for (bool ran = true; ran;) {
        ran = false;
        for (unsigned warp : order_of(warps)) ran |= run_warp(warp);
    }
    return std::all_of(fibers.begin(), fibers.end(), [](const Fiber& fiber) { return fiber.done; });
}

}  // namespace

void __syncthreads() { wait_at(block_barrier); }

void __syncwarp() { wait_at(warp_barriers[threadIdx.x / LANES]); }

int __syncthreads_or(int condition) {
    std::vector<char>& slot = votes[fibers[threadIdx.x].votes++ % 2];
    slot[threadIdx.x] = condition != 0;
    __syncthreads();
    return std::count(slot.begin(), slot.end(), 1) > 0;
}

const Offer* exchange_in_warp(const Offer& own) {
    const unsigned thread = threadIdx.x;
    std::vector<Offer>& slot = offers[fibers[thread].exchanges++ % 2];
    slot[thread] = own;
    __syncwarp();
    return &slot[thread / LANES * LANES];
}

bool run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
    current_kernel = &kernel;
    fibers.resize(threads);
    for (int slot : {0, 1}) offers[slot].resize(threads), votes[slot].resize(threads);
    for (unsigned block : order_of(blocks)) {
        blockIdx.x = block;
        if (!run_block()) return false;
    }
    return true;
}
