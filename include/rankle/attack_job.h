/* Attacking a trace set with models, or with the scores that another tool gave it. */
#ifndef RANKLE_ATTACK_JOB_H
#define RANKLE_ATTACK_JOB_H

#include "rankle/attack.h"
#include "rankle/key.h"
#include "rankle/model.h"

typedef struct {
    const char *data; /* the set's name */
    rk_mends mends;
    /* Recovered if each byte is, or if enumeration found the whole key and the controls hold. */
    rk_verdict verdict;
    char summary[400]; /* the verdict in a sentence */
    size_t n_bytes;
    const rk_attack *bytes[16]; /* in rising order */
    /* NULL unless enumeration can cover the bytes that were not attacked. Where it finds a key that the set
     * lacks, every figure is given under that key. */
    const rk_whole_key *whole_key;
} rk_attack_run;

/* Models of one byte form an ensemble; models of several attack the whole key. Traces that a model was fitted
 * on are refused. If `output` is set, it receives the picture. Options: also traces, window, key, noise,
 * orders, success-order, enumerate, seed, device and threads. */
RK_API rk_status rk_attack_models(const rk_model *const *models, size_t n_models, const rk_traces *traces,
                                  const rk_options *options, rk_attack_run **run);

/* scores[n_rows][n_classes], as in rk_predictions, has a row for each trace of the set or for each that
 * `traces` selects. `profiling` is the set that they were learnt from; NULL if that is unknown. No samples
 * are read. Options: also `target` and `byte`, which must be given, `leakage` and `scores-are`. */
RK_API rk_status rk_attack_scores(const float *scores, size_t n_rows, size_t n_classes,
                                  const rk_traces *traces, const rk_traces *profiling,
                                  const rk_options *options, rk_attack_run **run);

/* The command: either, on the attack part of `data`. With no models it reads the file that `scores` names.
 * Where a model or scores do not say which keys they were learnt under, the profiling part stands in. */
RK_API rk_status rk_attack_files(const char *const *models, size_t n_models, const char *data,
                                 const rk_options *options, rk_attack_run **run);
RK_API void rk_attack_run_free(rk_attack_run *run);

/* Text for rk_free. For one byte the JSON is that of rk_attack_json with the set's name; for several it lists
 * them under `bytes`. */
RK_API rk_status rk_attack_run_json(const rk_attack_run *run, char **json);
RK_API rk_status rk_attack_run_svg(const rk_attack_run *run, char **svg);

#endif
