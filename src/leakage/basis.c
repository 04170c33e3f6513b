#include "leakage/basis.h"
#include "kernels/leakage.h"
#include "leakage/algebra.h"
#include "traces/project.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 128, BLOCKS_IN_FLOAT = 8, PANEL = 64 };

void rk_traces_gather(const rk_traces *traces, size_t first, size_t n_traces, const uint32_t *columns,
                      size_t n_columns, const float *centre, float *out) {
    assert(traces->samples);
    const char *rows = (const char *)traces->samples + first * traces->stride * rk_dtype_size(traces->dtype);
    rk_gather_columns(rows, traces->dtype, n_traces, traces->stride, columns, n_columns, centre, out);
}

rk_status rk_column_moments(const rk_traces *traces, const uint32_t *columns, size_t n_columns, float *means,
                            double *variances) {
    rk_arena arena = {0};
    float *block = RK_NEW(&arena, float, BLOCK *RK_TILE), *origin = RK_NEW(&arena, float, RK_TILE);
    RK_TRY(rk_arena_check(&arena));
    uint32_t rows[BLOCK];
    for (uint32_t i = 0; i < BLOCK; i++)
        rows[i] = i;
    for (size_t at = 0; at < n_columns; at += RK_TILE) {
        size_t width = rk_min(RK_TILE, n_columns - at);
        double sums[RK_TILE] = {0}, squares[RK_TILE] = {0}, n = (double)traces->n_traces;
        rk_traces_gather(traces, 0, 1, columns + at, width, NULL, origin);
        for (size_t first = 0; first < traces->n_traces; first += BLOCK) {
            rk_tile_rows tile = {(const char *)block,
                                 RK_FLOAT32,
                                 width * sizeof *block,
                                 width,
                                 rows,
                                 rk_min(BLOCK, traces->n_traces - first),
                                 origin};
            rk_traces_gather(traces, first, tile.n_rows, columns + at, width, NULL, block);
            rk_leakage_kernels_get()->add_rows(&tile, sums, squares);
        }
        for (size_t c = 0; c < width; c++) {
            means[at + c] = (float)(origin[c] + sums[c] / n);
            if (variances)
                variances[at + c] = fmax(squares[c] / n - sums[c] / n * sums[c] / n, 0);
        }
    }
    rk_arena_free(&arena);
    return RK_OK;
}

/* Sums left^T samples over each fold. `left` is the regressors, else the samples times `weights`. */
typedef struct {
    const rk_basis *basis;
    rk_regressor_fn regressors;
    const void *context;
    const float *weights;
    size_t n_left, left_step, fold_step; /* the steps lay out `out` */
    double *out;
} multiplying;

static void add_block(const multiplying *job, size_t first, size_t n, float *left, float *samples,
                      float *sum) {
    const rk_basis *basis = job->basis;
    const rk_leakage_kernels *kernels = rk_leakage_kernels_get();
    size_t width = basis->n_columns;
    rk_traces_gather(basis->traces, first, n, basis->columns, width, basis->centre, samples);
    if (job->regressors)
        job->regressors(job->context, first, n, left);
    else if (job->weights)
        kernels->weigh(samples, job->weights + first, n, width, left);
    else
        left = samples;
    for (size_t j = 0; j < width; j += PANEL) {
        size_t n_rows = job->regressors ? job->n_left : rk_min(j + PANEL, width); /* products are symmetric */
        kernels->multiply(&(rk_product_terms){n_rows, rk_min(PANEL, width - j), n, left, 1, job->n_left,
                                              samples + j, width, sum + j, width, .add = true});
    }
}

