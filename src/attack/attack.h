/* The attack on one byte, for jobs that have scores and a rival table. */
#ifndef RK_ATTACK_ATTACK_H
#define RK_ATTACK_ATTACK_H

#include "aes/rivals.h"
#include "base/pool.h"
#include "rankle/attack.h"

/* A view, which owns nothing. */
typedef struct {
    const float *scores; /* [n_traces][n_classes] log-likelihoods, before any correction that needs the key */
    rk_rivals rivals;
    const rk_target *target;
    size_t byte;
    const uint8_t *texts;     /* [n_traces][16], as given to rk_rivals_make; NULL if they were simulated */
    const uint8_t *key_bytes; /* [n_traces], as given to rk_rivals_make; NULL if unknown or simulated */
    rk_control wrong_key_control;
} rk_evidence;

/* Every figure, the controls and the verdict. Refuses NaN scores. Options: `orders`, `success-order`, `seed`
 * and the watcher. `pool` may be NULL. */
rk_status rk_attack_evidence(const rk_evidence *evidence, const rk_options *options, rk_pool *pool,
                             rk_attack **attack);

/* Sets the verdict and its reason from the figures and the controls. */
void rk_attack_judge(rk_attack *attack);

#endif
