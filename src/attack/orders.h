/* Attacks on random orders of the traces.
 *
 * A rotation of a random order is a random order. So one walk round a shuffled set serves several attacks,
 * which start at evenly spaced places: the score of each is the running sum less its value at the start. */
#ifndef RK_ATTACK_ORDERS_H
#define RK_ATTACK_ORDERS_H

#include "attack/scores.h"
#include "base/pool.h"
#include "base/random.h"
#include "kernels/ranking.h"

typedef struct {
    size_t n_traces;
    const float *rows; /* [n_traces][256] scores by offset */
    /* Every sum of rows is exact in double, so that differences of running sums keep their ties. Otherwise,
     * as with minus infinity, each attack needs a walk of its own. */
    bool exact;
} rk_key_table;

rk_status rk_key_table_make(rk_arena *arena, const rk_scores *scores, rk_pool *pool, rk_key_table *table);

/* The numbers of traces at which ranks are taken. */
typedef struct {
    size_t n_points;
    const double *counts;
} rk_grid;

/* Every count up to 2 * per_octave, then that many in each octave, then `last`. `per_octave` is a power of
 * two, so that a coarser grid is part of a finer one. */
rk_status rk_grid_make(rk_arena *arena, size_t per_octave, size_t last, rk_grid *grid);

/* The count from which sign * values[n_points] stays above sign * level. It is interpolated, and lies past
 * the last point at which that fails; infinity if the last of all does. */
double rk_grid_crossing(const double *values, rk_grid grid, double level, double sign);

/* Sums over attacks. All are whole or half numbers, so the order in which they are added does not matter. */
typedef struct {
    double n_orders;
    double *ranks, *successes; /* [n_points] */
    double settled;            /* of the counts from which the rank stays 1; the last where it does not */
    double n_unsettled;        /* attacks that do not end at rank 1 */
} rk_tally;

/* How to walk round sets of n_traces, with scratch memory for each worker. */
typedef struct {
    const rk_key_table *table;
    size_t n_traces, n_slots, n_rows, success_order, n_stops;
    rk_grid grid;
    rk_stop *stops;
    uint32_t *rows;
    double *starts;
    float *ranks;
} rk_walks;

/* `n_slots` is the most attacks that a walk may serve; fewer may be chosen. */
rk_status rk_walks_plan(rk_arena *arena, const rk_key_table *table, size_t n_traces, rk_grid grid,
                        size_t n_slots, size_t success_order, size_t n_workers, rk_walks *walks);

/* `count` empty tallies; NULL if the arena refuses. */
rk_tally *rk_tallies_take(rk_arena *arena, size_t count, size_t n_points);

/* Shuffles the n_traces `members` (NULL for the whole table) and adds up to n_slots attacks to the tally. */
void rk_walks_run(const rk_walks *walks, const uint32_t *members, size_t n_orders, rk_random *random,
                  size_t worker, rk_tally *tally);

/* Turns the sums into means. */
void rk_tally_finish(rk_tally *tally, size_t n_points);

/* The finished tally of `n_orders` attacks on the whole table. */
rk_status rk_orders_sample(rk_arena *arena, const rk_key_table *table, rk_grid grid, size_t n_orders,
                           size_t success_order, uint64_t seed, rk_pool *pool, rk_tally *tally);

/* From a finished tally: the count from which guessing entropy stays below 2, and that from which the success
 * rate stays at 90% or more. They are interpolated between points, and infinite if never reached. */
double rk_tally_traces_to_key(const rk_tally *tally, rk_grid grid);
double rk_tally_traces_to_90(const rk_tally *tally, rk_grid grid);

#endif
