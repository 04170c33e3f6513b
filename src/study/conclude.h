/* The part of an attack that follows prediction: figures for each byte, the whole key, and the verdict. */
#ifndef RK_STUDY_CONCLUDE_H
#define RK_STUDY_CONCLUDE_H

#include "attack/crosstalk.h"
#include "model/model.h"
#include "rankle/attack_job.h"

typedef struct {
    const rk_target *target;
    size_t byte;
    const rk_leakage_model *leakage;
    const float *scores;        /* [n_traces][leakage->n_classes] log-likelihoods */
    bool key_seen[RK_N_VALUES]; /* as in rk_model */
    rk_key_control control;
} rk_byte_scores;

/* A model's scores for every trace of a screened set, taken from `arena`. */
rk_status rk_byte_scores_predict(rk_arena *arena, const rk_model *model, const rk_traces *traces,
                                 const rk_options *options, rk_pool *pool, rk_byte_scores *scores);

/* Whether enumeration can cover the bytes that are left out. */
bool rk_bytes_give_key(size_t n_bytes, const rk_options *options);

/* `bytes` rise and belong to one round key. `crosstalk` may be NULL. The result keeps nothing of the
 * arguments. Options: orders, success-order, enumerate, seed and the watcher. */
rk_status rk_attack_conclude(const rk_byte_scores *bytes, size_t n_bytes, const rk_crosstalk *crosstalk,
                             const rk_traces *traces, const rk_options *options, rk_pool *pool,
                             rk_attack_run **run);

#endif
