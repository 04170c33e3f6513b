/* The oracle's inputs and optimisers. */
#include "support/oracle.h"
#include "support/check.h"

#include <math.h>
#include <string.h>

double *oracle_array(rk_arena *arena, size_t count) {
    double *array = RK_NEW(arena, double, count);
    assert_ok(rk_arena_check(arena));
    return array;
}

double *oracle_widen(rk_arena *arena, const float *values, size_t count) {
    double *wide = oracle_array(arena, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double sample_at(const rk_feed *feed, size_t row, size_t t) {
    size_t at = row * feed->stride + t;
    switch (feed->dtype) {
    case RK_INT8:
        return ((const int8_t *)feed->samples)[at];
    case RK_UINT8:
        return ((const uint8_t *)feed->samples)[at];
    case RK_INT16:
        return ((const int16_t *)feed->samples)[at];
    case RK_UINT16:
        return ((const uint16_t *)feed->samples)[at];
    case RK_INT32:
        return ((const int32_t *)feed->samples)[at];
    case RK_FLOAT16:
        return from_half(((const uint16_t *)feed->samples)[at]);
    case RK_FLOAT32:
        return ((const float *)feed->samples)[at];
    default:
        return ((const double *)feed->samples)[at];
    }
}

static void read_trace(const rk_feed *feed, size_t row, int32_t shift, size_t n_samples, double *input) {
    double sum = 0, squares = 0;
    for (size_t t = 0; t < n_samples; t++)
        sum += sample_at(feed, row, t);
    double mean = sum / (double)n_samples;
    for (size_t t = 0; t < n_samples; t++)
        squares += pow(sample_at(feed, row, t) - mean, 2);
    for (size_t t = 0; t < n_samples; t++) {
        double x = sample_at(feed, row, (size_t)fmin(fmax((double)t + shift, 0), (double)n_samples - 1));
        if (feed->per_trace)
            input[t] = squares > 0 ? (x - mean) / sqrt(squares / (double)n_samples) : 0;
        else
            input[t] = feed->centre ? (x - feed->centre[t]) * feed->gain[t] : x;
    }
}

oracle_batch oracle_gather(rk_arena *arena, const rk_feed *feed, const rk_rivals *rivals, size_t n_samples,
                           const uint32_t *rows, const int32_t *shifts, size_t n_rows) {
    uint8_t *a = RK_NEW(arena, uint8_t, n_rows), *b = RK_NEW(arena, uint8_t, n_rows);
    double *inputs = oracle_array(arena, n_rows * n_samples);
    for (size_t i = 0; i < n_rows; i++) {
        size_t row = rows ? rows[i] : i;
        read_trace(feed, row, shifts ? shifts[i] : 0, n_samples, inputs + i * n_samples);
        a[i] = rivals->a[row];
        b[i] = rivals->b[row];
    }
    return (oracle_batch){inputs, {n_rows, a, b, rivals->table, rivals->model, rivals->frequencies}};
}

/* The step of one parameter at rate 1, as Keras 3 takes it. */
static double step_of(const oracle_optimizer *optimizer, double g, double *m, double *v) {
    double t = (double)optimizer->n_steps, epsilon = 1e-7;
    if (strcmp(optimizer->name, "rmsprop") == 0) {
        *v = 0.9 * *v + 0.1 * g * g;
        return g / sqrt(*v + epsilon);
    }
    *m = 0.9 * *m + 0.1 * g;
    if (strcmp(optimizer->name, "adamax") == 0) {
        *v = fmax(0.999 * *v, fabs(g));
        return *m / (1 - pow(0.9, t)) / (*v + epsilon);
    }
    *v = 0.999 * *v + 0.001 * g * g;
    return sqrt(1 - pow(0.999, t)) / (1 - pow(0.9, t)) * *m / (sqrt(*v) + epsilon);
}

double *oracle_update(oracle_optimizer *optimizer, const oracle_pass *pass, const double *gradient,
                      double rate) {
    const rk_net *net = pass->net;
    const double *old = pass->parameters;
    double *updated = oracle_array(pass->arena, net->n_parameters);
    optimizer->n_steps++;
    for (size_t i = 0; i < net->n_trainable; i++)
        updated[i] =
            old[i] - rate * step_of(optimizer, gradient[i], optimizer->first + i, optimizer->second + i);
    for (size_t i = net->n_trainable; i < net->n_parameters; i++)
        updated[i] = 0.99 * old[i] + 0.01 * pass->statistics[i];
    return updated;
}
