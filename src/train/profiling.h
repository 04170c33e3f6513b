/* Profiling traces in memory, split and preprocessed up to the projection and the scaling. */
#ifndef RK_TRAIN_PROFILING_H
#define RK_TRAIN_PROFILING_H

#include "model/preprocess.h"

enum { RK_TRAINING, RK_VALIDATION, RK_N_SIDES };

/* A view, which any number of trainings may share. To vary it, change a copy. */
typedef struct {
    rk_preprocessing preprocessing;    /* what the feeds have been through */
    const rk_traces *sets[RK_N_SIDES]; /* loaded; they give texts, keys and hashes. Validation may be NULL */
    rk_feed feeds[RK_N_SIDES];         /* row i is trace i of the set; lower n_traces to use only the first */
} rk_profiling;

/* A copy of the options, for the caller to free whatever this returns. Where a set has labels in place of a
 * key, target and byte default to theirs. */
rk_status rk_profiling_options(const rk_traces *traces, const rk_options *options, rk_options **own);

/* Selects, loads and splits as the options traces, window, windows, align, key, validation and validate-on
 * say. The caller frees both sets; there is none for validation if the option is 0. */
rk_status rk_profiling_load(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                            rk_traces *sets[RK_N_SIDES]);

/* A view of loaded sets, which must outlive it. */
rk_profiling rk_profiling_view(const rk_traces *training, const rk_traces *validation);

/* Applies the options align and windows to a view of sets from rk_profiling_load. Arrays are taken from
 * `arena`, here and below. */
rk_status rk_profiling_prepare(rk_profiling *profiling, const rk_options *options, rk_arena *arena,
                               rk_pool *pool);

/* Keeps only these windows of a view that has one. */
rk_status rk_profiling_cut(rk_profiling *profiling, const rk_span *windows, size_t n_windows,
                           rk_arena *arena);

#endif
