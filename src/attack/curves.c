/* The intervals come from random halves of the attack traces. A figure from a half differs from the whole
 * set's as much as that differs from the device's (Politis and Romano, 1994). The usual bootstrap repeats
 * traces, which inflates guessing entropy; a half does not. */
#include "attack/curves.h"
#include "attack/orders.h"
#include "attack/quantile.h"
#include "base/options.h"

#include <math.h>

enum {
    FINE_POINTS = 128,   /* an octave, for the counts that are read off */
    KEPT_POINTS = 8,     /* an octave, for the halves and the result */
    ESTIMATES_AHEAD = 8, /* attacks are first followed to this many times the GEEA estimate */
    N_HALVES = 80,
    WALKS_A_HALF = 4,
    MOST_ROWS_A_HALF = 500000, /* bounds the work where attacks cannot share walks */
    LEAST_ORDERS_A_HALF = 16
};

typedef struct {
    rk_arena arena;
    const rk_options *options;
    uint64_t seed;
    rk_key_table table;
    rk_grid fine;
    rk_tally whole;
    rk_walks walks; /* of a half */
    size_t orders_a_half;
    rk_tally *halves;
    uint32_t *members; /* [workers][n_traces] */
} sampling;

/* A task takes both halves of one split. */
static rk_status run_split(void *context, size_t task, size_t worker) {
    sampling *job = context;
    const rk_walks *walks = &job->walks;
    uint32_t *members = job->members + worker * job->table.n_traces;
    rk_random random = rk_random_stream(job->seed, "attack halves", task);
    rk_random_order(&random, members, job->table.n_traces);
    for (size_t side = 0; side < 2; side++) {
        rk_tally *half = &job->halves[2 * task + side];
        for (size_t done = 0; done < job->orders_a_half; done += walks->n_slots)
            rk_walks_run(walks, members + side * (job->table.n_traces - walks->n_traces),
                         job->orders_a_half - done, &random, worker, half);
        rk_tally_finish(half, walks->grid.n_points);
    }
    return worker ? RK_OK : rk_progress_report(job->options, "ranking keys", 2.0 * (double)task, N_HALVES);
}

/* The count from which every attack on the whole set ranked the key first. */
static size_t find_calm(const sampling *job) {
    size_t p = job->fine.n_points - 1;
    while (p > 0 && job->whole.ranks[p] == 1 && job->whole.ranks[p - 1] == 1)
        p--;
    return (size_t)job->fine.counts[p];
}

/* Attacks that have all ranked the key first for a long time, and that end so, are not followed further. */
static rk_status sample_whole(sampling *job, const rk_attack *attack, rk_pool *pool) {
    size_t n_traces = job->table.n_traces;
    double rank = attack->guessing_entropy.value, ahead = ESTIMATES_AHEAD * attack->estimated_traces_to_key;
    for (size_t last = rank == 1 && ahead < (double)n_traces ? (size_t)ahead + 8 : n_traces;; last *= 3) {
        RK_TRY(rk_grid_make(&job->arena, FINE_POINTS, rk_min(last, n_traces), &job->fine));
        RK_TRY(rk_orders_sample(&job->arena, &job->table, job->fine, attack->n_orders, attack->success_order,
                                job->seed, pool, &job->whole));
        if (last >= n_traces || 3 * find_calm(job) <= 2 * last)
            break;
    }
    /* `rank` was summed with more care for ties than a walk has. */
    job->whole.ranks[job->fine.n_points - 1] = rank;
    job->whole.successes[job->fine.n_points - 1] = rank <= (double)attack->success_order;
    return RK_OK;
}

static rk_status sample_halves(sampling *job, const rk_attack *attack, rk_pool *pool) {
    size_t n_traces = job->table.n_traces, half_size = rk_max(n_traces / 2, 1);
    size_t horizon = rk_min(2 * find_calm(job) + 8, half_size), n_orders = attack->n_orders / 4;
    rk_grid grid;
    RK_TRY(rk_grid_make(&job->arena, KEPT_POINTS, horizon, &grid));
    if (!job->table.exact)
        n_orders = rk_min(n_orders, MOST_ROWS_A_HALF / horizon);
    job->orders_a_half = rk_max(n_orders, LEAST_ORDERS_A_HALF);
    job->halves = rk_tallies_take(&job->arena, N_HALVES, grid.n_points);
    job->members = RK_NEW(&job->arena, uint32_t, rk_pool_size(pool) * n_traces);
    size_t n_slots = rk_min(rk_min(rk_ceil_div(job->orders_a_half, WALKS_A_HALF), 64), half_size / 8);
    RK_TRY(rk_walks_plan(&job->arena, &job->table, half_size, grid, n_slots, attack->success_order,
                         rk_pool_size(pool), &job->walks));
    return rk_pool_try(pool, N_HALVES / 2, run_split, job);
}

