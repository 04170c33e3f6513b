#include "net/layer.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_SIZE = 1 << 20, MAX_ACTIVATIONS = 1 << 28 };

typedef struct {
    const char *name, *syntax;
    bool has_units, has_width;
    rk_status (*shape)(rk_layer *layer); /* NULL keeps the input's shape */
} layer_type;

static size_t flat(rk_shape shape) { return rk_product(shape.length, shape.channels); }

static rk_status slide(rk_layer *layer, size_t channels) {
    if (layer->width > layer->in.length)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "it is %zu wide, but its input has only %zu positions; use longer traces or less pooling",
            layer->width, layer->in.length);
    layer->out = (rk_shape){(layer->in.length - layer->width) / layer->stride + 1, channels};
    return RK_OK;
}

static rk_status conv_shape(rk_layer *layer) {
    if (layer->valid)
        return slide(layer, layer->units);
    layer->out = (rk_shape){rk_ceil_div(layer->in.length, layer->stride), layer->units};
    size_t reach = (layer->out.length - 1) * layer->stride + layer->width;
    layer->pad = reach > layer->in.length ? (reach - layer->in.length) / 2 : 0;
    return RK_OK;
}

static rk_status pool_shape(rk_layer *layer) { return slide(layer, layer->in.channels); }

static rk_status dense_shape(rk_layer *layer) {
    layer->out = (rk_shape){1, layer->units};
    return RK_OK;
}

static rk_status tied_shape(rk_layer *layer) {
    if (flat(layer->in) % layer->units)
        return RK_FAIL(RK_ERROR_USAGE, "it takes a multiple of %zu inputs, but gets %zu", layer->units,
                       flat(layer->in));
    layer->out = (rk_shape){flat(layer->in) / layer->units, 256};
    return RK_OK;
}

static rk_status xor_shape(rk_layer *layer) {
    if (flat(layer->in) % 512)
        return RK_FAIL(RK_ERROR_USAGE,
                       "it takes pairs of 256 scores, as from dense:4,bits:2, but gets %zu inputs",
                       flat(layer->in));
    layer->out = (rk_shape){1, 256};
    return RK_OK;
}

static const layer_type types[RK_N_LAYER_KINDS] = {
    [RK_LAYER_CONV] = {"conv", "conv:FILTERSxWIDTH[/STRIDE][:valid]", true, true, conv_shape},
    [RK_LAYER_DENSE] = {"dense", "dense:UNITS", true, false, dense_shape},
    [RK_LAYER_BN] = {"bn", "bn"},
    [RK_LAYER_AVGPOOL] = {"avgpool", "avgpool:WIDTH[/STRIDE]", false, true, pool_shape},
    [RK_LAYER_MAXPOOL] = {"maxpool", "maxpool:WIDTH[/STRIDE]", false, true, pool_shape},
    [RK_LAYER_SELU] = {"selu", "selu"},
    [RK_LAYER_RELU] = {"relu", "relu"},
    [RK_LAYER_TANH] = {"tanh", "tanh"},
    [RK_LAYER_SIGMOID] = {"sigmoid", "sigmoid"},
    [RK_LAYER_BITS] = {"bits", "bits:RANK", true, false, tied_shape},
    [RK_LAYER_WEIGHT] = {"weight", "weight:RANK", true, false, tied_shape},
    [RK_LAYER_XOR] = {"xor", "xor", false, false, xor_shape},
};

static bool scan_after(const char **cursor, char mark, size_t *value) {
    if (**cursor != mark)
        return false;
    ++*cursor;
    return rk_scan_size(cursor, value) && *value >= 1 && *value <= MAX_SIZE;
}

static size_t usual_stride(const rk_layer *layer) { return layer->kind == RK_LAYER_CONV ? 1 : layer->width; }

static bool scan_arguments(const char *at, const layer_type *type, rk_layer *layer) {
    if (type->has_units && !scan_after(&at, ':', &layer->units))
        return false;
    if (type->has_width && !scan_after(&at, type->has_units ? 'x' : ':', &layer->width))
        return false;
    layer->stride = usual_stride(layer);
    if (type->has_width && *at == '/' && !scan_after(&at, '/', &layer->stride))
        return false;
    layer->valid = strcmp(at, ":valid") == 0;
    return *at == '\0' || (layer->kind == RK_LAYER_CONV && (layer->valid || strcmp(at, ":same") == 0));
}

