/* The scalings of a network's input. Fitting finds the numbers; the engine applies them to each batch. */
#ifndef RK_TRACES_SCALING_H
#define RK_TRACES_SCALING_H

#include "base/memory.h"
#include "base/pool.h"
#include "rankle/dtype.h"

/* A view: it owns nothing. {0} leaves samples as they are. */
typedef struct {
    const float *centre, *gain; /* [n_samples] or NULL: a sample becomes (x - centre) * gain */
    bool per_trace;             /* instead, each trace gets mean 0 and deviation 1 */
} rk_scaling;

/* `kind` is "none", "minmax" (each position to [0, 1]), "standard" (each position to mean 0 and deviation 1)
 * or "trace". A constant position becomes 0. Rows are `stride` samples apart; the arrays are from `arena`. */
rk_status rk_scaling_fit(rk_arena *arena, const char *kind, const void *samples, rk_dtype dtype,
                         size_t n_traces, size_t n_samples, size_t stride, rk_pool *pool,
                         rk_scaling *scaling);

#endif
