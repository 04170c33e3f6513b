/* Finding the Boolean shares of a value, with no knowledge of the masks.
 *
 * Where two shares leak their weights with patterns a and b, the mean of HW(value) x x^T is a multiple of
 * a b^T + b a^T. Given a filter for one share, that matrix therefore yields the pattern of the other, as a
 * regression on a known quantity would; the two are refined in turn, and then taken off to find the next
 * pair.
 */
#ifndef RK_LEAKAGE_SHARES_H
#define RK_LEAKAGE_SHARES_H

#include "leakage/basis.h"

enum { RK_MAX_PAIRS = 4 };

typedef struct {
    size_t n_pairs;  /* at least 1, even if nothing leaks */
    double *filters; /* [n_pairs][2][n_columns]; both outputs have variance 1, and rise with the weights */
    double correlations[RK_MAX_PAIRS][2]; /* of each output with its share's weight */
} rk_shares;

/* Starts from the strongest pair of samples or, where none stands out, from the extreme eigenvectors of the
 * matrix. Arrays are taken from `arena`. */
rk_status rk_shares_find(rk_arena *arena, const rk_basis *basis, const rk_rivals *rivals, rk_shares *shares);

/* The same by regression on stored masks: bit m of `masks`, of which one is set, stands for mask byte m. */
rk_status rk_shares_from_masks(rk_arena *arena, const rk_basis *basis, const rk_rivals *rivals,
                               uint64_t masks, rk_shares *shares);

#endif
