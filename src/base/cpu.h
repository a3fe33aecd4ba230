// What the processor offers this process.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { ISA_PORTABLE, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

// The best instruction set that the machine has, capped by the environment variable BECK_ISA.
// Fixed for the life of the process.
Isa cpu_isa(void);

// "portable", "neon", "avx2" or "avx512": the values of BECK_ISA.
const char *isa_name(Isa isa);

// Whether there is an instruction for CRC-32C. False under BECK_ISA=portable.
bool cpu_has_crc32c(void);

// The processors that this process may use, given its affinity and its control group's quota.
int cpu_count(void);

// The bytes in one core's data cache of level 1 or 2.
size_t cpu_cache_size(int level);

// The tightest CPU quota, rounded up, of the control group at `path` under the mount point `root`
// and of the groups above it. INT_MAX when there is none.
int cpu_quota(const char *root, const char *path);
