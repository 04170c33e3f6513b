#include "leakage/leaks.h"
#include "leakage/survey.h"

#include <math.h>
#include <stdlib.h>

/* A covariance from n traces costs about n_columns / n of the signal, so the samples are limited. */
enum { MOST_COLUMNS = 384, TRACES_A_COLUMN = 8, MARGIN = 40 };

double rk_leaks_strongest(const rk_leaks *leaks) {
    double strongest = 0;
    for (size_t t = 0; t < leaks->n_samples; t++)
        strongest = leaks->strengths[t] > strongest ? leaks->strengths[t] : strongest;
    return strongest;
}

typedef struct {
    size_t n_tables, n_samples;
    rk_freedom (*freedoms)[2];
    rk_leaks *leaks;
    float *snr;
} scanning;

static void rate_tile(void *context, const rk_tile_sums *tile, size_t worker) {
    (void)worker;
    const scanning *scan = context;
    for (size_t v = 0; v < scan->n_tables; v++) {
        float *by_value = scan->snr + v * scan->n_samples + tile->start, by_weight[RK_TILE];
        rk_snr_of_tile(tile, v, NULL, by_value);
        rk_snr_of_tile(tile, v, rk_leakage_model_find("hw")->class_of, by_weight);
        for (size_t s = 0; s < tile->width; s++)
            scan->leaks[v].strengths[tile->start + s] =
                (float)fmax(fmax(rk_snr_deviations(by_value[s], scan->freedoms[v][0]),
                                 rk_snr_deviations(by_weight[s], scan->freedoms[v][1])),
                            0);
    }
}

rk_status rk_leaks_first_order(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals,
                               size_t n_tables, const rk_options *options, rk_pool *pool, rk_leaks *leaks,
                               const float **snr) {
    size_t n_samples = traces->n_samples;
    scanning scan = {n_tables, n_samples, rk_arena_take(arena, n_tables, sizeof *scan.freedoms), leaks,
                     RK_NEW(arena, float, n_tables *n_samples)};
    rk_variable *variables = RK_NEW(arena, rk_variable, n_tables);
    RK_TRY(rk_arena_check(arena));
    for (size_t v = 0; v < n_tables; v++) {
        variables[v] = rk_variable_of_values(arena, &rivals[v], NULL, NULL, 0);
        rk_variable weights = rk_variable_of_values(arena, &rivals[v], rk_leakage_model_find("hw"), NULL, 0);
        leaks[v] =
            (rk_leaks){n_samples, RK_NEW(arena, float, n_samples), rk_noise_ceiling(2.0 * (double)n_samples)};
        RK_TRY(rk_arena_check(arena));
        scan.freedoms[v][0] = rk_variable_freedom(&variables[v], traces->n_traces);
        scan.freedoms[v][1] = rk_variable_freedom(&weights, traces->n_traces);
    }
    if (snr)
        *snr = scan.snr;
    rk_sum_job job = {"finding leaks", n_tables, variables, rate_tile, &scan};
    return rk_sum_classes(traces, &job, options, pool, NULL);
}

rk_status rk_leaks_of_masks(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals, uint64_t masks,
                            const rk_options *options, rk_pool *pool, rk_leaks *leaks) {
    size_t n_samples = traces->n_samples, n = 0;
    rk_variable shares[2 * RK_MASKS_SURVEYED];
    for (; masks; masks &= masks - 1)
        for (int masked = 0; masked < 2; masked++)
            shares[n++] = rk_variable_of_share(arena, traces, (size_t)__builtin_ctzll(masks),
                                               masked ? rivals : NULL, rk_leakage_model_find("hw"));
    float *snr = RK_NEW(arena, float, n *n_samples);
    *leaks = (rk_leaks){n_samples, RK_NEW(arena, float, n_samples),
                        rk_noise_ceiling((double)((n + 1) * n_samples))};
    RK_TRY(rk_arena_check(arena));
    if (n)
        RK_TRY(rk_snr_of_variables(traces, shares, n, options, pool, snr));
    for (size_t v = 0; v < n; v++) {
        rk_freedom freedom = rk_variable_freedom(&shares[v], traces->n_traces);
        for (size_t t = 0; t < n_samples; t++)
            leaks->strengths[t] =
                fmaxf(leaks->strengths[t], (float)rk_snr_deviations(snr[v * n_samples + t], freedom));
    }
    return RK_OK;
}

