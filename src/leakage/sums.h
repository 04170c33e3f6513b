/* Class sums, which SNR and CPA both follow from. Traces are streamed, in several passes over strips of
 * samples if the tables would not fit in memory. Sums are kept in double, so no number of traces overflows.
 */
#ifndef RK_LEAKAGE_SUMS_H
#define RK_LEAKAGE_SUMS_H

#include "base/pool.h"
#include "kernels/leakage.h"
#include "traces/traces.h"

enum { RK_MAX_CLASSES = 256 };

/* A way to sort traces into classes. A label of `n_classes` leaves the trace out. */
typedef struct {
    size_t n_classes;
    const uint16_t *labels; /* [n_traces] */
} rk_variable;

/* One variable's sums over one tile. */
typedef struct {
    size_t n_classes;
    const size_t *counts;
    const double (*sums)[RK_TILE]; /* [n_classes] of the samples less some origin */
} rk_class_sums;

/* All sums of samples start .. start + width - 1. */
typedef struct {
    size_t start, width, n_traces;
    double mean[RK_TILE];   /* less that origin */
    double spread[RK_TILE]; /* the sum of squared deviations; 0 for a constant sample */
    const struct rk_summing *whole;
    const double (*rows)[RK_TILE];
} rk_tile_sums;

rk_class_sums rk_tile_variable(const rk_tile_sums *tile, size_t variable);

typedef struct {
    const char *stage;
    size_t n_variables;
    const rk_variable *variables; /* the first leaves no trace out */
    /* Called once for each tile, from any worker of the pool. */
    void (*finish)(void *context, const rk_tile_sums *tile, size_t worker);
    void *context;
} rk_sum_job;

/* `mends` may be NULL. */
rk_status rk_sum_classes(const rk_traces *traces, const rk_sum_job *job, const rk_options *options,
                         rk_pool *pool, rk_mends *mends);

#endif
