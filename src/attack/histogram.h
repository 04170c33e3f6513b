/* Counting whole keys by score, with each byte's scores sorted into bins. */
#ifndef RK_ATTACK_HISTOGRAM_H
#define RK_ATTACK_HISTOGRAM_H

#include "base/error.h"
#include "rankle/key.h"

enum { RK_KEY_BYTES = 16 };

/* How far each guess lies below the best of its byte; infinity if it is ruled out. */
typedef struct {
    double of[RK_KEY_BYTES][256];
} rk_deficits;

/* Refuses NaN and plus infinity. A byte whose guesses are all ruled out says nothing. */
rk_status rk_deficits_find(const double *scores, rk_deficits *deficits);

/* Each guess's bin; any number from n_bins on leaves the guess out. */
typedef struct {
    uint32_t of[RK_KEY_BYTES][256];
} rk_bins;

/* counts[b] is the number of whole keys whose bytes' bins add up to b, for b below n_bins. `counts` has room
 * for 2 * n_bins. */
void rk_bins_convolve(const rk_bins *bins, size_t n_bins, double *counts);

/* rk_key_rank_find with about `resolution` bins between the best key and this one. `scratch` has room for
 * RK_RANK_SCRATCH(resolution). */
#define RK_RANK_SCRATCH(resolution) (2 * ((size_t)(resolution) + 2 * (size_t)RK_KEY_BYTES))
rk_key_rank rk_deficits_rank(const rk_deficits *deficits, const uint8_t key[16], size_t resolution,
                             double *scratch);

#endif
