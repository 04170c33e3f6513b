#include "model/attribution.h"
#include "kernels/statistics.h"

#include <math.h>
#include <string.h>

enum { BATCH = 256 };

/* The member's network with its projection multiplied into the first layer, so that it reads the samples. */
static rk_status unfold(const rk_member *member, rk_arena *arena, rk_feed *feed, rk_net **net) {
    const rk_preprocessing *steps = &member->preprocessing;
    const rk_projection *projection = &steps->projection;
    const rk_layer *first = member->net->layers;
    size_t n_joined = rk_preprocess_n_joined(steps), n_features = projection->n_features,
           n_units = first->units;
    if (first->kind != RK_LAYER_DENSE || steps->scaling.gain || steps->scaling.per_trace)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "a network on projected features can be explained only if it starts with a dense layer");
    float *centre = RK_NEW(arena, float, n_joined), *gain = RK_NEW(arena, float, n_joined);
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_net_create(member->net->text, n_joined, 0, net));
    const float *own = member->net->parameters;
    for (size_t c = 0; c < projection->n_columns; c++) {
        size_t t = projection->columns[c];
        float *row = (*net)->parameters + t * n_units;
        centre[t] = projection->centre[c];
        gain[t] = 1;
        for (size_t k = 0; k < n_features; k++)
            rk_statistics_kernels_get()->scale_add(projection->matrix[c * n_features + k], own + k * n_units,
                                                   row, n_units, row);
    }
    memcpy((*net)->parameters + (*net)->layers->bias, own + first->bias,
           (member->net->n_parameters - first->bias) * sizeof *own);
    feed->centre = centre;
    feed->gain = gain;
    return RK_OK;
}

/* Each position of the dense layer's input stands for `stride` samples, from `first` on. */
static void stretch_weights(const rk_net *net, double *weights) {
    const rk_layer *layer = net->layers, *end = layer + net->n_layers;
    size_t stride = 1, first = 0;
    for (; layer < end && layer->kind != RK_LAYER_DENSE; layer++) {
        if (layer->width / 2 > layer->pad + layer->stride / 2)
            first += (layer->width / 2 - layer->pad - layer->stride / 2) * stride;
        stride = rk_min(rk_product(stride, rk_max(layer->stride, 1)), net->n_samples);
    }
    memset(weights, 0, net->n_samples * sizeof *weights);
    for (size_t position = 0; layer < end && position < layer->in.length; position++) {
        size_t count = layer->in.channels * layer->units, from = first + position * stride;
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += fabsf(net->parameters[layer->kernel + position * count + i]);
        for (size_t t = from; t < rk_min(from + stride, net->n_samples); t++)
            weights[t] = sum / (double)count;
    }
}

/* The ranking loss where the network was trained with it. Others that are taken over a whole batch give no
 * loss of one trace, so the likelihood stands in for them. */
static rk_status choose_loss(const rk_member *member, rk_loss *loss) {
    rk_options *recipe;
    RK_TRY(rk_options_create(&recipe));
    bool ranks = rk_options_suggest(recipe, member->recipe) == RK_OK && rk_options_is(recipe, "loss", "rkl");
    *loss = (rk_loss){member->net->n_outputs == 1 ? "cor"
                      : ranks                     ? "rkl"
                                                  : "nll",
                      rk_options_real(recipe, "alpha")};
    rk_options_free(recipe);
    return RK_OK;
}

static rk_status take_gradient(const rk_member *member, rk_net *net, const rk_feed *feed,
                               const rk_rivals *rivals, rk_pool *pool, double *gradient) {
    rk_engine_setup setup = {BATCH, .input_gradient = true, .pool = pool};
    rk_engine *engine;
    RK_TRY(choose_loss(member, &setup.loss));
    RK_TRY(rk_engine_create(net, &setup, &engine));
    rk_status status = rk_engine_saliency(engine, feed, rivals, gradient);
    rk_engine_free(engine);
    return status;
}

rk_status rk_member_attribute(const rk_member *member, const rk_feed *feed, const rk_rivals *rivals,
                              rk_pool *pool, double *gradient, double *weights) {
    rk_arena arena = {0};
    rk_feed inputs = *feed;
    rk_net *unfolded = NULL;
    rk_status status = member->preprocessing.projection.n_features
                           ? unfold(member, &arena, &inputs, &unfolded)
                           : rk_preprocess_finish(&member->preprocessing, &arena, pool, &inputs);
    if (status == RK_OK) {
        rk_net *net = unfolded ? unfolded : member->net;
        stretch_weights(net, weights);
        status = take_gradient(member, net, &inputs, rivals, pool, gradient);
    }
    rk_net_free(unfolded);
    rk_arena_free(&arena);
    return status;
}
