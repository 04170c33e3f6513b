/* A loss of given outputs: a plan with no layers. */
#include "net/losses/stages.h"

typedef struct {
    rk_buffer *buffer;
    size_t n_outputs;
    const float *outputs;
    float *gradient;
} arrays;

static void load(void *operation, const rk_part *part) {
    const arrays *job = operation;
    const rk_plan *plan = part->plan;
    for (size_t tile = part->first; tile < part->end; tile++)
        plan->matrix->from_rows(job->outputs + tile * plan->lanes * job->n_outputs, job->n_outputs,
                                rk_plan_live(plan, tile), job->n_outputs, rk_tile(job->buffer, tile));
}

static void store(void *operation, const rk_part *part) {
    const arrays *job = operation;
    const rk_plan *plan = part->plan;
    for (size_t tile = part->first; tile < part->end; tile++)
        plan->matrix->to_rows(rk_tile(job->buffer, tile), job->n_outputs,
                              job->gradient + tile * plan->lanes * job->n_outputs, job->n_outputs,
                              rk_plan_live(plan, tile));
}

static rk_status run(rk_plan *plan, const rk_loss *loss, arrays *job, const rk_rivals *rivals,
                     double *value) {
    RK_TRY(rk_plan_start(plan, rivals->n_traces, 2, NULL));
    job->buffer = rk_plan_buffer(plan, (rk_shape){1, job->n_outputs});
    RK_TRY(rk_arena_check(&plan->arena));
    rk_loss_state *state;
    rk_plan_add(&plan->loss, (rk_stage){load, job});
    RK_TRY(rk_plan_loss(plan, loss, job->buffer, &state));
    if (job->gradient)
        rk_plan_add(&plan->loss, (rk_stage){store, job});
    RK_TRY(rk_plan_finish(plan));
    rk_plan_set_batch(plan, (rk_batch){.rivals = rivals, .n_traces = rivals->n_traces});
    rk_plan_run(plan, &plan->loss);
    *value = rk_loss_value(state, plan);
    return RK_OK;
}

rk_status rk_loss_evaluate(const rk_loss *loss, const float *outputs, size_t n_outputs,
                           const rk_rivals *rivals, double *value, float *gradient) {
    RK_TRY(rk_loss_check(loss, n_outputs, rivals->model, rk_max(rivals->n_traces, loss->group)));
    rk_plan plan = {0};
    rk_status status = run(&plan, loss, &(arrays){NULL, n_outputs, outputs, gradient}, rivals, value);
    rk_arena_free(&plan.arena);
    return status;
}
