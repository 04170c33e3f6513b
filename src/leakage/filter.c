#include "leakage/filter.h"
#include "leakage/algebra.h"

#include <math.h>
#include <string.h>

enum { N_KINDS = RK_N_RIDGES + 1, MOST = 2 * N_KINDS, SUPPORT_MARGIN = 8, N_UPDATES = 5, N_SWEEPS = 300 };
static const double support_deviations = 4, prior_smoothing = 1.5;

double rk_filter_covariance(const rk_basis *basis, const double *one, const double *other) {
    double sum = 0;
    for (size_t i = 0; i < basis->n_columns; i++)
        sum += one[i] * rk_dot(basis->covariance + i * basis->n_columns, other, basis->n_columns);
    return sum;
}

void rk_filter_normalise(const rk_basis *basis, double *filter) {
    double variance = rk_filter_covariance(basis, filter, filter);
    if (variance > 0)
        rk_scale(filter, 1 / sqrt(variance), basis->n_columns);
}

double rk_ridge_strength(const rk_basis *basis, size_t step) {
    double mean = 0;
    for (size_t i = 0; i < basis->n_columns; i++)
        mean += basis->variances[i] / (double)basis->n_columns;
    return mean * pow(10, (double)step / 2 - 4.5);
}

/* The samples near those where `cross` stands out. Returns their number. */
static size_t find_support(const rk_basis *basis, const double *cross, double n_traces, uint32_t *support) {
    size_t n = basis->n_columns, n_support = 0;
    double squares[RK_MAX_COLUMNS], largest = 0;
    for (size_t i = 0; i < n; i++) {
        squares[i] = n_traces * cross[i] * cross[i] / basis->covariance[i * n + i];
        largest = fmax(largest, squares[i]);
    }
    double least = fmin(largest, support_deviations * support_deviations);
    for (size_t i = 0; i < n; i++) {
        bool near = false;
        for (size_t j = i - rk_min(i, SUPPORT_MARGIN); j < rk_min(n, i + SUPPORT_MARGIN + 1); j++)
            near |= squares[j] >= least;
        if (near)
            support[n_support++] = (uint32_t)i;
    }
    return n_support;
}

/* `cross` is the leakage pattern plus noise of covariance C / n_traces. Each sample of the pattern gets a
 * Gaussian prior whose variance is learnt (MacKay's updates, smoothed in time); `pattern` receives the
 * posterior mean. `work` holds n_columns^2. */
static rk_status sparse_pattern(const rk_basis *basis, const double *cross, double n_traces, double *work,
                                double *pattern) {
    size_t n = basis->n_columns;
    uint32_t support[RK_MAX_COLUMNS];
    size_t m = find_support(basis, cross, n_traces, support);
    double pull[RK_MAX_COLUMNS], energy[RK_MAX_COLUMNS] = {0}, share[RK_MAX_COLUMNS] = {0};
    double near_energy[RK_MAX_COLUMNS], near_share[RK_MAX_COLUMNS], prior[RK_MAX_COLUMNS];
    for (size_t i = 0; i < m; i++) {
        pull[i] = n_traces * rk_dot(basis->precision + support[i] * n, cross, n);
        energy[support[i]] = cross[support[i]] * cross[support[i]];
        share[support[i]] = 1;
    }
    memset(pattern, 0, n * sizeof *pattern);
    for (size_t update = 0; update < N_UPDATES; update++) {
        rk_smooth(energy, n, prior_smoothing, near_energy);
        rk_smooth(share, n, prior_smoothing, near_share);
        for (size_t i = 0; i < m; i++) {
            size_t at = support[i];
            prior[i] = near_energy[at] / fmax(near_share[at], 1e-9) + 1e-14 * basis->covariance[at * n + at];
            for (size_t j = 0; j < m; j++)
                work[i * m + j] = n_traces * basis->precision[at * n + support[j]];
            work[i * m + i] += 1 / prior[i];
        }
        RK_TRY(rk_invert(work, m));
        for (size_t i = 0; i < m; i++) {
            size_t at = support[i];
            pattern[at] = rk_dot(work + i * m, pull, m);
            energy[at] = pattern[at] * pattern[at];
            share[at] = 1 - work[i * m + i] / prior[i];
        }
    }
    return RK_OK;
}

/* Candidates are kept in whitened principal components, where a dot product is a covariance. */
typedef struct {
    const rk_basis *basis;
    const double *sources[2];
    size_t n_candidates;
    double *candidates; /* [RK_N_FOLDS + 1][n_candidates][n_columns]: without each fold, and then with all */
} mixing;

