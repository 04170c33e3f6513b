/* With s = sum_m w_m s_m and f the classes' frequencies, the information is the mean of
 * s[z] - log sum_c f_c exp s[c], which is concave in w: Newton's method, with each step kept to w >= 0. */
#include "model/blend.h"
#include "kernels/statistics.h"

#include <math.h>
#include <string.h>

enum { N_PARTS = 16, MAX_STEPS = 40, MAX_HALVINGS = 20, N_SWEEPS = 500 };

/* Scores that show no signal are scaled to this deviation: they keep their order, and claim nothing. */
static const double FAINTEST = 1e-3;

/* A point's figures are one array: the information, its gradient [n], then minus its Hessian [n][n]. */
typedef struct {
    rk_arena arena;
    const rk_blend *blend;
    size_t n, n_classes, n_figures;
    float log_frequency[RK_N_VALUES], ones[RK_N_VALUES];
    const double *weights;
    double *parts;  /* [N_PARTS][n_figures] */
    float *scratch; /* [workers][n][256] */
    double *figures, *trial, *spreads;
} problem;

static size_t true_class(const rk_blend *blend, size_t trace) {
    return blend->classes->class_of[rk_rival_value(blend->rivals, trace, 0)];
}

/* Rows are centred on the true class, and then on their mean under p, so that no large terms cancel. */
static void add_trace(const problem *job, size_t trace, float *rows, double *figures) {
    const rk_statistics_kernels *kernels = rk_statistics_kernels_get();
    size_t n = job->n, n_classes = job->n_classes, z = true_class(job->blend, trace);
    float p[RK_N_VALUES];
    for (size_t m = 0; m < n; m++) {
        float *row = rows + m * RK_N_VALUES;
        memcpy(row, job->blend->tables[m] + trace * n_classes, n_classes * sizeof *row);
        if (job->blend->less)
            kernels->scale_add(-1, job->blend->less, row, n_classes, row);
        kernels->shift(row, n_classes, -row[z]);
        kernels->scale_add((float)job->weights[m], row, m ? p : job->log_frequency, n_classes, p);
    }
    figures[0] -= kernels->softmax(p, n_classes, p);
    for (size_t m = 0; m < n; m++) {
        float *row = rows + m * RK_N_VALUES, mean = kernels->weighted_dot(p, row, job->ones, n_classes);
        kernels->shift(row, n_classes, -mean);
        figures[1 + m] -= mean;
        for (size_t k = 0; k <= m; k++)
            figures[1 + n + m * n + k] += kernels->weighted_dot(p, row, rows + k * RK_N_VALUES, n_classes);
    }
}

static void add_part(void *context, size_t part, size_t worker) {
    const problem *job = context;
    size_t n_traces = job->blend->rivals->n_traces;
    double *figures = memset(job->parts + part * job->n_figures, 0, job->n_figures * sizeof(double));
    for (size_t i = part * n_traces / N_PARTS; i < (part + 1) * n_traces / N_PARTS; i++)
        add_trace(job, i, job->scratch + worker * job->n * RK_N_VALUES, figures);
}

static void evaluate(problem *job, const double *weights, rk_pool *pool) {
    job->weights = weights;
    rk_pool_run(pool, N_PARTS, add_part, job);
    for (size_t f = 0; f < job->n_figures; f++) {
        double sum = 0;
        for (size_t part = 0; part < N_PARTS; part++)
            sum += job->parts[part * job->n_figures + f];
        job->figures[f] = sum / (double)job->blend->rivals->n_traces;
    }
}

static double curvature(const problem *job, size_t m, size_t k) {
    return job->figures[1 + job->n + rk_max(m, k) * job->n + rk_min(m, k)];
}

/* Where the classes' frequencies depend on the key they are counted, so that knowing them earns nothing. */
static void find_frequencies(problem *job) {
    const rk_rivals *rivals = job->blend->rivals;
    double counted[RK_N_VALUES] = {0};
    for (size_t i = 0; rivals->frequencies && i < rivals->n_traces; i++)
        counted[true_class(job->blend, i)] += 1 / (double)rivals->n_traces;
    for (size_t c = 0; c < job->n_classes; c++) {
        job->log_frequency[c] =
            (float)log(rivals->frequencies ? counted[c] + 1e-30 : job->blend->classes->prior[c]);
        job->ones[c] = 1;
    }
}

