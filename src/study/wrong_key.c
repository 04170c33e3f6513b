#include "study/wrong_key.h"
#include "leakage/algebra.h"
#include "leakage/cpa.h"
#include "leakage/features.h"
#include "leakage/filter.h"
#include "leakage/shares.h"
#include "leakage/snr.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TAIL = 13 }; /* the wrong key that the true one is held against: the top of the other 95% */

/* A leak of the text's bits correlates with a key's weights as a normal variable does, so the 13th-best key
 * lies near two deviations. Shares that were picked to suit the true key give it up to eight such variables,
 * whose length passes six deviations 2e-5 of the time. */
static const double margins[] = {[1] = 1.5, [2] = 3}, least_deviations = 3;

typedef struct {
    const rk_basis *basis;
    const rk_rivals *rivals;
    float means[RK_N_VALUES], gains[RK_N_VALUES];
    double *cross, correlations[RK_N_VALUES];
} refitting;

static void standardise_weights(refitting *job) {
    uint64_t sums[RK_N_VALUES] = {0}, squares[RK_N_VALUES] = {0};
    for (size_t i = 0; i < job->rivals->n_traces; i++) {
        for (size_t e = 0; e < RK_N_VALUES; e++) {
            uint64_t weight = rk_rival_class(job->rivals, i, e);
            sums[e] += weight;
            squares[e] += weight * weight;
        }
    }
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        double n = (double)job->rivals->n_traces, mean = (double)sums[e] / n;
        double variance = (double)squares[e] / n - mean * mean;
        job->means[e] = (float)mean;
        job->gains[e] = variance > 1e-10 ? (float)(1 / sqrt(variance)) : 0;
    }
}

static void write_weights(const void *context, size_t first, size_t n_traces, float *out) {
    const refitting *job = context;
    for (size_t i = first; i < first + n_traces; i++)
        for (size_t e = 0; e < RK_N_VALUES; e++)
            *out++ = ((float)rk_rival_class(job->rivals, i, e) - job->means[e]) * job->gains[e];
}

/* One key's held-out correlation, at the ridge strength that suits it best. */
static void refit_key(void *context, size_t offset, size_t worker) {
    (void)worker;
    refitting *job = context;
    const rk_basis *basis = job->basis;
    size_t n = basis->n_columns;
    double *white = job->cross + offset * RK_N_FOLDS * n, total[RK_MAX_COLUMNS];
    for (double *fold = white; fold < white + RK_N_FOLDS * n; fold += n)
        rk_pattern_whiten(basis, memcpy(total, fold, n * sizeof *fold), fold);
    rk_folds_add(white, n, total);
    for (size_t step = 0; step < RK_N_RIDGES; step++) {
        double ridge = rk_ridge_strength(basis, step), covariance = 0, variance = 1e-300;
        for (size_t i = 0; i < n; i++) {
            double kept = basis->variances[i] / (basis->variances[i] + ridge);
            for (size_t fold = 0; fold < RK_N_FOLDS; fold++) {
                double held = white[fold * n + i], filter = kept * (total[i] - held);
                covariance += filter * held;
                variance += filter * filter / RK_N_FOLDS;
            }
        }
        job->correlations[offset] = fmax(job->correlations[offset], covariance / sqrt(variance));
    }
}

static int falling(const void *one, const void *other) {
    double a = *(const double *)one, b = *(const double *)other;
    return (a < b) - (a > b);
}

static rk_status compare_keys(rk_arena *arena, const rk_basis *basis, const rk_rivals *rivals, size_t order,
                              rk_wrong_key_control *control) {
    refitting job = {basis, rivals};
    standardise_weights(&job);
    RK_TRY(rk_basis_cross(arena, basis, write_weights, &job, RK_N_VALUES, &job.cross));
    rk_pool_run(basis->pool, RK_N_VALUES, refit_key, &job);
    double own = job.correlations[0], *wrong = job.correlations + 1;
    qsort(wrong, RK_N_VALUES - 1, sizeof *wrong, falling);
    bool passed = own > wrong[0] && own >= margins[order] * wrong[TAIL - 1] &&
                  own * sqrt((double)rivals->n_traces) >= least_deviations;
    *control = (rk_wrong_key_control){false, passed, order, own, wrong[0], wrong[TAIL - 1], margins[order]};
    return RK_OK;
}