void rk_pattern_whiten(const rk_basis *basis, const double *pattern, double *white) {
    rk_matrix_times(basis->axes, basis->n_columns, basis->n_columns, pattern, white);
    for (size_t i = 0; i < basis->n_columns; i++)
        white[i] /= sqrt(basis->variances[i]);
}

static rk_status fit_candidates(void *context, size_t task, size_t worker) {
    (void)worker;
    const mixing *mix = context;
    const rk_basis *basis = mix->basis;
    size_t n = basis->n_columns, n_sources = mix->n_candidates / N_KINDS, fold = task / n_sources;
    const double *source = mix->sources[task % n_sources];
    double *out = mix->candidates + task * N_KINDS * n, cross[RK_MAX_COLUMNS], white[RK_MAX_COLUMNS];
    double share = fold < RK_N_FOLDS ? 1 - 1.0 / RK_N_FOLDS : 1;
    rk_folds_add(source, n, cross);
    if (fold < RK_N_FOLDS)
        rk_add_scaled(cross, -1, source + fold * n, n);
    rk_scale(cross, 1 / share, n);

    rk_pattern_whiten(basis, cross, white);
    for (size_t step = 0; step < RK_N_RIDGES; step++) {
        double ridge = rk_ridge_strength(basis, step);
        for (size_t i = 0; i < n; i++)
            out[step * n + i] = white[i] * basis->variances[i] / (basis->variances[i] + ridge);
    }
    rk_arena arena = {0};
    double *work = RK_NEW(&arena, double, n *n), pattern[RK_MAX_COLUMNS];
    RK_TRY(rk_arena_check(&arena));
    rk_status status = sparse_pattern(basis, cross, share * (double)basis->traces->n_traces, work, pattern);
    rk_arena_free(&arena);
    RK_TRY(status);
    rk_pattern_whiten(basis, pattern, out + RK_N_RIDGES * n);
    for (double *candidate = out; candidate < out + N_KINDS * n; candidate += n)
        rk_scale(candidate, 1 / sqrt(rk_dot(candidate, candidate, n) + 1e-300), n);
    return RK_OK;
}

/* Least squares on the held-out folds with no negative weight, by coordinate descent from the best single
 * candidate. Returns the mix's correlation. */
static double weigh_candidates(const mixing *mix, double weights[MOST]) {
    size_t n = mix->basis->n_columns, m = mix->n_candidates, best = 0;
    double gains[MOST] = {0}, overlaps[MOST][MOST] = {{0}}, held[RK_MAX_COLUMNS];
    for (size_t fold = 0; fold < RK_N_FOLDS; fold++) {
        const double *candidates = mix->candidates + fold * m * n;
        rk_pattern_whiten(mix->basis, mix->sources[0] + fold * n, held);
        for (size_t i = 0; i < m; i++) {
            gains[i] += rk_dot(candidates + i * n, held, n);
            for (size_t j = 0; j < m; j++)
                overlaps[i][j] += rk_dot(candidates + i * n, candidates + j * n, n) / RK_N_FOLDS;
        }
    }
    for (size_t i = 1; i < m; i++)
        best = gains[i] > gains[best] ? i : best;
    weights[best] = gains[best] > 0 ? gains[best] : 1;
    if (!(gains[best] > 0))
        return 0;
    for (size_t sweep = 0; sweep < N_SWEEPS; sweep++)
        for (size_t i = 0; i < m; i++)
            weights[i] = fmax(weights[i] + gains[i] - rk_dot(overlaps[i], weights, m), 0);
    return sqrt(fmax(rk_dot(weights, gains, m), 0));
}

rk_status rk_filter_fit(const rk_basis *basis, const double *cross, const double *kin, double *filter,
                        double *correlation) {
    size_t n = basis->n_columns, n_sources = kin ? 2 : 1, m = n_sources * N_KINDS;
    rk_arena arena = {0};
    mixing mix = {basis, {cross, kin}, m, RK_NEW(&arena, double, (RK_N_FOLDS + 1) * m * n)};
    RK_TRY(rk_arena_check(&arena));
    rk_status status = rk_pool_try(basis->pool, (RK_N_FOLDS + 1) * n_sources, fit_candidates, &mix);
    if (status == RK_OK) {
        double weights[MOST] = {0}, white[RK_MAX_COLUMNS];
        *correlation = weigh_candidates(&mix, weights);
        rk_times_matrix(weights, mix.candidates + RK_N_FOLDS * m * n, m, n, white);
        for (size_t i = 0; i < n; i++)
            white[i] /= sqrt(basis->variances[i]);
        rk_times_matrix(white, basis->axes, n, n, filter);
        rk_filter_normalise(basis, filter);
    }
    rk_arena_free(&arena);
    return status;
}
