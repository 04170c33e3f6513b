/* The steps of an evaluation, and what they hand on. In order:
 *
 *   evaluation_data.c      select, split and load
 *   evaluation_leaks.c     the alignment, the target, and where each byte leaks
 *   evaluation_pairs.c     the search for masked leakage
 *   portfolio*.c           train candidates, and combine them on the validation traces
 *   evaluation.c           the controls and the attack
 *   evaluation_account.c   the result, in figures and words
 *
 * Only the last two see the attack traces' samples. */
#ifndef RK_STUDY_EVALUATION_H
#define RK_STUDY_EVALUATION_H

#include "leakage/leaks.h"
#include "model/model.h"
#include "rankle/attack_job.h"
#include "rankle/evaluate.h"
#include "study/runner.h"
#include "traces/labels.h"
#include "train/profiling.h"

enum {
    RK_MAX_CANDIDATES = 16,
    RK_MAX_NOTES = 8,
    RK_CHANCE_BITS = 10 /* over all validation traces: more than a useless model gains */
};

/* A row of the portfolio. */
typedef struct {
    const char *name;
    enum {
        RK_ON_SAMPLES,
        RK_ON_REGRESSION, /* the features of that start */
        RK_ON_SHARES,
        RK_ON_FEATURES /* of whichever start suits the byte */
    } input;
    double budget; /* from which it is tried; 0 for the closed forms, which always are */
    double passes; /* traces through a training step, at a budget of 1 */
    bool free;     /* has an output of its own for each value, and so can learn a text in place of the key */
    const char *settings;
} rk_contender;

typedef struct {
    const rk_contender *kind;
    size_t epochs;    /* that it was given; 0 for the recipe's own */
    const char *path; /* of its model */
} rk_entrant;

/* Sample numbers count within the selected window. */
typedef struct {
    rk_byte_evaluation *result;
    rk_leaks first, second; /* by order; `second` has no samples if pairs were not searched */
    rk_leaks both;          /* the stronger of the two, each as a multiple of its ceiling */
    const float *snr;
    bool proven; /* the first-order leakage is that of the target itself, and not of a text */
    size_t pair_traces, pair_reach; /* how pairs were searched */
    bool few_keys;                  /* were seen in profiling, so that the wrong-key control must run */
    /* The attack may then have another key, which a model that learnt the text would hide. */
    bool text_misleads;

    bool shares_only; /* other candidates may not join the model */
    bool probe;       /* networks audition on it */
    size_t n_candidates;
    rk_candidate *candidates;
    rk_entrant entrants[RK_MAX_CANDIDATES]; /* one for each of those */
    rk_model *model;
    double information; /* its perceived, on the validation traces; unset if there is one candidate */
} rk_byte_study;

typedef struct {
    rk_arena scratch;
    rk_arena *arena; /* the result's */
    rk_evaluation *result;
    const char **notes;
    const rk_options *options;
    double budget;
    rk_pool *pool;
    rk_runner *runner;

    /* Loaded where they fit in memory; else each byte loads its own windows. */
    rk_traces *raw[RK_N_SIDES], *aligned[RK_N_SIDES], *attack;
    rk_alignment alignment;

    const rk_target *target;
    bool labels_only;
    size_t n_bytes;
    rk_byte_study bytes[16];
} rk_evaluator;

/* A byte's profiling traces in memory, with its leaks numbered as their samples are. */
typedef struct {
    rk_arena arena;
    rk_traces *raw[RK_N_SIDES], *aligned[RK_N_SIDES];
    size_t byte;
    rk_profiling profiling;
    rk_labelling labellings[RK_N_SIDES]; /* with the model "hw" */
    rk_leaks first, second, both;
} rk_site;

/* `attack` may be NULL. Proposes an alignment, and leaves `aligned` to rk_evaluator_align. */
rk_status rk_evaluator_open_data(rk_evaluator *study, const rk_traces *profiling, const rk_traces *attack);
rk_status rk_evaluator_align(rk_evaluator *study, rk_alignment alignment);
void rk_evaluator_close_data(rk_evaluator *study);

/* Any thread may open one, with its own options and pool. Close it whatever the status. */
rk_status rk_site_open(const rk_evaluator *study, const rk_byte_study *byte, const rk_options *options,
                       rk_pool *pool, rk_site *site);
void rk_site_close(rk_site *site);

/* Settles the alignment and the target, and gives each byte its leaks. */
rk_status rk_evaluator_find_leaks(rk_evaluator *study);

/* Sets `second` for the bytes that do not leak plainly. `found` tells whether any shows shares beyond doubt.
 */
rk_status rk_evaluator_search_pairs(rk_evaluator *study, const rk_target *target, bool thorough, bool *found);

/* Fails at once if the options that pin a network contradict each other. */
rk_status rk_portfolio_check(const rk_options *options);

/* Fits one candidate, saves its model and fills the trial's record. `epochs` is 0 for the recipe's own. */
rk_status rk_portfolio_fit(const rk_evaluator *study, const rk_byte_study *byte, const rk_contender *kind,
                           size_t epochs, const rk_trial *trial, const char *path);

/* What such a record says. Texts are taken from `arena`. */
rk_candidate rk_portfolio_read(rk_arena *arena, const char *name, const json_t *record);

/* Gives each byte its candidates and its model. */
rk_status rk_portfolio_train(rk_evaluator *study);

/* Weighs a byte's candidates on the validation traces, and makes its model of them, anew. */
rk_status rk_portfolio_combine(const rk_evaluator *study, rk_byte_study *byte);

RK_PRINTF(2) void rk_evaluator_note(rk_evaluator *study, const char *format, ...);

/* The lowest order at which a byte leaks, unless its share model tells far more; 0 if it shows no leak. */
size_t rk_evaluator_order(const rk_evaluator *study, const rk_byte_study *byte);

/* Fills in what profiling found for a byte; and, after the attack, all the rest. */
rk_status rk_evaluator_account_byte(rk_evaluator *study, const rk_byte_study *byte, const rk_site *site);
rk_status rk_evaluator_account(rk_evaluator *study, const rk_attack_run *run, const char *data,
                               const char *attack_data);

/* rk_evaluate. `publish` writes the result to the output folder, if there is one; stored trials are removed
 * only once it has. */
typedef rk_status (*rk_publish_fn)(const rk_evaluation *evaluation, const char *folder);
rk_status rk_evaluator_run(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                           rk_publish_fn publish, rk_evaluation **evaluation);

/* Whether the two are the parts of one file. */
bool rk_are_parts(const rk_traces *profiling, const rk_traces *attack);

#endif
