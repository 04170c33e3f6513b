#include "kernels/map.h"
#include "kernels/vec.h"

#include "kernels/formulas.h"

/* A channel's sums stay in registers over a run of positions, short enough that the next channel finds the
 * same pages in the cache. */
INLINE size_t run_length(size_t n_channels) { return n_channels >= 32 ? 16 : 512 / n_channels & ~(size_t)1; }

INLINE vf activate(vf x, rk_activation kind) {
    return kind == RK_SELU      ? rk_selu(x)
           : kind == RK_RELU    ? rk_relu(x)
           : kind == RK_TANH    ? rk_tanh(x)
           : kind == RK_SIGMOID ? rk_sigmoid(x)
                                : x;
}

INLINE vf slope_at(vf y, rk_activation kind) {
    return kind == RK_SELU      ? rk_selu_slope(y)
           : kind == RK_RELU    ? rk_relu_slope(y)
           : kind == RK_TANH    ? rk_tanh_slope(y)
           : kind == RK_SIGMOID ? rk_sigmoid_slope(y)
                                : vset(1);
}

#define FOR_ACTIVATION(kind, f, ...)                     \
    ((kind) == RK_SELU      ? f(__VA_ARGS__, RK_SELU)    \
     : (kind) == RK_RELU    ? f(__VA_ARGS__, RK_RELU)    \
     : (kind) == RK_TANH    ? f(__VA_ARGS__, RK_TANH)    \
     : (kind) == RK_SIGMOID ? f(__VA_ARGS__, RK_SIGMOID) \
                            : f(__VA_ARGS__, RK_LINEAR))

/* Sums are taken around a pivot, a value of the channel itself, or a large mean would swamp the variance. */
typedef struct {
    vf pivot, window, sum, squares;
} channel_state;

INLINE void forward_run(const rk_map *map, float *x, float *pooled, size_t first, size_t end,
                        channel_state *states, bool convolves, rk_activation kind) {
    const size_t pool = map->pool, step = map->n_channels * LANES, x_step = convolves ? LANES : step;
    const size_t first_window = first / pool, first_left = pool - first % pool;
    const vf share = vset(1 / (float)pool);
    for (size_t c = 0; c < map->n_channels; c++) {
        vf weight = vset(convolves ? map->weights[c] : 1), bias = vset(convolves ? map->biases[c] : 0);
        float *in = x + first * x_step + (convolves ? 0 : c * LANES),
              *out = pooled + first_window * step + c * LANES;
        channel_state s = {0};
        if (first == 0)
            s.pivot = vset(activate(vfma(vload(in), weight, bias), kind)[0]);
        else
            s = states[c];
        for (size_t p = first, left = first_left; p < end; p++, in += x_step) {
            vf a = activate(convolves ? vfma(vload(in), weight, bias) : vload(in), kind), d = a - s.pivot;
            if (!convolves && kind != RK_LINEAR)
                vstore(in, a);
            s.window += d;
            s.squares = vfma(d, d, s.squares);
            if (--left == 0) {
                vstore(out, vfma(s.window, share, s.pivot));
                s.sum += s.window;
                s.window = vzero();
                out += step;
                left = pool;
            }
        }
        states[c] = s;
    }
}

/* With no sums to take and nothing to pool, channels do not matter. */
INLINE void forward_flat(float *x, size_t count, float *y, rk_activation kind) {
    for (size_t at = 0; at < count; at += LANES) {
        vf a = activate(vload(x + at), kind);
        vstore(x + at, a);
        vstore(y + at, a);
    }
}

static void average(const rk_map *map, const float *x, float *pooled) {
    const size_t pool = map->pool, step = map->n_channels * LANES, length = map->length / pool;
    for (size_t p = 0; p < length; p++, x += pool * step, pooled += step) {
        for (size_t at = 0; at < step; at += LANES) {
            vf sum = vload(x + at);
            for (size_t k = 1; k < pool; k++)
                sum += vload(x + k * step + at);
            vstore(pooled + at, sum * (1 / (float)pool));
        }
    }
}

static void forward(const rk_map *map, float *x, float *pooled, size_t n_live, double *moments,
                    float *scratch) {
    if (!moments && !map->weights && map->pool == 1) {
        FOR_ACTIVATION(map->activation, forward_flat, x, map->length * map->n_channels * LANES, pooled);
        return;
    }
    if (!moments && !map->weights && map->activation == RK_LINEAR) {
        average(map, x, pooled);
        return;
    }
    channel_state *states = (channel_state *)scratch;
    for (size_t first = 0, run = run_length(map->n_channels); first < map->length; first += run) {
        size_t end = first + run < map->length ? first + run : map->length;
        if (map->weights)
            FOR_ACTIVATION(map->activation, forward_run, map, x, pooled, first, end, states, true);
        else
            FOR_ACTIVATION(map->activation, forward_run, map, x, pooled, first, end, states, false);
    }
    for (size_t c = 0; moments && c < map->n_channels; c++) {
        double sum = vsum(vfirst(n_live, states[c].sum + states[c].window, vzero()));
        double pivot = states[c].pivot[0], count = (double)(n_live * map->length);
        moments[2 * c] += sum + count * pivot;
        moments[2 * c + 1] +=
            vsum(vfirst(n_live, states[c].squares, vzero())) + pivot * (2 * sum + count * pivot);
    }
}

