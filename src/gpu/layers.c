/* How each layer becomes terms. */
#include "base/text.h"
#include "gpu/terms.h"
#include "net/layer.h"

enum {
    NARROW = 4,    /* the most weights to an output of a convolution that is not stored */
    CHEAP_COST = 8 /* of a term that may be computed several times */
};

static size_t flat(rk_shape shape) { return shape.length * shape.channels; }

static rk_term stored(rk_gpu_plan *plan, rk_term term, rk_shape shape) {
    return rk_term_store(plan, term, rk_each(shape.length), shape.channels);
}

static rk_term cheap(rk_gpu_plan *plan, rk_term term, rk_shape shape) {
    return plan->terms[term].cost <= CHEAP_COST ? term : stored(plan, term, shape);
}

/* The input, stored and read with another number of columns. */
static rk_term input_as(rk_gpu_plan *plan, rk_gpu_node *node, size_t n_columns) {
    node->input = stored(plan, node->input, node->layer->in);
    return rk_term_view(plan, node->input, 0, n_columns);
}

/* A dense layer is a convolution over a single position. */
static rk_layer as_convolution(const rk_layer *layer) {
    rk_layer conv = *layer;
    if (layer->kind == RK_LAYER_DENSE) {
        conv.in = (rk_shape){1, flat(layer->in)};
        conv.width = conv.stride = 1;
    }
    return conv;
}

/* `conv` gives the geometry; `source` is an array of its input's shape. */
static rk_term window(rk_gpu_plan *plan, const char *kind, rk_term source, rk_layer conv) {
    bool padded = conv.pad || (conv.out.length - 1) * conv.stride + conv.width > conv.in.length;
    return rk_term_define(
        plan, "%s SOURCE=f%d SOURCE_LENGTH=%zuU CHANNELS=%zu LENGTH=%zuU STRIDE=%zuU PAD=%zu PADDED=%d", kind,
        rk_term_view(plan, source, 0, flat(conv.in)), conv.in.length, conv.in.channels, conv.out.length,
        conv.stride, conv.pad, padded);
}

static rk_term linear_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    rk_layer conv = as_convolution(node->layer);
    size_t depth = conv.width * conv.in.channels;
    node->input = stored(plan, node->input, node->layer->in);
    rk_term windows = window(plan, "window", node->input, conv);
    rk_term kernel = rk_term_at(plan, conv.kernel, conv.units),
            bias = rk_term_at(plan, conv.bias, conv.units);
    node->kept[0] = windows;
    node->kept[1] = kernel;
    if (depth <= NARROW)
        return rk_term_define(plan, "narrow_output WINDOW=f%d KERNEL_OF=f%d BIAS=f%d COUNT=%zu", windows,
                              kernel, bias, depth);
    return rk_term_multiply(plan, (rk_term_product){windows, kernel, bias, rk_each(conv.out.length),
                                                    rk_fixed(depth), conv.units});
}

/* The gradient by the input is a convolution too, with the kernel flipped. */
static rk_term linear_input_slope(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope, rk_term zero) {
    rk_layer conv = as_convolution(node->layer);
    rk_extent depth = rk_fixed(conv.width * conv.units);
    rk_term flipped = rk_term_define(plan, "flip KERNEL_OF=f%d WIDTH=%zuU CHANNELS=%zuU UNITS=%zuU",
                                     node->kept[1], conv.width, conv.in.channels, conv.units);
    flipped = rk_term_store(plan, flipped, depth, conv.in.channels);
    rk_layer reverse = {.in = conv.out,
                        .out = conv.in,
                        .width = conv.width,
                        .stride = conv.stride,
                        .pad = conv.width - 1 - conv.pad};
    rk_term windows = window(plan, conv.stride > 1 ? "spaced_window" : "window", slope, reverse);
    rk_term product = rk_term_multiply(
        plan, (rk_term_product){windows, flipped, zero, rk_each(conv.in.length), depth, conv.in.channels});
    return rk_term_view(plan, product, 0, node->layer->in.channels);
}

static rk_term linear_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    rk_layer conv = as_convolution(node->layer);
    size_t depth = conv.width * conv.in.channels, size = depth * conv.units;
    if (node->passes_back || depth > NARROW)
        slope = stored(plan, slope, conv.out);
    rk_term zero = rk_term_define(plan, "zero");
    rk_term left = rk_term_define(plan, "window_and_one WINDOW=f%d DEPTH=%zuU", node->kept[0], depth);
    rk_term gradient = rk_term_multiply(plan, (rk_term_product){left, slope, zero, rk_fixed(depth + 1),
                                                                rk_each(conv.out.length), conv.units});
    rk_term_optimise(plan, gradient, conv.kernel, size);
    rk_term_optimise(plan, rk_term_view(plan, gradient, size, conv.units), conv.bias, conv.units);
    return node->passes_back ? linear_input_slope(plan, node, slope, zero) : zero;
}

