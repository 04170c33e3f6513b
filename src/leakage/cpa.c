#include "leakage/cpa.h"
#include "leakage/snr.h"

#include <math.h>
#include <string.h>

enum { MAX_VARIABLES = 10 }; /* the text, the text where each bit of the partner is set, and the value */

typedef float plane[RK_N_VALUES][RK_TILE];

typedef struct {
    size_t first_variable, n_terms;
    bool partnered;
    /* The transform of each term of the class number, over 256: the whole of it, or each signed bit. */
    float spectra[8][RK_N_VALUES];
    double gains[RK_N_VALUES]; /* 1 / the class number's deviation under each offset; 0 if it is constant */
} plan;

typedef struct {
    rk_arena arena;
    rk_cpa *cpas;
    size_t n_cpas, n_variables;
    plan *plans;
    rk_variable *variables;
    plane *planes;               /* [n_workers][3] */
    float (*peaks)[RK_N_VALUES]; /* [n_workers][n_cpas] */
} correlating;

static void transform(const float term[RK_N_VALUES], float spectrum[RK_N_VALUES]) {
    for (unsigned u = 0; u < RK_N_VALUES; u++)
        for (unsigned v = 0; v < RK_N_VALUES; v++)
            spectrum[u] += (__builtin_parity(u & v) ? -term[v] : term[v]) / RK_N_VALUES;
}

static rk_status find_gains(const rk_rivals *rivals, double gains[RK_N_VALUES]) {
    rk_arena arena = {0};
    uint32_t(*counts)[RK_N_VALUES] = rk_arena_take(&arena, RK_N_VALUES, sizeof *counts);
    RK_TRY(rk_arena_check(&arena));
    for (size_t i = 0; i < rivals->n_traces; i++)
        counts[rivals->b[i]][rivals->a[i]]++;
    int64_t sums[RK_N_VALUES] = {0}, squares[RK_N_VALUES] = {0};
    for (size_t b = 0; b < RK_N_VALUES; b++) {
        for (size_t a = 0; a < RK_N_VALUES; a++) {
            for (size_t e = 0; counts[b][a] && e < RK_N_VALUES; e++) {
                int64_t class = rivals->model->class_of[rivals->table[a ^ e] ^ b];
                sums[e] += counts[b][a] * class;
                squares[e] += counts[b][a] * class * class;
            }
        }
    }
    rk_arena_free(&arena);
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        double n = (double)rivals->n_traces, mean = (double)sums[e] / n;
        double variance = (double)squares[e] / n - mean * mean;
        gains[e] = variance > 1e-10 ? 1 / sqrt(variance) : 0;
    }
    return RK_OK;
}

static rk_status plan_terms(void *context, size_t index, size_t worker) {
    (void)worker;
    const correlating *job = context;
    const rk_rivals *rivals = &job->cpas[index].rivals;
    const uint8_t *class_of = rivals->model->class_of;
    plan *made = &job->plans[index];
    for (size_t bit = 0; bit < made->n_terms; bit++) {
        float term[RK_N_VALUES];
        for (size_t a = 0; a < RK_N_VALUES; a++)
            term[a] = made->partnered
                          ? (float)class_of[1 << bit] * ((float)(rivals->table[a] >> bit & 1) - 0.5F)
                          : (float)class_of[rivals->table[a]];
        transform(term, made->spectra[bit]);
    }
    return find_gains(rivals, made->gains);
}

/* The text byte of the traces whose partner has all of `bits`. */
static rk_variable by_text(rk_arena *arena, const rk_rivals *rivals, unsigned bits) {
    uint16_t *labels = RK_NEW(arena, uint16_t, rivals->n_traces);
    for (size_t i = 0; labels && i < rivals->n_traces; i++)
        labels[i] = (rivals->b[i] & bits) == bits ? rivals->a[i] : RK_N_VALUES;
    return (rk_variable){RK_N_VALUES, labels};
}

static void plan_variables(correlating *job, const rk_cpa *cpa, plan *made) {
    const rk_rivals *rivals = &cpa->rivals;
    for (size_t i = 0; i < rivals->n_traces; i++)
        made->partnered |= rivals->b[i] != 0;
    made->first_variable = job->n_variables;
    made->n_terms = made->partnered ? 8 : 1;
    job->variables[job->n_variables++] = by_text(&job->arena, rivals, 0);
    for (unsigned bit = 0; made->partnered && bit < 8; bit++)
        job->variables[job->n_variables++] = by_text(&job->arena, rivals, 1U << bit);
    if (made->partnered && cpa->correlation)
        job->variables[job->n_variables++] =
            rk_variable_of_values(&job->arena, rivals, cpa->snr_model, NULL, 0);
}

/* The transformed sums of the standardised samples. */
static void transform_sums(const rk_tile_sums *tile, size_t variable, const double *restrict scale,
                           plane out) {
    rk_class_sums classes = rk_tile_variable(tile, variable);
    for (size_t a = 0; a < RK_N_VALUES; a++) {
        const double *restrict sums = classes.sums[a], count = (double)classes.counts[a];
        for (size_t s = 0; s < RK_TILE; s++)
            out[a][s] = (float)((sums[s] - count * tile->mean[s]) * scale[s]);
    }
    rk_leakage_kernels_get()->walsh(out[0]);
}

