/* Regression templates: features that are Gaussian around a linear function of the value's bits. */
#ifndef RK_LEAKAGE_REGRESSION_H
#define RK_LEAKAGE_REGRESSION_H

#include "leakage/features.h"

enum { RK_MAX_RANK = 14 };

/* With y = features mixing + offset, over the first `rank` features, the noise in y is white, and its mean
 * for the value v is (bits(v) - 1/2) kernel. Matrices have `rank` columns. */
typedef struct {
    size_t rank;
    double mixing[RK_MAX_RANK * RK_MAX_RANK], offset[RK_MAX_RANK], kernel[8 * RK_MAX_RANK];
} rk_template;

/* Fills `features`, which must be empty, and fits the template to them. `kin` is NULL, or [n_traces] with
 * mean 0 and deviation 1: something that may leak as the value's weight does. */
rk_status rk_template_fit(rk_features *features, const rk_rivals *rivals, const float *kin, rk_template *fit);

#endif