static void normalise(const float *x, size_t length, size_t n_channels, const float *scales,
                      const float *shifts, float *y) {
    for (size_t p = 0; p < length; p++)
        for (size_t c = 0; c < n_channels; c++, x += LANES, y += LANES)
            vstore(y, vfma(vload(x), vset(scales[c]), vset(shifts[c])));
}

static void correlate(const float *x, const float *dy, size_t length, size_t n_channels, const float *means,
                      double *sums, float *scratch) {
    vf *states = (vf *)scratch;
    for (size_t first = 0, run = run_length(n_channels) / 2; first < length; first += run) {
        size_t end = first + run < length ? first + run : length;
        for (size_t c = 0; c < n_channels; c++) {
            vf sum = first ? states[2 * c] : vzero(), products = first ? states[2 * c + 1] : vzero();
            for (size_t at = (first * n_channels + c) * LANES; at < end * n_channels * LANES;
                 at += n_channels * LANES) {
                sum += vload(dy + at);
                products += vload(dy + at) * (vload(x + at) - means[c]);
            }
            states[2 * c] = sum;
            states[2 * c + 1] = products;
        }
    }
    for (size_t i = 0; i < 2 * n_channels; i++)
        sums[i] += vsum(states[i]);
}

typedef struct {
    const rk_map *map;
    float *x;
    const float *dy;
    const rk_norm_gradient *norm;
    size_t n_live;
    vf *sums; /* of the convolution's gradients, two a channel */
} backward_job;

INLINE void backward_run(const backward_job *job, size_t first, size_t end, bool convolves,
                         rk_activation kind) {
    const rk_map *map = job->map;
    const rk_norm_gradient *norm = job->norm;
    const size_t pool = map->pool, step = map->n_channels * LANES, x_step = convolves ? LANES : step;
    const size_t first_window = first / pool, first_left = pool - first % pool,
                 n_windows = map->length / pool;
    const vf live = vfirst(job->n_live, vset(1), vzero());
    const float share = 1 / (float)pool;
    for (size_t c = 0; c < map->n_channels; c++) {
        vf weight = vset(convolves ? map->weights[c] : 1), bias = vset(convolves ? map->biases[c] : 0);
        vf scale = vset(norm ? norm->scale[c] * share : share);
        vf constant = live * (norm ? norm->constant[c] : 0), slope = live * (norm ? norm->slope[c] : 0);
        vf by_weight = vzero(), by_bias = vzero();
        float *in = job->x + first * x_step + (convolves ? 0 : c * LANES);
        const float *dy = job->dy + c * LANES;
        size_t window = first_window, left = first_left;
        vf shared = window < n_windows ? vfma(vload(dy + window * step), scale, constant) : constant;
        for (size_t p = first; p < end; p++, in += x_step) {
            vf x = vload(in), a = convolves ? activate(vfma(x, weight, bias), kind) : x;
            vf dz = vfma(slope, a, shared) * slope_at(a, kind);
            if (convolves) {
                by_weight = vfma(dz, x, by_weight);
                by_bias += dz;
            } else {
                vstore(in, dz);
            }
            if (--left == 0) {
                shared = ++window < n_windows ? vfma(vload(dy + window * step), scale, constant) : constant;
                left = pool;
            }
        }
        if (convolves) {
            job->sums[c] += by_weight;
            job->sums[map->n_channels + c] += by_bias;
        }
    }
}

INLINE void backward_flat(float *x, size_t count, const float *dy, rk_activation kind) {
    for (size_t at = 0; at < count; at += LANES)
        vstore(x + at, vload(dy + at) * slope_at(vload(x + at), kind));
}

static void backward(const rk_map *map, float *x, const float *dy, const rk_norm_gradient *norm,
                     size_t n_live, bool accumulate, float *gradient, float *scratch) {
    if (!norm && !map->weights && map->pool == 1) {
        FOR_ACTIVATION(map->activation, backward_flat, x, map->length * map->n_channels * LANES, dy);
        return;
    }
    backward_job job = {map, x, dy, norm, n_live, (vf *)scratch};
    size_t n_sums = map->weights ? 2 * map->n_channels : 0;
    memset(scratch, 0, n_sums * sizeof(vf));
    for (size_t first = 0, run = run_length(map->n_channels); first < map->length; first += run) {
        size_t end = first + run < map->length ? first + run : map->length;
        if (map->weights)
            FOR_ACTIVATION(map->activation, backward_run, &job, first, end, true);
        else
            FOR_ACTIVATION(map->activation, backward_run, &job, first, end, false);
    }
    for (size_t i = 0; i < n_sums; i++)
        gradient[i] = vsum(job.sums[i]) + (accumulate ? gradient[i] : 0);
}

RK_DEFINE_FAMILY(rk_map_kernels) = {forward, normalise, correlate, backward};
