/* The ranking loss (Zaid, Bossuet, Dassance, Habrard, Venelli). */
#include "net/losses/stages.h"

#include <string.h>

typedef struct {
    rk_loss_state base;
    float *rows; /* [trace][256] the scores by key offset, where traces are grouped */
} ranking_state;

/* As the key offset runs through its values, so does the target's. For single traces the sum over offsets is
 * thus one over classes, each counted once for each of its values, less the true key's own term of 1. */
static void rank_traces(void *operation, const rk_part *part) {
    const rk_loss_state *state = operation;
    const rk_batch *batch = &part->plan->batch;
    rk_loss_sums *sums = rk_loss_part_sums(state, part);
    float share = 1 / (float)batch->n_traces, counts[RK_N_VALUES], values[RK_MAX_LANES], totals[RK_MAX_LANES];
    bool merged = state->n_outputs < RK_N_VALUES;
    for (size_t c = 0; merged && c < state->n_outputs; c++)
        counts[c] = (float)(batch->rivals->model->prior[c] * RK_N_VALUES);
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = rk_tile(state->outputs, tile);
        rk_truths truths;
        rk_truths_find(part->plan, tile, scores, share, &truths);
        state->kernels->ranking(scores, state->n_outputs, merged ? counts : NULL,
                                (float)state->settings.alpha, truths.scores, truths.gains, values, totals);
        for (size_t lane = 0; lane < truths.n_live; lane++) {
            scores[truths.at[lane]] -= totals[lane];
            sums->value += (values[lane] - 1.0) * share;
        }
    }
}

static void list_offsets(void *operation, const rk_part *part) {
    const ranking_state *state = operation;
    const rk_plan *plan = part->plan;
    size_t size = RK_N_VALUES * plan->lanes;
    for (size_t tile = part->first; tile < part->end; tile++) {
        rk_scores_to_offsets(plan, tile, rk_tile(state->base.outputs, tile), part->scratch,
                             part->scratch + size);
        plan->matrix->to_rows(part->scratch, RK_N_VALUES, state->rows + tile * size, RK_N_VALUES,
                              plan->lanes);
    }
}

/* Writes the gradient that each trace of a group gets, by offset, and returns the group's loss. */
static double rank_group(const ranking_state *state, const rk_plan *plan, size_t group, float *gradient) {
    size_t size = state->base.settings.group, first = group * size, n_traces = plan->batch.n_traces;
    float truths[RK_MAX_LANES], gains[RK_MAX_LANES], values[RK_MAX_LANES], totals[RK_MAX_LANES];
    rk_update_kernels_get()->add(
        (rk_parts){state->rows + first * RK_N_VALUES, rk_min(size, n_traces - first), RK_N_VALUES},
        RK_N_VALUES, gradient);
    for (size_t lane = 0; lane < RK_MAX_LANES; lane++) {
        truths[lane] = gradient[0];
        gains[lane] = 1 / (float)rk_ceil_div(n_traces, size);
    }
    state->base.kernels->ranking(gradient, RK_N_VALUES / plan->lanes, NULL, (float)state->base.settings.alpha,
                                 truths, gains, values, totals);
    double value = -1;
    for (size_t lane = 0; lane < plan->lanes; lane++) {
        gradient[0] -= totals[lane];
        value += values[lane];
    }
    return value * gains[0];
}

/* A group that straddles tiles is worked out for each, and counted by the first. */
static void rank_groups(void *operation, const rk_part *part) {
    const ranking_state *state = operation;
    const rk_plan *plan = part->plan;
    rk_loss_sums *sums = rk_loss_part_sums(&state->base, part);
    float *rows = part->scratch, *by_offset = rows + RK_N_VALUES * plan->lanes;
    for (size_t tile = part->first; tile < part->end; tile++) {
        for (size_t lane = 0; lane < rk_plan_live(plan, tile); lane++) {
            size_t trace = tile * plan->lanes + lane;
            float *row = rows + lane * RK_N_VALUES;
            if (trace % state->base.settings.group == 0)
                sums->value += rank_group(state, plan, trace / state->base.settings.group, row);
            else if (lane == 0)
                rank_group(state, plan, trace / state->base.settings.group, row);
            else
                memcpy(row, row - RK_N_VALUES, RK_N_VALUES * sizeof *row);
        }
        plan->matrix->from_rows(rows, RK_N_VALUES, rk_plan_live(plan, tile), RK_N_VALUES, by_offset);
        rk_scores_from_offsets(plan, tile, by_offset, rk_tile(state->base.outputs, tile), rows);
    }
}

static void build(rk_plan *plan, rk_loss_state *base) {
    ranking_state *state = (ranking_state *)base;
    if (base->settings.group <= 1) {
        rk_plan_add(&plan->loss, (rk_stage){rank_traces, state});
        return;
    }
    state->rows = RK_NEW(&plan->arena, float, plan->n_tiles * plan->lanes * RK_N_VALUES);
    rk_plan_need_scratch(plan, 2 * plan->lanes * RK_N_VALUES);
    rk_plan_add(&plan->loss, (rk_stage){list_offsets, state});
    rk_plan_add(&plan->loss, (rk_stage){NULL, .kind = RK_SPLIT, .n_tasks = 0}); /* a bare barrier */
    rk_plan_add(&plan->loss, (rk_stage){rank_groups, state});
}

const rk_loss_type rk_ranking_loss = {"rkl", sizeof(ranking_state), build, .takes_scores = true,
                                      .least_batch = 1};
