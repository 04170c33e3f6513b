/* Scores that another tool made. */
#ifndef RK_ATTACK_PREDICTIONS_H
#define RK_ATTACK_PREDICTIONS_H

#include "aes/target.h"
#include "base/memory.h"
#include "rankle/options.h"

typedef struct {
    const rk_target *target;
    size_t byte;
    const rk_leakage_model *leakage;
    const float *scores; /* [n_traces][n_classes] log-likelihoods: the given array, or one from the arena */
} rk_foreign_scores;

/* Checks scores[n_traces][n_classes] and reads them as the options `target`, `byte`, `leakage` and
 * `scores-are` say. */
rk_status rk_foreign_scores_read(rk_arena *arena, const float *scores, size_t n_traces, size_t n_classes,
                                 const rk_options *options, rk_foreign_scores *foreign);

#endif
