/* The linear filter that best predicts one quantity from the samples of a basis.
 *
 * No one prior suits all devices. Leakage that is spread thinly under coloured noise wants ridge regression,
 * at a strength that varies a hundredfold between sets; leakage in a few short pulses wants a pattern that is
 * sparse in time. So both are fitted, and mixed with the weights that cross-validation prefers. */
#ifndef RK_LEAKAGE_FILTER_H
#define RK_LEAKAGE_FILTER_H

#include "leakage/basis.h"

/* `cross` is [RK_N_FOLDS][n_columns], from a regressor of deviation 1. `kin` is NULL, or the same for one
 * that may leak alike, as the other bytes of a hardware round do; its filters join the mix.
 *
 * Writes filter[n_columns], whose output has variance 1, and its cross-validated correlation. */
rk_status rk_filter_fit(const rk_basis *basis, const double *cross, const double *kin, double *filter,
                        double *correlation);

/* The covariance of two filters' outputs. */
double rk_filter_covariance(const rk_basis *basis, const double *one, const double *other);

/* Gives the filter's output variance 1, unless it has none. */
void rk_filter_normalise(const rk_basis *basis, double *filter);

/* Writes white[n_columns]: a pattern's coordinates in principal components of variance 1. */
void rk_pattern_whiten(const rk_basis *basis, const double *pattern, double *white);

enum { RK_N_RIDGES = 12 };

/* The strengths that are tried, rising. */
double rk_ridge_strength(const rk_basis *basis, size_t step);

#endif
