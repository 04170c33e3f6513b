/* A growing list of filters over a basis, whose outputs are uncorrelated and have variance 1. */
#ifndef RK_LEAKAGE_FEATURES_H
#define RK_LEAKAGE_FEATURES_H

#include "leakage/basis.h"
#include "traces/project.h"

enum { RK_MAX_FEATURES = 128 };

typedef struct {
    const rk_basis *basis;
    size_t count;
    double *filters;  /* [RK_MAX_FEATURES][n_columns] */
    double *patterns; /* each feature's covariance with the samples, in the same shape */
} rk_features;

rk_status rk_features_make(rk_arena *arena, const rk_basis *basis, rk_features *features);

/* Adds what is new in a filter, unless that is next to nothing or the list is full. */
void rk_features_add(rk_features *features, const double *filter);

/* Adds a filter, and then its parts: it is cut in time where its pattern is quiet, and the `most` strongest
 * pulses become features. A value's bits weigh differently in each clock cycle that handles it. */
void rk_features_add_pulses(rk_features *features, const double *filter, size_t most);

/* Adds the first principal components. */
void rk_features_add_components(rk_features *features, size_t count);

/* Writes weights[features->count]: the covariance of a filter's output with each feature. */
void rk_features_express(const rk_features *features, const double *filter, double *weights);

/* The projection owns nothing outside `arena`. */
rk_status rk_features_project(const rk_features *features, rk_arena *arena, rk_projection *projection);

#endif
