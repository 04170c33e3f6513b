#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

static const char *const names[RK_N_ISAS] = {"portable", "neon", "avx2", "avx512"};
static rk_isa picked;
static const char *refused;

static bool supported(rk_isa isa) {
#if defined(__x86_64__)
    if (isa == RK_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == RK_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (isa == RK_ISA_NEON)
        return true;
#endif
    return isa == RK_ISA_PORTABLE;
}

static void pick(void) {
    const char *wanted = getenv("RANKLE_ISA");
    refused = wanted && *wanted ? wanted : NULL;
    for (rk_isa isa = 0; isa < RK_N_ISAS; isa++) {
        if (!supported(isa))
            continue;
        picked = isa;
        if (wanted && strcasecmp(wanted, names[isa]) == 0) {
            refused = NULL;
            return;
        }
    }
}

rk_isa rk_cpu_isa(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, pick);
    return picked;
}

const char *rk_instruction_set(void) { return names[rk_cpu_isa()]; }

rk_status rk_cpu_check(void) {
    const char *best = rk_instruction_set();
    if (refused)
        return RK_FAIL(RK_ERROR_USAGE,
                       "RANKLE_ISA is '%s', which this processor does not run; unset it to use %s", refused,
                       best);
    return RK_OK;
}

size_t rk_cpu_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

uint64_t rk_cpu_flush_denormals(void) {
    uint64_t state = 0, flush = 0;
#if defined(__x86_64__)
    state = __builtin_ia32_stmxcsr();
    flush = 0x8040; /* flush to zero, and denormals are zero */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(state));
    flush = 1 << 24;
#endif
    if ((state | flush) != state)
        rk_cpu_restore(state | flush);
    return state;
}

void rk_cpu_restore(uint64_t state) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)state);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(state));
#else
    (void)state;
#endif
}

double rk_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
