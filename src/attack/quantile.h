/* Quantiles of a few values, which may be infinite but not NaN. */
#ifndef RK_ATTACK_QUANTILE_H
#define RK_ATTACK_QUANTILE_H

#include <stddef.h>

void rk_sort_doubles(double *values, size_t count);

/* The value at place share * (count + 1) of a sorted list, interpolated: a further draw falls below it with
 * that probability. */
double rk_quantile(const double *sorted, size_t count, double share);

#endif
