/* GEEA (Zhang, Ding, Fei): guessing entropy from the first two moments of the score differences,
 *
 *   GE(q) = 1 + sum_e Phi(sqrt(q) mu_e / sigma_e),    D_i(e) = s_i[z_i(e)] - s_i[z_i].
 *
 * It serves as a loss, as a stopping metric and as an estimate beyond the traces at hand. Scores are finite.
 */
#ifndef RK_ATTACK_GEEA_H
#define RK_ATTACK_GEEA_H

#include "aes/rivals.h"

/* Running sums over traces. Starts as {0}. */
typedef struct {
    size_t n_traces;
    double sums[RK_N_VALUES], squares[RK_N_VALUES];
    double class_sums[RK_N_VALUES]; /* of the scores; kept only where class frequencies depend on the key */
} rk_geea_sums;

/* Adds one trace's n_classes scores. `by_offset` receives its 256 scores in the order of the offsets. */
void rk_geea_add(rk_geea_sums *sums, const rk_rivals *rivals, size_t trace, const float *scores,
                 float *by_offset);
void rk_geea_merge(rk_geea_sums *sums, const rk_geea_sums *more);

typedef struct {
    size_t n_traces;
    double mean[RK_N_VALUES], deviation[RK_N_VALUES]; /* of D(e) */
    double lead[RK_N_VALUES]; /* the mean, less what class frequencies alone would give: mu_e */
} rk_geea;

void rk_geea_finish(const rk_geea_sums *sums, const rk_rivals *rivals, rk_geea *geea);

/* All of the above, for scores[n_traces][n_classes]. */
void rk_geea_fit(const float *scores, const rk_rivals *rivals, rk_geea *geea);

double rk_geea_at(const rk_geea *geea, double q);

/* The q at which GE falls to `level`; infinity if it never does. */
double rk_geea_traces_to(const rk_geea *geea, double level);

#endif
