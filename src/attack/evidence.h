/* From a trace set and its predictions to what an attack takes. */
#ifndef RK_ATTACK_EVIDENCE_H
#define RK_ATTACK_EVIDENCE_H

#include "attack/attack.h"
#include "traces/traces.h"

/* Keeps a column for each class of by_value[n_traces][256]. Copies nothing if there are 256 classes. */
rk_status rk_scores_narrow(rk_arena *arena, const float *by_value, size_t n_traces,
                           const rk_leakage_model *model, const float **by_class);

/* `scores` is [n_traces][n_columns] log-likelihoods, a column for each class of `model` or for each of the
 * 256 values, where those of a class score alike. The evidence points into `arena`, the set and, unless it
 * had to narrow them, the scores. Its wrong-key control is RK_CONTROL_UNKNOWN. */
rk_status rk_evidence_gather(rk_arena *arena, const rk_traces *traces, const rk_target *target, size_t byte,
                             const rk_leakage_model *model, const float *scores, size_t n_columns,
                             rk_evidence *evidence);

/* Whether profiling saw so few values of the key byte that the text's own leakage points at them. */
bool rk_keys_are_few(const bool key_seen[RK_N_VALUES]);

/* Whether a model needs the wrong-key control here: those values are few, and the attack's is among them. */
bool rk_evidence_needs_control(const rk_evidence *evidence, const bool key_seen[RK_N_VALUES]);

#endif
