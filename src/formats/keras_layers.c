/* From a Keras configuration to our layers. Whatever would change the outputs and has no match is refused. */
#include "base/text.h"
#include "formats/keras.h"
#include "kernels/constants.h"
#include "net/layer.h"

#include <math.h>
#include <string.h>

typedef struct {
    rk_keras_place place;
    const json_t *config; /* NULL for a layer with no weights */
} origin;

typedef struct {
    char text[RK_MAX_LAYERS * RK_LAYER_TEXT];
    origin origins[RK_MAX_LAYERS];
    size_t n_layers, n_samples;
    rk_shape shape;
    bool is_flat; /* Keras sees one axis, not positions and channels */
    bool ends_in_softmax;
} chain;

static const char *text_of(const json_t *config, const char *name, const char *fallback) {
    const json_t *value = json_object_get(config, name);
    return !value ? fallback : json_is_string(value) ? json_string_value(value) : "a custom one";
}

/* A number, or a list of one. */
static double number_of(const json_t *config, const char *name, double fallback) {
    const json_t *value = json_object_get(config, name);
    value = json_array_size(value) == 1 ? json_array_get(value, 0) : value;
    return !value || json_is_null(value) ? fallback : json_is_number(value) ? json_number_value(value) : NAN;
}

static rk_status require(bool holds, const char *what) {
    return holds ? RK_OK : RK_FAIL(RK_ERROR_DATA, "%s is not supported", what);
}

RK_PRINTF(3) static rk_status add(chain *to, const json_t *weighted, const char *format, ...) {
    char word[RK_LAYER_TEXT];
    va_list arguments;
    va_start(arguments, format);
    rk_vformat(word, sizeof word, format, arguments);
    va_end(arguments);
    rk_layer layer;
    RK_TRY(require(!to->ends_in_softmax, "a layer after a softmax"));
    RK_TRY(require(to->n_layers < RK_MAX_LAYERS, "so long a chain"));
    RK_TRY(rk_layer_parse(word, strlen(word), to->shape, &layer));
    stpcpy(stpcpy(strchr(to->text, '\0'), to->n_layers ? "," : ""), word);
    to->origins[to->n_layers++].config = weighted;
    to->shape = layer.out;
    return RK_OK;
}

static rk_status add_softmax(chain *to, const json_t *config) {
    RK_TRY(require(!to->ends_in_softmax && (to->is_flat || to->shape.length == 1) &&
                       number_of(config, "axis", -1) == -1,
                   "a softmax over a part of the outputs"));
    to->ends_in_softmax = true;
    return RK_OK;
}

static rk_status add_activation(chain *to, const json_t *config) {
    static const char *const ours[] = {"selu", "relu", "tanh", "sigmoid"};
    const char *name = text_of(config, "activation", "linear");
    if (strcmp(name, "softmax") == 0)
        return add_softmax(to, config);
    if (RK_FIND(ours, name))
        return add(to, NULL, "%s", name);
    if (strcmp(name, "linear") == 0)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA, "its activation is %.40s; those supported are selu, relu, tanh and sigmoid",
                   name);
}

static rk_status add_relu(chain *to, const json_t *config) {
    RK_TRY(require(number_of(config, "negative_slope", 0) == 0 && number_of(config, "threshold", 0) == 0 &&
                       number_of(config, "max_value", INFINITY) == INFINITY,
                   "a slope, threshold or maximum"));
    return add(to, NULL, "relu");
}

static rk_status add_conv(chain *to, const json_t *config) {
    const char *padding = text_of(config, "padding", "valid");
    RK_TRY(require(!to->is_flat, "a convolution of a flat input"));
    RK_TRY(require(strcmp(padding, "same") == 0 || strcmp(padding, "valid") == 0, "causal padding"));
    RK_TRY(require(number_of(config, "dilation_rate", 1) == 1, "dilation"));
    RK_TRY(require(number_of(config, "groups", 1) == 1, "a convolution in groups"));
    RK_TRY(add(to, config, "conv:%gx%g/%g:%s", number_of(config, "filters", 0),
               number_of(config, "kernel_size", 0), number_of(config, "strides", 1), padding));
    return add_activation(to, config);
}

static rk_status add_dense(chain *to, const json_t *config) {
    RK_TRY(require(!json_is_object(json_object_get(config, "quantization_config")), "quantisation"));
    RK_TRY(add(to, config, to->is_flat ? "dense:%g" : "conv:%gx1", number_of(config, "units", 0)));
    return add_activation(to, config);
}

