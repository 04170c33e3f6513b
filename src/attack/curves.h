/* Guessing entropy and success rate against traces, the counts read off them, and their intervals. */
#ifndef RK_ATTACK_CURVES_H
#define RK_ATTACK_CURVES_H

#include "attack/scores.h"
#include "base/pool.h"
#include "rankle/attack.h"

/* Fills those fields of `attack` from its n_orders, success_order and guessing_entropy.value. The curves are
 * taken from `arena`. Options: `seed` and the watcher. */
rk_status rk_curves_sample(rk_arena *arena, const rk_scores *scores, const rk_options *options, rk_pool *pool,
                           rk_attack *attack);

#endif
