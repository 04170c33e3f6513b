#include "attack/orders.h"

#include <math.h>
#include <string.h>

enum {
    ROWS_A_TASK = 512,
    LEAST_SPACING = 1000, /* traces between the starts of attacks that share a walk */
    MOST_SLOTS = 25,
    LEAST_WALKS = 10
};

/* The coarsest rounding of a log-likelihood that is allowed in order to make sums exact. */
static const double coarsest_step = 0x1p-20;

typedef struct {
    const rk_scores *scores;
    float *rows;
    double rounder; /* adding and subtracting it rounds to a multiple of the step; 0 to leave scores alone */
} table_job;

static void fill_rows(void *context, size_t task, __attribute__((unused)) size_t worker) {
    const table_job *job = context;
    double rounder = job->rounder;
    for (size_t i = task * ROWS_A_TASK; i < rk_min((task + 1) * ROWS_A_TASK, job->scores->n_traces); i++) {
        float *row = job->rows + i * RK_N_VALUES;
        rk_scores_by_offset(job->scores, i, row);
        for (size_t e = 0; e < RK_N_VALUES; e++)
            row[e] = (float)((row[e] + rounder) - rounder);
    }
}

rk_status rk_key_table_make(rk_arena *arena, const rk_scores *scores, rk_pool *pool, rk_key_table *table) {
    /* A walk goes round at most twice, and a vote is at most twice the largest score. */
    double largest_sum = 2 * (double)scores->n_traces * 3 * scores->magnitude;
    double step = largest_sum > 0 ? ldexp(1, ilogb(largest_sum) - 51) : 0;
    bool exact = !scores->rules_out && step <= coarsest_step;
    table_job job = {scores, RK_NEW(arena, float, rk_product(scores->n_traces, RK_N_VALUES)),
                     exact ? 0x1.8p52 * step : 0};
    RK_TRY(rk_arena_check(arena));
    rk_pool_run(pool, rk_ceil_div(scores->n_traces, ROWS_A_TASK), fill_rows, &job);
    *table = (rk_key_table){scores->n_traces, job.rows, exact};
    return RK_OK;
}

static size_t list_counts(size_t per_octave, size_t last, double *counts) {
    size_t n_points = 0;
    for (size_t count = 1, step = 1;; count += step) {
        if (counts)
            counts[n_points] = (double)rk_min(count, last);
        n_points++;
        if (count >= last)
            return n_points;
        if (count == 2 * per_octave * step)
            step *= 2;
    }
}

rk_status rk_grid_make(rk_arena *arena, size_t per_octave, size_t last, rk_grid *grid) {
    double *counts = RK_NEW(arena, double, list_counts(per_octave, last, NULL));
    RK_TRY(rk_arena_check(arena));
    *grid = (rk_grid){list_counts(per_octave, last, counts), counts};
    return RK_OK;
}

/* Stop 0 of a slot is its start. */
static rk_stop make_stop(const rk_walks *walks, size_t spacing, size_t slot, size_t index) {
    size_t count = index ? (size_t)walks->grid.counts[index - 1] : 0;
    return (rk_stop){(uint32_t)(slot * spacing + count), (uint32_t)slot,
                     index ? (int32_t)(slot * walks->grid.n_points + index - 1) : -1};
}

/* A counting sort by position. `places` is n_rows + 2 zeros. */
static void sort_stops(rk_walks *walks, size_t spacing, uint32_t *places) {
    size_t each = walks->grid.n_points + 1;
    for (size_t i = 0; i < walks->n_stops; i++)
        places[make_stop(walks, spacing, i / each, i % each).position + 1]++;
    for (size_t position = 0; position < walks->n_rows; position++)
        places[position + 1] += places[position];
    for (size_t i = 0; i < walks->n_stops; i++) {
        rk_stop stop = make_stop(walks, spacing, i / each, i % each);
        walks->stops[places[stop.position]++] = stop;
    }
}

rk_status rk_walks_plan(rk_arena *arena, const rk_key_table *table, size_t n_traces, rk_grid grid,
                        size_t n_slots, size_t success_order, size_t n_workers, rk_walks *walks) {
    n_slots = table->exact ? rk_max(rk_min(n_slots, n_traces), 1) : 1;
    size_t last = (size_t)grid.counts[grid.n_points - 1], spacing = rk_min(n_traces / n_slots, last);
    size_t n_rows = (n_slots - 1) * spacing + last, n_stops = n_slots * (grid.n_points + 1);
    *walks = (rk_walks){table, n_traces, n_slots, n_rows, success_order, n_stops, grid};
    walks->stops = RK_NEW(arena, rk_stop, n_stops);
    walks->rows = RK_NEW(arena, uint32_t, n_workers * 2 * n_traces);
    walks->starts = RK_NEW(arena, double, n_workers *n_slots *RK_N_VALUES);
    walks->ranks = RK_NEW(arena, float, n_workers *n_slots *grid.n_points);
    uint32_t *places = RK_NEW(arena, uint32_t, n_rows + 2);
    RK_TRY(rk_arena_check(arena));
    sort_stops(walks, spacing, places);
    return RK_OK;
}