static rk_status add_normalisation(chain *to, const json_t *config) {
    double axis = number_of(config, "axis", -1);
    RK_TRY(require(axis == -1 || axis == (to->is_flat ? 1 : 2), "normalising another axis than the last"));
    RK_TRY(require(!to->is_flat || to->shape.length == 1, "normalising each position of a flat input"));
    return add(to, config, "bn");
}

static rk_status add_pool(chain *to, const json_t *config, const char *kind) {
    double width = number_of(config, "pool_size", 2), stride = number_of(config, "strides", width);
    double n_padded = ceil((double)to->shape.length / stride);
    RK_TRY(require(!to->is_flat, "pooling a flat input"));
    RK_TRY(add(to, NULL, "%s:%g/%g", kind, width, stride));
    return require(strcmp(text_of(config, "padding", "valid"), "valid") == 0 ||
                       (double)to->shape.length == n_padded,
                   "pooling with padding");
}

static rk_status add_global_pool(chain *to, const json_t *config, const char *kind) {
    RK_TRY(require(!to->is_flat, "pooling a flat input"));
    to->is_flat = !json_is_true(json_object_get(config, "keepdims"));
    return add(to, NULL, "%s:%zu", kind, to->shape.length);
}

static rk_status add_average(chain *to, const json_t *config) { return add_pool(to, config, "avgpool"); }
static rk_status add_maximum(chain *to, const json_t *config) { return add_pool(to, config, "maxpool"); }
static rk_status add_global_average(chain *to, const json_t *config) {
    return add_global_pool(to, config, "avgpool");
}
static rk_status add_global_maximum(chain *to, const json_t *config) {
    return add_global_pool(to, config, "maxpool");
}

static rk_status flatten(chain *to, const json_t *config) {
    (void)config;
    to->is_flat = true;
    return RK_OK;
}

static rk_status reshape(chain *to, const json_t *config) {
    const json_t *target = json_object_get(config, "target_shape");
    to->is_flat = json_array_size(target) == 1;
    return require(to->is_flat ||
                       (json_array_size(target) == 2 &&
                        json_integer_value(json_array_get(target, 1)) == (json_int_t)to->shape.channels),
                   "a change in the number of channels");
}

static const struct keras_class {
    const char *name;
    rk_status (*add)(chain *to, const json_t *config); /* NULL for those that do nothing in prediction */
    const char *group;                                 /* of its weights in a zip */
} classes[] = {
    {"Conv1D", add_conv, "conv1d"},
    {"Dense", add_dense, "dense"},
    {"BatchNormalization", add_normalisation, "batch_normalization"},
    {"AveragePooling1D", add_average},
    {"MaxPooling1D", add_maximum},
    {"GlobalAveragePooling1D", add_global_average},
    {"GlobalMaxPooling1D", add_global_maximum},
    {"Activation", add_activation},
    {"ReLU", add_relu},
    {"Softmax", add_softmax},
    {"Flatten", flatten},
    {"Reshape", reshape},
    {"InputLayer"},
    {"Identity"},
    {"Dropout"},
    {"AlphaDropout"},
    {"SpatialDropout1D"},
    {"GaussianDropout"},
    {"GaussianNoise"},
};

static rk_status translate(chain *to, const char *class_name, const json_t *config, size_t *counts) {
    const struct keras_class *type = RK_FIND(classes, class_name);
    RK_TRY(require(type != NULL, "this class of layer"));
    RK_TRY(require(strcmp(text_of(config, "data_format", "channels_last"), "channels_last") == 0,
                   "channels_first"));
    size_t first = to->n_layers, count = counts[type - classes]++;
    if (type->add)
        RK_TRY(type->add(to, config));
    if (type->group) {
        rk_keras_place *place = &to->origins[first].place;
        place->name = text_of(config, "name", "");
        rk_format(place->group, sizeof place->group, count ? "%s_%zu" : "%s", type->group, count);
    }
    return RK_OK;
}

/* Whether the layer is called once, on the output of `before` alone. A Sequential model lists no calls. */
static bool follows(const json_t *layer, const json_t *before) {
    json_t *calls = json_object_get(layer, "inbound_nodes");
    const char *source;
    if (!calls)
        return true;
    if (json_unpack(calls, "[[[s]!]!]", &source) != 0 &&
        json_unpack(calls, "[{s[{s{s[s]}}!]}!]", "args", "config", "keras_history", &source) != 0)
        return false;
    return strcmp(source, text_of(before, "name", "")) == 0;
}

