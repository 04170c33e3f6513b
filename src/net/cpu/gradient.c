/* Gradients of kernels and biases. These sum over the lanes, which can be done in two ways: keep the lanes
 * and add them up at the end, which suits long sums into few outputs; or transpose the output gradient, so
 * that its channels lie across the lanes. */
#include "net/cpu/operations.h"

enum { TRANSPOSED_FLOATS = 6144, RUN_FLOATS = 4096 }; /* to stay in the first-level cache */

size_t rk_kernel_gradient_scratch(size_t n, size_t lanes) {
    return rk_max(TRANSPOSED_FLOATS, 4 * lanes * rk_round_up(n, lanes));
}

static void by_dots(const rk_plan *plan, const rk_kernel_gradient *job) {
    size_t run = rk_max(64, RUN_FLOATS / plan->lanes / job->n);
    for (size_t first = 0; first < job->positions.count; first += run) {
        rk_loop positions = {rk_min(run, job->positions.count - first), job->positions.a, job->positions.b};
        bool single = positions.count == 1;
        plan->matrix->dots(&(rk_dots){
            job->m, job->n, job->x + (ptrdiff_t)first * positions.a, job->dy + (ptrdiff_t)first * positions.b,
            job->gradient, .a_row = (ptrdiff_t)plan->lanes, .b_column = (ptrdiff_t)plan->lanes,
            .c_row = (ptrdiff_t)job->stride, .inner = single ? job->tiles : positions,
            .outer = single ? positions : job->tiles, job->accumulate || first > 0});
    }
}

/* One level of the sum: `steps` over positions, or over tiles. */
static void by_rows(const rk_plan *plan, const rk_kernel_gradient *job, rk_loop steps, float *rows) {
    size_t lanes = plan->lanes, width = rk_round_up(job->n, lanes);
    size_t run = rk_kernel_gradient_scratch(job->n, lanes) / (lanes * width);
    for (size_t first = 0; first < steps.count; first += run) {
        size_t count = rk_min(run, steps.count - first);
        for (size_t i = 0; i < count; i++)
            plan->matrix->to_rows(job->dy + (ptrdiff_t)(first + i) * steps.b, job->n,
                                  rows + i * lanes * width, width, lanes);
        plan->matrix->gemm(&(rk_gemm){job->m, job->n, job->x + (ptrdiff_t)first * steps.a, rows,
                                      job->gradient, .a_row = (ptrdiff_t)lanes, .b_vector = (ptrdiff_t)lanes,
                                      .c_row = (ptrdiff_t)job->stride, .c_vector = (ptrdiff_t)lanes,
                                      .inner = {job->n_live, 1, (ptrdiff_t)width},
                                      .outer = {count, steps.a, (ptrdiff_t)(lanes * width)},
                                      .accumulate = job->accumulate || first > 0});
    }
}

void rk_kernel_gradient_run(const rk_plan *plan, const rk_kernel_gradient *job, float *scratch) {
    size_t terms = job->positions.count * job->tiles.count, width = rk_round_up(job->n, plan->lanes);
    size_t dots_cost = rk_round_up(job->m, 4) * job->n * (terms + 8 * rk_ceil_div(job->positions.count, 64));
    if (dots_cost <= (job->m + 5) * width * terms) {
        by_dots(plan, job);
    } else if (job->positions.count == 1) {
        by_rows(plan, job, job->tiles, scratch);
    } else {
        rk_kernel_gradient one = *job;
        for (size_t tile = 0; tile < job->tiles.count; tile++, one.accumulate = true) {
            one.x = job->x + (ptrdiff_t)tile * job->tiles.a;
            one.dy = job->dy + (ptrdiff_t)tile * job->tiles.b;
            by_rows(plan, &one, job->positions, scratch);
        }
    }
}

void rk_bias_gradient(const rk_part *part, const rk_buffer *out, size_t offset) {
    const rk_plan *plan = part->plan;
    plan->matrix->channel_sums(rk_tile(out, part->first), out->shape.length, out->shape.channels,
                               (rk_loop){part->end - part->first, (ptrdiff_t)out->stride}, !part->fresh,
                               rk_plan_gradient(plan, part->index, offset));
}
