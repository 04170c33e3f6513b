/* The search for pairs of samples: one tile of the weighted product matrix at a time. */
#include "kernels/leakage.h"
#include "leakage/basis.h"
#include "leakage/leaks.h"
#include "leakage/snr.h"

#include <math.h>
#include <string.h>

enum { TILE = 192, BLOCK = 128, PANEL = 64 };

typedef struct {
    float score;
    uint32_t partner;
} match;

typedef struct {
    float left[BLOCK * TILE], right[BLOCK * TILE], sums[TILE * TILE];
} workspace;

typedef struct {
    rk_arena arena;
    const rk_traces *traces;
    const float *weights;
    uint32_t *samples; /* 0, 1, 2, ... */
    float *means, *gains;
    workspace *workspaces;
    match *matches; /* [n_workers][n_samples] */
    size_t row;     /* the first sample of the tiles in hand */
    rk_leaks *leaks;
} searching;

static void offer(match *best, match other) {
    if (other.score > best->score || (other.score == best->score && other.partner < best->partner))
        *best = other;
}

static void search_tile(void *context, size_t task, size_t worker) {
    const searching *job = context;
    const rk_leakage_kernels *kernels = rk_leakage_kernels_get();
    const rk_traces *traces = job->traces;
    workspace *work = &job->workspaces[worker];
    size_t s = job->row, t = s + task * TILE;
    size_t height = rk_min(TILE, traces->n_samples - s), width = rk_min(TILE, traces->n_samples - t);
    memset(work->sums, 0, sizeof work->sums);
    for (size_t first = 0; first < traces->n_traces; first += BLOCK) {
        size_t n = rk_min(BLOCK, traces->n_traces - first);
        rk_traces_gather(traces, first, n, job->samples + s, height, job->means + s, work->left);
        rk_traces_gather(traces, first, n, job->samples + t, width, job->means + t, work->right);
        kernels->weigh(work->left, job->weights + first, n, height, work->left);
        for (size_t j = 0; j < width; j += PANEL)
            kernels->multiply(&(rk_product_terms){task ? height : rk_min(j + PANEL, height),
                                                  rk_min(PANEL, width - j), n, work->left, 1, height,
                                                  work->right + j, width, work->sums + j, TILE, .add = true});
    }
    match *matches = job->matches + worker * traces->n_samples;
    for (size_t i = 0; i < height; i++) {
        for (size_t j = task ? 0 : i; j < width; j++) {
            float score = fabsf(work->sums[i * TILE + j]) * job->gains[s + i] * job->gains[t + j];
            offer(&matches[s + i], (match){score, (uint32_t)(t + j)});
            offer(&matches[t + j], (match){score, (uint32_t)(s + i)});
        }
    }
}

/* The tiles take each product's variance as that of independent samples. Correlated or heavy-tailed ones have
 * more, so a pair that passes is measured again against its own. */
static void confirm_pair(void *context, size_t sample, size_t worker) {
    const searching *job = context;
    match best = job->matches[sample];
    job->leaks->strengths[sample] = best.score;
    if (!(best.score > job->leaks->ceiling))
        return;
    uint32_t pair[2] = {(uint32_t)sample, best.partner};
    float centre[2] = {job->means[sample], job->means[best.partner]}, *x = job->workspaces[worker].left;
    double sum = 0, squares = 0;
    for (size_t first = 0; first < job->traces->n_traces; first += BLOCK) {
        size_t n = rk_min(BLOCK, job->traces->n_traces - first);
        rk_traces_gather(job->traces, first, n, pair, 2, centre, x);
        for (size_t i = 0; i < n; i++) {
            double term = (double)job->weights[first + i] * x[2 * i] * x[2 * i + 1];
            sum += term;
            squares += term * term;
        }
    }
    job->leaks->strengths[sample] = (float)(fabs(sum) / sqrt(squares));
}

static rk_status prepare(searching *job, const rk_rivals *rivals, size_t n_workers) {
    size_t n = job->traces->n_samples;
    job->weights = rk_standard_weights(&job->arena, rivals);
    job->samples = RK_NEW(&job->arena, uint32_t, n);
    job->means = RK_NEW(&job->arena, float, n);
    job->gains = RK_NEW(&job->arena, float, n);
    job->workspaces = RK_NEW(&job->arena, workspace, n_workers);
    job->matches = RK_NEW(&job->arena, match, n_workers * n);
    double *variances = RK_NEW(&job->arena, double, n);
    RK_TRY(rk_arena_check(&job->arena));
    for (size_t t = 0; t < n; t++)
        job->samples[t] = (uint32_t)t;
    RK_TRY(rk_column_moments(job->traces, job->samples, n, job->means, variances));
    for (size_t t = 0; t < n; t++)
        job->gains[t] =
            variances[t] > 0 ? (float)(1 / sqrt(variances[t] * sqrt((double)job->traces->n_traces))) : 0;
    return RK_OK;
}

static rk_status search(searching *job, size_t reach, const rk_options *options, rk_pool *pool) {
    size_t n = job->traces->n_samples;
    for (job->row = 0; job->row < n; job->row += TILE) {
        RK_TRY(rk_progress_report(options, "searching pairs of samples", (double)job->row, (double)n));
        rk_pool_run(pool, rk_ceil_div(rk_min(n - job->row, reach + TILE), TILE), search_tile, job);
    }
    for (size_t worker = 1; worker < rk_pool_size(pool); worker++)
        for (size_t t = 0; t < n; t++)
            offer(&job->matches[t], job->matches[worker * n + t]);
    rk_pool_run(pool, n, confirm_pair, job);
    return RK_OK;
}

rk_status rk_leaks_second_order(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals,
                                size_t reach, const rk_options *options, rk_pool *pool, rk_leaks *leaks) {
    size_t n = traces->n_samples;
    reach = rk_min(reach, n);
    *leaks = (rk_leaks){n, RK_NEW(arena, float, n), rk_noise_ceiling(2 * (double)n * (double)(reach + 1))};
    RK_TRY(rk_arena_check(arena));
    searching job = {.traces = traces, .leaks = leaks};
    rk_rivals own = rk_rivals_slice(rivals, 0, traces->n_traces);
    rk_status status = prepare(&job, &own, rk_pool_size(pool));
    if (status == RK_OK)
        status = search(&job, reach, options, pool);
    rk_arena_free(&job.arena);
    return status;
}