/* kernels/formulas.h names each activation's functions after it. */
static rk_term activation_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    char name[RK_LAYER_TEXT];
    rk_layer_spell(node->layer, name);
    return rk_term_define(plan, "activation INPUT=f%d FUNCTION=rk_%s", node->input, name);
}

static rk_term activation_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    char name[RK_LAYER_TEXT];
    rk_layer_spell(node->layer, name);
    return rk_term_define(plan, "activation_back SLOPE=f%d OUTPUT=f%d FUNCTION=rk_%s_slope", slope,
                          node->output, name);
}

static rk_term norm_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    const rk_layer *layer = node->layer;
    size_t channels = layer->in.channels;
    rk_term input = node->input = cheap(plan, node->input, layer->in);
    rk_term moving = rk_term_at(plan, layer->moving, channels), moments = moving;
    if (plan->program->trains) {
        const char *condition = plan->condition;
        plan->condition = RK_IF_TRAINING;
        moments = rk_term_define(plan, "norm_moments INPUT=f%d", input);
        moments = rk_term_sum(plan, moments, rk_each(layer->in.length), rk_fixed(channels));
        plan->condition = condition;
    }
    rk_term gamma = rk_term_at(plan, layer->kernel, channels), beta = rk_term_at(plan, layer->bias, channels);
    rk_term statistics =
        rk_term_define(plan, "norm_statistics INPUT=f%d MOMENTS=f%d MOVING=f%d GAMMA=f%d LENGTH=%zu", input,
                       moments, moving, gamma, layer->in.length);
    node->kept[0] = statistics = rk_term_store(plan, statistics, rk_fixed(4), channels);
    node->kept[1] = moving;
    return rk_term_define(plan, "norm_output INPUT=f%d STATISTICS=f%d BETA=f%d", input, statistics, beta);
}

static rk_term norm_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    const rk_layer *layer = node->layer;
    size_t channels = layer->in.channels;
    rk_term statistics = node->kept[0];
    char at[24];
    rk_format(at, sizeof at, "%zuU", layer->moving);
    rk_term moving = rk_term_define(plan, "norm_moving STATISTICS=f%d MOVING=f%d", statistics, node->kept[1]);
    rk_term_export(plan, moving, rk_fixed(2), channels, at, true);

    slope = cheap(plan, slope, layer->out);
    rk_term sums = rk_term_define(plan, "norm_gradients SLOPE=f%d INPUT=f%d STATISTICS=f%d", slope,
                                  node->input, statistics);
    sums = rk_term_sum(plan, sums, rk_each(layer->in.length), rk_fixed(channels));
    sums = rk_term_store(plan, sums, rk_fixed(2), channels);
    rk_term_optimise(plan, sums, layer->kernel, channels);
    rk_term_optimise(plan, rk_term_view(plan, sums, channels, channels), layer->bias, channels);
    return rk_term_define(plan, "norm_back SLOPE=f%d INPUT=f%d STATISTICS=f%d GRADIENTS=f%d LENGTH=%zu",
                          slope, node->input, statistics, sums, layer->in.length);
}

static rk_term pool(rk_gpu_plan *plan, const rk_gpu_node *node, bool place) {
    const rk_layer *layer = node->layer;
    return rk_term_define(plan, "%s INPUT=f%d IN_LENGTH=%zuU LENGTH=%zuU COUNT=%zu STRIDE=%zuU PLACE=%d",
                          layer->kind == RK_LAYER_MAXPOOL ? "maximum" : "average", node->input,
                          layer->in.length, layer->out.length, layer->width, layer->stride, place);
}

static rk_term pool_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    if (node->layer->width > node->layer->stride)
        node->input = stored(plan, node->input, node->layer->in);
    return pool(plan, node, false);
}

static rk_term pool_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    const rk_layer *layer = node->layer;
    rk_term share;
    slope = stored(plan, slope, layer->out);
    if (layer->kind == RK_LAYER_MAXPOOL) {
        rk_term places = stored(plan, pool(plan, node, true), layer->out);
        share = rk_term_define(plan, "maximum_share SLOPE=f%d PLACES=f%d", slope, places);
    } else {
        share = rk_term_define(plan, "average_share SLOPE=f%d WIDTH=%zu", slope, layer->width);
    }
    return rk_term_define(plan,
                          "pool_back SHARE=f%d IN_LENGTH=%zuU LENGTH=%zuU WIDTH=%zuU STRIDE=%zuU COUNT=%zu",
                          share, layer->in.length, layer->out.length, layer->width, layer->stride,
                          rk_ceil_div(layer->width, layer->stride));
}

static size_t count_bits(const rk_layer *layer) { return layer->kind == RK_LAYER_BITS ? 8 : 1; }

