/* The table of losses, and what they share. */
#include "net/losses/stages.h"

#include <string.h>

static const rk_loss_type *const types[] = {&rk_nll_loss, &rk_ranking_loss, &rk_geea_loss, &rk_cer_loss,
                                            &rk_correlation_loss};

static rk_status find(const char *name, const rk_loss_type **type) {
    for (size_t i = 0; i < RK_COUNT(types); i++) {
        *type = types[i];
        if (strcmp(types[i]->name, name) == 0)
            return RK_OK;
    }
    return RK_FAIL(RK_ERROR_USAGE, "there is no loss '%s'", name);
}

bool rk_loss_gives_posteriors(const char *name) {
    const rk_loss_type *type;
    return find(name, &type) == RK_OK && type->gives_posteriors;
}

rk_status rk_loss_check(const rk_loss *loss, size_t n_outputs, const rk_leakage_model *model, size_t batch) {
    const rk_loss_type *type;
    RK_TRY(find(loss->name, &type));
    if (n_outputs == 1 && !type->takes_single)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "the %s loss compares the scores of classes, but there is a single output; use cor or geea",
            type->name);
    if (n_outputs != 1 && !type->takes_scores)
        return RK_FAIL(RK_ERROR_USAGE,
                       "the %s loss correlates a single output with the class, but there are %zu outputs",
                       type->name, n_outputs);
    if (n_outputs != 1 && n_outputs != model->n_classes)
        return RK_FAIL(RK_ERROR_USAGE, "there are %zu outputs, but the leakage model %s has %zu classes",
                       n_outputs, model->name, model->n_classes);
    if (batch < type->least_batch)
        return RK_FAIL(RK_ERROR_USAGE,
                       "the %s loss needs batches of at least %zu traces, not %zu; raise --batch", type->name,
                       type->least_batch, batch);
    if (type == &rk_ranking_loss && loss->group > batch)
        return RK_FAIL(RK_ERROR_USAGE,
                       "the rkl loss sums groups of %zu traces, but a batch has %zu; raise --batch",
                       loss->group, batch);
    return RK_OK;
}

rk_status rk_plan_loss(rk_plan *plan, const rk_loss *loss, rk_buffer *outputs, rk_loss_state **state) {
    const rk_loss_type *type;
    RK_TRY(find(loss->name, &type));
    *state = rk_arena_take(&plan->arena, 1, type->state_size);
    RK_TRY(rk_arena_check(&plan->arena));
    **state = (rk_loss_state){*loss, outputs, outputs->shape.length * outputs->shape.channels,
                              rk_score_kernels_get(), RK_NEW(&plan->arena, rk_loss_sums, plan->n_blocks)};
    type->build(plan, *state);
    return RK_OK;
}

double rk_loss_value(const rk_loss_state *state, const rk_plan *plan) {
    double value = 0;
    for (size_t block = 0; block < plan->batch.n_blocks; block++)
        value += state->sums[block].value;
    return value;
}

rk_loss_sums *rk_loss_part_sums(const rk_loss_state *state, const rk_part *part) {
    if (part->fresh)
        state->sums[part->index] = (rk_loss_sums){0};
    return &state->sums[part->index];
}

void rk_loss_set_value(const rk_loss_state *state, const rk_plan *plan, double value) {
    for (size_t block = 0; block < plan->batch.n_blocks; block++)
        state->sums[block].value = block == 0 ? value : 0;
}
