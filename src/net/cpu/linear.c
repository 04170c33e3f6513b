/* Convolutions and dense layers as direct matrix products. A dense layer is a convolution with one output
 * position, whose products then run across tiles instead of across positions. */
#include "net/cpu/operations.h"

typedef struct {
    rk_site site;
    ptrdiff_t lanes, units;
    ptrdiff_t n_inputs;       /* that an output position sees */
    ptrdiff_t x_step, y_step; /* floats from one position to the next */
} linear_operation;

static size_t count_inputs(const rk_layer *layer) {
    return (layer->kind == RK_LAYER_CONV ? layer->width : layer->in.length) * layer->in.channels;
}

static rk_offer offer(const rk_request *request) {
    const rk_layer *layer = request->layer;
    if (layer->kind != RK_LAYER_CONV && layer->kind != RK_LAYER_DENSE)
        return (rk_offer){0};
    size_t n_weights = count_inputs(layer) * layer->units;
    return (rk_offer){
        1, (request->input_gradient ? 1.65 : 1.1) * (double)n_weights * (double)layer->out.length, n_weights};
}

static const float *first_input(const linear_operation *op, size_t tile) {
    return rk_tile(op->site.in, tile) - (ptrdiff_t)op->site.layer->pad * op->x_step;
}

static void forward(void *operation, const rk_part *part) {
    const linear_operation *op = operation;
    const rk_layer *layer = op->site.layer;
    const float *parameters = part->plan->net->parameters;
    bool across_tiles = layer->out.length == 1;
    size_t n_tiles = across_tiles ? part->end - part->first : 1;
    for (size_t tile = part->first; tile < part->end; tile += n_tiles)
        part->plan->matrix->gemm(&(rk_gemm){
            layer->units, n_tiles * layer->out.length * part->plan->lanes, parameters + layer->kernel,
            first_input(op, tile), rk_tile(op->site.out, tile), .a_row = 1,
            .b_vector = across_tiles ? (ptrdiff_t)op->site.in->stride : (ptrdiff_t)layer->stride * op->x_step,
            .c_row = op->lanes, .c_vector = across_tiles ? (ptrdiff_t)op->site.out->stride : op->y_step,
            .inner = {(size_t)op->n_inputs, op->units, op->lanes}, .outer = {1}, parameters + layer->bias});
}

static void kernel_gradient(void *operation, const rk_part *part) {
    const linear_operation *op = operation;
    const rk_layer *layer = op->site.layer;
    rk_kernel_gradient job = {
        first_input(op, part->first),
        rk_tile(op->site.out, part->first),
        (size_t)op->n_inputs,
        layer->units,
        .positions = {layer->out.length, (ptrdiff_t)layer->stride * op->x_step, op->y_step},
        .tiles = {part->end - part->first, (ptrdiff_t)op->site.in->stride, (ptrdiff_t)op->site.out->stride},
        rk_plan_live(part->plan, part->first),
        rk_plan_gradient(part->plan, part->index, layer->kernel),
        layer->units,
        !part->fresh};
    rk_kernel_gradient_run(part->plan, &job, part->scratch);
    rk_bias_gradient(part, op->site.out, layer->bias);
}

static void dense_input_gradient(void *operation, const rk_part *part) {
    const linear_operation *op = operation;
    const rk_plan *plan = part->plan;
    plan->matrix->gemm(&(rk_gemm){(size_t)op->n_inputs, (part->end - part->first) * plan->lanes,
                                  plan->net->parameters + op->site.layer->kernel,
                                  rk_tile(op->site.out, part->first), rk_tile(op->site.in, part->first),
                                  .a_row = op->units, .b_vector = (ptrdiff_t)op->site.out->stride,
                                  .c_row = op->lanes, .c_vector = (ptrdiff_t)op->site.in->stride,
                                  .inner = {(size_t)op->units, 1, op->lanes}, .outer = {1}});
}

/* Input position p gathers from the taps k with p + pad = stride * output + k. Positions that are a stride
 * apart have the same taps, and form one product. */
static void conv_input_gradient(void *operation, const rk_part *part) {
    const linear_operation *op = operation;
    const rk_layer *layer = op->site.layer;
    const rk_plan *plan = part->plan;
    ptrdiff_t tap_size = (ptrdiff_t)layer->in.channels * op->units, stride = (ptrdiff_t)layer->stride;
    for (size_t tile = part->first; tile < part->end; tile++) {
        for (size_t p = 0; p < rk_min(layer->stride, layer->in.length); p++) {
            size_t tap = (p + layer->pad) % layer->stride, output = (p + layer->pad) / layer->stride;
            size_t n_taps = tap < layer->width ? rk_ceil_div(layer->width - tap, layer->stride) : 0;
            plan->matrix->gemm(
                &(rk_gemm){layer->in.channels, rk_ceil_div(layer->in.length - p, layer->stride) * plan->lanes,
                           plan->net->parameters + layer->kernel + (n_taps ? (ptrdiff_t)tap * tap_size : 0),
                           rk_tile(op->site.out, tile) + (ptrdiff_t)output * op->y_step,
                           rk_tile(op->site.in, tile) + (ptrdiff_t)p * op->x_step, .a_row = op->units,
                           .b_vector = op->y_step, .c_row = op->lanes, .c_vector = stride * op->x_step,
                           .inner = {(size_t)op->units, 1, op->lanes},
                           .outer = {n_taps, stride * tap_size, -op->y_step}});
        }
    }
}

static void add_margins(const rk_site *site) {
    const rk_layer *layer = site->layer;
    rk_buffer_reach(site->in, layer->pad,
                    (layer->out.length - 1) * layer->stride + layer->width - layer->pad);
    if (site->input_gradient)
        rk_buffer_reach(site->out, (layer->width - 1) / layer->stride,
                        (layer->in.length - 1 + layer->pad) / layer->stride + 1);
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    const rk_layer *layer = site->layer;
    linear_operation *op = RK_NEW(&plan->arena, linear_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    *op = (linear_operation){*site,
                             (ptrdiff_t)plan->lanes,
                             (ptrdiff_t)layer->units,
                             (ptrdiff_t)count_inputs(layer),
                             (ptrdiff_t)(layer->in.channels * plan->lanes),
                             (ptrdiff_t)(layer->units * plan->lanes)};
    if (layer->kind == RK_LAYER_CONV)
        add_margins(site);
    rk_plan_need_scratch(plan, rk_kernel_gradient_scratch(layer->units, plan->lanes));
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    rk_stage stages[] = {{kernel_gradient, op, .training_only = true},
                         {layer->kind == RK_LAYER_CONV ? conv_input_gradient : dense_input_gradient, op}};
    rk_plan_add_backward(plan, stages, site->input_gradient ? 2 : 1);
    rk_plan_update_later(plan, layer->kernel, (count_inputs(layer) + 1) * layer->units, 0);
    return RK_OK;
}

const rk_operation rk_linear_operation = {offer, build};
