/* The whole key, for jobs that have attacked its bytes on one set. */
#ifndef RK_ATTACK_WHOLE_KEY_H
#define RK_ATTACK_WHOLE_KEY_H

#include "attack/attack.h"
#include "rankle/key.h"
#include "traces/traces.h"

/* Ranks the key if `traces` has one, and enumerates if it has a way to check a guess. bytes[j] is
 * the evidence on byte j, on those traces and the same round key; NULL scores if it was not attacked.
 * Options: `enumerate`, `seed` and the watcher. `pool` may be NULL. */
rk_status rk_whole_key_attack(const rk_evidence bytes[16], const rk_traces *traces, const rk_options *options,
                              rk_pool *pool, rk_whole_key *whole);

/* Sets only the rank and its curve, for evidence under a known key. */
rk_status rk_whole_key_rank(const rk_evidence bytes[16], size_t n_traces, const rk_options *options,
                            rk_pool *pool, rk_whole_key *whole);

/* rk_key_enumerate on the caller's pool. */
rk_status rk_key_search_run(const double *scores, bool last_round, const uint8_t plaintext[16],
                            const uint8_t ciphertext[16], const rk_options *options, rk_pool *pool,
                            rk_key_search *search);

/* The curve alone. */
rk_status rk_key_curve_sample(const rk_evidence bytes[16], size_t n_traces, uint64_t seed, rk_pool *pool,
                              rk_key_curve *curve);

#endif
