/* Stopping rules: measures of a network on the validation traces, by which the best epoch is kept. */
#ifndef RK_TRAIN_STOPPING_H
#define RK_TRAIN_STOPPING_H

#include "base/pool.h"
#include "net/loss.h"

enum {
    RK_MAX_RULES = 8,
    RK_USUAL_Q = 200 /* traces a subset, as in the second paper's experiments */
};

/* A network's answers on some traces. */
typedef struct {
    const rk_rivals *rivals;
    size_t n_outputs;
    const float *outputs; /* [n_traces][n_outputs] as the network gives them */
    const float *scores;  /* [n_traces][n_classes] additive: likelihoods, or the correlation attack's */
} rk_answers;

typedef struct {
    rk_answers validation;
    rk_answers training; /* on as many training traces, for the rules that ask for them */
    rk_loss loss;
    size_t q;      /* ge and gebvd: traces a subset */
    uint64_t seed; /* of the partition into subsets, and of sampled attacks */
    rk_pool *pool;
} rk_examination;

typedef struct {
    double value; /* as reports show it */
    double cost;  /* lower is better; an epoch of infinite cost wins only against others like it */
} rk_measure;

typedef struct {
    const char *name;
    rk_status (*measure)(const rk_examination *examination, rk_measure *measure);
    bool needs_validation, needs_training, needs_classes;
} rk_stopping_rule;

/* "geea", "loss", "last", "ge", "gebvd", "mi" or "delta"; NULL for any other name. */
const rk_stopping_rule *rk_stopping_find(const char *name);

/* The geea rule's measure of scores[n_traces][n_classes]. Its value is the traces at which GE reaches 2. */
rk_status rk_stopping_geea(const float *scores, const rk_rivals *rivals, rk_pool *pool, rk_measure *measure);

#endif
