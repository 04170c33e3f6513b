/* A run of element-wise layers, and the pooling that follows them, as one pass: see kernels/map.h. A pooling
 * that the pass cannot take in reads its result from scratch memory, while that is still in the cache. */
#include "kernels/map.h"
#include "kernels/constants.h"
#include "kernels/window.h"
#include "net/cpu/operations.h"

#include <math.h>
#include <string.h>

enum { KEPT_BYTES = 8 << 20 }; /* more activations than this are sooner recomputed than fetched */

typedef struct {
    rk_site site;
    rk_map map;
    const rk_layer *conv, *norm;
    rk_buffer *activations; /* may be NULL */
    rk_windows windows;     /* of a separate pooling; else of width 0 */
    bool pools_only;
    rk_buffer *winners; /* NULL unless a maximum needs its gradient */
    /* The rest serves batch norm. */
    rk_buffer *pooled;
    double *sums; /* [block][channel][2] */
    size_t sums_stride;
    float *means, *gains; /* the gain is the inverse deviation */
    float *scales, *shifts, *constants, *slopes;
} map_operation;

static rk_activation activation_of(rk_layer_kind kind) {
    static const rk_activation activations[RK_N_LAYER_KINDS] = {[RK_LAYER_SELU] = RK_SELU,
                                                                [RK_LAYER_RELU] = RK_RELU,
                                                                [RK_LAYER_TANH] = RK_TANH,
                                                                [RK_LAYER_SIGMOID] = RK_SIGMOID};
    return activations[kind];
}

/* Takes as many of the layers as fit the pattern, and returns their number. */
static size_t match(const rk_layer *layers, size_t n_layers, bool input_gradient, map_operation *op) {
    const rk_layer *at = layers, *end = layers + n_layers;
    if (at->kind == RK_LAYER_CONV && at->width == 1 && at->stride == 1 && at->in.channels == 1 &&
        !input_gradient)
        op->conv = at++;
    op->map = (rk_map){layers->in.length, op->conv ? layers->units : layers->in.channels, 1};
    if (at < end && activation_of(at->kind) != RK_LINEAR)
        op->map.activation = activation_of(at++->kind);
    if (at < end && at->kind == RK_LAYER_BN)
        op->norm = at++;
    if (at == end || (at->kind != RK_LAYER_AVGPOOL && at->kind != RK_LAYER_MAXPOOL))
        return (size_t)(at - layers);
    if (at->kind == RK_LAYER_AVGPOOL && at->stride == at->width)
        op->map.pool = at->width;
    else
        op->windows = (rk_windows){at->in.length, at->out.length, at->in.channels,
                                   at->width,     at->stride,     at->kind == RK_LAYER_MAXPOOL};
    op->pools_only = op->windows.width && at == layers;
    return (size_t)(at + 1 - layers);
}

static rk_offer offer(const rk_request *request) {
    map_operation op = {0};
    size_t n_layers = match(request->layer, request->n_left, request->input_gradient, &op);
    double each = (op.map.activation == RK_LINEAR ? 1 : 6) * (op.conv ? 2 : 1) + (op.norm ? 4 : 0) +
                  (op.windows.width ? 4 : 0);
    return (rk_offer){n_layers, each * (double)(op.map.length * op.map.n_channels)};
}

static double *block_sums(const map_operation *op, const rk_part *part) {
    double *sums = op->sums + part->index * op->sums_stride;
    if (part->fresh)
        memset(sums, 0, 2 * op->map.n_channels * sizeof *sums);
    return sums;
}

static double total(const map_operation *op, const rk_plan *plan, size_t at) {
    double sum = 0;
    for (size_t block = 0; block < plan->batch.n_blocks; block++)
        sum += op->sums[block * op->sums_stride + at];
    return sum;
}

static size_t sums_floats(const map_operation *op, const rk_plan *plan) {
    return 4 * op->map.n_channels * plan->lanes;
}

