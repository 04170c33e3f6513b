#include "attack/quantile.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *one, const void *other) {
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

void rk_sort_doubles(double *values, size_t count) { qsort(values, count, sizeof *values, compare); }

double rk_quantile(const double *sorted, size_t count, double share) {
    double place = fmin(fmax(share * (double)(count + 1) - 1, 0), (double)(count - 1));
    size_t below = (size_t)(place + 1e-9);
    double part = place - (double)below;
    if (part < 1e-9 || sorted[below] == sorted[below + 1])
        return sorted[below];
    return (1 - part) * sorted[below] + part * sorted[below + 1];
}
