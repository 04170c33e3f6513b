/* The likeliest weighted sum of several tables of scores. A temperature is the case of a single table. */
#ifndef RK_MODEL_BLEND_H
#define RK_MODEL_BLEND_H

#include "aes/rivals.h"
#include "base/pool.h"

typedef struct {
    size_t n_tables;
    const float *const *tables;      /* each [n_traces][n_classes] */
    const float *less;               /* [n_classes] taken off each row first, or NULL */
    const rk_rivals *rivals;         /* of the traces */
    const rk_leakage_model *classes; /* what the columns stand for */
} rk_blend;

/* The perceived information of the sum with weights[n_tables], in nats. */
rk_status rk_blend_information(const rk_blend *blend, const double *weights, rk_pool *pool, double *nats);

/* The weights that maximise it. None is negative, and not all are 0. */
rk_status rk_blend_fit(const rk_blend *blend, rk_pool *pool, double *weights);

#endif