static rk_status multiply_fold(void *context, size_t fold, size_t worker) {
    (void)worker;
    const multiplying *job = context;
    size_t width = job->basis->n_columns, n_traces = job->basis->traces->n_traces;
    rk_arena arena = {0};
    float *left = RK_NEW(&arena, float, BLOCK * job->n_left), *samples = RK_NEW(&arena, float, BLOCK *width);
    float *sum = RK_NEW(&arena, float, job->n_left *width);
    rk_status status = rk_arena_check(&arena);
    size_t first = fold * n_traces / RK_N_FOLDS, end = (fold + 1) * n_traces / RK_N_FOLDS;
    double *out = job->out + fold * job->fold_step;
    while (status == RK_OK && first < end) {
        for (size_t b = 0; b < BLOCKS_IN_FLOAT && first < end; b++, first += BLOCK)
            add_block(job, first, rk_min(BLOCK, end - first), left, samples, sum);
        for (size_t i = 0; i < job->n_left; i++)
            for (size_t j = job->regressors ? 0 : i; j < width; j++)
                out[i * job->left_step + j] += sum[i * width + j] * (1 / (double)n_traces);
        memset(sum, 0, job->n_left * width * sizeof *sum);
    }
    for (size_t i = 0; !job->regressors && i < width; i++)
        for (size_t j = 0; j < i; j++)
            out[i * width + j] = out[j * width + i];
    rk_arena_free(&arena);
    return status;
}

static rk_status multiply(rk_arena *arena, multiplying job, double **out) {
    *out = job.out = RK_NEW(arena, double, RK_N_FOLDS *job.n_left *job.basis->n_columns);
    RK_TRY(rk_arena_check(arena));
    return rk_pool_try(job.basis->pool, RK_N_FOLDS, multiply_fold, &job);
}

rk_status rk_basis_cross(rk_arena *arena, const rk_basis *basis, rk_regressor_fn regressors,
                         const void *context, size_t n_regressors, double **cross) {
    size_t n = basis->n_columns;
    return multiply(arena, (multiplying){basis, regressors, context, NULL, n_regressors, RK_N_FOLDS * n, n},
                    cross);
}

rk_status rk_basis_products(rk_arena *arena, const rk_basis *basis, const float *weights, double **products) {
    size_t n = basis->n_columns;
    return multiply(arena, (multiplying){basis, NULL, NULL, weights, n, n, n * n}, products);
}

void rk_folds_add(const double *by_fold, size_t count, double *out) {
    memmove(out, by_fold, count * sizeof *out);
    for (size_t fold = 1; fold < RK_N_FOLDS; fold++)
        rk_add_scaled(out, 1, by_fold + fold * count, count);
}

rk_status rk_basis_fit(rk_arena *arena, const rk_traces *traces, const uint32_t *columns, size_t n_columns,
                       rk_pool *pool, rk_basis *basis) {
    assert(n_columns > 0 && n_columns <= RK_MAX_COLUMNS);
    size_t n = n_columns;
    float *centre = RK_NEW(arena, float, n);
    double *variances = RK_NEW(arena, double, n), *covariance;
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_column_moments(traces, columns, n, centre, NULL));
    *basis = (rk_basis){traces, pool, n, columns, centre, .variances = variances};
    RK_TRY(rk_basis_products(arena, basis, NULL, &covariance));
    rk_folds_add(covariance, n * n, covariance);

    /* A floor just over the rounding of the sums keeps constant and repeated samples harmless. */
    double trace = 0, *axes = covariance + n * n, *precision = axes + n * n;
    for (size_t i = 0; i < n; i++)
        trace += covariance[i * n + i];
    for (size_t i = 0; i < n; i++)
        covariance[i * n + i] += trace > 0 ? 3e-7 * trace : 1;
    basis->covariance = covariance;
    basis->axes = memcpy(axes, covariance, n * n * sizeof *axes);
    basis->precision = memcpy(precision, covariance, n * n * sizeof *precision);
    RK_TRY(rk_invert(precision, n));
    return rk_eigen(axes, n, variances);
}

float *rk_standard_weights(rk_arena *arena, const rk_rivals *rivals) {
    size_t n = rivals->n_traces;
    float *weights = RK_NEW(arena, float, n);
    double sum = 0, squares = 0;
    for (size_t i = 0; weights && i < n; i++) {
        weights[i] = (float)__builtin_popcount(rk_rival_value(rivals, i, 0));
        sum += weights[i];
        squares += weights[i] * weights[i];
    }
    double mean = sum / (double)n, variance = squares / (double)n - mean * mean;
    for (size_t i = 0; weights && i < n; i++)
        weights[i] = variance > 1e-10 ? (float)((weights[i] - mean) / sqrt(variance)) : 0;
    return weights;
}
