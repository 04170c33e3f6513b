/* The rank of the whole key against the number of traces. */
#ifndef RK_ATTACK_KEY_CURVE_H
#define RK_ATTACK_KEY_CURVE_H

#include "attack/attack.h"
#include "rankle/key.h"

/* bytes[j] is the evidence on byte j under the known key, all on the same traces; only `scores` and `rivals`
 * are read. A byte that was not attacked has NULL scores. `pool` may be NULL. */
rk_status rk_key_curve_sample(const rk_evidence bytes[16], uint64_t seed, rk_pool *pool, rk_key_curve *curve);

#endif
