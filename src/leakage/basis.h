/* The second moments of some samples of a loaded set, from which every closed-form model is fitted.
 *
 * Sums over traces are kept apart for RK_N_FOLDS runs of consecutive traces, so that cross-validation costs
 * no further pass. All are divided by the number of traces in the whole set: the folds add up to a mean. */
#ifndef RK_LEAKAGE_BASIS_H
#define RK_LEAKAGE_BASIS_H

#include "aes/rivals.h"
#include "base/pool.h"
#include "traces/traces.h"

enum { RK_N_FOLDS = 6, RK_MAX_COLUMNS = 1024 };

typedef struct {
    const rk_traces *traces; /* borrowed */
    rk_pool *pool;           /* borrowed; may be NULL */
    size_t n_columns;
    const uint32_t *columns;              /* the samples, rising */
    const float *centre;                  /* their means */
    const double *covariance, *precision; /* [n_columns][n_columns] */
    const double *axes;                   /* the principal components, one a row */
    const double *variances;              /* along those, falling; never 0 */
} rk_basis;

/* Arrays are taken from `arena`, here and below. */
rk_status rk_basis_fit(rk_arena *arena, const rk_traces *traces, const uint32_t *columns, size_t n_columns,
                       rk_pool *pool, rk_basis *basis);

/* Writes regressors[n_traces][n_regressors] for traces from `first`. Any worker may call it. */
typedef void (*rk_regressor_fn)(const void *context, size_t first, size_t n_traces, float *regressors);

/* cross[n_regressors][RK_N_FOLDS][n_columns]: each regressor times each centred sample. */
rk_status rk_basis_cross(rk_arena *arena, const rk_basis *basis, rk_regressor_fn regressors,
                         const void *context, size_t n_regressors, double **cross);

/* products[RK_N_FOLDS][n_columns][n_columns]: weights[trace] times each product of two centred samples. */
rk_status rk_basis_products(rk_arena *arena, const rk_basis *basis, const float *weights, double **products);

/* out[count] = the sum of by_fold[RK_N_FOLDS][count]. */
void rk_folds_add(const double *by_fold, size_t count, double *out);

/* The Hamming weights of the true values, with mean 0 and deviation 1; all 0 if they never change. NULL if
 * the arena is out of memory. */
float *rk_standard_weights(rk_arena *arena, const rk_rivals *rivals);

/* Each sample's mean and variance over a loaded set. `variances` may be NULL. */
rk_status rk_column_moments(const rk_traces *traces, const uint32_t *columns, size_t n_columns, float *means,
                            double *variances);

/* rk_gather_columns for traces of a loaded set, from `first`. */
void rk_traces_gather(const rk_traces *traces, size_t first, size_t n_traces, const uint32_t *columns,
                      size_t n_columns, const float *centre, float *out);

#endif
