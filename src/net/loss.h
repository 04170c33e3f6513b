/* The losses. Each maps a batch of network outputs and its rival table to a value and a gradient. */
#ifndef RK_NET_LOSS_H
#define RK_NET_LOSS_H

#include "aes/rivals.h"

typedef struct {
    const char *name; /* "nll", "rkl", "geea", "cer" or "cor" */
    double alpha;     /* rkl: the slope */
    size_t group;     /* rkl: N_a, the traces whose differences are summed; 0 means 1 */
    double q;         /* geea: the traces of the imagined attack; 0 chooses it for each batch */
} rk_loss;

/* Fails, with the reason, if the loss cannot train this many outputs in batches of this size. There is an
 * output for each class, or a single one that predicts the class number (cor, and geea for the correlation
 * attack). */
rk_status rk_loss_check(const rk_loss *loss, size_t n_outputs, const rk_leakage_model *model, size_t batch);

/* Whether outputs trained by this loss carry the classes' prior, which must be taken off to rank keys. */
bool rk_loss_gives_posteriors(const char *name);

/* The loss of outputs[n_traces][n_outputs], taken as one batch. `gradient` has that shape, or is NULL. */
rk_status rk_loss_evaluate(const rk_loss *loss, const float *outputs, size_t n_outputs,
                           const rk_rivals *rivals, double *value, float *gradient);

/* The mean class number under the prior. */
double rk_mean_class(const rk_leakage_model *model);

/* The correlation attack as additive scores[n_traces][n_classes]: (y_i - mean y)(c - the prior's mean class).
 */
void rk_correlation_scores(const float *outputs, size_t n_traces, const rk_leakage_model *model,
                           float *scores);

#endif
