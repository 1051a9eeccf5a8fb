// A library that faults.rs preloads into lexsub, to kill it or fill its disk at a chosen step.
// A step is a system call that changes something under a folder named `out`.
//
//   LEXSUB_FAULT_LOG  a file that gets a line for each step
//   LEXSUB_KILL_AT    the number of the step, from 0, before which the process gets SIGKILL
//   LEXSUB_TERM_AT    the same with SIGTERM, after which the step is slow
//   LEXSUB_FAIL_AT    the number of the step that fails with ENOSPC
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_at(const char* name, long step) { return getenv(name) && atol(getenv(name)) == step; }

static int fails(const char* call, const char* path) {
    static long steps;
    if (!strstr(path, "out/")) return 0;
    const long step = __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED);
    FILE* log = getenv("LEXSUB_FAULT_LOG") ? fopen(getenv("LEXSUB_FAULT_LOG"), "a") : NULL;
    if (log) fprintf(log, "%s %s\n", call, path), fclose(log);
    if (is_at("LEXSUB_KILL_AT", step)) raise(SIGKILL);
    if (is_at("LEXSUB_TERM_AT", step)) raise(SIGTERM), usleep(500000);
    return is_at("LEXSUB_FAIL_AT", step) && (errno = ENOSPC);
}

static int fails_on_open_file(const char* call, int file) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 2) > 0 && fails(call, strcat(path, "/"));
}

#define REAL(call) ((__typeof__(&call))dlsym(RTLD_NEXT, #call))

ssize_t write(int file, const void* bytes, size_t count) {
    return fails_on_open_file("write", file) ? -1 : REAL(write)(file, bytes, count);
}

int fsync(int file) { return fails_on_open_file("fsync", file) ? -1 : REAL(fsync)(file); }
int rename(const char* from, const char* to) { return fails("rename", to) ? -1 : REAL(rename)(from, to); }
int mkdir(const char* path, mode_t mode) { return fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode); }
int unlink(const char* path) { return fails("unlink", path) ? -1 : REAL(unlink)(path); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
    return fails("link", to) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}
