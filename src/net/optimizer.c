#include "net/optimizer.h"

#include <math.h>
#include <string.h>

/* The decay of each moment that starts biased towards 0; 0 where there is none to correct. */
static const struct {
    const char *name;
    double first, second;
} optimizers[] = {
    [RK_ADAM] = {"adam", 0.9, 0.999}, [RK_RMSPROP] = {"rmsprop"}, [RK_ADAMAX] = {"adamax", 0.9}};

rk_status rk_optimizer_find(const char *name, rk_optimizer *optimizer) {
    for (*optimizer = 0; *optimizer < RK_COUNT(optimizers); ++*optimizer)
        if (strcmp(optimizers[*optimizer].name, name) == 0)
            return RK_OK;
    return RK_FAIL(RK_ERROR_USAGE, "there is no optimiser '%s'; use adam, rmsprop or adamax", name);
}

float rk_optimizer_rate(rk_optimizer optimizer, float rate, size_t step) {
    double first = pow(optimizers[optimizer].first, (double)step);
    double second = pow(optimizers[optimizer].second, (double)step);
    return (float)(rate * sqrt(1 - second) / (1 - first));
}
