/* The random network and data of a case. */
#include "base/random.h"
#include "support/check.h"
#include "support/engine_cases.h"

#include <math.h>
#include <string.h>

enum { SPARE_TRACES = 3, SPARE_SAMPLES = 5 };

/* Where scaled samples lie: far enough out to show a wrong sign or width. */
static const struct {
    double centre, deviation;
} ranges[RK_N_DTYPES] = {
    [RK_INT8] = {-10, 30},       [RK_UINT8] = {130, 30},      [RK_INT16] = {-900, 5000},
    [RK_UINT16] = {35000, 5000}, [RK_INT32] = {-4e5, 1.5e5},  [RK_FLOAT16] = {20, 30},
    [RK_FLOAT32] = {3, 0.5},     [RK_FLOAT64] = {0.01, 0.02},
};

static double uniform(rk_random *random, double least, double most) {
    return least + (most - least) * rk_random_uniform(random);
}

/* Truncates, for sizes below 65504. */
static uint16_t to_half(double x) {
    int exponent = fabs(x) < 0x1p-14 ? -14 : ilogb(x);
    return (uint16_t)((x < 0) << 15 | (((exponent + 14) << 10) + (int)ldexp(fabs(x), 10 - exponent)));
}

static void store_sample(void *samples, rk_dtype dtype, size_t at, double x) {
    if (dtype == RK_FLOAT16)
        ((uint16_t *)samples)[at] = to_half(x);
    else if (dtype == RK_FLOAT32)
        ((float *)samples)[at] = (float)x;
    else if (dtype == RK_FLOAT64)
        ((double *)samples)[at] = x;
    else if (dtype == RK_INT32)
        ((int32_t *)samples)[at] = (int32_t)lround(x);
    else if (rk_dtype_size(dtype) == 2)
        ((uint16_t *)samples)[at] = (uint16_t)lround(x);
    else
        ((uint8_t *)samples)[at] = (uint8_t)lround(x);
}

static rk_feed draw_feed(const engine_case *spec, rk_arena *arena, rk_random *random) {
    bool scaled = spec->scaling != UNSCALED,
         is_unsigned = spec->dtype == RK_UINT8 || spec->dtype == RK_UINT16;
    double centre = scaled ? ranges[spec->dtype].centre : 2.0 * is_unsigned;
    double deviation = scaled ? ranges[spec->dtype].deviation : 1;
    size_t n_traces = spec->n_rows + SPARE_TRACES, stride = spec->n_samples + SPARE_SAMPLES;
    void *samples = rk_arena_take(arena, n_traces * stride, rk_dtype_size(spec->dtype));
    float *centres = RK_NEW(arena, float, spec->n_samples), *gains = RK_NEW(arena, float, spec->n_samples);
    assert_ok(rk_arena_check(arena));
    for (size_t at = 0; at < n_traces * stride; at++)
        store_sample(samples, spec->dtype, at, centre + deviation * uniform(random, -2, 2));
    if (spec->scaling != BY_POSITION)
        return (rk_feed){samples, spec->dtype, n_traces, stride, .per_trace = scaled};
    for (size_t t = 0; t < spec->n_samples; t++) {
        centres[t] = (float)(centre + deviation * uniform(random, -0.5, 0.5));
        gains[t] = (float)(uniform(random, 0.5, 1.5) / deviation);
    }
    return (rk_feed){samples, spec->dtype, n_traces, stride, centres, gains};
}

static rk_rivals draw_rivals(const engine_case *spec, rk_arena *arena, rk_random *random, size_t n_traces) {
    uint8_t *a = RK_NEW(arena, uint8_t, n_traces), *b = RK_NEW(arena, uint8_t, n_traces);
    assert_ok(rk_arena_check(arena));
    for (size_t i = 0; i < n_traces; i++) {
        a[i] = (uint8_t)rk_random_below(random, spec->few_texts ? 4 : spec->skewed ? 64 : 256);
        b[i] = spec->transition ? (uint8_t)rk_random_bits(random) : 0;
    }
    const rk_target *target = rk_target_find(spec->transition ? "last-round" : "sbox");
    rk_rivals rivals = {n_traces, a, b, rk_target_table(target), rk_leakage_model_find(spec->leakage)};
    if (spec->skewed) {
        assert_ok(rk_rivals_find_skew(arena, &rivals));
        assert_non_null(rivals.frequencies);
    }
    return rivals;
}

/* Nothing is left at 0 or 1, where a missing term would not show. Some gammas are negative, since batch norm
 * then does not commute with max pooling. */
static double draw_parameter(const rk_net *net, const rk_tensor *tensor, rk_random *random) {
    const rk_layer *layer = &net->layers[tensor->layer];
    if (strstr(tensor->name, "variance"))
        return uniform(random, 0.5, 2);
    if (strstr(tensor->name, "gamma"))
        return uniform(random, 0.5, 1.5) * (rk_random_below(random, 3) ? 1 : -1);
    if (strstr(tensor->name, "kernel") && (layer->kind == RK_LAYER_CONV || layer->kind == RK_LAYER_DENSE))
        return uniform(random, -1.5, 1.5) * sqrt((double)layer->units / (double)tensor->size);
    return uniform(random, -0.4, 0.4);
}

static void draw_steps(const engine_case *spec, engine_problem *problem, rk_random *random) {
    size_t n_steps = rk_ceil_div(spec->n_rows, spec->batch);
    uint32_t *rows = RK_NEW(&problem->arena, uint32_t, problem->feed.n_traces);
    int32_t *shifts = RK_NEW(&problem->arena, int32_t, spec->n_rows);
    float *rates = RK_NEW(&problem->arena, float, n_steps);
    assert_ok(rk_arena_check(&problem->arena));
    rk_random_order(random, rows, problem->feed.n_traces);
    for (size_t i = 0; i < spec->n_rows; i++)
        shifts[i] = (int32_t)rk_random_below(random, 13) - 6;
    for (size_t step = 0; step < n_steps; step++)
        rates[step] = (float)uniform(random, 2e-3, 1e-2);
    problem->steps = (rk_steps){
        &problem->feed, &problem->rivals, rows, spec->n_rows, rates, spec->shifted ? shifts : NULL};
}

void engine_problem_make(const engine_case *spec, engine_problem *problem) {
    rk_random random = rk_random_stream(1, spec->name, 0);
    *problem = (engine_problem){0};
    problem->feed = draw_feed(spec, &problem->arena, &random);
    problem->rivals = draw_rivals(spec, &problem->arena, &random, problem->feed.n_traces);
    draw_steps(spec, problem, &random);
    size_t n_outputs = spec->one_output ? 1 : problem->rivals.model->n_classes;
    assert_ok(rk_net_create(spec->layers, spec->n_samples, n_outputs, &problem->net));
    const rk_net *net = problem->net;
    for (const rk_tensor *tensor = net->tensors; tensor < net->tensors + net->n_tensors; tensor++)
        for (size_t i = 0; i < tensor->size; i++)
            net->parameters[tensor->offset + i] = (float)draw_parameter(net, tensor, &random);
}
