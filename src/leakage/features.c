#include "leakage/features.h"
#include "leakage/algebra.h"

#include <math.h>
#include <string.h>

static const double least_novelty = 1e-3, least_pulse = 0.02, pulse_smoothing = 4;

rk_status rk_features_make(rk_arena *arena, const rk_basis *basis, rk_features *features) {
    size_t size = RK_MAX_FEATURES * basis->n_columns;
    *features = (rk_features){basis, 0, RK_NEW(arena, double, size), RK_NEW(arena, double, size)};
    return rk_arena_check(arena);
}

void rk_features_express(const rk_features *features, const double *filter, double *weights) {
    rk_matrix_times(features->patterns, features->count, features->basis->n_columns, filter, weights);
}

void rk_features_add(rk_features *features, const double *filter) {
    size_t n = features->basis->n_columns;
    if (features->count == RK_MAX_FEATURES)
        return;
    double *own = memcpy(features->filters + features->count * n, filter, n * sizeof *filter);
    double *pattern = features->patterns + features->count * n, known[RK_MAX_FEATURES];
    rk_features_express(features, filter, known);
    for (size_t f = 0; f < features->count; f++)
        rk_add_scaled(own, -known[f], features->filters + f * n, n);
    rk_matrix_times(features->basis->covariance, n, n, own, pattern);
    double novelty = rk_dot(own, pattern, n);
    if (!(novelty > least_novelty * rk_dot(known, known, features->count)))
        return;
    rk_scale(own, 1 / sqrt(novelty), n);
    rk_scale(pattern, 1 / sqrt(novelty), n);
    features->count++;
}

void rk_features_add_pulses(rk_features *features, const double *filter, size_t most) {
    size_t n = features->basis->n_columns, n_pulses = 0, starts[RK_MAX_COLUMNS + 1] = {0};
    double pattern[RK_MAX_COLUMNS], energy[RK_MAX_COLUMNS], level[RK_MAX_COLUMNS],
        shares[RK_MAX_COLUMNS] = {0};
    rk_features_add(features, filter);
    rk_matrix_times(features->basis->covariance, n, n, filter, pattern);
    for (size_t i = 0; i < n; i++)
        energy[i] = pattern[i] * pattern[i];
    rk_smooth(energy, n, pulse_smoothing, level);
    for (size_t i = 0; i < n; i++) {
        shares[n_pulses] += filter[i] * pattern[i];
        if (i + 1 == n || (i > 0 && level[i] < level[i - 1] && level[i] <= level[i + 1]))
            starts[++n_pulses] = i + 1;
    }
    size_t strong[RK_MAX_COLUMNS], n_strong = 0;
    while (n_strong < most) {
        size_t best = 0;
        for (size_t p = 1; p < n_pulses; p++)
            best = shares[p] > shares[best] ? p : best;
        if (!(shares[best] > least_pulse * rk_dot(filter, pattern, n)))
            break;
        shares[best] = 0;
        strong[n_strong++] = best;
    }
    /* The whole filter stands for the weakest of them. */
    for (size_t p = 0; p + 1 < n_strong; p++) {
        double part[RK_MAX_COLUMNS] = {0};
        size_t start = starts[strong[p]];
        memcpy(part + start, filter + start, (starts[strong[p] + 1] - start) * sizeof *part);
        rk_features_add(features, part);
    }
}

void rk_features_add_components(rk_features *features, size_t count) {
    size_t n = features->basis->n_columns;
    for (size_t i = 0; i < rk_min(count, n); i++)
        rk_features_add(features, features->basis->axes + i * n);
}

rk_status rk_features_project(const rk_features *features, rk_arena *arena, rk_projection *projection) {
    const rk_basis *basis = features->basis;
    size_t n = basis->n_columns;
    float *matrix = RK_NEW(arena, float, n * features->count);
    *projection =
        (rk_projection){n, features->count, rk_arena_copy(arena, basis->columns, n * sizeof(uint32_t)),
                        rk_arena_copy(arena, basis->centre, n * sizeof(float)), matrix};
    RK_TRY(rk_arena_check(arena));
    for (size_t f = 0; f < features->count; f++)
        for (size_t i = 0; i < n; i++)
            matrix[i * features->count + f] = (float)features->filters[f * n + i];
    return RK_OK;
}