/* `draws` is a figure of each half. The interval always holds the value. */
static rk_figure surround(double value, double draws[N_HALVES]) {
    rk_sort_doubles(draws, N_HALVES);
    return (rk_figure){value, fmin(value, rk_quantile(draws, N_HALVES, 0.025)),
                       fmax(value, rk_quantile(draws, N_HALVES, 0.975))};
}

static const double *series_of(const rk_tally *tally, bool successes) {
    return successes ? tally->successes : tally->ranks;
}

/* Past the end of the halves a band keeps its last width. At all traces that is the right one: twice a half's
 * scores scatter around the whole's as the whole's do around the truth. */
static rk_status keep_curve(rk_arena *arena, const sampling *job, rk_grid kept, bool successes,
                            rk_curve *curve) {
    double *value = RK_NEW(arena, double, 3 * kept.n_points), draws[N_HALVES];
    RK_TRY(rk_arena_check(arena));
    double *low = value + kept.n_points, *high = low + kept.n_points;
    for (size_t p = 0, fine = 0; p < kept.n_points; p++) {
        while (fine + 1 < job->fine.n_points && job->fine.counts[fine] < kept.counts[p])
            fine++;
        for (size_t h = 0; h < N_HALVES; h++)
            draws[h] = series_of(&job->halves[h], successes)[rk_min(p, job->walks.grid.n_points - 1)];
        rk_figure point = surround(series_of(&job->whole, successes)[fine], draws);
        value[p] = point.value;
        low[p] = point.low;
        high[p] = point.high;
    }
    *curve = (rk_curve){value, low, high};
    return RK_OK;
}

/* The ends are whole numbers of traces. Over a quarter of the set a count is only a lower bound, as all
 * orders end alike. Halves meet that limit sooner, so the interval reaches at least as far up as down. */
static rk_figure round_count(const sampling *job, double value, double draws[N_HALVES]) {
    double n_traces = (double)job->table.n_traces;
    rk_figure count = surround(value, draws);
    double high = value > n_traces / 4 ? INFINITY : fmax(ceil(count.high), round(value * value / count.low));
    return (rk_figure){value, fmin(floor(count.low), n_traces), high};
}

static rk_figure read_count(const sampling *job, double (*read)(const rk_tally *, rk_grid)) {
    double draws[N_HALVES];
    for (size_t h = 0; h < N_HALVES; h++)
        draws[h] = ceil(read(&job->halves[h], job->walks.grid));
    return round_count(job, ceil(read(&job->whole, job->fine)), draws);
}

static rk_figure read_settled(const sampling *job, double rank) {
    double draws[N_HALVES];
    for (size_t h = 0; h < N_HALVES; h++) /* a half that ends wrong does so in every order */
        draws[h] = job->halves[h].n_unsettled == job->halves[h].n_orders ? INFINITY : job->halves[h].settled;
    return round_count(job, rank == 1 ? job->whole.settled : INFINITY, draws);
}

static rk_status sample(sampling *job, rk_arena *arena, const rk_scores *scores, rk_pool *pool,
                        rk_attack *attack) {
    RK_TRY(rk_key_table_make(&job->arena, scores, pool, &job->table));
    RK_TRY(sample_whole(job, attack, pool));
    RK_TRY(sample_halves(job, attack, pool));

    rk_grid kept;
    RK_TRY(rk_grid_make(arena, KEPT_POINTS, scores->n_traces, &kept));
    RK_TRY(keep_curve(arena, job, kept, false, &attack->entropy));
    RK_TRY(keep_curve(arena, job, kept, true, &attack->success));
    attack->n_points = kept.n_points;
    attack->counts = kept.counts;
    attack->guessing_entropy.low = attack->entropy.low[kept.n_points - 1];
    attack->guessing_entropy.high = attack->entropy.high[kept.n_points - 1];
    attack->traces_to_key = read_count(job, rk_tally_traces_to_key);
    attack->traces_to_90 = read_count(job, rk_tally_traces_to_90);
    attack->traces_to_rank_1 = read_settled(job, attack->guessing_entropy.value);
    double needed = attack->traces_to_key.value;
    attack->lower_bound = isfinite(needed) && needed > (double)scores->n_traces / 4;
    return RK_OK;
}

rk_status rk_curves_sample(rk_arena *arena, const rk_scores *scores, const rk_options *options, rk_pool *pool,
                           rk_attack *attack) {
    sampling job = {.options = options, .seed = rk_options_size(options, "seed")};
    rk_status status = sample(&job, arena, scores, pool, attack);
    rk_arena_free(&job.arena);
    return status;
}