rk_tally *rk_tallies_take(rk_arena *arena, size_t count, size_t n_points) {
    rk_tally *tallies = RK_NEW(arena, rk_tally, count);
    double *sums = RK_NEW(arena, double, 2 * count * n_points);
    for (size_t i = 0; tallies && sums && i < count; i++)
        tallies[i] = (rk_tally){.ranks = sums + 2 * i * n_points, .successes = sums + (2 * i + 1) * n_points};
    return tallies;
}

static void count_attack(const rk_walks *walks, const float *ranks, rk_tally *tally) {
    size_t n_points = walks->grid.n_points, settled = n_points;
    float order = (float)walks->success_order;
    for (size_t p = 0; p < n_points; p++) {
        tally->ranks[p] += ranks[p];
        tally->successes[p] += ranks[p] <= order;
    }
    while (settled > 0 && ranks[settled - 1] == 1)
        settled--;
    tally->settled += walks->grid.counts[rk_min(settled, n_points - 1)];
    tally->n_unsettled += settled == n_points;
    tally->n_orders++;
}

void rk_walks_run(const rk_walks *walks, const uint32_t *members, size_t n_orders, rk_random *random,
                  size_t worker, rk_tally *tally) {
    size_t n_traces = walks->n_traces, n_points = walks->grid.n_points;
    uint32_t *rows = walks->rows + worker * 2 * n_traces;
    float *ranks = walks->ranks + worker * walks->n_slots * n_points;
    rk_random_order(random, rows, n_traces);
    for (size_t i = 0; i < walks->n_rows; i++)
        rows[i] = i >= n_traces ? rows[i - n_traces] : members ? members[rows[i]] : rows[i];
    rk_ranking_kernels_get()->walk(walks->table->rows, rows, walks->stops, walks->n_stops,
                                   walks->starts + worker * walks->n_slots * RK_N_VALUES, ranks);
    for (size_t slot = 0; slot < rk_min(n_orders, walks->n_slots); slot++)
        count_attack(walks, ranks + slot * n_points, tally);
}

void rk_tally_finish(rk_tally *tally, size_t n_points) {
    for (size_t p = 0; p < n_points; p++) {
        tally->ranks[p] /= tally->n_orders;
        tally->successes[p] /= tally->n_orders;
    }
    tally->settled /= tally->n_orders;
}

typedef struct {
    rk_walks walks;
    rk_tally *tallies; /* one a worker */
    size_t n_orders;
    uint64_t seed;
} sample_job;

static void run_walk(void *context, size_t task, size_t worker) {
    sample_job *job = context;
    rk_random random = rk_random_stream(job->seed, "attack order", task);
    rk_walks_run(&job->walks, NULL, job->n_orders - task * job->walks.n_slots, &random, worker,
                 &job->tallies[worker]);
}

rk_status rk_orders_sample(rk_arena *arena, const rk_key_table *table, rk_grid grid, size_t n_orders,
                           size_t success_order, uint64_t seed, rk_pool *pool, rk_tally *tally) {
    size_t n_workers = rk_pool_size(pool);
    size_t n_slots = rk_min(rk_min(table->n_traces / LEAST_SPACING, MOST_SLOTS), n_orders / LEAST_WALKS);
    sample_job job = {.tallies = rk_tallies_take(arena, n_workers, grid.n_points), n_orders, seed};
    RK_TRY(rk_walks_plan(arena, table, table->n_traces, grid, n_slots, success_order, n_workers, &job.walks));
    rk_pool_run(pool, rk_ceil_div(n_orders, job.walks.n_slots), run_walk, &job);
    *tally = job.tallies[0];
    for (const rk_tally *more = job.tallies + 1; more < job.tallies + n_workers; more++) {
        tally->n_orders += more->n_orders;
        tally->settled += more->settled;
        tally->n_unsettled += more->n_unsettled;
        for (size_t p = 0; p < grid.n_points; p++) {
            tally->ranks[p] += more->ranks[p];
            tally->successes[p] += more->successes[p];
        }
    }
    rk_tally_finish(tally, grid.n_points);
    return RK_OK;
}

double rk_grid_crossing(const double *values, rk_grid grid, double level, double sign) {
    size_t p = grid.n_points;
    while (p > 0 && sign * values[p - 1] > sign * level)
        p--;
    if (p == grid.n_points)
        return INFINITY;
    if (p == 0)
        return grid.counts[0];
    double share = fmax((level - values[p - 1]) / (values[p] - values[p - 1]), 1e-6);
    return grid.counts[p - 1] + share * (grid.counts[p] - grid.counts[p - 1]);
}

double rk_tally_traces_to_key(const rk_tally *tally, rk_grid grid) {
    return rk_grid_crossing(tally->ranks, grid, 2, -1);
}

double rk_tally_traces_to_90(const rk_tally *tally, rk_grid grid) {
    return rk_grid_crossing(tally->successes, grid, 0.9 - 1e-9, 1);
}
