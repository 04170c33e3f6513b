/* A stored linear map from a trace to a few features, such as whitened principal components:
 *
 *   features = (trace[columns] - centre) matrix */
#ifndef RK_TRACES_PROJECT_H
#define RK_TRACES_PROJECT_H

#include "base/pool.h"
#include "rankle/dtype.h"

/* A view: it owns nothing. With `n_features` 0 there is no projection. */
typedef struct {
    size_t n_columns, n_features;
    const uint32_t *columns; /* [n_columns] the samples that it reads */
    const float *centre;     /* [n_columns] */
    const float *matrix;     /* [n_columns][n_features], from an arena */
} rk_projection;

/* Fails if the projection, perhaps read from a file, does not fit traces of this length. */
rk_status rk_projection_check(const rk_projection *projection, size_t n_samples);

/* Writes features[n_traces][n_features] for samples[n_traces][n_samples]. */
rk_status rk_projection_apply(const rk_projection *projection, const void *samples, rk_dtype dtype,
                              size_t n_traces, size_t n_samples, rk_pool *pool, float *features);

/* out[n_traces][n_columns] = samples[..][columns] - centre, for rows that are `stride` samples apart.
 * `centre` may be NULL. */
void rk_gather_columns(const void *samples, rk_dtype dtype, size_t n_traces, size_t stride,
                       const uint32_t *columns, size_t n_columns, const float *centre, float *out);

#endif
