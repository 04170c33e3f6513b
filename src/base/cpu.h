/* What the processor offers: its instruction set, its cores and a clock. */
#ifndef RK_BASE_CPU_H
#define RK_BASE_CPU_H

#include "base/error.h"

/* In rising order of preference. */
typedef enum { RK_ISA_PORTABLE, RK_ISA_NEON, RK_ISA_AVX2, RK_ISA_AVX512, RK_N_ISAS } rk_isa;

/* The best set that this processor runs, or the one that RANKLE_ISA names. Picked once. */
rk_isa rk_cpu_isa(void);

/* Fails if RANKLE_ISA names a set that this processor lacks. */
rk_status rk_cpu_check(void);

/* The cores that this process may use. */
size_t rk_cpu_count(void);

/* Makes this thread treat denormal floats as zero, as they can be a hundred times slower. Returns the state
 * to give to rk_cpu_restore. */
uint64_t rk_cpu_flush_denormals(void);
void rk_cpu_restore(uint64_t state);

/* Seconds on a monotonic clock. */
double rk_seconds(void);

#endif
