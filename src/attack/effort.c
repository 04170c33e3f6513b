#include "attack/effort.h"
#include "attack/orders.h"

#include <math.h>

enum { POINTS_AN_OCTAVE = 64 };

static rk_status sample(rk_arena *arena, const rk_scores *scores, size_t n_orders, uint64_t seed,
                        rk_pool *pool, rk_effort *effort) {
    rk_key_table table;
    rk_grid grid;
    rk_tally tally;
    RK_TRY(rk_key_table_make(arena, scores, pool, &table));
    RK_TRY(rk_grid_make(arena, POINTS_AN_OCTAVE, scores->n_traces, &grid));
    RK_TRY(rk_orders_sample(arena, &table, grid, n_orders, 1, seed, pool, &tally));
    *effort = (rk_effort){rk_tally_traces_to_key(&tally, grid), rk_tally_traces_to_90(&tally, grid),
                          tally.n_unsettled > 0 ? INFINITY : tally.settled, tally.ranks[grid.n_points - 1]};
    return RK_OK;
}

rk_status rk_effort_sample(const float *scores, const rk_rivals *rivals, size_t n_orders, uint64_t seed,
                           rk_pool *pool, rk_effort *effort) {
    rk_arena arena = {0};
    rk_scores surveyed;
    rk_scores_survey(scores, rivals, &surveyed);
    rk_status status = sample(&arena, &surveyed, n_orders, seed, pool, effort);
    rk_arena_free(&arena);
    return status;
}
