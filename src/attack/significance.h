/* Whether scores say anything about the key: the Z statistic, the shuffle control and perceived information.
 * `scores` is [n_traces][n_classes] log-likelihoods with no NaN. `offset` is the key under test in the rival
 * table: 0 if the key is known, else the guess. */
#ifndef RK_ATTACK_SIGNIFICANCE_H
#define RK_ATTACK_SIGNIFICANCE_H

#include "aes/rivals.h"
#include "base/pool.h"
#include "rankle/attack.h"

enum { RK_Z_NEEDED = 4, RK_N_SHUFFLES = 20, RK_SHUFFLES_TO_FAIL = 3 };

/* Z, standard normal if the scores know nothing. Traces that share their whole text are averaged first;
 * `texts` is [n_traces][16], or NULL if all differ. */
rk_status rk_significance(const float *scores, const rk_rivals *rivals, size_t offset, const uint8_t *texts,
                          double *z);

/* How often the key ranks first when class-centred scores meet the wrong texts, of RK_N_SHUFFLES. */
rk_status rk_shuffle_control(const float *scores, const rk_rivals *rivals, size_t offset, uint64_t seed,
                             rk_pool *pool, size_t *n_first);

/* H(Z) + mean log2 p(z | trace), in bits, for calibrated scores. */
rk_figure rk_perceived_information(const float *scores, const rk_rivals *rivals, size_t offset);

#endif
