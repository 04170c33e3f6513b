/* The first weights of a network. */
#include "base/random.h"
#include "base/text.h"
#include "net/net.h"

#include <math.h>
#include <string.h>

typedef double (*draw_fn)(rk_random *random, double fan_in, double fan_out);

static double within(rk_random *random, double limit) { return limit * (2 * rk_random_uniform(random) - 1); }

static double glorot_uniform(rk_random *random, double fan_in, double fan_out) {
    return within(random, sqrt(6 / (fan_in + fan_out)));
}

static double he_uniform(rk_random *random, double fan_in, double fan_out) {
    (void)fan_out;
    return glorot_uniform(random, fan_in, 0);
}

static double random_uniform(rk_random *random, double fan_in, double fan_out) {
    (void)fan_in, (void)fan_out;
    return within(random, 0.05);
}

static double random_normal(rk_random *random, double fan_in, double fan_out) {
    (void)fan_in, (void)fan_out;
    return 0.05 * rk_random_normal(random);
}

typedef struct {
    const char *name;
    draw_fn draw;
} initialiser_row;

static const initialiser_row initialisers[] = {{"he-uniform", he_uniform},
                                               {"glorot-uniform", glorot_uniform},
                                               {"random-uniform", random_uniform},
                                               {"random-normal", random_normal}};

static void fill(float *values, size_t count, float value) {
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

rk_status rk_net_initialise(rk_net *net, const char *initialiser, uint64_t seed) {
    const initialiser_row *row = RK_FIND(initialisers, initialiser);
    if (!row)
        return RK_FAIL(RK_ERROR_USAGE, "there is no initialiser '%s'", initialiser);
    memset(net->parameters, 0, net->n_parameters * sizeof(float));
    for (const rk_tensor *tensor = net->tensors; tensor < net->tensors + net->n_tensors; tensor++) {
        const rk_layer *layer = &net->layers[tensor->layer];
        float *values = net->parameters + tensor->offset;
        rk_random random = rk_random_stream(seed, "weights", tensor->layer);
        if (tensor->offset != layer->kernel)
            continue;
        if (layer->kind == RK_LAYER_BN) {
            fill(values, tensor->size, 1);
            fill(net->parameters + layer->moving + tensor->size, tensor->size, 1);
        } else if (layer->kind == RK_LAYER_BITS || layer->kind == RK_LAYER_WEIGHT) {
            /* The first direction of each group starts as the Hamming weight, the others near nothing. */
            for (size_t i = 0; i < tensor->size; i++)
                values[i] = (float)((i % layer->units == 0 ? 0.25 : 0) + within(&random, 0.05));
        } else {
            draw_fn draw = tensor->layer + 1 == net->n_layers ? glorot_uniform : row->draw;
            size_t fan_in = tensor->size / layer->units, fan_out = layer->units * rk_max(layer->width, 1);
            for (size_t i = 0; i < tensor->size; i++)
                values[i] = (float)draw(&random, (double)fan_in, (double)fan_out);
        }
    }
    return RK_OK;
}
