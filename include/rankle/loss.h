/* The losses, for networks that are trained elsewhere.
 *
 * The ranking loss and GEEA compare the true key with its rivals, so a class label is not enough for them.
 * A criterion holds what they need of each trace of a set, and a batch names its traces by number. */
#ifndef RANKLE_LOSS_H
#define RANKLE_LOSS_H

#include "rankle/traces.h"

typedef struct rk_criterion rk_criterion;

/* Reads no samples, and keeps no reference to the set. Options: `target` and `byte`, which must be given;
 * `leakage`, `key`, `loss`, `alpha`, `group` and `q`. */
RK_API rk_status rk_criterion_create(const rk_traces *traces, const rk_options *options,
                                     rk_criterion **criterion);
RK_API void rk_criterion_free(rk_criterion *criterion);

/* The loss of one batch. outputs[n_traces][n_outputs] are the network's logits for the traces rows[n_traces]
 * of the set. `gradient` has the shape of `outputs`, or is NULL. */
RK_API rk_status rk_criterion_evaluate(const rk_criterion *criterion, const int64_t *rows, size_t n_traces,
                                       const float *outputs, size_t n_outputs, double *value,
                                       float *gradient);

#endif
