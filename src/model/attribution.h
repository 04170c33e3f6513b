/* How much one network depends on each of its joined samples. */
#ifndef RK_MODEL_ATTRIBUTION_H
#define RK_MODEL_ATTRIBUTION_H

#include "model/model.h"

/* `feed` is aligned and cut to the member's windows. Writes gradient[n_joined] and weights[n_joined]. */
rk_status rk_member_attribute(const rk_member *member, const rk_feed *feed, const rk_rivals *rivals,
                              rk_pool *pool, double *gradient, double *weights);

#endif
