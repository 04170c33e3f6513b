/* Decides whether threads pay. A small network meets a barrier every few microseconds, and if another program
 * holds one of its cores, the others wait out whole time slices. So both ways are timed now and then, and the
 * faster is kept. Results are the same either way. */
#ifndef RK_NET_CPU_PACE_H
#define RK_NET_CPU_PACE_H

#include "base/pool.h"

/* Starts as {0}. */
typedef struct {
    bool alone, probing;
    double seconds, n_traces, n_steps; /* of the spell being timed */
    double speed;                      /* of the way that is kept */
    size_t n_spells, next_probe, interval;
} rk_pace;

/* Counts a step, and sets the pool for the next. */
void rk_pace_count(rk_pace *pace, rk_pool *pool, size_t n_traces, double seconds);

#endif