/* Where any key correlates. */
static rk_status find_leaks(rk_arena *arena, const rk_labelled *set, const rk_options *options, rk_pool *pool,
                            rk_leaks *leaks) {
    size_t n = set->traces->n_samples;
    rk_cpa cpa = {set->rivals, set->rivals.model, RK_NEW(arena, float, n), RK_NEW(arena, float, n),
                  RK_NEW(arena, float, n)};
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_cpa_measure(set->traces, &cpa, 1, options, pool, NULL));
    *leaks = (rk_leaks){n, cpa.snr, rk_noise_ceiling(2.0 * RK_N_VALUES * (double)n)};
    for (size_t t = 0; t < n; t++)
        leaks->strengths[t] =
            fmaxf(fabsf(cpa.correlation[t]), cpa.rival_correlation[t]) * sqrtf((float)set->traces->n_traces);
    return RK_OK;
}

rk_status rk_wrong_key_first_order(const rk_labelled *training, const rk_options *options, rk_pool *pool,
                                   rk_wrong_key_control *control) {
    rk_arena arena = {0};
    rk_leaks leaks;
    rk_basis basis;
    rk_status status = find_leaks(&arena, training, options, pool, &leaks);
    if (status == RK_OK)
        status = rk_leaks_basis(&arena, &leaks, training->traces, false, pool, &basis);
    if (status == RK_OK)
        status = compare_keys(&arena, &basis, &training->rivals, 1, control);
    rk_arena_free(&arena);
    return status;
}

/* `products` becomes a loaded set with a sample for each pair of shares. */
static rk_status multiply_shares(rk_arena *arena, const rk_basis *basis, const rk_shares *shares,
                                 const rk_traces *traces, rk_traces *products) {
    size_t n_shares = 2 * shares->n_pairs, n = traces->n_traces;
    rk_projection projection;
    RK_TRY(rk_features_project(&(rk_features){basis, n_shares, shares->filters}, arena, &projection));
    float *outputs = RK_NEW(arena, float, n *n_shares);
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_projection_apply(&projection, traces->samples, traces->dtype, n, traces->stride, basis->pool,
                               outputs));
    for (size_t i = 0; i < n * shares->n_pairs; i++)
        outputs[i] = outputs[2 * i] * outputs[2 * i + 1];
    products->n_traces = n;
    products->n_samples = products->stride = shares->n_pairs;
    products->dtype = RK_FLOAT32;
    products->samples = outputs;
    return RK_OK;
}

static rk_status compare_products(rk_arena *arena, const rk_labelled *training, const rk_labelled *validation,
                                  const rk_leaks *leaks, rk_pool *pool, rk_wrong_key_control *control) {
    static const uint32_t all[RK_MAX_PAIRS] = {0, 1, 2, 3};
    rk_basis basis;
    rk_shares shares;
    rk_traces products = {0};
    RK_TRY(rk_leaks_basis(arena, leaks, training->traces, !rk_leaks_found(leaks), pool, &basis));
    RK_TRY(rk_shares_find(arena, &basis, &training->rivals, &shares));
    RK_TRY(multiply_shares(arena, &basis, &shares, validation->traces, &products));
    RK_TRY(rk_basis_fit(arena, &products, all, shares.n_pairs, pool, &basis));
    return compare_keys(arena, &basis, &validation->rivals, 2, control);
}

rk_status rk_wrong_key_second_order(const rk_labelled *training, const rk_labelled *validation,
                                    const rk_leaks *leaks, rk_pool *pool, rk_wrong_key_control *control) {
    rk_arena arena = {0};
    rk_status status = compare_products(&arena, training, validation, leaks, pool, control);
    rk_arena_free(&arena);
    return status;
}
