#include "leakage/shares.h"
#include "leakage/algebra.h"
#include "leakage/filter.h"
#include "leakage/snr.h"

#include <math.h>
#include <string.h>

enum { N_TURNS = 3, MOST_COMPONENTS = 150, TRACES_A_COMPONENT = 60 };
static const double least_share_of_first = 0.25, highest_correlation = 0.95;

typedef struct {
    const rk_basis *basis;
    double *by_fold, *total; /* the weighted products, less the pairs found so far */
    double *cross;           /* [RK_N_FOLDS][n_columns] */
} finding;

static double product_of(const finding *job, const double *one, const double *other) {
    double half[RK_MAX_COLUMNS];
    rk_matrix_times(job->total, job->basis->n_columns, job->basis->n_columns, other, half);
    return rk_dot(one, half, job->basis->n_columns);
}

/* Picks one sample of the strongest pair. False if noise could explain that pair. */
static bool start_from_samples(const finding *job, double *filter) {
    size_t n = job->basis->n_columns, best = 0;
    const double *c = job->basis->covariance;
    double strongest = 0;
    for (size_t s = 0; s < n; s++) {
        for (size_t t = s; t < n; t++) {
            double m = job->total[s * n + t];
            double strength = m * m / (c[s * n + s] * c[t * n + t] + 2 * c[s * n + t] * c[s * n + t]);
            if (strength > strongest) {
                strongest = strength;
                best = t;
            }
        }
    }
    memset(filter, 0, n * sizeof *filter);
    filter[best] = 1 / sqrt(c[best * n + best]);
    return sqrt(strongest * (double)job->basis->traces->n_traces) > rk_noise_ceiling((double)(n * n));
}

/* In whitened principal components, the extreme eigenvectors are the sum and the difference of the shares'
 * directions. This finds leakage that is spread too thinly for any one pair of samples to show it. */
static rk_status start_from_spectrum(rk_arena *arena, const finding *job, double *filter) {
    const rk_basis *basis = job->basis;
    size_t n = basis->n_columns;
    size_t k = rk_min(rk_min(n, MOST_COMPONENTS), basis->traces->n_traces / TRACES_A_COMPONENT + 2);
    double *small = RK_NEW(arena, double, k *k), half[RK_MAX_COLUMNS], values[MOST_COMPONENTS];
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < k; i++) {
        rk_matrix_times(job->total, n, n, basis->axes + i * n, half);
        for (size_t j = 0; j < k; j++)
            small[i * k + j] =
                rk_dot(basis->axes + j * n, half, n) / sqrt(basis->variances[i] * basis->variances[j]);
    }
    RK_TRY(rk_eigen(small, k, values));
    for (size_t i = 0; i < k; i++)
        half[i] = (small[i] * sqrt(fabs(values[0])) + small[(k - 1) * k + i] * sqrt(fabs(values[k - 1]))) /
                  sqrt(basis->variances[i]);
    rk_times_matrix(half, basis->axes, k, n, filter);
    rk_filter_normalise(basis, filter);
    return RK_OK;
}

static rk_status fit_partner(const finding *job, const double *known, double *partner) {
    size_t n = job->basis->n_columns;
    double correlation;
    rk_matrix_times(job->by_fold, RK_N_FOLDS * n, n, known, job->cross);
    return rk_filter_fit(job->basis, job->cross, NULL, partner, &correlation);
}

/* Where the shares overlap in time, each filter sees some of both. One that sees a single share has no
 * product with itself, so each moves to the nearest such mix, if there is one. */
static void separate(const finding *job, double *pair) {
    size_t n = job->basis->n_columns;
    double *other = pair + n, old[RK_MAX_COLUMNS];
    double own[2] = {product_of(job, pair, pair), product_of(job, other, other)};
    double joint = product_of(job, pair, other), room = joint * joint - own[0] * own[1];
    if (!(room > 0.1 * joint * joint))
        return;
    double divisor = -(joint + copysign(sqrt(room), joint));
    memcpy(old, pair, n * sizeof *old);
    rk_add_scaled(pair, own[0] / divisor, other, n);
    rk_add_scaled(other, own[1] / divisor, old, n);
    rk_filter_normalise(job->basis, pair);
    rk_filter_normalise(job->basis, other);
}

