/* GEEA as a loss: see attack/geea.h. With a single output it takes the scores of the correlation attack. */
#include "attack/geea.h"
#include "net/losses/stages.h"

#include <string.h>

typedef struct {
    rk_loss_state base;
    rk_buffer *differences;
    rk_geea_sums *sums; /* [n_blocks] */
    rk_geea_terms terms;
    float votes[RK_N_VALUES]; /* by class: the gradient through the correction for class frequencies */
    float centred_classes[RK_N_VALUES];
} geea_state;

/* Of a single output; both the scores and, being their transpose, the gradient need it. */
static void centre_outputs(void *operation, const rk_part *part) {
    geea_state *state = operation;
    const rk_plan *plan = part->plan;
    const rk_leakage_model *model = plan->batch.rivals->model;
    double sum = 0, mean_class = rk_mean_class(model);
    for (size_t i = 0; i < plan->batch.n_traces; i++)
        sum += *rk_single_output(&state->base, plan, i);
    for (size_t i = 0; i < plan->batch.n_traces; i++)
        *rk_single_output(&state->base, plan, i) -= (float)(sum / (double)plan->batch.n_traces);
    for (size_t c = 0; c < model->n_classes; c++)
        state->centred_classes[c] = (float)((double)c - mean_class);
}

/* A tile's scores by class: the outputs themselves, or room in the scratch memory. */
static float *scores_of(const geea_state *state, const rk_part *part, size_t tile) {
    return state->base.n_outputs > 1 ? rk_tile(state->base.outputs, tile)
                                     : part->scratch + RK_N_VALUES * part->plan->lanes;
}

static void measure(void *operation, const rk_part *part) {
    const geea_state *state = operation;
    const rk_plan *plan = part->plan;
    size_t n_classes = plan->batch.rivals->model->n_classes;
    rk_geea_sums *sums = &state->sums[part->index];
    if (part->fresh)
        memset(sums, 0, sizeof *sums);
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = scores_of(state, part, tile), *differences = rk_tile(state->differences, tile);
        size_t n_live = rk_plan_live(plan, tile);
        if (state->base.n_outputs == 1)
            plan->matrix->gemm(&(rk_gemm){n_classes, plan->lanes, state->centred_classes,
                                          rk_tile(state->base.outputs, tile), scores, .a_row = 1,
                                          .c_row = (ptrdiff_t)plan->lanes, .inner = {1}, .outer = {1}});
        rk_scores_to_offsets(plan, tile, scores, differences, part->scratch);
        state->base.kernels->differences(differences, n_live, sums->sums, sums->squares);
        sums->n_traces += n_live;
        for (size_t c = 0; plan->batch.rivals->frequencies && c < n_classes; c++)
            for (size_t lane = 0; lane < n_live; lane++)
                sums->class_sums[c] += scores[c * plan->lanes + lane];
    }
}

static void find_votes(geea_state *state, const rk_rivals *rivals) {
    size_t n_classes = rivals->model->n_classes;
    memset(state->votes, 0, sizeof state->votes);
    for (size_t e = 1; e < RK_N_VALUES; e++)
        for (size_t c = 0; c < n_classes; c++)
            state->votes[c] -=
                state->terms.pull[e] * (rivals->frequencies[e * n_classes + c] - rivals->frequencies[c]);
}

static void estimate(void *operation, const rk_part *part) {
    geea_state *state = operation;
    const rk_batch *batch = &part->plan->batch;
    rk_geea_sums sums = state->sums[0];
    for (size_t block = 1; block < batch->n_blocks; block++)
        rk_geea_merge(&sums, &state->sums[block]);
    rk_geea geea;
    rk_geea_finish(&sums, batch->rivals, &geea);
    double poison = 0; /* NaN if any moment is not finite, which the clamps of the formula would hide */
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        state->terms.lead[e] = (float)geea.lead[e];
        state->terms.mean[e] = (float)geea.mean[e];
        state->terms.deviation[e] = (float)geea.deviation[e];
        poison += 0 * sums.squares[e];
    }
    double entropy =
        state->base.kernels->geea_terms(&state->terms, (float)state->base.settings.q, batch->n_traces);
    rk_loss_set_value(&state->base, part->plan, entropy + poison);
    if (batch->rivals->frequencies)
        find_votes(state, batch->rivals);
}

static void differentiate(void *operation, const rk_part *part) {
    const geea_state *state = operation;
    const rk_plan *plan = part->plan;
    size_t n_classes = plan->batch.rivals->model->n_classes;
    for (size_t tile = part->first; tile < part->end; tile++) {
        float *scores = scores_of(state, part, tile), *differences = rk_tile(state->differences, tile);
        state->base.kernels->geea_gradient(differences, rk_plan_live(plan, tile), &state->terms);
        rk_scores_from_offsets(plan, tile, differences, scores, part->scratch);
        if (plan->batch.rivals->frequencies)
            state->base.kernels->blend(scores, n_classes, 1, state->votes, rk_plan_live(plan, tile));
        if (state->base.n_outputs == 1)
            plan->matrix->gemm(&(rk_gemm){1, plan->lanes, state->centred_classes, scores,
                                          rk_tile(state->base.outputs, tile),
                                          .inner = {n_classes, 1, (ptrdiff_t)plan->lanes}, .outer = {1}});
    }
}

static void build(rk_plan *plan, rk_loss_state *base) {
    geea_state *state = (geea_state *)base;
    state->differences = rk_plan_buffer(plan, (rk_shape){1, RK_N_VALUES});
    state->sums = RK_NEW(&plan->arena, rk_geea_sums, plan->n_blocks);
    rk_plan_need_scratch(plan, 2 * plan->lanes * RK_N_VALUES);
    if (base->n_outputs == 1)
        rk_plan_add(&plan->loss, (rk_stage){centre_outputs, state, RK_SERIAL});
    rk_plan_add(&plan->loss, (rk_stage){measure, state});
    rk_plan_add(&plan->loss, (rk_stage){estimate, state, RK_SERIAL});
    rk_plan_add(&plan->loss, (rk_stage){differentiate, state});
    if (base->n_outputs == 1)
        rk_plan_add(&plan->loss, (rk_stage){centre_outputs, state, RK_SERIAL});
}

/* Batches under 200 are allowed, as the second paper studies their bias. */
const rk_loss_type rk_geea_loss = {
    "geea", sizeof(geea_state), build, .takes_scores = true, .takes_single = true, .least_batch = 2};