static rk_status refuse_name(const char *word) {
    char names[160] = "";
    for (size_t i = 0, at = 0; i < RK_N_LAYER_KINDS; i++)
        at += (size_t)snprintf(names + at, sizeof names - at, "%s%s", i ? ", " : "", types[i].name);
    return RK_FAIL(RK_ERROR_USAGE, "'%s' is not a layer; the layers are %s", word, names);
}

rk_status rk_layer_parse(const char *text, size_t length, rk_shape in, rk_layer *layer) {
    char word[RK_LAYER_TEXT] = "", name[RK_LAYER_TEXT];
    for (size_t i = 0, at = 0; i < length && at + 1 < sizeof word; i++)
        if (!isspace((unsigned char)text[i]))
            word[at++] = (char)tolower((unsigned char)text[i]);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, ":"), word);
    const layer_type *type = RK_FIND(types, name);
    if (!type)
        return refuse_name(word);

    *layer = (rk_layer){.kind = (rk_layer_kind)(type - types), .in = in, .out = in};
    if (!scan_arguments(word + strlen(name), type, layer))
        return RK_FAIL(RK_ERROR_USAGE, "the layer '%s' must be written %s, with numbers from 1 to %d", word,
                       type->syntax, MAX_SIZE);
    if (type->shape && type->shape(layer) != RK_OK)
        return RK_FAIL(RK_ERROR_USAGE, "the layer '%s' does not fit: %s", word, rk_last_error());
    if (flat(layer->out) > MAX_ACTIVATIONS)
        return RK_FAIL(RK_ERROR_USAGE, "the layer '%s' has %zu outputs a trace, over the limit of %d", word,
                       flat(layer->out), MAX_ACTIVATIONS);
    return RK_OK;
}

void rk_layer_spell(const rk_layer *layer, char text[RK_LAYER_TEXT]) {
    const layer_type *type = &types[layer->kind];
    char *at = stpcpy(text, type->name);
    if (type->has_units)
        at += sprintf(at, ":%zu", layer->units);
    if (type->has_width)
        at += sprintf(at, "%c%zu", type->has_units ? 'x' : ':', layer->width);
    if (layer->stride != usual_stride(layer))
        at += sprintf(at, "/%zu", layer->stride);
    if (layer->valid)
        sprintf(at, ":valid");
}

static rk_tensor tensor(size_t layer, const char *role, size_t n_axes, const size_t *axes) {
    rk_tensor made = {.layer = layer, .size = 1, .n_axes = n_axes};
    snprintf(made.name, sizeof made.name, "%u.%s", (unsigned)layer, role);
    for (size_t i = 0; i < n_axes; i++)
        made.size = rk_product(made.size, made.axes[i] = axes[i]);
    return made;
}

size_t rk_layer_tensors(const rk_layer *layer, size_t index, rk_tensor tensors[RK_LAYER_TENSORS]) {
    static const char *const statistics[] = {"gamma", "beta", "mean", "variance"};
    switch (layer->kind) {
    case RK_LAYER_CONV:
    case RK_LAYER_DENSE:
        tensors[0] =
            layer->kind == RK_LAYER_CONV
                ? tensor(index, "kernel", 3, (size_t[]){layer->width, layer->in.channels, layer->units})
                : tensor(index, "kernel", 2, (size_t[]){flat(layer->in), layer->units});
        tensors[1] = tensor(index, "bias", 1, &layer->units);
        return 2;
    case RK_LAYER_BN:
        for (size_t i = 0; i < RK_COUNT(statistics); i++)
            tensors[i] = tensor(index, statistics[i], 1, &layer->in.channels);
        return RK_COUNT(statistics);
    case RK_LAYER_BITS:
    case RK_LAYER_WEIGHT:
        tensors[0] =
            tensor(index, "kernel", 3,
                   (size_t[]){layer->out.length, layer->kind == RK_LAYER_BITS ? 8 : 1, layer->units});
        return 1;
    default:
        return 0;
    }
}
