#include "attack/histogram.h"
#include "attack/orders.h"
#include "attack/quantile.h"
#include "attack/whole_key.h"

#include <math.h>
#include <string.h>

enum {
    N_POINTS = RK_KEY_CURVE_POINTS,
    N_ORDERS = 39, /* the second and second-last of 39 hold 90% of further draws between them */
    RESOLUTION = 512,
    SCORES_A_POINT = RK_KEY_BYTES * RK_N_VALUES
};

static const double certain_lead = 10; /* nats */

typedef struct {
    const rk_key_evidence *evidence;
    rk_key_curve *curve;
    size_t n_traces, byte;
    uint32_t *orders; /* [N_ORDERS][n_traces] */
    rk_key_table table;
    double *scores;  /* [N_ORDERS][n_points][16][256], by offset */
    double *scratch; /* for each worker */
    double ranks[N_ORDERS][N_POINTS];
} curve_job;

/* Evenly spread on a log axis. */
static void choose_counts(size_t n_traces, rk_key_curve *curve) {
    *curve = (rk_key_curve){.n_orders = N_ORDERS};
    for (double count = 1; count <= (double)n_traces && curve->n_points < N_POINTS;) {
        curve->counts[curve->n_points++] = count;
        double steps_left = fmax((double)(N_POINTS - curve->n_points), 1);
        count = fmax(round(count * pow((double)n_traces / count, 1 / steps_left)), count + 1);
    }
}

static void sum_order(void *context, size_t order, __attribute__((unused)) size_t worker) {
    const curve_job *job = context;
    const uint32_t *rows = job->orders + order * job->n_traces;
    double sums[RK_N_VALUES] = {0};
    for (size_t p = 0, done = 0; p < job->curve->n_points; p++) {
        size_t count = (size_t)job->curve->counts[p];
        rk_ranking_kernels_get()->add_rows(job->table.rows, rows + done, count - done, sums);
        memcpy(job->scores + (order * N_POINTS + p) * SCORES_A_POINT + job->byte * RK_N_VALUES, sums,
               sizeof sums);
        done = count;
    }
}

static rk_status sum_byte(curve_job *job, const rk_evidence *evidence, rk_pool *pool) {
    rk_arena arena = {0};
    rk_scores scores;
    rk_scores_survey(evidence->scores, &evidence->rivals, &scores);
    rk_status status = rk_key_table_make(&arena, &scores, pool, &job->table);
    if (status == RK_OK)
        rk_pool_run(pool, N_ORDERS, sum_order, job);
    rk_arena_free(&arena);
    return status;
}

static bool is_certain(const rk_key_evidence *evidence, const double *scores) {
    for (size_t i = 0; i < SCORES_A_POINT; i++)
        if (evidence->bytes[i / RK_N_VALUES].scores && i % RK_N_VALUES &&
            !(scores[i] < scores[i - i % RK_N_VALUES] - certain_lead))
            return false;
    return true;
}

/* Each count is an attack of its own. Once one is certain of the key, it stands for the later ones. */
static rk_status subtract_in_order(void *context, size_t order, __attribute__((unused)) size_t worker) {
    const curve_job *job = context;
    const rk_key_evidence *evidence = job->evidence;
    double *scores = job->scores + order * N_POINTS * SCORES_A_POINT;
    for (size_t p = 0; p < job->curve->n_points; p++, scores += SCORES_A_POINT) {
        if (p && is_certain(evidence, scores - SCORES_A_POINT))
            memcpy(scores, scores - SCORES_A_POINT, SCORES_A_POINT * sizeof *scores);
        else
            RK_TRY(rk_crosstalk_attack(evidence->crosstalk, evidence->bytes,
                                       job->orders + order * job->n_traces, (size_t)job->curve->counts[p],
                                       scores));
    }
    return RK_OK;
}

static rk_status rank_order(void *context, size_t order, size_t worker) {
    static const uint8_t no_offset[RK_KEY_BYTES];
    curve_job *job = context;
    rk_deficits deficits;
    for (size_t p = 0; p < job->curve->n_points; p++) {
        RK_TRY(rk_deficits_find(job->scores + (order * N_POINTS + p) * SCORES_A_POINT, &deficits));
        double *scratch = job->scratch + worker * RK_RANK_SCRATCH(RESOLUTION);
        job->ranks[order][p] = rk_deficits_rank(&deficits, no_offset, RESOLUTION, scratch).log2;
    }
    return RK_OK;
}

static rk_status sample(rk_arena *arena, curve_job *job, uint64_t seed, rk_pool *pool) {
    job->orders = RK_NEW(arena, uint32_t, N_ORDERS * job->n_traces);
    job->scores = RK_NEW(arena, double, (size_t)N_ORDERS *N_POINTS *SCORES_A_POINT);
    job->scratch = RK_NEW(arena, double, rk_pool_size(pool) * RK_RANK_SCRATCH(RESOLUTION));
    RK_TRY(rk_arena_check(arena));
    for (size_t order = 0; order < N_ORDERS; order++) {
        rk_random random = rk_random_stream(seed, "whole key order", order);
        rk_random_order(&random, job->orders + order * job->n_traces, job->n_traces);
    }
    const rk_evidence *bytes = job->evidence->bytes;
    if (job->evidence->crosstalk)
        RK_TRY(rk_pool_try(pool, N_ORDERS, subtract_in_order, job));
    for (job->byte = 0; !job->evidence->crosstalk && job->byte < RK_KEY_BYTES; job->byte++)
        if (bytes[job->byte].scores)
            RK_TRY(sum_byte(job, &bytes[job->byte], pool));
    return rk_pool_try(pool, N_ORDERS, rank_order, job);
}

static rk_figure summarise(double draws[N_ORDERS]) {
    rk_sort_doubles(draws, N_ORDERS);
    return (rk_figure){rk_quantile(draws, N_ORDERS, 0.5), rk_quantile(draws, N_ORDERS, 0.05),
                       rk_quantile(draws, N_ORDERS, 0.95)};
}

static void read_off(const curve_job *job, size_t reach, rk_key_curve *curve) {
    double draws[N_ORDERS];
    for (size_t p = 0; p < curve->n_points; p++) {
        for (size_t order = 0; order < N_ORDERS; order++)
            draws[order] = job->ranks[order][p];
        rk_figure rank = summarise(draws);
        curve->median[p] = rank.value;
        curve->low[p] = rank.low;
        curve->high[p] = rank.high;
    }
    rk_grid grid = {curve->n_points, curve->counts};
    for (size_t order = 0; order < N_ORDERS; order++) /* a rank of 2^reach itself is within reach */
        draws[order] = ceil(rk_grid_crossing(job->ranks[order], grid, (double)reach + 1e-9, -1));
    curve->traces_to_key = summarise(draws);
}

rk_status rk_key_curve_sample(const rk_key_evidence *evidence, size_t reach, uint64_t seed, rk_pool *pool,
                              rk_key_curve *curve) {
    rk_arena arena = {0};
    curve_job job = {evidence, curve, evidence->n_traces};
    choose_counts(evidence->n_traces, curve);
    rk_status status = sample(&arena, &job, seed, pool);
    rk_arena_free(&arena);
    if (status == RK_OK)
        read_off(&job, reach, curve);
    return status;
}
