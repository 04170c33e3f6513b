/* Large dense layers. Their weights outweigh a batch, so threads share out the weights instead of the traces:
 * each weight is read once a pass, and is updated while its gradient is still in the cache. */
#include "net/cpu/operations.h"

#include <string.h>

enum {
    LEAST_UNITS = 48,
    LEAST_WEIGHTS = 1 << 15,
    LEAST_FIXED_WEIGHTS = 1 << 18, /* with no gradient, fewer are not worth the barriers */
    DEPTH = 256,                   /* inputs of a forward product */
    MAX_COLUMNS = 96,              /* units of a forward task */
    MAX_ROWS = 48                  /* inputs of a backward task */
};

typedef struct {
    rk_site site;
    size_t n_inputs, units;
    size_t n_forward_tasks, n_backward_tasks;
    size_t width;      /* of a row of `transposed` */
    float *transposed; /* [trace][width] the output gradient */
} wide_operation;

static rk_offer offer(const rk_request *request) {
    const rk_layer *layer = request->layer;
    size_t n_weights = layer->in.length * layer->in.channels * layer->units;
    bool applies = layer->kind == RK_LAYER_DENSE && layer->units >= LEAST_UNITS &&
                   n_weights >= (request->trains ? LEAST_WEIGHTS : LEAST_FIXED_WEIGHTS);
    return (rk_offer){applies, (request->input_gradient ? 1.6 : 1.05) * (double)n_weights};
}

/* Task `index` of `n_tasks` takes a stretch of `count`, cut at multiples of `grain`. */
static size_t boundary(size_t count, size_t grain, size_t index, size_t n_tasks) {
    return rk_min(count, rk_ceil_div(count, grain) * index / n_tasks * grain);
}

static void forward(void *operation, const rk_part *part) {
    const wide_operation *op = operation;
    const rk_plan *plan = part->plan;
    const rk_buffer *in = op->site.in, *out = op->site.out;
    size_t first = boundary(op->units, 4, part->index, op->n_forward_tasks);
    size_t count = boundary(op->units, 4, part->index + 1, op->n_forward_tasks) - first;
    const float *kernel = plan->net->parameters + op->site.layer->kernel + first;
    for (size_t k = 0; k < op->n_inputs; k += DEPTH) {
        /* Packed, as the rows of the kernel lie far apart and may all fall in one cache set. */
        size_t depth = rk_min(DEPTH, op->n_inputs - k);
        for (size_t i = 0; i < depth; i++)
            memcpy(part->scratch + i * count, kernel + (k + i) * op->units, count * sizeof(float));
        plan->matrix->gemm(
            &(rk_gemm){count, part->end * plan->lanes, part->scratch, in->data + k * plan->lanes,
                       out->data + first * plan->lanes, .a_row = 1, .b_vector = (ptrdiff_t)in->stride,
                       .c_row = (ptrdiff_t)plan->lanes, .c_vector = (ptrdiff_t)out->stride,
                       .inner = {depth, (ptrdiff_t)count, (ptrdiff_t)plan->lanes}, .outer = {1},
                       k ? NULL : plan->net->parameters + op->site.layer->bias + first, k > 0});
    }
}

static void transpose(void *operation, const rk_part *part) {
    const wide_operation *op = operation;
    const rk_plan *plan = part->plan;
    for (size_t tile = part->first; tile < part->end; tile++)
        plan->matrix->to_rows(rk_tile(op->site.out, tile), op->units,
                              op->transposed + tile * plan->lanes * op->width, op->width, plan->lanes);
    rk_bias_gradient(part, op->site.out, op->site.layer->bias);
}