typedef struct {
    float priority;
    uint32_t sample;
} ranked;

static int by_priority(const void *one, const void *other) {
    const ranked *a = one, *b = other;
    return a->priority != b->priority ? (a->priority < b->priority ? 1 : -1)
                                      : (a->sample > b->sample ? 1 : -1);
}

static int by_sample(const void *one, const void *other) {
    return *(const uint32_t *)one > *(const uint32_t *)other ? 1 : -1;
}

/* A leak's priority is the logarithm of its strength, and falls by 3 over the margin beside it. Samples that
 * no margin reaches keep minus infinity. */
static void spread_priorities(const rk_leaks *leaks, size_t margin, ranked *samples) {
    size_t n = leaks->n_samples;
    double least = fmin(leaks->ceiling, rk_leaks_strongest(leaks));
    for (size_t t = 0; t < n; t++)
        samples[t] = (ranked){-INFINITY, (uint32_t)t};
    for (int backwards = 0; backwards < 2; backwards++) {
        float priority = -INFINITY;
        for (size_t step = 0, gap = 0; step < n; step++) {
            size_t t = backwards ? n - 1 - step : step;
            priority = ++gap > margin ? -INFINITY : priority - 3 / (float)margin;
            if (leaks->strengths[t] >= least) {
                priority = fmaxf(priority, logf(leaks->strengths[t] + 1));
                gap = 0;
            }
            samples[t].priority = fmaxf(samples[t].priority, priority);
        }
    }
}

static rk_status choose_columns(rk_arena *arena, const rk_leaks *leaks, size_t limit, size_t margin,
                                uint32_t **columns, size_t *n_columns) {
    size_t n = leaks->n_samples, count = 0;
    ranked *samples = RK_NEW(arena, ranked, n);
    uint32_t *chosen = RK_NEW(arena, uint32_t, rk_min(n, limit));
    RK_TRY(rk_arena_check(arena));
    spread_priorities(leaks, margin, samples);
    qsort(samples, n, sizeof *samples, by_priority);
    for (; count < rk_min(n, limit) && (n <= limit || samples[count].priority > -INFINITY); count++)
        chosen[count] = samples[count].sample;
    qsort(chosen, count, sizeof *chosen, by_sample);
    *columns = chosen;
    *n_columns = count;
    return RK_OK;
}

rk_status rk_leaks_basis(rk_arena *arena, const rk_leaks *leaks, const rk_traces *traces, bool wide,
                         rk_pool *pool, rk_basis *basis) {
    size_t limit = rk_min(traces->n_traces / TRACES_A_COLUMN + 1, wide ? RK_MAX_COLUMNS : MOST_COLUMNS),
           n_columns;
    uint32_t *columns;
    RK_TRY(choose_columns(arena, leaks, limit, wide ? RK_MAX_COLUMNS : MARGIN, &columns, &n_columns));
    return rk_basis_fit(arena, traces, columns, n_columns, pool, basis);
}

rk_status rk_leaks_windows(rk_arena *arena, const rk_leaks *leaks, size_t limit, size_t margin,
                           rk_span **windows, size_t *n_windows) {
    uint32_t *columns;
    size_t n_columns, count = 0;
    RK_TRY(choose_columns(arena, leaks, limit, margin, &columns, &n_columns));
    rk_span *spans = RK_NEW(arena, rk_span, n_columns);
    RK_TRY(rk_arena_check(arena));
    for (size_t c = 0; c < n_columns; c++) {
        if (count && spans[count - 1].end == columns[c])
            spans[count - 1].end++;
        else
            spans[count++] = (rk_span){columns[c], columns[c] + 1};
    }
    *windows = spans;
    *n_windows = count;
    return RK_OK;
}
