/* The oracle's layers. Each is one function for both directions, so that its indexing stands once. */
#include "support/oracle.h"

#include <math.h>

static const double CLOSE_CALL = 1e-5;

/* Forward, `dy` is NULL and the layer adds to `y`. Backward, it adds to `dx` and `dw`. */
typedef struct {
    oracle_pass *pass;
    const rk_layer *layer;
    size_t n_in, n_out; /* values a trace */
    const double *x, *w, *dy;
    double *y, *dx, *dw;
} flow;

/* y[out] += x[in] * w[weight] */
static inline void connect(const flow *f, size_t in, size_t weight, size_t out) {
    if (f->dy) {
        f->dx[in] += f->dy[out] * f->w[weight];
        f->dw[weight] += f->dy[out] * f->x[in];
    } else {
        f->y[out] += f->x[in] * f->w[weight];
    }
}

static void add_biases(const flow *f) {
    for (size_t at = 0; at < f->pass->n_traces * f->n_out; at++) {
        size_t bias = f->layer->bias + at % f->layer->units;
        if (f->dy)
            f->dw[bias] += f->dy[at];
        else
            f->y[at] += f->w[bias];
    }
}

static void convolution(const flow *f) {
    const rk_layer *layer = f->layer;
    size_t channels = layer->in.channels, filters = layer->units;
    for (size_t i = 0; i < f->pass->n_traces; i++)
        for (size_t t = 0; t < layer->out.length; t++)
            for (size_t k = 0; k < layer->width; k++) {
                size_t padded = t * layer->stride + k;
                if (padded < layer->pad || padded >= layer->pad + layer->in.length)
                    continue;
                for (size_t c = 0; c < channels; c++)
                    for (size_t o = 0; o < filters; o++)
                        connect(f, i * f->n_in + (padded - layer->pad) * channels + c,
                                layer->kernel + (k * channels + c) * filters + o,
                                i * f->n_out + t * filters + o);
            }
    add_biases(f);
}

static void dense(const flow *f) {
    for (size_t i = 0; i < f->pass->n_traces; i++)
        for (size_t j = 0; j < f->n_in; j++)
            for (size_t o = 0; o < f->n_out; o++)
                connect(f, i * f->n_in + j, f->layer->kernel + j * f->n_out + o, i * f->n_out + o);
    add_biases(f);
}

static void normalise_channel(const flow *f, size_t c) {
    const rk_layer *layer = f->layer;
    size_t channels = layer->in.channels, end = f->pass->n_traces * f->n_in;
    double count = (double)(f->pass->n_traces * layer->in.length), mean = 0, variance = 0;
    for (size_t at = c; at < end; at += channels)
        mean += f->x[at] / count;
    for (size_t at = c; at < end; at += channels)
        variance += (f->x[at] - mean) * (f->x[at] - mean) / count;
    if (!f->pass->training) {
        mean = f->w[layer->moving + c];
        variance = f->w[layer->moving + channels + c];
    }
    f->pass->statistics[layer->moving + c] = mean;
    f->pass->statistics[layer->moving + channels + c] = variance;

    double deviation = sqrt(variance + 1e-3), gamma = f->w[layer->kernel + c], d_gamma = 0, d_beta = 0;
    if (!f->dy) {
        for (size_t at = c; at < end; at += channels)
            f->y[at] = gamma * (f->x[at] - mean) / deviation + f->w[layer->bias + c];
        return;
    }
    for (size_t at = c; at < end; at += channels) {
        d_gamma += f->dy[at] * (f->x[at] - mean) / deviation;
        d_beta += f->dy[at];
    }
    for (size_t at = c; at < end; at += channels) {
        double through_statistics = (d_beta + d_gamma * (f->x[at] - mean) / deviation) / count;
        f->dx[at] = gamma / deviation * (f->dy[at] - (f->pass->training ? through_statistics : 0));
    }
    f->dw[layer->kernel + c] += d_gamma;
    f->dw[layer->bias + c] += d_beta;
}