/* Takes off the products within the plane of the two filters. */
static void deflate(const finding *job, const double *pair) {
    const rk_basis *basis = job->basis;
    size_t n = basis->n_columns, rank = 1;
    double axes[2][RK_MAX_COLUMNS], patterns[2][RK_MAX_COLUMNS], products[2][2];
    double overlap = rk_filter_covariance(basis, pair, pair + n);
    memcpy(axes[0], pair, n * sizeof *pair);
    if (fabs(overlap) < 0.99) {
        rk_add_scaled(memcpy(axes[rank++], pair + n, n * sizeof *pair), -overlap, pair, n);
        rk_filter_normalise(basis, axes[1]);
    }
    for (size_t a = 0; a < rank; a++) {
        rk_matrix_times(basis->covariance, n, n, axes[a], patterns[a]);
        for (size_t b = 0; b < rank; b++)
            products[a][b] = product_of(job, axes[a], axes[b]);
    }
    for (size_t row = 0; row < RK_N_FOLDS * n; row++)
        for (size_t a = 0; a < rank; a++)
            for (size_t b = 0; b < rank; b++)
                rk_add_scaled(job->by_fold + row * n, -products[a][b] * patterns[a][row % n] / RK_N_FOLDS,
                              patterns[b], n);
    rk_folds_add(job->by_fold, n * n, job->total);
}

rk_status rk_shares_find(rk_arena *arena, const rk_basis *basis, const rk_rivals *rivals, rk_shares *shares) {
    size_t n = basis->n_columns;
    const float *weights = rk_standard_weights(arena, rivals);
    finding job = {basis, NULL, RK_NEW(arena, double, n *n), RK_NEW(arena, double, RK_N_FOLDS *n)};
    *shares = (rk_shares){0, RK_NEW(arena, double, 2 * RK_MAX_PAIRS * n)};
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_basis_products(arena, basis, weights, &job.by_fold));
    rk_folds_add(job.by_fold, n * n, job.total);

    for (double first = 0; shares->n_pairs < RK_MAX_PAIRS; shares->n_pairs++) {
        double *pair = shares->filters + 2 * shares->n_pairs * n;
        if (!start_from_samples(&job, pair + n)) {
            if (shares->n_pairs)
                break;
            RK_TRY(start_from_spectrum(arena, &job, pair + n));
        }
        for (size_t turn = 0; turn < N_TURNS; turn++) {
            RK_TRY(fit_partner(&job, pair + n, pair));
            RK_TRY(fit_partner(&job, pair, pair + n));
        }
        separate(&job, pair);
        /* Shares whose outputs correlate with their weights by r and s give a product of -r s / sqrt(8). */
        double product = product_of(&job, pair, pair + n);
        if (fabs(product) < least_share_of_first * first)
            break;
        first = fmax(first, fabs(product));
        rk_scale(pair + n, product > 0 ? -1 : 1, n);
        double *correlations = shares->correlations[shares->n_pairs];
        correlations[0] = correlations[1] = fmin(sqrt(sqrt(8) * fabs(product)), highest_correlation);
        deflate(&job, pair);
    }
    return RK_OK;
}

typedef struct {
    const rk_rivals *rivals;
    const uint8_t *masks;
    size_t step;
} masking;

static void write_share_weights(const void *context, size_t first, size_t n_traces, float *out) {
    const masking *known = context;
    for (size_t i = first; i < first + n_traces; i++) {
        uint8_t mask = known->masks[i * known->step];
        *out++ = (float)((__builtin_popcount(mask) - 4) / M_SQRT2);
        *out++ = (float)((__builtin_popcount(mask ^ rk_rival_value(known->rivals, i, 0)) - 4) / M_SQRT2);
    }
}

rk_status rk_shares_from_masks(rk_arena *arena, const rk_basis *basis, const rk_rivals *rivals,
                               uint64_t masks, rk_shares *shares) {
    size_t n = basis->n_columns;
    *shares = (rk_shares){0, RK_NEW(arena, double, 2 * RK_MAX_PAIRS * n)};
    for (; masks && shares->n_pairs < RK_MAX_PAIRS; masks &= masks - 1, shares->n_pairs++) {
        masking known = {rivals, basis->traces->fields[RK_FIELD_MASKS] + __builtin_ctzll(masks),
                         basis->traces->widths[RK_FIELD_MASKS]};
        double *cross, *correlations = shares->correlations[shares->n_pairs];
        RK_TRY(rk_basis_cross(arena, basis, write_share_weights, &known, 2, &cross));
        for (size_t s = 0; s < 2; s++) {
            RK_TRY(rk_filter_fit(basis, cross + s * RK_N_FOLDS * n, NULL,
                                 shares->filters + (2 * shares->n_pairs + s) * n, &correlations[s]));
            correlations[s] = fmin(correlations[s], highest_correlation);
        }
    }
    return RK_OK;
}
