// What the processor offers this process.
#include "base/cpu.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/macros.h"
#include "base/sync.h"

const char *isa_name(Isa isa) {
  static const char *const names[ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};
  return names[isa];
}

static bool machine_has(Isa isa) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return isa == ISA_PORTABLE || (isa == ISA_AVX2 && avx2) || (isa == ISA_AVX512 && avx2 && avx512);
#elif defined(__aarch64__)
  return isa <= ISA_NEON;
#else
  return isa == ISA_PORTABLE;
#endif
}

static Isa choose_isa(void) {
  const char *cap = getenv("BECK_ISA");
  Isa best = ISA_PORTABLE;
  for (Isa isa = ISA_PORTABLE; isa < ISA_COUNT; isa++) {
    if (machine_has(isa)) best = isa;
    if (cap && same_text(cap, isa_name(isa))) break;
  }
  return best;
}

Isa cpu_isa(void) {
  static _Atomic Isa chosen = ISA_COUNT;
  Isa isa = atomic_load_explicit(&chosen, memory_order_relaxed);
  if (isa == ISA_COUNT) atomic_store(&chosen, isa = choose_isa());
  return isa;
}

bool cpu_has_crc32c(void) {
#if defined(__aarch64__)
  if (!(getauxval(AT_HWCAP) & HWCAP_CRC32)) return false;
#endif
  return cpu_isa() != ISA_PORTABLE;
}

// The first two numbers in a group's file. Those that it lacks are 0.
static void read_numbers(const char *root, Bytes group, const char *name, int64_t numbers[2]) {
  char path[PATH_MAX], line[64] = "", *rest;
  snprintf(path, sizeof path, "%s%.*s/%s", root, (int)group.size, group.data, name);
  FILE *file = fopen(path, "re");
  if (file) {
    if (!fgets(line, sizeof line, file)) line[0] = '\0';
    fclose(file);
  }
  numbers[0] = strtoll(line, &rest, 10);
  numbers[1] = strtoll(rest, NULL, 10);
}

static int group_quota(const char *root, Bytes group) {
  int64_t limit[2], period[2];
  read_numbers(root, group, "cpu.max", limit);
  if (limit[0] <= 0) {  // Version 1 has a file for each number.
    read_numbers(root, group, "cpu.cfs_quota_us", limit);
    if (limit[0] <= 0) return INT_MAX;
    read_numbers(root, group, "cpu.cfs_period_us", period);
    limit[1] = period[0];
  }
  return limit[1] > 0 ? (int)MIN(divide_up(limit[0], limit[1]), INT_MAX) : INT_MAX;
}

int cpu_quota(const char *root, const char *path) {
  int tightest = INT_MAX;
  for (size_t end = 0; end <= strlen(path); end++) {
    const bool ends_group = path[end] == '/' || (!path[end] && !same_text(path, "/"));
    const int quota = ends_group ? group_quota(root, (Bytes){path, end}) : INT_MAX;
    tightest = MIN(tightest, quota);
  }
  return tightest;
}

static int process_quota = INT_MAX;

// Each line is "number:controllers:path". Version 2 names no controllers.
static void find_process_quota(void) {
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file) return;
  for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = '\0';
    const char *path = strchr(line, '/');
    const char *root = strstr(line, "::/")                              ? "/sys/fs/cgroup"
                       : strstr(line, ":cpu,") || strstr(line, "cpu:/") ? "/sys/fs/cgroup/cpu"
                                                                        : NULL;
    const int quota = root && path ? cpu_quota(root, path) : INT_MAX;
    process_quota = MIN(process_quota, quota);
  }
  fclose(file);
}

int cpu_count(void) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, find_process_quota);
  cpu_set_t allowed;
  const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? CPU_COUNT(&allowed)
                         : sysconf(_SC_NPROCESSORS_ONLN);
  return (int)MAX(1, MIN(count, process_quota));
}

static size_t cache_sizes[2] = {32 << 10, 512 << 10};  // For systems that do not tell.

static void find_cache_sizes(void) {
  const long told[2] = {sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
  for (int i = 0; i < 2; i++) {
    if (told[i] > 0) cache_sizes[i] = (size_t)told[i];
  }
}

size_t cpu_cache_size(int level) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, find_cache_sizes);
  return cache_sizes[level - 1];
}