static void batch_norm(const flow *f) {
    for (size_t c = 0; c < f->layer->in.channels; c++)
        normalise_channel(f, c);
}

/* Where the window of output `at` starts. */
static size_t window_of(const flow *f, size_t at) {
    size_t channels = f->layer->in.channels, t = at % f->n_out / channels;
    return at / f->n_out * f->n_in + t * f->layer->stride * channels + at % channels;
}

static void average_pool(const flow *f) {
    for (size_t at = 0; at < f->pass->n_traces * f->n_out; at++)
        for (size_t k = 0; k < f->layer->width; k++) {
            size_t in = window_of(f, at) + k * f->layer->in.channels;
            if (f->dy)
                f->dx[in] += f->dy[at] / (double)f->layer->width;
            else
                f->y[at] += f->x[in] / (double)f->layer->width;
        }
}

/* Whether the backward pass should take the other side of a kink that is `distance` away. */
static bool goes_contrary(const flow *f, double distance) {
    bool close = distance != 0 && fabs(distance) < CLOSE_CALL;
    f->pass->n_close_calls += close;
    return close && f->pass->contrary;
}

/* The first of equal values wins. */
static void max_pool(const flow *f) {
    size_t step = f->layer->in.channels;
    for (size_t at = 0; at < f->pass->n_traces * f->n_out; at++) {
        size_t start = window_of(f, at), end = start + f->layer->width * step, best = start;
        for (size_t in = start; in < end; in += step)
            best = f->x[in] > f->x[best] ? in : best;
        if (!f->dy) {
            f->y[at] = f->x[best];
            continue;
        }
        for (size_t in = start; in < end; in += step)
            best = goes_contrary(f, f->y[at] - f->x[in]) ? in : best;
        f->dx[best] += f->dy[at];
    }
}

static double activate(rk_layer_kind kind, double x, bool positive, double *slope) {
    const double scale = 1.0507009873554805, alpha = 1.6732632423543772;
    switch (kind) {
    case RK_LAYER_SELU:
        *slope = positive ? scale : scale * alpha * exp(x);
        return positive ? scale * x : scale * alpha * expm1(x);
    case RK_LAYER_RELU:
        *slope = positive;
        return positive ? x : 0;
    case RK_LAYER_TANH:
        *slope = 1 - tanh(x) * tanh(x);
        return tanh(x);
    default:
        *slope = 1 / (2 + 2 * cosh(x));
        return 1 / (1 + exp(-x));
    }
}

static void activation(const flow *f) {
    rk_layer_kind kind = f->layer->kind;
    bool meets_kink = f->dy && (kind == RK_LAYER_SELU || kind == RK_LAYER_RELU);
    for (size_t at = 0; at < f->pass->n_traces * f->n_in; at++) {
        double slope, x = f->x[at];
        double y = activate(kind, x, (x > 0) != (meets_kink && goes_contrary(f, x)), &slope);
        if (f->dy)
            f->dx[at] = f->dy[at] * slope;
        else
            f->y[at] = y;
    }
}

/* What input `j` of a trace adds to the score of value `v`. */
static void tie_input(const flow *f, size_t trace, size_t j, size_t v) {
    size_t rank = f->layer->units, n_rows = f->layer->kind == RK_LAYER_BITS ? 8 : 1, group = j / rank;
    size_t in = trace * f->n_in + j, out = trace * f->n_out + group * RK_N_VALUES + v;
    size_t column = f->layer->kernel + group * n_rows * rank + j % rank;
    double centre = 0;
    for (size_t bit = 0; bit < 8; bit++)
        centre += ((double)(v >> bit & 1) - 0.5) * f->w[column + bit % n_rows * rank];
    if (!f->dy) {
        f->y[out] += f->x[in] * centre - centre * centre / 2;
        return;
    }
    f->dx[in] += f->dy[out] * centre;
    for (size_t bit = 0; bit < 8; bit++)
        f->dw[column + bit % n_rows * rank] +=
            f->dy[out] * (f->x[in] - centre) * ((double)(v >> bit & 1) - 0.5);
}

