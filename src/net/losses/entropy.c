/* The negative log-likelihood, and the cross-entropy ratio (Zhang, Zheng, Nan, Hu, Yu): that likelihood over
 * its expectation under shuffled labels. */
#include "net/losses/stages.h"

static void likelihood(void *operation, const rk_part *part) {
    const rk_loss_state *state = operation;
    rk_loss_sums *sums = rk_loss_part_sums(state, part);
    float share = 1 / (float)part->plan->batch.n_traces, log_totals[RK_MAX_LANES];
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = rk_tile(state->outputs, tile);
        rk_truths truths;
        rk_truths_find(part->plan, tile, scores, share, &truths);
        state->kernels->softmax(scores, state->n_outputs, truths.gains, log_totals);
        for (size_t lane = 0; lane < truths.n_live; lane++) {
            scores[truths.at[lane]] -= share;
            sums->value += (double)(log_totals[lane] - truths.scores[lane]) * share;
        }
    }
}

static void build_likelihood(rk_plan *plan, rk_loss_state *state) {
    rk_plan_add(&plan->loss, (rk_stage){likelihood, state});
}

const rk_loss_type rk_nll_loss = {
    "nll",           sizeof(rk_loss_state), build_likelihood, .gives_posteriors = true, .takes_scores = true,
    .least_batch = 1};

/* The gradient is (by_softmax * p + by_class[c] - by_truth * [c is true]). */
typedef struct {
    rk_loss_state base;
    float frequencies[RK_N_VALUES], by_class[RK_N_VALUES];
    float by_softmax, by_truth;
} ratio_state;

static void count_classes(void *operation, const rk_part *part) {
    ratio_state *state = operation;
    const rk_plan *plan = part->plan;
    size_t counts[RK_N_VALUES] = {0};
    for (size_t i = 0; i < plan->batch.n_traces; i++)
        counts[rk_rival_class(plan->batch.rivals, rk_plan_row(plan, 0, i), 0)]++;
    for (size_t c = 0; c < state->base.n_outputs; c++)
        state->frequencies[c] = (float)counts[c] / (float)plan->batch.n_traces;
}

static void measure_ratio(void *operation, const rk_part *part) {
    const ratio_state *state = operation;
    const rk_plan *plan = part->plan;
    rk_loss_sums *sums = rk_loss_part_sums(&state->base, part);
    float expected[RK_MAX_LANES], log_totals[RK_MAX_LANES];
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = rk_tile(state->base.outputs, tile);
        rk_truths truths;
        rk_truths_find(plan, tile, scores, 1, &truths);
        plan->matrix->gemm(&(rk_gemm){1, plan->lanes, state->frequencies, scores, expected,
                                      .inner = {state->base.n_outputs, 1, (ptrdiff_t)plan->lanes},
                                      .outer = {1}});
        state->base.kernels->softmax(scores, state->base.n_outputs, truths.gains, log_totals);
        for (size_t lane = 0; lane < truths.n_live; lane++) {
            sums->value += log_totals[lane] - truths.scores[lane];
            sums->other += log_totals[lane] - expected[lane];
        }
    }
}

static void divide(void *operation, const rk_part *part) {
    ratio_state *state = operation;
    double matched = rk_loss_value(&state->base, part->plan), shuffled = 1e-30;
    for (size_t block = 0; block < part->plan->batch.n_blocks; block++)
        shuffled += state->base.sums[block].other;
    double ratio = matched / shuffled;
    rk_loss_set_value(&state->base, part->plan, ratio);
    state->by_truth = (float)(1 / shuffled);
    state->by_softmax = (float)((1 - ratio) / shuffled);
    for (size_t c = 0; c < state->base.n_outputs; c++)
        state->by_class[c] = (float)(state->frequencies[c] * ratio / shuffled);
}

static void differentiate_ratio(void *operation, const rk_part *part) {
    const ratio_state *state = operation;
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = rk_tile(state->base.outputs, tile);
        rk_truths truths;
        rk_truths_find(part->plan, tile, scores, 1, &truths);
        state->base.kernels->blend(scores, state->base.n_outputs, state->by_softmax, state->by_class,
                                   truths.n_live);
        for (size_t lane = 0; lane < truths.n_live; lane++)
            scores[truths.at[lane]] -= state->by_truth;
    }
}

static void build_ratio(rk_plan *plan, rk_loss_state *state) {
    rk_plan_add(&plan->loss, (rk_stage){count_classes, state, RK_SERIAL});
    rk_plan_add(&plan->loss, (rk_stage){measure_ratio, state});
    rk_plan_add(&plan->loss, (rk_stage){divide, state, RK_SERIAL});
    rk_plan_add(&plan->loss, (rk_stage){differentiate_ratio, state});
}

const rk_loss_type rk_cer_loss = {
    "cer",           sizeof(ratio_state), build_ratio, .gives_posteriors = true, .takes_scores = true,
    .least_batch = 2};