static rk_status set_up(problem *job, const rk_blend *blend, rk_pool *pool) {
    size_t n = blend->n_tables;
    *job = (problem){.blend = blend, .n = n, .n_classes = blend->classes->n_classes};
    job->n_figures = rk_round_up(1 + n + n * n, RK_ALIGNMENT / sizeof(double));
    job->parts = RK_NEW(&job->arena, double, N_PARTS * job->n_figures);
    job->scratch = RK_NEW(&job->arena, float, rk_pool_size(pool) * n * RK_N_VALUES);
    job->figures = RK_NEW(&job->arena, double, job->n_figures);
    job->trial = RK_NEW(&job->arena, double, n);
    job->spreads = RK_NEW(&job->arena, double, n);
    find_frequencies(job);
    return rk_arena_check(&job->arena);
}

/* Maximises the quadratic model around `weights`, a coordinate at a time. Returns its first-order gain. */
static double propose(const problem *job, const double *weights, double *trial) {
    memcpy(trial, weights, job->n * sizeof *trial);
    for (size_t sweep = 0; sweep < N_SWEEPS; sweep++) {
        for (size_t m = 0; m < job->n; m++) {
            double slope = job->figures[1 + m];
            for (size_t k = 0; k < job->n; k++)
                slope -= curvature(job, m, k) * (trial[k] - weights[k]);
            if (curvature(job, m, m) > 0)
                trial[m] = fmax(0, trial[m] + slope / curvature(job, m, m));
        }
    }
    double gain = 0;
    for (size_t m = 0; m < job->n; m++)
        gain += job->figures[1 + m] * (trial[m] - weights[m]);
    return gain;
}

/* Takes one step, halved until it gains. False once there is nothing left to gain. */
static bool climb(problem *job, double *weights, rk_pool *pool) {
    double before = job->figures[0];
    if (!(propose(job, weights, job->trial) > 1e-7 + 1e-5 * fabs(before)))
        return false;
    for (size_t halving = 0; halving < MAX_HALVINGS; halving++) {
        evaluate(job, job->trial, pool);
        if (job->figures[0] > before) {
            memcpy(weights, job->trial, job->n * sizeof *weights);
            return true;
        }
        for (size_t m = 0; m < job->n; m++)
            job->trial[m] = (job->trial[m] + weights[m]) / 2;
    }
    return false;
}

/* Starting from 0 makes the steps the same for scores of any scale. */
static void solve(problem *job, double *weights, rk_pool *pool) {
    memset(weights, 0, job->n * sizeof *weights);
    evaluate(job, weights, pool);
    for (size_t m = 0; m < job->n; m++)
        job->spreads[m] = sqrt(curvature(job, m, m));
    for (size_t step = 0; step < MAX_STEPS && climb(job, weights, pool);)
        step++;
    double reach = 0;
    for (size_t m = 0; m < job->n; m++)
        reach += weights[m] * job->spreads[m];
    for (size_t m = 0; !(reach >= FAINTEST) && m < job->n; m++)
        weights[m] = (isnormal(job->spreads[m]) ? FAINTEST / job->spreads[m] : 1) / (double)job->n;
}

rk_status rk_blend_fit(const rk_blend *blend, rk_pool *pool, double *weights) {
    problem job;
    rk_status status = set_up(&job, blend, pool);
    if (status == RK_OK)
        solve(&job, weights, pool);
    rk_arena_free(&job.arena);
    return status;
}

rk_status rk_blend_information(const rk_blend *blend, const double *weights, rk_pool *pool, double *nats) {
    problem job;
    rk_status status = set_up(&job, blend, pool);
    if (status == RK_OK) {
        evaluate(&job, weights, pool);
        *nats = job.figures[0];
    }
    rk_arena_free(&job.arena);
    return status;
}
