#include "net/net.h"
#include "net/layer.h"

#include <stdio.h>
#include <string.h>

static rk_shape last_shape(const rk_net *net) {
    return net->n_layers ? net->layers[net->n_layers - 1].out : (rk_shape){net->n_samples, 1};
}

static rk_status append(rk_net *net, const char *text, size_t length) {
    if (net->n_layers == RK_MAX_LAYERS)
        return RK_FAIL(RK_ERROR_USAGE, "the network has over %d layers, which is the limit", RK_MAX_LAYERS);
    rk_layer *layer = &net->layers[net->n_layers];
    RK_TRY(rk_layer_parse(text, length, last_shape(net), layer));
    char *end = strchr(net->text, '\0');
    if (net->n_layers++)
        *end++ = ',';
    rk_layer_spell(layer, end);
    return RK_OK;
}

static bool ends_tied(const rk_net *net) {
    rk_layer_kind kind = net->n_layers ? net->layers[net->n_layers - 1].kind : RK_LAYER_DENSE;
    return kind == RK_LAYER_BITS || kind == RK_LAYER_WEIGHT || kind == RK_LAYER_XOR;
}

static rk_status parse(rk_net *net, const char *list, size_t n_outputs) {
    for (list += strspn(list, ", \t\r\n"); *list; list += strspn(list, ", \t\r\n")) {
        size_t length = strcspn(list, ",");
        RK_TRY(append(net, list, length));
        list += length;
    }
    if (n_outputs && !ends_tied(net)) {
        char output[RK_LAYER_TEXT];
        RK_TRY(append(net, output, (size_t)snprintf(output, sizeof output, "dense:%zu", n_outputs)));
    }
    if (net->n_layers == 0)
        return RK_FAIL(RK_ERROR_USAGE, "the network has no layers");
    net->n_outputs = last_shape(net).length * last_shape(net).channels;
    if (n_outputs && net->n_outputs != n_outputs)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "the layers end in %zu scores, but %zu are needed; a tied output takes one group of RANK "
            "inputs, as in dense:2,bits:2, and --leakage id",
            net->n_outputs, n_outputs);
    return RK_OK;
}

/* Lays out the trained arrays of every layer, or else the statistics. */
static rk_status place(rk_net *net, bool trained) {
    for (size_t i = 0; i < net->n_tensors; i++) {
        rk_tensor *tensor = &net->tensors[i];
        size_t role = 0;
        while (role < i && tensor[-1 - (ptrdiff_t)role].layer == tensor->layer)
            role++;
        if ((role < 2) != trained)
            continue;
        if (tensor->size > RK_MAX_PARAMETERS - net->n_parameters)
            return RK_FAIL(RK_ERROR_USAGE,
                           "the network has over %d parameters, which is the limit; pool more or "
                           "narrow the --window",
                           RK_MAX_PARAMETERS);
        rk_layer *layer = &net->layers[tensor->layer];
        if (role < 3)
            *(role == 0 ? &layer->kernel : role == 1 ? &layer->bias : &layer->moving) = net->n_parameters;
        tensor->offset = net->n_parameters;
        net->n_parameters += tensor->size;
    }
    return RK_OK;
}

static rk_status build(rk_net *net, const char *list, size_t n_outputs) {
    if (net->n_samples == 0 || net->n_samples > RK_MAX_PARAMETERS)
        return RK_FAIL(RK_ERROR_USAGE, "a network takes 1 to %d samples, not %zu", RK_MAX_PARAMETERS,
                       net->n_samples);
    net->layers = RK_NEW(&net->arena, rk_layer, RK_MAX_LAYERS);
    net->text = RK_NEW(&net->arena, char, RK_MAX_LAYERS *RK_LAYER_TEXT);
    RK_TRY(rk_arena_check(&net->arena));
    RK_TRY(parse(net, list, n_outputs));

    net->tensors = RK_NEW(&net->arena, rk_tensor, net->n_layers * RK_LAYER_TENSORS);
    RK_TRY(rk_arena_check(&net->arena));
    for (size_t i = 0; i < net->n_layers; i++)
        net->n_tensors += rk_layer_tensors(&net->layers[i], i, net->tensors + net->n_tensors);
    RK_TRY(place(net, true));
    net->n_trainable = net->n_parameters;
    RK_TRY(place(net, false));
    net->parameters = RK_NEW(&net->arena, float, net->n_parameters);
    return rk_arena_check(&net->arena);
}

rk_status rk_net_create(const char *layers, size_t n_samples, size_t n_outputs, rk_net **net) {
    rk_net *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->n_samples = n_samples;
    rk_status status = build(made, layers, n_outputs);
    if (status == RK_OK)
        *net = made;
    else
        rk_net_free(made);
    return status;
}

rk_status rk_net_clone(const rk_net *net, rk_net **clone) {
    RK_TRY(rk_net_create(net->text, net->n_samples, 0, clone));
    memcpy((*clone)->parameters, net->parameters, net->n_parameters * sizeof(float));
    return RK_OK;
}

void rk_net_free(rk_net *net) {
    if (net)
        rk_arena_free(&net->arena);
}
