/* The last stage of a step: adds up the blocks' gradients and applies the optimiser. */
#include "net/cpu/operations.h"

enum { MAX_TASKS = 32, LEAST_TASK = 2048 };

void rk_plan_update_later(rk_plan *plan, size_t first, size_t count, size_t n_parts) {
    rk_update_range *last = plan->ranges + rk_max(plan->n_ranges, 1) - 1;
    if (plan->n_ranges && last->first + last->count == first && last->n_parts == n_parts)
        last->count += count;
    else
        plan->ranges[plan->n_ranges++] = (rk_update_range){first, count, n_parts};
}

void rk_plan_update(const rk_plan *plan, size_t first, size_t count, rk_parts gradient) {
    const rk_update_kernels *kernels = rk_update_kernels_get();
    if (plan->batch.gradient)
        kernels->add(gradient, count, plan->batch.gradient + first);
    kernels->apply(plan->optimizer, plan->batch.rate, gradient, count, plan->net->parameters + first,
                   plan->first_moments + first, plan->second_moments + first);
}

static size_t total(const rk_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->n_ranges; i++)
        count += plan->ranges[i].count;
    return count;
}

static size_t count_tasks(const rk_plan *plan) {
    return rk_max(1, rk_min(rk_min(MAX_TASKS, plan->n_blocks), total(plan) / LEAST_TASK));
}

/* A task takes an equal stretch of the ranges laid end to end. */
static void update(void *operation, const rk_part *part) {
    (void)operation;
    const rk_plan *plan = part->plan;
    size_t share = rk_round_up(rk_ceil_div(total(plan), count_tasks(plan)), RK_MAX_LANES);
    size_t start = part->index * share, passed = 0;
    for (const rk_update_range *range = plan->ranges; range < plan->ranges + plan->n_ranges; range++) {
        size_t from = rk_max(start, passed), to = rk_min(start + share, passed + range->count);
        size_t first = range->first + from - passed,
               n_parts = range->n_parts ? range->n_parts : plan->batch.n_blocks;
        if (from < to)
            rk_plan_update(plan, first, to - from,
                           (rk_parts){rk_plan_gradient(plan, 0, first), n_parts, plan->gradient_stride});
        passed += range->count;
    }
}

rk_stage rk_plan_updates(rk_plan *plan) {
    size_t count = plan->net->n_trainable;
    plan->gradient_stride = rk_round_up(count, RK_MAX_LANES) | RK_MAX_LANES;
    plan->gradients = RK_NEW(&plan->arena, float, plan->n_blocks * plan->gradient_stride);
    plan->first_moments = RK_NEW(&plan->arena, float, count);
    plan->second_moments = RK_NEW(&plan->arena, float, count);
    return (rk_stage){update, NULL, RK_SPLIT, count_tasks(plan)};
}