/* With a separate pooling, the result's `pooled` is that pooling's input. */
static rk_map_tile tile_of(const map_operation *op, const rk_part *part, size_t tile,
                           const rk_buffer *pooled) {
    const rk_plan *plan = part->plan;
    bool kept = op->activations && (plan->batch.training || !plan->trains);
    float *x = rk_tile(op->site.in, tile),
          *between = op->pools_only ? x : part->scratch + sums_floats(op, plan);
    return (rk_map_tile){x, kept ? rk_tile(op->activations, tile) : NULL,
                         op->windows.width ? between : rk_tile(pooled, tile), rk_plan_live(plan, tile)};
}

static float *winners_of(const map_operation *op, size_t tile) {
    return op->winners ? rk_tile(op->winners, tile) : NULL;
}

static void forward(void *operation, const rk_part *part) {
    const map_operation *op = operation;
    double *sums = op->norm && part->plan->batch.training ? block_sums(op, part) : NULL;
    for (size_t tile = part->first; tile < part->end; tile++) {
        rk_map_tile arrays = tile_of(op, part, tile, op->pooled);
        if (!op->pools_only)
            rk_map_kernels_get()->forward(&op->map, &arrays, sums, part->scratch);
        if (op->windows.width)
            rk_window_kernels_get()->forward(&op->windows, arrays.pooled, rk_tile(op->pooled, tile),
                                             winners_of(op, tile));
    }
}

static void set_scale(map_operation *op, const float *parameters, size_t c, double mean, double variance) {
    double gain = 1 / sqrt(variance + RK_BN_EPSILON), scale = parameters[op->norm->kernel + c] * gain;
    op->means[c] = (float)mean;
    op->gains[c] = (float)gain;
    op->scales[c] = (float)scale;
    op->shifts[c] = (float)(parameters[op->norm->bias + c] - mean * scale);
}

static void use_moving_statistics(void *operation, const rk_part *part) {
    map_operation *op = operation;
    const float *parameters = part->plan->net->parameters, *moving = parameters + op->norm->moving;
    for (size_t c = 0; c < op->map.n_channels && !part->plan->batch.training; c++)
        set_scale(op, parameters, c, moving[c], moving[op->map.n_channels + c]);
}

static void use_batch_statistics(void *operation, const rk_part *part) {
    map_operation *op = operation;
    const rk_plan *plan = part->plan;
    float *means = plan->net->parameters + op->norm->moving, *variances = means + op->map.n_channels;
    double share = 1 / (double)(plan->batch.n_traces * op->map.length);
    for (size_t c = 0; c < op->map.n_channels; c++) {
        double mean = total(op, plan, 2 * c) * share,
               variance = total(op, plan, 2 * c + 1) * share - mean * mean;
        variance = variance < 0 ? 0 : variance;
        set_scale(op, plan->net->parameters, c, mean, variance);
        means[c] += (1 - RK_BN_MOMENTUM) * ((float)mean - means[c]);
        variances[c] += (1 - RK_BN_MOMENTUM) * ((float)variance - variances[c]);
    }
}

static void normalise(void *operation, const rk_part *part) {
    const map_operation *op = operation;
    for (size_t tile = part->first; tile < part->end; tile++)
        rk_map_kernels_get()->normalise(rk_tile(op->pooled, tile), op->pooled->shape.length,
                                        op->map.n_channels, op->scales, op->shifts,
                                        rk_tile(op->site.out, tile));
}

static void correlate(void *operation, const rk_part *part) {
    const map_operation *op = operation;
    double *sums = block_sums(op, part);
    for (size_t tile = part->first; tile < part->end; tile++)
        rk_map_kernels_get()->correlate(rk_tile(op->pooled, tile), rk_tile(op->site.out, tile),
                                        op->pooled->shape.length, op->map.n_channels, op->means, sums,
                                        part->scratch);
}

/* The gradients of gamma and beta, and the part of each activation's gradient that passes through the batch's
 * mean and variance. */
