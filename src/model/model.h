/* What a model holds. */
#ifndef RK_MODEL_MODEL_H
#define RK_MODEL_MODEL_H

#include "aes/target.h"
#include "model/calibrate.h"
#include "model/preprocess.h"
#include "net/engine.h"
#include "rankle/model.h"

enum { RK_MAX_MEMBERS = 256 };

typedef struct {
    rk_net *net;
    const rk_leakage_model *leakage;
    rk_preprocessing preprocessing;
    rk_calibration calibration;
    double weight;      /* of its scores in the ensemble's */
    const char *recipe; /* the options that made it, as "option=value option=value" */
} rk_member;

/* The outcome of refitting under all 256 keys. */
typedef struct {
    bool run, passed;
    double own;   /* the statistic under the true key */
    double rival; /* the wrong key's statistic that it is held against */
} rk_key_control;

/* Traces known by rk_trace_hash over these windows of their raw samples. */
typedef struct {
    size_t n_windows, n_hashes;
    const rk_span *windows;
    const uint64_t *hashes;
} rk_fingerprint;

struct rk_model {
    rk_arena arena;
    const rk_target *target;
    size_t byte;
    size_t n_members;
    rk_member *members;
    size_t n_fingerprints;
    rk_fingerprint *fingerprints; /* of the traces that it was fitted or validated on */
    bool key_seen[RK_N_VALUES];   /* the key byte's values in profiling; all false if they are unknown */
    rk_key_control control;       /* for whoever runs the control to set */
};

/* A model with no member yet. */
rk_status rk_model_create(const rk_target *target, size_t byte, rk_model **model);

/* Adds a copy of the member, and of all that it points at. */
rk_status rk_model_add(rk_model *model, const rk_member *member);

/* Adds to the traces that the model counts as fitted on. */
rk_status rk_model_add_fingerprint(rk_model *model, const rk_fingerprint *fingerprint);

/* How many of `traces` the model was fitted or validated on. */
rk_status rk_model_count_fitted(const rk_model *model, const rk_traces *traces, const rk_options *options,
                                rk_pool *pool, size_t *count);

/* The leakage model that all members share, or "id" where they differ. Values of one class score the same. */
const rk_leakage_model *rk_model_leakage(const rk_model *model);

/* The engine for the `device` option. */
rk_status rk_engine_open(rk_net *net, const rk_engine_setup *setup, const rk_options *options,
                         rk_engine **engine);

/* For jobs whose result has no place for what was mended. */
void rk_mends_notice(const rk_traces *traces, const rk_mends *mends, const rk_options *options);

/* rk_model_predict for every trace of a set or view as it is, on the caller's pool, which may be NULL. Of the
 * options it takes noise and device. */
rk_status rk_model_score(const rk_model *model, const rk_traces *traces, const rk_options *options,
                         rk_pool *pool, float *scores);

/* Adds one member's weighted scores to scores[n_traces][256], for a feed that has been through all of its
 * preprocessing. */
rk_status rk_member_add_scores(const rk_member *member, const rk_feed *inputs, const rk_options *options,
                               rk_pool *pool, float *scores);

#endif
