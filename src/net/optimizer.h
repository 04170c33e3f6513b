/* The optimisers. Their arithmetic is in kernels/formulas.h. */
#ifndef RK_NET_OPTIMIZER_H
#define RK_NET_OPTIMIZER_H

#include "base/error.h"
#include "kernels/update.h"

rk_status rk_optimizer_find(const char *name, rk_optimizer *optimizer);

/* The learning rate of step 1, 2, ... with the optimiser's bias corrections. */
float rk_optimizer_rate(rk_optimizer optimizer, float rate, size_t step);

#endif
