// Stands in for libcuda, so that an unchanged lexsub binary runs its real launch code and the real
// kernels with no GPU. For tests only: it is no evidence of speed, or of working on a GPU.
//
// Fresh memory reads as NaN, and every allocation has guards that are checked when it is freed.
// There are two GPUs, and LEXSUB_SHIM_MEMORY limits the bytes that they hold together. They report
// no free memory, so that lexsub allocates no more than it needs and the guards stay close.
// LEXSUB_SHIM_CUDA sets the driver's version.
//
// A copy to the host is done only when its stream is waited for, so a missing wait shows.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "device.h"

#include "../activate.cu"
#include "../add_norm.cu"
#include "../attend.cu"
#include "../attend_tiles.cu"
#include "../convert.cu"
#include "../gather.cu"
#include "../pick.cu"
#include "../pool.cu"
#include "../top_k.cu"

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
};

constexpr int GPUS = 2;

constexpr size_t GUARD = 256;
constexpr unsigned char POISON = 0xff;

using Launcher = std::function<void(void**)>;

template <class... Parameters, size_t... At>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<At...>) {
    kernel(*static_cast<Parameters*>(arguments[At])...);
}

template <class... Parameters>
Launcher launcher(void (*kernel)(Parameters...)) {
    return [kernel](void** arguments) { call(kernel, arguments, std::index_sequence_for<Parameters...>()); };
}

#define ENTRY(name) {#name, launcher(name)}
#define ENTRIES(name) ENTRY(name##_f32), ENTRY(name##_bf16)
std::map<std::string, Launcher> kernels = {
    ENTRIES(activate), ENTRIES(add_norm), ENTRIES(attend), ENTRY(attend_tiles_32), ENTRY(attend_tiles_64),
    ENTRIES(convert),  ENTRIES(gather),   ENTRY(pick),     ENTRIES(pool),          ENTRY(row_dots),
    ENTRY(top_k),
};

struct Allocation {
    size_t bytes;
    void* context;
};

struct Stream {
    // Each copy to the host that is not yet done, with its destination.
    std::vector<std::pair<void*, std::string>> downloads;
};

struct Event {
    Stream* stream;
};

std::mutex device;
std::map<const unsigned char*, Allocation> allocations;
size_t bytes_in_use;
int contexts[GPUS];
thread_local void* current_context;

template <class T>
Status give(T* out, T value) {
    *out = value;
    return SUCCESS;
}

}  // namespace

// Whether a range lies within one allocation of the current GPU.
bool is_device_memory(const void* address, size_t bytes) {
    const std::lock_guard lock(device);
    const auto* start = static_cast<const unsigned char*>(address);
    auto after = allocations.upper_bound(start);
    if (after-- == allocations.begin()) return false;
    return start + bytes <= after->first + after->second.bytes && after->second.context == current_context;
}

static Status copy(void* to, const void* from, size_t bytes, bool allowed) {
    if (!current_context) return INVALID_CONTEXT;
    if (!allowed) return INVALID_VALUE;
    std::memcpy(to, from, bytes);
    return SUCCESS;
}

