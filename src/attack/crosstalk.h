/* Subtracting the leakage of the other key bytes.
 *
 * Hardware handles all bytes of a round at once, so most of the noise on one byte is the signal of the rest.
 * Each byte's scores are reduced to a reading of its weight, which is modelled as linear in the weights of
 * all bytes. An attack then takes off what it has come to believe of the others, one byte after another,
 * until its beliefs settle (soft interference cancellation). It uses no key, and only the traces that it is
 * given.
 *
 * `bytes[j]` is the evidence on byte j, with finite scores; NULL scores if it was not attacked. */
#ifndef RK_ATTACK_CROSSTALK_H
#define RK_ATTACK_CROSSTALK_H

#include "attack/attack.h"

typedef struct {
    double slopes[16][16]; /* [j][m]: of the reading of byte j, by the weight of byte m */
    double noise[16];      /* the variance that the weights leave in it */
    bool helps;            /* knowing the other bytes would tell far more than the scores do by themselves */
} rk_crosstalk;

/* From traces with a known key that the models were not fitted on. */
rk_status rk_crosstalk_fit(const rk_evidence bytes[16], size_t n_traces, rk_crosstalk *crosstalk);

/* Writes totals[16][256], each offset's log-likelihood on traces rows[0 .. n_rows - 1]; on the first n_rows
 * if `rows` is NULL. */
rk_status rk_crosstalk_attack(const rk_crosstalk *crosstalk, const rk_evidence bytes[16],
                              const uint32_t *rows, size_t n_rows, double *totals);

#endif
