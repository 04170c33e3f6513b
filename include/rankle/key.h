/* The whole key, from the scores of its 16 bytes.
 *
 * `scores` is [16][256]: for each byte of the first or last round key, the log-likelihood of each guess, as
 * in rk_attack.key_scores. Minus infinity rules a guess out; a byte that was not attacked has equal scores.
 */
#ifndef RANKLE_KEY_H
#define RANKLE_KEY_H

#include "rankle/attack.h"

/* log2 of a rank, 1 + keys above + ties / 2, with bounds that always hold. */
typedef struct {
    double log2, low, high;
} rk_key_rank;

/* The rank of `round_key` among all 2^128, by convolving histograms (Glowacz et al., FSE 2015). */
RK_API rk_status rk_key_rank_find(const double *scores, const uint8_t round_key[16], rk_key_rank *rank);

/* log2 of the rank against traces: the median of random orders, and the range that holds 90% of them. */
enum { RK_KEY_CURVE_POINTS = 32 };
typedef struct {
    size_t n_points, n_orders;
    double counts[RK_KEY_CURVE_POINTS];
    double median[RK_KEY_CURVE_POINTS], low[RK_KEY_CURVE_POINTS], high[RK_KEY_CURVE_POINTS];
    rk_figure traces_to_key; /* from which enumeration reaches the key: again the median and that range */
} rk_key_curve;

typedef struct {
    bool found;            /* `key` encrypts the plaintext to the ciphertext */
    uint8_t key[16];       /* the cipher key; if none was found, that of the likeliest guess */
    uint8_t round_key[16]; /* the same, as the round key that was scored */
    uint64_t n_tried;
} rk_key_search;

/* Tries the likeliest AES-128 keys against one encryption. Options: `enumerate`, the log2 of the most keys to
 * try, and `threads`. */
RK_API rk_status rk_key_enumerate(const double *scores, bool last_round, const uint8_t plaintext[16],
                                  const uint8_t ciphertext[16], const rk_options *options,
                                  rk_key_search *search);

/* All that an attack on several bytes says about the whole key. */
typedef struct rk_whole_key {
    bool last_round;    /* which round key was scored */
    rk_key_rank rank;   /* NaN unless the key is known */
    rk_key_curve curve; /* no points unless the key is known */
    /* Whether rank, curve and search took the other bytes' leakage off each byte's. `apart` is then the curve
     * without that. */
    bool subtracted;
    rk_key_curve apart;
    size_t reach;         /* log2 of the keys that enumeration may try */
    rk_key_search search; /* n_tried is 0 if keys could not be tried */
    char outcome[240];    /* a sentence on what enumeration did, or why there was none */
} rk_whole_key;

#endif