extern "C" {

Status cuInit(unsigned) { return SUCCESS; }
Status cuDeviceGetCount(int* count) { return give<int>(count, GPUS); }
Status cuDeviceGet(int* device, int number) { return number < GPUS ? give(device, number) : INVALID_DEVICE; }
Status cuDeviceGetName(char* name, int length, int) { return snprintf(name, length, "host shim"), SUCCESS; }
Status cuDevicePrimaryCtxRetain(void** context, int number) { return give<void*>(context, contexts + number); }
Status cuCtxSetCurrent(void* context) { return give(&current_context, context); }
Status cuMemGetInfo_v2(size_t* free, size_t* total) { return give(free, *total = 0); }
Status cuMemHostAlloc(char** address, size_t bytes, unsigned) { return give(address, new char[bytes]); }
Status cuMemFreeHost(char* address) { return delete[] address, SUCCESS; }
Status cuStreamCreate(void** stream, unsigned) { return give<void*>(stream, new Stream()); }
Status cuStreamDestroy_v2(void* stream) { return delete static_cast<Stream*>(stream), SUCCESS; }
Status cuEventCreate(void** event, unsigned) { return give<void*>(event, new Event()); }
Status cuEventDestroy_v2(void* event) { return delete static_cast<Event*>(event), SUCCESS; }

Status cuEventRecord(void* event, void* stream) {
    return give(&static_cast<Event*>(event)->stream, static_cast<Stream*>(stream));
}

Status cuEventSynchronize(void* event) {
    for (const auto& [to, bytes] : std::exchange(static_cast<Event*>(event)->stream->downloads, {})) {
        std::memcpy(to, bytes.data(), bytes.size());
    }
    return SUCCESS;
}

Status cuDriverGetVersion(int* version) {
    const char* chosen = getenv("LEXSUB_SHIM_CUDA");
    return give(version, chosen ? atoi(chosen) : 13000);
}

Status cuDeviceGetAttribute(int* value, int attribute, int) {
    constexpr int COMPUTE_CAPABILITY_MAJOR = 75;
    return attribute == COMPUTE_CAPABILITY_MAJOR ? give(value, 8) : INVALID_VALUE;
}

Status cuModuleLoadData(std::string** module, const char* ptx) { return give(module, new std::string(ptx)); }

Status cuModuleGetFunction(Launcher** function, const std::string* module, const char* name) {
    const bool in_ptx = module->find(std::string(".entry ") + name + "(") != std::string::npos;
    return in_ptx && kernels.count(name) ? give(function, &kernels[name]) : NOT_FOUND;
}

Status cuLaunchKernel(const Launcher* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                      unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      void*, void** arguments, void**) {
    if (!current_context) return INVALID_CONTEXT;
    const bool flat = grid_y * grid_z * block_y * block_z == 1;
    if (blocks == 0 || threads != BLOCK || !flat || shared_bytes != 0) return INVALID_VALUE;
    const std::lock_guard lock(device);
    return run_grid(blocks, threads, [&] { (*function)(arguments); }) ? SUCCESS : LAUNCH_FAILED;
}

Status cuMemAlloc_v2(unsigned char** address, size_t bytes) {
    if (!current_context) return INVALID_CONTEXT;
    if (bytes == 0) return INVALID_VALUE;
    const std::lock_guard lock(device);
    const char* limit = getenv("LEXSUB_SHIM_MEMORY");
    if (limit && bytes_in_use + bytes > std::stoull(limit)) return fputs("shim: full\n", stderr), OUT_OF_MEMORY;
    bytes_in_use += bytes;
    auto* block = new unsigned char[bytes + 2 * GUARD];
    std::memset(block, POISON, bytes + 2 * GUARD);
    allocations[block + GUARD] = {bytes, current_context};
    return give(address, block + GUARD);
}

Status cuMemFree_v2(unsigned char* address) {
    const std::lock_guard lock(device);
    const size_t bytes = allocations.at(address).bytes;
    bytes_in_use -= bytes;
    for (const unsigned char* guard : {address - GUARD, address + bytes}) {
        if (std::count(guard, guard + GUARD, POISON) != GUARD) {
            fputs("shim: a kernel wrote outside its buffer\n", stderr);
            abort();
        }
    }
    allocations.erase(address);
    delete[] (address - GUARD);
    return SUCCESS;
}

Status cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void*) {
    return copy(to, from, bytes, is_device_memory(to, bytes));
}

Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    std::string& held = static_cast<Stream*>(stream)->downloads.emplace_back(to, std::string(bytes, 0)).second;
    return copy(held.data(), from, bytes, is_device_memory(from, bytes));
}

Status cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, void*) {
    return copy(to, from, bytes, is_device_memory(to, bytes) && is_device_memory(from, bytes));
}

}  // extern "C"
