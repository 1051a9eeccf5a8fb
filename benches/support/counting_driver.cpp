// Stands in for libcuda and libcublasLt, does no work, and counts what it is asked for. Whatever time
// a run then takes is the host's. At exit, the counts go to the file LEXSUB_COUNTS, as JSON.
//
// Device memory is only a range of addresses. So that the host has words to work on, a download of
// the likeliest tokens gets seeded random ones, skewed towards the low ids that frequent tokens have.
// Every other download gets a constant.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace {

using Address = uint64_t;
using Counter = std::atomic<unsigned long long>;

constexpr size_t FREE_BYTES = 78ull << 30;
// The most columns that pad a vocabulary.
constexpr int PADDING = 7;
// What most likely follows the start of a word is a frequent word or ending.
constexpr int GREEDY_TOKENS = 1000;

struct Counts {
    Counter launches, allocations, waits, uploaded, downloaded;

    ~Counts() {
        FILE* file = getenv("LEXSUB_COUNTS") ? fopen(getenv("LEXSUB_COUNTS"), "w") : nullptr;
        if (!file) return;
        fprintf(file, R"({"launches": %llu, "allocations": %llu, "waits": %llu, "uploaded": %llu, "downloaded": %llu})",
                launches.load(), allocations.load(), waits.load(), uploaded.load(), downloaded.load());
        fclose(file);
    }
} counts;

struct TopK {
    int rows, columns, k;
};

std::atomic<Address> next_address{1 << 20};
// The launches of `top_k` whose results are not yet downloaded.
thread_local std::map<Address, TopK> results;
int a_handle, top_k_kernel;

// A number from 0 to 1, by xorshift.
float draw() {
    thread_local uint32_t state = 1;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return (state >> 8) / float(1 << 24);
}

void invent(float* values, size_t count, TopK top) {
    const float* end = values + count;
    const int tokens = top.columns - PADDING > top.k ? top.columns - PADDING : top.k;
    std::vector<int> last_row(top.k ? tokens : 0, -1);
    for (int row = 0; row < top.rows; ++row) {
        for (int place = 0; place < top.k; ++place) {
            const float share = draw();
            int token = share * share * ((top.k == 1 ? std::min(tokens, GREEDY_TOKENS) : tokens) - 1);
            while (last_row[token] == row) token = (token + 1) % tokens;
            last_row[token] = row;
            *values++ = token;
            *values++ = -2 - 0.05f * place;
        }
    }
    while (values < end) *values++ = -10 * draw();
}

template <class T>
int give(T* out, T value) {
    return *out = value, 0;
}

}  // namespace

#define DOES_NOTHING(name) int name() { return 0; }
#define GIVES_A_HANDLE(name) int name(void** handle) { return give<void*>(handle, &a_handle); }

extern "C" {

DOES_NOTHING(cuInit)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventDestroy_v2)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuMemFree_v2)
DOES_NOTHING(cuMemcpyDtoDAsync_v2)
DOES_NOTHING(cublasLtMatrixLayoutDestroy)
DOES_NOTHING(cublasLtMatmulDescSetAttribute)
DOES_NOTHING(cublasLtMatmulDescDestroy)
DOES_NOTHING(cublasLtMatmulPreferenceSetAttribute)
DOES_NOTHING(cublasLtMatmulPreferenceDestroy)
GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_A_HANDLE(cuModuleLoadData)
GIVES_A_HANDLE(cuStreamCreate)
GIVES_A_HANDLE(cuEventCreate)
GIVES_A_HANDLE(cublasLtCreate)
GIVES_A_HANDLE(cublasLtMatrixLayoutCreate)
GIVES_A_HANDLE(cublasLtMatmulDescCreate)
GIVES_A_HANDLE(cublasLtMatmulPreferenceCreate)

int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int number) { return give(device, number); }
int cuDeviceGetName(char* name, int length, int) { return snprintf(name, length, "counting driver"), 0; }
int cuDeviceGetAttribute(int* capability, int, int) { return give(capability, 9); }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return give(free, *total = FREE_BYTES); }
int cuMemHostAlloc(void** address, size_t bytes, unsigned) { return give(address, malloc(bytes)); }
int cuMemFreeHost(void* address) { return free(address), 0; }
int cuEventSynchronize() { return ++counts.waits, 0; }
int cuMemcpyHtoDAsync_v2(Address, const void*, size_t bytes) { return counts.uploaded += bytes, 0; }
int cublasLtMatmul() { return ++counts.launches, 0; }

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*, int* found) {
    return give(found, 1);
}

int cuModuleGetFunction(void** function, void*, const char* name) {
    return give<void*>(function, strcmp(name, "top_k") ? &a_handle : &top_k_kernel);
}

int cuMemAlloc_v2(Address* address, size_t bytes) {
    ++counts.allocations;
    return give(address, next_address.fetch_add((bytes + 255) / 256 * 256));
}

int cuLaunchKernel(void* function, int blocks, int, int, int, int, int, int, void*, void** arguments) {
    ++counts.launches;
    if (function != &top_k_kernel) return 0;
    const auto integer = [&](int at) { return *static_cast<int*>(arguments[at]); };
    results[*static_cast<Address*>(arguments[0])] = {blocks, integer(3), integer(4)};
    return 0;
}

int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes) {
    counts.downloaded += bytes;
    if (const auto result = results.extract(from)) {
        invent(static_cast<float*>(to), bytes / sizeof(float), result.mapped());
    } else {
        // About 0.01, both in f32 and in bf16.
        memset(to, 0x3c, bytes);
    }
    return 0;
}

}  // extern "C"