static void kernel_gradient(const wide_operation *op, const rk_plan *plan, size_t first, size_t count,
                            float *gradient) {
    ptrdiff_t lanes = (ptrdiff_t)plan->lanes, width = (ptrdiff_t)op->width,
              stride = (ptrdiff_t)op->site.in->stride;
    size_t n_whole = plan->batch.n_traces / plan->lanes, n_rest = plan->batch.n_traces % plan->lanes;
    size_t offset = op->site.layer->kernel + first * op->units, size = count * op->units;
    rk_gemm product = {count,
                       op->units,
                       op->site.in->data + first * plan->lanes,
                       op->transposed,
                       gradient,
                       .a_row = lanes,
                       .b_vector = lanes,
                       .c_row = (ptrdiff_t)op->units,
                       .c_vector = lanes,
                       .inner = {plan->lanes, 1, width},
                       .outer = {n_whole, stride, lanes * width},
                       .ahead = {{plan->net->parameters + offset, size},
                                 {plan->first_moments + offset, size},
                                 {plan->second_moments + offset, size}}};
    plan->matrix->gemm(&product);
    if (n_rest == 0)
        return;
    product.a += (ptrdiff_t)n_whole * stride;
    product.b += (ptrdiff_t)n_whole * lanes * width;
    product.inner.count = n_rest;
    product.outer.count = 1;
    product.accumulate = true;
    product.ahead[0].start = NULL;
    plan->matrix->gemm(&product);
}

/* A task owns some inputs: their rows of the kernel, and their gradient. */
static void backward(void *operation, const rk_part *part) {
    const wide_operation *op = operation;
    const rk_plan *plan = part->plan;
    const rk_buffer *in = op->site.in, *out = op->site.out;
    size_t first = boundary(op->n_inputs, 2, part->index, op->n_backward_tasks);
    size_t count = boundary(op->n_inputs, 2, part->index + 1, op->n_backward_tasks) - first;
    size_t offset = op->site.layer->kernel + first * op->units;
    if (plan->batch.training)
        kernel_gradient(op, plan, first, count, part->scratch);
    for (size_t k = 0; op->site.input_gradient && k < op->units; k += DEPTH)
        plan->matrix->gemm(&(rk_gemm){count, part->end * plan->lanes, plan->net->parameters + offset + k,
                                      out->data + k * plan->lanes, in->data + first * plan->lanes,
                                      .a_row = (ptrdiff_t)op->units, .b_vector = (ptrdiff_t)out->stride,
                                      .c_row = (ptrdiff_t)plan->lanes, .c_vector = (ptrdiff_t)in->stride,
                                      .inner = {rk_min(DEPTH, op->units - k), 1, (ptrdiff_t)plan->lanes},
                                      .outer = {1}, .accumulate = k > 0});
    if (plan->batch.training)
        rk_plan_update(plan, offset, count * op->units, (rk_parts){part->scratch, 1});
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    const rk_layer *layer = site->layer;
    wide_operation *op = RK_NEW(&plan->arena, wide_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    *op = (wide_operation){*site, layer->in.length * layer->in.channels, layer->units};
    op->n_forward_tasks = rk_round_up(rk_ceil_div(op->units, MAX_COLUMNS - 4), 2);
    op->n_backward_tasks =
        rk_min(rk_round_up(rk_ceil_div(op->n_inputs, MAX_ROWS - 2), 2), rk_ceil_div(op->n_inputs, 2));
    rk_plan_need_scratch(plan, DEPTH * MAX_COLUMNS);
    if (plan->trains) {
        op->width = rk_round_up(op->units, RK_MAX_LANES) | RK_MAX_LANES;
        op->transposed = RK_NEW(&plan->arena, float, plan->n_tiles * plan->lanes * op->width);
        rk_plan_need_scratch(plan, MAX_ROWS * op->units);
    }
    rk_plan_add(&plan->forward, (rk_stage){forward, op, RK_SPLIT, op->n_forward_tasks});
    rk_stage stages[] = {{transpose, op, .training_only = true},
                         {backward, op, RK_SPLIT, op->n_backward_tasks}};
    rk_plan_add_backward(plan, stages, RK_COUNT(stages));
    rk_plan_update_later(plan, layer->bias, op->units, 0);
    return RK_OK;
}

const rk_operation rk_wide_operation = {offer, build};
