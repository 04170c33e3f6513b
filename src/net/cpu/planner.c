/* Chooses how to run each stretch of a network, by estimated cost. */
#include "net/cpu/operations.h"

static const rk_operation *const operations[] = {&rk_map_operation,  &rk_linear_operation,
                                                 &rk_wide_operation, &rk_spectral_operation,
                                                 &rk_tied_operation, &rk_xor_operation};

enum {
    MAX_BLOCKS = 16,
    LEAST_BLOCK_CYCLES = 12000, /* less is not worth a barrier */
    SMALL_CACHE = 2 << 20,
    LARGE_CACHE = 16 << 20
};

typedef struct {
    const rk_operation *operation;
    rk_offer offer;
    bool input_gradient;
} choice;

/* The operation that fuses the most layers, and among those the cheapest. */
static choice choose(const rk_request *request) {
    choice best = {operations[0], operations[0]->offer(request), request->input_gradient};
    for (size_t i = 1; i < RK_COUNT(operations); i++) {
        rk_offer offer = operations[i]->offer(request);
        if (offer.n_layers > best.offer.n_layers ||
            (offer.n_layers == best.offer.n_layers && offer.cycles < best.offer.cycles))
            best = (choice){operations[i], offer, request->input_gradient};
    }
    return best;
}

static bool has_parameters(const rk_net *net, size_t n_layers) {
    return net->n_tensors > 0 && net->tensors[0].layer < n_layers;
}

/* More blocks let more threads work, but each adds a copy of the gradient to write and read. */
static void choose_blocks(rk_plan *plan, const choice *choices, size_t n_choices) {
    const rk_net *net = plan->net;
    double cycles = 4.0 * (double)net->n_samples + 16.0 * (double)net->n_outputs, sum_cycles = 0;
    for (size_t i = 0; i < n_choices; i++) {
        cycles += choices[i].offer.cycles;
        sum_cycles += 0.25 * (double)choices[i].offer.n_sums;
    }
    for (size_t n = 2; n <= rk_min(plan->n_tiles, MAX_BLOCKS); n *= 2) {
        double each = cycles * (double)plan->n_tiles / (double)n;
        if (n == 2 ? each >= LEAST_BLOCK_CYCLES : each >= 16 * LEAST_BLOCK_CYCLES && each >= 40 * sum_cycles)
            plan->n_blocks = n;
    }
}

/* Dense layers want several tiles to share each pass over their weights. As many go together as nearly fit
 * the second-level cache; or the third, if the weights are a fair part of the traffic. */
static void choose_chunk(rk_plan *plan) {
    size_t floats = 0, most = 4 * RK_MAX_LANES / plan->lanes, weights = 0;
    for (const rk_buffer *buffer = plan->buffers; buffer; buffer = buffer->next)
        floats += buffer->shape.length * buffer->shape.channels * plan->lanes;
    for (size_t i = 0; i < plan->n_ranges; i++)
        weights += plan->ranges[i].count;
    size_t room = (8 * weights > floats ? LARGE_CACHE : SMALL_CACHE) / sizeof(float);
    plan->chunk = rk_max(1, rk_min(most, room / rk_max(floats, 1)));
}

rk_status rk_plan_layers(rk_plan *plan, rk_buffer *input, bool input_gradient, rk_buffer **output) {
    const rk_net *net = plan->net;
    choice choices[RK_MAX_LAYERS];
    size_t n_choices = 0;
    for (size_t at = 0; at < net->n_layers; at += choices[n_choices++].offer.n_layers)
        choices[n_choices] =
            choose(&(rk_request){net->layers + at, net->n_layers - at, plan->lanes, plan->n_tiles,
                                 input_gradient || (plan->trains && has_parameters(net, at)), plan->trains});
    if (plan->trains)
        choose_blocks(plan, choices, n_choices);
    else /* nothing is summed over traces */
        plan->n_blocks = rk_min(plan->n_tiles, 2 * rk_pool_size(plan->pool));

    rk_site site = {net->layers, .out = input};
    for (size_t i = 0; i < n_choices; i++) {
        site = (rk_site){site.layer + site.n_layers, choices[i].offer.n_layers, site.out, NULL,
                         choices[i].input_gradient};
        site.out = rk_plan_buffer(plan, site.layer[site.n_layers - 1].out);
        RK_TRY(rk_arena_check(&plan->arena));
        RK_TRY(choices[i].operation->build(plan, &site));
    }
    choose_chunk(plan);
    *output = site.out;
    return RK_OK;
}
