/* Quick figures with no intervals or controls, for choosing among epochs and models on validation traces.
 * `scores` is [n_traces][n_classes] log-likelihoods with no NaN, and the rivals' key is known. The vote of
 * class frequencies is taken off, as in a full attack. */
#ifndef RK_ATTACK_EFFORT_H
#define RK_ATTACK_EFFORT_H

#include "aes/rivals.h"
#include "base/pool.h"

/* Counts are interpolated, so that close models do not tie; infinity if never reached. */
typedef struct {
    double traces_to_key;    /* from which guessing entropy stays below 2 */
    double traces_to_90;     /* from which the success rate stays at 90% or more */
    double traces_to_rank_1; /* Nt_GE */
    double rank;             /* on all traces */
} rk_effort;

/* Over `n_orders` random orders, which depend only on the seed and n_traces, so that models meet the same
 * ones. `pool` may be NULL. */
rk_status rk_effort_sample(const float *scores, const rk_rivals *rivals, size_t n_orders, uint64_t seed,
                           rk_pool *pool, rk_effort *effort);

#endif
