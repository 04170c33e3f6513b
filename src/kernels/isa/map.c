#include "kernels/map.h"
#include "kernels/vec.h"

#include "kernels/formulas.h"

enum { ABREAST = 4 };

/* A channel's sums stay in registers over a run of positions, short enough that the next channel finds the
 * same pages in the cache. */
INLINE size_t run_length(size_t n_channels) { return n_channels >= 32 ? 16 : 512 / n_channels / 8 * 8; }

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

/* A run is read channel by channel, in an order that the processor cannot foresee. So each channel first
 * fetches its share of the next run, which may lie past the end: that is harmless. */
INLINE void fetch_run(const float *tile, size_t first, size_t end, size_t channel, size_t n_channels) {
    uintptr_t start = (uintptr_t)tile + (end * n_channels + channel * (end - first)) * sizeof(vf);
    for (size_t at = 0; n_channels > 4 && at < (end - first) * sizeof(vf); at += 64)
        __builtin_prefetch((const void *)(start + at), 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* Sums are taken around a pivot, a value of the channel itself, or a large mean would swamp the variance. */
typedef struct {
    vf pivot, window, sum, squares;
} channel_state;

/* One channel's way through a run of positions. */
typedef struct {
    const float *x;
    float *activations, *pooled;
    size_t x_step, step, pool, left;
    vf weight, bias, share;
    channel_state sums;
} forward_cursor;

/* An activation is one long chain of operations, so several are started before the first is used. */
INLINE void forward_some(forward_cursor *at, int count, bool convolves, rk_activation kind) {
    vf a[ABREAST];
    UNROLL for (int i = 0; i < count; i++, at->x += at->x_step) a[i] =
        activate(convolves ? vfma(vload(at->x), at->weight, at->bias) : vload(at->x), kind);
    if (at->activations)
        UNROLL for (int i = 0; i < count; i++, at->activations += at->step) vstore(at->activations, a[i]);
    channel_state *s = &at->sums;
    UNROLL for (int i = 0; i < count; i++) {
        vf d = a[i] - s->pivot;
        s->window += d;
        s->squares = vfma(d, d, s->squares);
        if (--at->left == 0) {
            vstore(at->pooled, vfma(s->window, at->share, s->pivot));
            s->sum += s->window;
            s->window = vzero();
            at->pooled += at->step;
            at->left = at->pool;
        }
    }
}

INLINE void forward_run(const rk_map *map, const rk_map_tile *tile, size_t first, size_t end,
                        channel_state *states, bool convolves, rk_activation kind) {
    const size_t pool = map->pool, step = map->n_channels * LANES, x_step = convolves ? LANES : step;
    const size_t first_window = first / pool, end_window = end / pool, left = pool - first % pool;
    const vf share = vset(1 / (float)pool);
    for (size_t c = 0; c < map->n_channels; c++) {
        forward_cursor at = {tile->x + first * x_step + (convolves ? 0 : c * LANES),
                             tile->activations ? tile->activations + first * step + c * LANES : NULL,
                             tile->pooled + first_window * step + c * LANES,
                             x_step,
                             step,
                             pool,
                             left,
                             vset(convolves ? map->weights[c] : 1),
                             vset(convolves ? map->biases[c] : 0),
                             share};
        if (convolves)
            fetch_run(tile->pooled, first_window, end_window, c, map->n_channels);
        else
            fetch_run(tile->x, first, end, c, map->n_channels);
        if (first == 0)
            at.sums.pivot = vset(activate(vfma(vload(at.x), at.weight, at.bias), kind)[0]);
        else
            at.sums = states[c];
        size_t count = end - first;
        for (; count >= ABREAST; count -= ABREAST)
            forward_some(&at, ABREAST, convolves, kind);
        for (; count > 0; count--)
            forward_some(&at, 1, convolves, kind);
        states[c] = at.sums;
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

INLINE void average(const rk_map *map, size_t pool, const float *x, float *pooled) {
    const size_t step = map->n_channels * LANES, length = map->length / pool;
    for (size_t p = 0; p < length; p++, x += pool * step, pooled += step) {
        for (size_t at = 0; at < step; at += LANES) {
            vf sum = vload(x + at);
            for (size_t k = 1; k < pool; k++)
                sum += vload(x + k * step + at);
            vstore(pooled + at, sum * (1 / (float)pool));
        }
    }
}

static void forward(const rk_map *map, const rk_map_tile *tile, double *moments, float *scratch) {
    size_t n_live = tile->n_live;
    if (!moments && !map->weights && map->pool == 1) {
        FOR_ACTIVATION(map->activation, forward_flat, tile->x, map->length * map->n_channels * LANES,
                       tile->pooled);
        return;
    }
    if (!moments && !map->weights && map->activation == RK_LINEAR) {
        if (map->pool == 2) /* the usual width, unrolled */
            average(map, 2, tile->x, tile->pooled);
        else
            average(map, map->pool, tile->x, tile->pooled);
        return;
    }
    channel_state *states = (channel_state *)scratch;
    for (size_t first = 0, run = run_length(map->n_channels); first < map->length; first += run) {
        size_t end = first + run < map->length ? first + run : map->length;
        if (map->weights)
            FOR_ACTIVATION(map->activation, forward_run, map, tile, first, end, states, true);
        else
            FOR_ACTIVATION(map->activation, forward_run, map, tile, first, end, states, false);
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
            fetch_run(x, first, end, c, n_channels);
            fetch_run(dy, first, end, c, n_channels);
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
    const rk_map_tile *tile;
    const rk_norm_gradient *norm;
    vf *sums; /* of the convolution's gradients, two a channel */
} backward_job;

typedef enum { IN_PLACE, FROM_KEPT, RECOMPUTED } backward_way;

typedef struct {
    float *x;
    const float *activations, *dy, *dy_end;
    size_t x_step, step, pool, left;
    vf weight, bias, scale, constant, slope;
    vf shared; /* the terms that all positions of the window have */
    vf by_weight, by_bias;
} backward_cursor;

/* Positions past the last whole window still count in batch norm's statistics. */
INLINE void enter_window(backward_cursor *at) {
    at->shared = at->constant;
    if (at->dy < at->dy_end) {
        at->shared = vfma(vload(at->dy), at->scale, at->constant);
        at->dy += at->step;
    }
}

INLINE void backward_some(backward_cursor *at, int count, backward_way way, rk_activation kind) {
    vf x[ABREAST], a[ABREAST], by_weight = vzero();
    UNROLL for (int i = 0; i < count; i++) {
        x[i] = vload(at->x + i * at->x_step);
        a[i] = way == IN_PLACE    ? x[i]
               : way == FROM_KEPT ? vload(at->activations + i * at->step)
                                  : activate(vfma(x[i], at->weight, at->bias), kind);
    }
    UNROLL for (int i = 0; i < count; i++, at->x += at->x_step) {
        vf dz = vfma(at->slope, a[i], at->shared) * slope_at(a[i], kind);
        if (way == IN_PLACE)
            vstore(at->x, dz);
        by_weight = vfma(dz, x[i], by_weight);
        at->by_bias += dz;
        if (--at->left == 0) {
            enter_window(at);
            at->left = at->pool;
        }
    }
    at->by_weight += by_weight;
    if (way == FROM_KEPT)
        at->activations += count * at->step;
}

INLINE void backward_run(const backward_job *job, size_t first, size_t end, backward_way way,
                         rk_activation kind) {
    const rk_map *map = job->map;
    const rk_map_tile *tile = job->tile;
    const rk_norm_gradient *norm = job->norm;
    const bool convolves = way != IN_PLACE;
    const size_t pool = map->pool, step = map->n_channels * LANES, x_step = convolves ? LANES : step;
    const size_t first_window = first / pool, end_window = end / pool, left = pool - first % pool;
    const float *dy = tile->pooled + first_window * step, *dy_end = tile->pooled + map->length / pool * step;
    const vf live = vfirst(tile->n_live, vset(1), vzero());
    const float share = 1 / (float)pool;
    for (size_t c = 0; c < map->n_channels; c++) {
        backward_cursor at = {tile->x + first * x_step + (convolves ? 0 : c * LANES),
                              way == FROM_KEPT ? tile->activations + first * step + c * LANES : NULL,
                              dy + c * LANES,
                              dy_end,
                              x_step,
                              step,
                              pool,
                              left,
                              vset(convolves ? map->weights[c] : 1),
                              vset(convolves ? map->biases[c] : 0),
                              vset(norm ? norm->scale[c] * share : share),
                              live * (norm ? norm->constant[c] : 0),
                              live * (norm ? norm->slope[c] : 0)};
        fetch_run(tile->pooled, first_window, end_window, c, map->n_channels);
        if (way != RECOMPUTED)
            fetch_run(tile->activations, first, end, c, map->n_channels);
        enter_window(&at);
        size_t count = end - first;
        for (; count >= ABREAST; count -= ABREAST)
            backward_some(&at, ABREAST, way, kind);
        for (; count > 0; count--)
            backward_some(&at, 1, way, kind);
        if (convolves) {
            job->sums[c] += at.by_weight;
            job->sums[map->n_channels + c] += at.by_bias;
        }
    }
}

INLINE void backward_flat(float *x, size_t count, const float *dy, rk_activation kind) {
    for (size_t at = 0; at < count; at += LANES)
        vstore(x + at, vload(dy + at) * slope_at(vload(x + at), kind));
}

static void backward(const rk_map *map, const rk_map_tile *tile, const rk_norm_gradient *norm,
                     bool accumulate, float *gradient, float *scratch) {
    if (!norm && !map->weights && map->pool == 1) {
        FOR_ACTIVATION(map->activation, backward_flat, tile->x, map->length * map->n_channels * LANES,
                       tile->pooled);
        return;
    }
    backward_job job = {map, tile, norm, (vf *)scratch};
    size_t n_sums = map->weights ? 2 * map->n_channels : 0;
    memset(scratch, 0, n_sums * sizeof(vf));
    for (size_t first = 0, run = run_length(map->n_channels); first < map->length; first += run) {
        size_t end = first + run < map->length ? first + run : map->length;
        if (!map->weights)
            FOR_ACTIVATION(map->activation, backward_run, &job, first, end, IN_PLACE);
        else if (tile->activations)
            FOR_ACTIVATION(map->activation, backward_run, &job, first, end, FROM_KEPT);
        else
            FOR_ACTIVATION(map->activation, backward_run, &job, first, end, RECOMPUTED);
    }
    for (size_t i = 0; i < n_sums; i++)
        gradient[i] = vsum(job.sums[i]) + (accumulate ? gradient[i] : 0);
}

RK_DEFINE_FAMILY(rk_map_kernels) = {forward, normalise, correlate, backward};