static void tied_output(const flow *f) {
    for (size_t i = 0; i < f->pass->n_traces; i++)
        for (size_t j = 0; j < f->n_in; j++)
            for (size_t v = 0; v < RK_N_VALUES; v++)
                tie_input(f, i, j, v);
}

static void combine_shares(const flow *f, size_t first, size_t out) {
    const double least = 1e-7;
    size_t second = first + RK_N_VALUES;
    double p[RK_N_VALUES], q[RK_N_VALUES];
    oracle_softmax(f->x + first, RK_N_VALUES, p);
    oracle_softmax(f->x + second, RK_N_VALUES, q);
    for (size_t v = 0; v < RK_N_VALUES; v++) {
        double sum = 0;
        for (size_t m = 0; m < RK_N_VALUES; m++)
            sum += p[m] * q[v ^ m];
        if (!f->dy)
            f->y[out + v] += log(fmax(sum, least));
        for (size_t m = 0; f->dy && sum > least && m < RK_N_VALUES; m++) {
            double posterior = p[m] * q[v ^ m] / sum;
            f->dx[first + m] += f->dy[out + v] * (posterior - p[m]);
            f->dx[second + (v ^ m)] += f->dy[out + v] * (posterior - q[v ^ m]);
        }
    }
}

static void xor_of_shares(const flow *f) {
    for (size_t i = 0; i < f->pass->n_traces; i++)
        for (size_t pair = 0; pair < f->n_in; pair += 2 * RK_N_VALUES)
            combine_shares(f, i * f->n_in + pair, i * f->n_out);
}

static void (*const layer_functions[RK_N_LAYER_KINDS])(const flow *) = {
    [RK_LAYER_CONV] = convolution,     [RK_LAYER_DENSE] = dense,        [RK_LAYER_BN] = batch_norm,
    [RK_LAYER_AVGPOOL] = average_pool, [RK_LAYER_MAXPOOL] = max_pool,   [RK_LAYER_SELU] = activation,
    [RK_LAYER_RELU] = activation,      [RK_LAYER_TANH] = activation,    [RK_LAYER_SIGMOID] = activation,
    [RK_LAYER_BITS] = tied_output,     [RK_LAYER_WEIGHT] = tied_output, [RK_LAYER_XOR] = xor_of_shares,
};

static flow flow_through(oracle_pass *pass, size_t index) {
    const rk_layer *layer = &pass->net->layers[index];
    return (flow){pass,
                  layer,
                  layer->in.length * layer->in.channels,
                  layer->out.length * layer->out.channels,
                  .x = pass->values[index],
                  .w = pass->parameters,
                  .y = pass->values[index + 1]};
}

double *oracle_forward(oracle_pass *pass, double *inputs) {
    pass->values[0] = inputs;
    pass->statistics = oracle_array(pass->arena, pass->net->n_parameters);
    for (size_t index = 0; index < pass->net->n_layers; index++) {
        flow f = flow_through(pass, index);
        f.y = pass->values[index + 1] = oracle_array(pass->arena, pass->n_traces * f.n_out);
        layer_functions[f.layer->kind](&f);
    }
    return pass->values[pass->net->n_layers];
}

double *oracle_backward(oracle_pass *pass, double *d_outputs, double *gradient) {
    double *d_values = d_outputs;
    for (size_t index = pass->net->n_layers; index-- > 0;) {
        flow f = flow_through(pass, index);
        f.dy = d_values;
        f.dw = gradient;
        f.dx = d_values = oracle_array(pass->arena, pass->n_traces * f.n_in);
        layer_functions[f.layer->kind](&f);
    }
    return d_values;
}