static void differentiate_statistics(void *operation, const rk_part *part) {
    map_operation *op = operation;
    const rk_plan *plan = part->plan;
    double share = 1 / (double)(plan->batch.n_traces * op->map.length);
    for (size_t c = 0; c < op->map.n_channels; c++) {
        double by_beta = total(op, plan, 2 * c), by_gamma = total(op, plan, 2 * c + 1) * op->gains[c];
        double slope = -op->scales[c] * by_gamma * op->gains[c] * share;
        *rk_plan_gradient(plan, 0, op->norm->kernel + c) = (float)by_gamma;
        *rk_plan_gradient(plan, 0, op->norm->bias + c) = (float)by_beta;
        op->slopes[c] = (float)slope;
        op->constants[c] = (float)(-op->scales[c] * by_beta * share - slope * op->means[c]);
    }
}

static void backward(void *operation, const rk_part *part) {
    const map_operation *op = operation;
    const rk_plan *plan = part->plan;
    rk_norm_gradient norm = {op->scales, op->constants, op->slopes};
    float *gradient = op->conv ? rk_plan_gradient(plan, part->index, op->conv->kernel) : NULL;
    for (size_t tile = part->first; tile < part->end; tile++) {
        rk_map_tile arrays = tile_of(op, part, tile, op->site.out);
        if (op->windows.width)
            rk_window_kernels_get()->backward(&op->windows, rk_tile(op->site.out, tile), winners_of(op, tile),
                                              arrays.pooled);
        if (!op->pools_only)
            rk_map_kernels_get()->backward(&op->map, &arrays, op->norm ? &norm : NULL,
                                           !part->fresh || tile > part->first, gradient, part->scratch);
    }
}

static void build_norm(rk_plan *plan, map_operation *op) {
    size_t n_channels = op->map.n_channels;
    op->pooled = rk_plan_buffer(plan, op->site.out->shape);
    op->windows.signs = plan->net->parameters + op->norm->kernel;
    op->sums_stride = rk_round_up(2 * n_channels, RK_ALIGNMENT / sizeof(double));
    op->sums = RK_NEW(&plan->arena, double, plan->n_blocks * op->sums_stride);
    float **arrays[] = {&op->means, &op->gains, &op->scales, &op->shifts, &op->constants, &op->slopes};
    for (size_t i = 0; i < RK_COUNT(arrays); i++)
        *arrays[i] = RK_NEW(&plan->arena, float, n_channels);

    rk_plan_add(&plan->prepare, (rk_stage){use_moving_statistics, op, RK_SERIAL});
    rk_plan_add(&plan->forward, (rk_stage){use_batch_statistics, op, RK_SERIAL, .training_only = true});
    rk_plan_add(&plan->forward, (rk_stage){normalise, op});
    rk_stage stages[] = {{correlate, op, .training_only = true},
                         {differentiate_statistics, op, RK_SERIAL, .training_only = true}};
    rk_plan_add_backward(plan, stages, RK_COUNT(stages));
    rk_plan_update_later(plan, op->norm->kernel, 2 * n_channels, 1);
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    map_operation *op = RK_NEW(&plan->arena, map_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    *op = (map_operation){*site, .pooled = site->out};
    match(site->layer, site->n_layers, site->input_gradient, op);
    size_t between =
        op->windows.width && !op->pools_only ? op->map.length * op->map.n_channels * plan->lanes : 0;
    rk_plan_need_scratch(plan, sums_floats(op, plan) + between);
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    if (op->conv) {
        op->map.weights = plan->net->parameters + op->conv->kernel;
        op->map.biases = plan->net->parameters + op->conv->bias;
        rk_plan_update_later(plan, op->conv->kernel, 2 * op->map.n_channels, 0);
    }
    if (!op->conv && site->input_gradient)
        op->activations = site->in;
    if (op->conv && plan->trains &&
        op->map.length * op->map.n_channels * plan->n_tiles * plan->lanes * sizeof(float) <= KEPT_BYTES)
        op->activations = rk_plan_buffer(plan, op->conv->out);
    if (op->conv || site->input_gradient) {
        op->winners = op->windows.maximum ? rk_plan_buffer(plan, site->out->shape) : NULL;
        rk_plan_add_backward(plan, &(rk_stage){backward, op}, 1);
    }
    if (op->norm)
        build_norm(plan, op);
    return RK_OK;
}

const rk_operation rk_map_operation = {offer, build};
