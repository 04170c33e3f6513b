/* The whole key, for jobs that have attacked its bytes on one set. */
#ifndef RK_ATTACK_WHOLE_KEY_H
#define RK_ATTACK_WHOLE_KEY_H

#include "attack/crosstalk.h"
#include "rankle/key.h"
#include "traces/traces.h"

/* A view. bytes[j] is the evidence on byte j; NULL scores if it was not attacked. All are of the same traces
 * and round key. */
typedef struct {
    rk_evidence bytes[16];
    size_t n_traces;
    const rk_crosstalk *crosstalk; /* to subtract; NULL for none */
} rk_key_evidence;

/* Ranks the key if `traces` has one, and enumerates if it has a way to check a guess. Options: `enumerate`,
 * `seed` and the watcher. `pool` may be NULL. */
rk_status rk_whole_key_attack(const rk_key_evidence *evidence, const rk_traces *traces,
                              const rk_options *options, rk_pool *pool, rk_whole_key *whole);

/* Sets only the rank and the curves, for evidence under a known key. */
rk_status rk_whole_key_rank(const rk_key_evidence *evidence, const rk_options *options, rk_pool *pool,
                            rk_whole_key *whole);

/* rk_key_enumerate on the caller's pool. */
rk_status rk_key_search_run(const double *scores, bool last_round, const uint8_t plaintext[16],
                            const uint8_t ciphertext[16], const rk_options *options, rk_pool *pool,
                            rk_key_search *search);

/* One curve. Enumeration reaches a rank of 2^reach. */
rk_status rk_key_curve_sample(const rk_key_evidence *evidence, size_t reach, uint64_t seed, rk_pool *pool,
                              rk_key_curve *curve);

#endif
