#include "leakage/regression.h"
#include "leakage/algebra.h"
#include "leakage/filter.h"

#include <math.h>
#include <string.h>

/* The regressors are the bits in Hadamard's basis, each of variance 1: the weight, then seven contrasts. */
enum { N_BITS = 8, KIN = N_BITS, N_REGRESSORS, MOST_PULSES = RK_MAX_RANK - N_BITS + 1 };
static const double contrast_deviations = 5, least_noise = 1e-3;

typedef struct {
    const rk_rivals *rivals;
    const float *kin;
    double of_value[RK_N_VALUES][N_BITS], means[N_BITS], covariance[N_BITS * N_BITS];
} regressors;

static double hadamard(unsigned row, unsigned bit) {
    return (__builtin_parity(row & bit) ? -1 : 1) / M_SQRT2;
}

static void describe_regressors(regressors *bits) {
    double shares[RK_N_VALUES] = {0};
    for (size_t i = 0; i < bits->rivals->n_traces; i++)
        shares[rk_rival_value(bits->rivals, i, 0)] += 1 / (double)bits->rivals->n_traces;
    for (unsigned v = 0; v < RK_N_VALUES; v++) {
        for (unsigned row = 0; row < N_BITS; row++)
            for (unsigned bit = 0; bit < N_BITS; bit++)
                bits->of_value[v][row] += hadamard(row, bit) * ((v >> bit & 1) - 0.5);
        rk_add_scaled(bits->means, shares[v], bits->of_value[v], N_BITS);
    }
    for (unsigned v = 0; v < RK_N_VALUES; v++) {
        rk_add_scaled(bits->of_value[v], -1, bits->means, N_BITS);
        for (size_t row = 0; row < N_BITS; row++)
            rk_add_scaled(bits->covariance + row * N_BITS, shares[v] * bits->of_value[v][row],
                          bits->of_value[v], N_BITS);
    }
    for (size_t row = 0; row < N_BITS; row++)
        bits->covariance[row * N_BITS + row] += 1e-6; /* a bit may never change */
}

static void write_regressors(const void *context, size_t first, size_t n_traces, float *out) {
    const regressors *bits = context;
    for (size_t i = first; i < first + n_traces; i++, out += N_REGRESSORS) {
        for (size_t row = 0; row < N_BITS; row++)
            out[row] = (float)bits->of_value[rk_rival_value(bits->rivals, i, 0)][row];
        out[KIN] = bits->kin ? bits->kin[i] : 0;
    }
}

static bool stands_out(const rk_basis *basis, const double *by_fold) {
    size_t n = basis->n_columns;
    double cross[RK_MAX_COLUMNS], largest = 0;
    rk_folds_add(by_fold, n, cross);
    for (size_t i = 0; i < n; i++)
        largest = fmax(largest, cross[i] * cross[i] / basis->covariance[i * n + i]);
    return sqrt(largest * (double)basis->traces->n_traces) > contrast_deviations;
}

static rk_status find_features(rk_features *features, const double *cross, bool with_kin) {
    const rk_basis *basis = features->basis;
    size_t step = RK_N_FOLDS * basis->n_columns;
    double filter[RK_MAX_COLUMNS], correlation;
    RK_TRY(rk_filter_fit(basis, cross, with_kin ? cross + KIN * step : NULL, filter, &correlation));
    rk_features_add_pulses(features, filter, MOST_PULSES);
    for (size_t row = 1; row < N_BITS; row++) {
        if (!stands_out(basis, cross + row * step))
            continue;
        RK_TRY(rk_filter_fit(basis, cross + row * step, NULL, filter, &correlation));
        rk_features_add(features, filter);
    }
    if (features->count == 0)
        rk_features_add_components(features, 1);
    return RK_OK;
}

/* slopes[N_BITS][rank]: least squares, with the contrasts shrunk towards equal bit weights (James and Stein).
 */
static rk_status fit_slopes(const rk_features *features, const regressors *bits, const double *cross,
                            double *slopes) {
    size_t n = features->basis->n_columns, rank = features->count;
    double inverse[N_BITS * N_BITS], covariances[N_BITS * RK_MAX_RANK], total[RK_MAX_COLUMNS];
    RK_TRY(rk_invert(memcpy(inverse, bits->covariance, sizeof inverse), N_BITS));
    for (size_t row = 0; row < N_BITS; row++) {
        rk_folds_add(cross + row * RK_N_FOLDS * n, n, total);
        rk_matrix_times(features->filters, rank, n, total, covariances + row * rank);
    }
    for (size_t row = 0; row < N_BITS; row++)
        rk_times_matrix(inverse + row * N_BITS, covariances, N_BITS, rank, slopes + row * rank);
    size_t n_contrasts = (N_BITS - 1) * rank;
    double energy = rk_dot(slopes + rank, slopes + rank, n_contrasts) * (double)bits->rivals->n_traces;
    rk_scale(slopes + rank, energy > (double)n_contrasts - 2 ? 1 - ((double)n_contrasts - 2) / energy : 0,
             n_contrasts);
    return RK_OK;
}

/* The features have unit covariance; what the bits do not explain of it is noise. */
static rk_status whiten_noise(const regressors *bits, const double *slopes, rk_template *fit) {
    size_t rank = fit->rank;
    double noise[RK_MAX_RANK * RK_MAX_RANK] = {0}, variances[RK_MAX_RANK], spread[RK_MAX_RANK];
    for (size_t row = 0; row < N_BITS; row++) {
        rk_times_matrix(bits->covariance + row * N_BITS, slopes, N_BITS, rank, spread);
        for (size_t f = 0; f < rank; f++)
            rk_add_scaled(noise + f * rank, -slopes[row * rank + f], spread, rank);
    }
    RK_TRY(rk_eigen(noise, rank, variances));
    for (size_t axis = 0; axis < rank; axis++)
        for (size_t f = 0; f < rank; f++)
            fit->mixing[f * rank + axis] =
                noise[axis * rank + f] / sqrt(fmax(1 + variances[axis], least_noise));
    for (unsigned row = 0; row < N_BITS; row++) {
        rk_times_matrix(slopes + row * rank, fit->mixing, rank, rank, spread);
        rk_add_scaled(fit->offset, bits->means[row], spread, rank);
        for (unsigned bit = 0; bit < N_BITS; bit++)
            rk_add_scaled(fit->kernel + bit * rank, hadamard(row, bit), spread, rank);
    }
    return RK_OK;
}

rk_status rk_template_fit(rk_features *features, const rk_rivals *rivals, const float *kin,
                          rk_template *fit) {
    regressors bits = {rivals, kin};
    describe_regressors(&bits);
    rk_arena arena = {0};
    double *cross, slopes[N_BITS * RK_MAX_RANK];
    rk_status status = rk_basis_cross(&arena, features->basis, write_regressors, &bits, N_REGRESSORS, &cross);
    if (status == RK_OK)
        status = find_features(features, cross, kin != NULL);
    if (status == RK_OK)
        status = fit_slopes(features, &bits, cross, slopes);
    rk_arena_free(&arena);
    RK_TRY(status);
    *fit = (rk_template){features->count};
    return whiten_noise(&bits, slopes, fit);
}
