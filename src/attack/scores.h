/* Scores by class, turned into scores by key offset.
 *
 * Where class frequencies depend on the key, a model that ignores the traces still favours some keys: key e
 * gains vote(e) = sum_c f_e(c) mean_i s_i[c] on every trace. That vote is taken off here. */
#ifndef RK_ATTACK_SCORES_H
#define RK_ATTACK_SCORES_H

#include "aes/rivals.h"

/* A view of the caller's arrays, with what one pass over them finds. */
typedef struct {
    const float *values; /* [n_traces][n_classes] */
    const rk_rivals *rivals;
    size_t n_traces, n_classes;
    bool rules_out;            /* some score is minus infinity */
    float floor;               /* stands in for that where a mean is needed; below every finite score */
    double magnitude;          /* no finite score is larger in size */
    double means[RK_N_VALUES]; /* of each class, over floored scores */
    double votes[RK_N_VALUES]; /* by offset, up to a constant; 0 where frequencies do not depend on the key */
} rk_scores;

/* Fails on NaN and plus infinity. */
rk_status rk_scores_check(const float *values, size_t n_traces, size_t n_classes);

/* There must be at least one trace. */
void rk_scores_survey(const float *values, const rk_rivals *rivals, rk_scores *scores);

/* A trace's n_classes scores with the floor for minus infinity; they may lie in `scratch`. */
const float *rk_scores_finite(const rk_scores *scores, size_t trace, float scratch[RK_N_VALUES]);

/* A trace's score for each offset, less the vote. */
void rk_scores_by_offset(const rk_scores *scores, size_t trace, float by_offset[RK_N_VALUES]);

/* Each offset's score on all traces, less the vote. */
void rk_scores_total(const rk_scores *scores, double totals[RK_N_VALUES]);

/* The same for class-centred scores, when trace i is given the text of trace partners[i] (NULL for its own).
 */
void rk_scores_total_centred(const rk_scores *scores, const uint32_t *partners, double totals[RK_N_VALUES]);

/* 1 + offsets above + ties / 2. */
double rk_rank_of(const double totals[RK_N_VALUES], size_t offset);

#endif