/* Leaves each offset's covariance with the standardised samples in planes[0]. */
static void convolve(const rk_tile_sums *tile, const plan *terms, const double *scale,
                     plane *restrict planes) {
    transform_sums(tile, terms->first_variable, scale, planes[terms->partnered]);
    if (terms->partnered) {
        memset(planes[0], 0, sizeof(plane));
        for (size_t bit = 0; bit < terms->n_terms; bit++) {
            transform_sums(tile, terms->first_variable + 1 + bit, scale, planes[2]);
            for (size_t u = 0; u < RK_N_VALUES; u++)
                for (size_t s = 0; s < RK_TILE; s++) /* a set bit of the partner flips the sign */
                    planes[0][u][s] += terms->spectra[bit][u] * (planes[1][u][s] - 2 * planes[2][u][s]);
        }
    } else {
        for (size_t u = 0; u < RK_N_VALUES; u++)
            for (size_t s = 0; s < RK_TILE; s++)
                planes[0][u][s] *= terms->spectra[0][u];
    }
    rk_leakage_kernels_get()->walsh(planes[0][0]);
}

static void write_curves(const rk_tile_sums *tile, const rk_cpa *cpa, const plan *terms, const float *own,
                         const float *rival) {
    for (size_t s = 0; s < tile->width; s++)
        cpa->correlation[tile->start + s] = own[s] * (float)terms->gains[0];
    memcpy(cpa->rival_correlation + tile->start, rival, tile->width * sizeof *rival);
    uint8_t merged[RK_N_VALUES];
    for (size_t a = 0; a < RK_N_VALUES; a++)
        merged[a] = cpa->snr_model->class_of[cpa->rivals.table[a]];
    bool as_summed = terms->partnered || cpa->snr_model->n_classes == RK_N_VALUES;
    rk_snr_of_tile(tile, terms->first_variable + (terms->partnered ? MAX_VARIABLES - 1 : 0),
                   as_summed ? NULL : merged, cpa->snr + tile->start);
}

static void finish_tile(void *context, const rk_tile_sums *tile, size_t worker) {
    const correlating *job = context;
    plane *planes = job->planes + 3 * worker;
    double scale[RK_TILE] = {0};
    for (size_t s = 0; s < tile->width; s++)
        scale[s] = tile->spread[s] > 0 ? 1 / sqrt(tile->spread[s] * (double)tile->n_traces) : 0;
    for (size_t i = 0; i < job->n_cpas; i++) {
        const plan *terms = &job->plans[i];
        float *peaks = job->peaks[worker * job->n_cpas + i], rival[RK_TILE] = {0}, unused[RK_TILE] = {0};
        convolve(tile, terms, scale, planes);
        for (size_t e = 0; e < RK_N_VALUES; e++)
            peaks[e] = fmaxf(peaks[e], rk_leakage_kernels_get()->raise(planes[0][e], (float)terms->gains[e],
                                                                       tile->width, e ? rival : unused));
        if (job->cpas[i].correlation)
            write_curves(tile, &job->cpas[i], terms, planes[0][0], rival);
    }
}

static rk_status measure(correlating *job, const rk_traces *traces, const rk_options *options, rk_pool *pool,
                         rk_mends *mends) {
    size_t n_workers = rk_pool_size(pool), n = job->n_cpas;
    job->plans = RK_NEW(&job->arena, plan, n);
    job->variables = RK_NEW(&job->arena, rk_variable, n * MAX_VARIABLES);
    job->planes = RK_NEW(&job->arena, plane, 3 * n_workers);
    job->peaks = rk_arena_take(&job->arena, n_workers * n, sizeof *job->peaks);
    RK_TRY(rk_arena_check(&job->arena));
    for (size_t i = 0; i < n; i++)
        plan_variables(job, &job->cpas[i], &job->plans[i]);
    RK_TRY(rk_arena_check(&job->arena));
    RK_TRY(rk_pool_try(pool, n, plan_terms, job));
    rk_sum_job sums = {"correlating", job->n_variables, job->variables, finish_tile, job};
    RK_TRY(rk_sum_classes(traces, &sums, options, pool, mends));
    for (size_t i = 0; i < n; i++) {
        memset(job->cpas[i].peaks, 0, sizeof job->cpas[i].peaks);
        for (size_t w = 0; w < n_workers; w++)
            for (size_t e = 0; e < RK_N_VALUES; e++)
                job->cpas[i].peaks[e] = fmaxf(job->cpas[i].peaks[e], job->peaks[w * n + i][e]);
    }
    return RK_OK;
}

rk_status rk_cpa_measure(const rk_traces *traces, rk_cpa *cpas, size_t n_cpas, const rk_options *options,
                         rk_pool *pool, rk_mends *mends) {
    correlating job = {.cpas = cpas, .n_cpas = n_cpas};
    rk_status status = measure(&job, traces, options, pool, mends);
    rk_arena_free(&job.arena);
    return status;
}