static rk_term tied_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    const rk_layer *layer = node->layer;
    rk_term kernel = rk_term_at(plan, layer->kernel, layer->units);
    rk_term centres = rk_term_define(plan, "tied_centre KERNEL_OF=f%d RANK=%zuU BITS=%zuU", kernel,
                                     layer->units, count_bits(layer));
    node->kept[0] = input_as(plan, node, flat(layer->in));
    node->kept[1] = rk_term_store(plan, centres, rk_fixed(flat(layer->in)), RK_N_VALUES);
    return rk_term_define(plan, "tied_output INPUT=f%d CENTRES=f%d GROUPS=%zuU COUNT=%zu", node->kept[0],
                          node->kept[1], layer->out.length, layer->units);
}

static rk_term tied_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    const rk_layer *layer = node->layer;
    size_t rank = layer->units, n_groups = layer->out.length, n_inputs = flat(layer->in);
    size_t n_weights = n_inputs * count_bits(layer);
    slope = stored(plan, slope, layer->out);
    rk_term sums =
        rk_term_define(plan, "tied_centre_slope SLOPE=f%d INPUT=f%d CENTRES=f%d GROUPS=%zuU RANK=%zuU", slope,
                       node->kept[0], node->kept[1], n_groups, rank);
    sums = rk_term_sum(plan, sums, rk_each(1), rk_fixed(n_inputs * RK_N_VALUES));
    sums = rk_term_define(plan, "tied_kernel_slope CENTRE_SLOPES=f%d RANK=%zuU BITS=%zuU", sums, rank,
                          count_bits(layer));
    sums = rk_term_sum(plan, sums, rk_fixed(RK_N_VALUES), rk_fixed(n_weights));
    rk_term_optimise(plan, sums, layer->kernel, n_weights);
    if (!node->passes_back)
        return slope;
    sums = rk_term_define(plan, "tied_input_slope SLOPE=f%d CENTRES=f%d GROUPS=%zuU RANK=%zuU", slope,
                          node->kept[1], n_groups, rank);
    sums = rk_term_sum(plan, sums, rk_fixed(RK_N_VALUES), rk_each(n_inputs));
    return rk_term_view(plan, sums, 0, layer->in.channels);
}

static rk_term xor_forward(rk_gpu_plan *plan, rk_gpu_node *node) {
    size_t n_pairs = flat(node->layer->in) / RK_N_VALUES / 2;
    rk_term scores = input_as(plan, node, RK_N_VALUES);
    rk_term log_sum = rk_term_log_sum(plan, scores, rk_each(2 * n_pairs), RK_N_VALUES);
    rk_term shares = rk_term_define(plan, "softmax TERM=f%d LOG_SUM=f%d", scores, log_sum);
    node->kept[0] = rk_term_store(plan, shares, rk_each(2 * n_pairs), RK_N_VALUES);
    rk_term chances = rk_term_define(plan, "xor_chance SHARES=f%d COUNT=%d", node->kept[0], RK_N_VALUES);
    node->kept[1] = rk_term_store(plan, chances, rk_each(n_pairs), RK_N_VALUES);
    return rk_term_define(plan, "xor_output CHANCES=f%d COUNT=%zu", node->kept[1], n_pairs);
}

static rk_term xor_backward(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope) {
    size_t n_pairs = flat(node->layer->in) / RK_N_VALUES / 2;
    slope = rk_term_define(plan, "xor_chance_slope SLOPE=f%d CHANCES=f%d PAIRS=%zuU", slope, node->kept[1],
                           n_pairs);
    slope = rk_term_store(plan, slope, rk_each(n_pairs), RK_N_VALUES);
    slope = rk_term_define(plan, "xor_back CHANCE_SLOPES=f%d SHARES=f%d CHANCES=f%d COUNT=%d", slope,
                           node->kept[0], node->kept[1], RK_N_VALUES);
    slope = rk_term_store(plan, slope, rk_each(2 * n_pairs), RK_N_VALUES);
    return rk_term_view(plan, slope, 0, node->layer->in.channels);
}

const rk_layer_planner rk_layer_planners[RK_N_LAYER_KINDS] = {
    [RK_LAYER_CONV] = {linear_forward, linear_backward},
    [RK_LAYER_DENSE] = {linear_forward, linear_backward},
    [RK_LAYER_BN] = {norm_forward, norm_backward},
    [RK_LAYER_AVGPOOL] = {pool_forward, pool_backward},
    [RK_LAYER_MAXPOOL] = {pool_forward, pool_backward},
    [RK_LAYER_SELU] = {activation_forward, activation_backward},
    [RK_LAYER_RELU] = {activation_forward, activation_backward},
    [RK_LAYER_TANH] = {activation_forward, activation_backward},
    [RK_LAYER_SIGMOID] = {activation_forward, activation_backward},
    [RK_LAYER_BITS] = {tied_forward, tied_backward},
    [RK_LAYER_WEIGHT] = {tied_forward, tied_backward},
    [RK_LAYER_XOR] = {xor_forward, xor_backward},
};