static rk_status read_input(const json_t *first, chain *to) {
    const json_t *config = json_object_get(first, "config"), *shape = json_object_get(config, "batch_shape");
    shape = shape ? shape : json_object_get(config, "batch_input_shape");
    json_int_t n_samples = json_integer_value(json_array_get(shape, 1));
    to->is_flat = json_array_size(shape) == 2;
    if (n_samples < 1 ||
        !(to->is_flat || (json_array_size(shape) == 3 && json_integer_value(json_array_get(shape, 2)) == 1)))
        return RK_FAIL(RK_ERROR_DATA, "the model's input must have the shape (samples,) or (samples, 1)");
    to->n_samples = (size_t)n_samples;
    to->shape = (rk_shape){to->n_samples, 1};
    return RK_OK;
}

/* Before Keras 2.2.3 a Sequential model's configuration is the list of layers itself. */
static rk_status read_chain(const json_t *model, chain *to) {
    const json_t *config = json_object_get(model, "config");
    const json_t *layers = json_is_array(config) ? config : json_object_get(config, "layers");
    if (json_is_array(json_array_get(json_object_get(config, "output_layers"), 1)))
        return RK_FAIL(RK_ERROR_DATA, "the model has several outputs; save one that has a single output");
    RK_TRY(read_input(json_array_get(layers, 0), to));
    size_t counts[RK_COUNT(classes)] = {0};
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i), *own = json_object_get(layer, "config");
        const char *class_name = text_of(layer, "class_name", "");
        rk_status status = translate(to, class_name, own, counts);
        if (status == RK_OK && i > 0)
            status =
                require(follows(layer, json_array_get(layers, i - 1)), "a branch from the chain of layers");
        if (status != RK_OK)
            return RK_FAIL(RK_ERROR_DATA,
                           "the layer '%.80s' (%.80s): %s; run the model in Keras and give its "
                           "predictions to `rankle attack --scores`",
                           text_of(own, "name", ""), class_name, rk_last_error());
    }
    return RK_OK;
}

/* The switch that leaves an array out of the file, by its place in the layer. */
static bool is_stored(const json_t *config, rk_layer_kind kind, size_t role) {
    const char *name = kind != RK_LAYER_BN ? (role == 1 ? "use_bias" : "")
                       : role == 0         ? "scale"
                       : role == 1         ? "center"
                                           : "";
    return !json_is_false(json_object_get(config, name));
}

/* Gamma makes up for another epsilon than ours. */
static rk_status adapt_normalisation(const origin *from, const rk_layer *layer, float *parameters) {
    double epsilon = number_of(from->config, "epsilon", RK_BN_EPSILON);
    for (size_t c = 0; c < layer->in.channels; c++) {
        float *gamma = &parameters[layer->kernel + c];
        double variance = parameters[layer->moving + layer->in.channels + c];
        if (!(variance >= 0 && epsilon > 1e-30))
            return RK_FAIL(RK_ERROR_DATA, "the layer '%s' has a negative variance or no epsilon",
                           from->place.name);
        *gamma = (float)((is_stored(from->config, RK_LAYER_BN, 0) ? *gamma : 1) *
                         sqrt((variance + RK_BN_EPSILON) / (variance + (float)epsilon)));
    }
    return RK_OK;
}

static rk_status read_weights(const rk_keras_file *file, const chain *from, rk_net *net) {
    const rk_tensor *tensor = net->tensors, *end = tensor + net->n_tensors;
    for (size_t i = 0; i < net->n_layers; i++) {
        const origin *own = &from->origins[i];
        for (size_t role = 0, n_stored = 0; tensor < end && tensor->layer == i; role++, tensor++)
            if (is_stored(own->config, net->layers[i].kind, role))
                RK_TRY(
                    rk_keras_read(file, &own->place, n_stored++, tensor, net->parameters + tensor->offset));
        if (net->layers[i].kind == RK_LAYER_BN)
            RK_TRY(adapt_normalisation(own, &net->layers[i], net->parameters));
    }
    return RK_OK;
}

rk_status rk_keras_network(const rk_keras_file *file, const json_t *config, rk_net **net,
                           bool *ends_in_softmax) {
    chain layers = {0};
    RK_TRY(read_chain(config, &layers));
    RK_TRY(rk_net_create(layers.text, layers.n_samples, 0, net));
    *ends_in_softmax = layers.ends_in_softmax;
    rk_status status = read_weights(file, &layers, *net);
    if (status != RK_OK) {
        rk_net_free(*net);
        *net = NULL;
    }
    return status;
}
