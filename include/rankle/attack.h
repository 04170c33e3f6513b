/* From a model's scores to a verdict on one key byte. Arrays go in; rankle/attack_job.h runs models on files.
 *
 * A key's score is the sum of its classes' log-likelihoods, and its rank is 1 + keys above + ties / 2.
 * A figure that does not exist, as a rank under an unknown key, is NaN; a count that is never reached is
 * infinity. JSON shows both as null. */
#ifndef RANKLE_ATTACK_H
#define RANKLE_ATTACK_H

#include "rankle/options.h"

/* In rising order. */
typedef enum {
    RK_NOT_RECOVERED,
    RK_UNPROVEN, /* ranks first, but is not significant or lacks a control */
    RK_RECOVERED
} rk_verdict;

/* "not-recovered", "unproven" or "recovered". */
RK_API const char *rk_verdict_name(rk_verdict verdict);

/* The wrong-key control. A model that saw one value of the key byte can learn the text's own leakage, and
 * then "recovers" that value from a device that leaks nothing about it. */
typedef enum {
    RK_CONTROL_UNKNOWN,    /* scores from elsewhere: nothing is known of their profiling */
    RK_CONTROL_NOT_NEEDED, /* profiling saw several values, or the attack has another */
    RK_CONTROL_MISSING,    /* needed, and not run */
    RK_CONTROL_FAILED,
    RK_CONTROL_PASSED
} rk_control;

/* "unknown", "not-needed", "missing", "failed" or "passed". */
RK_API const char *rk_control_name(rk_control control);

/* With its 95% interval, from resampling the attack traces. */
typedef struct {
    double value, low, high;
} rk_figure;

/* [n_points] each. */
typedef struct {
    const double *value, *low, *high;
} rk_curve;

typedef struct rk_attack {
    const char *target, *leakage;
    size_t byte, n_traces, n_orders;
    rk_verdict verdict;
    char reason[400]; /* a sentence that says why */

    bool key_known, key_varies;
    bool simulated_texts;   /* the set had labels only */
    bool skew_corrected;    /* class frequencies depend on the key here, and their vote was taken off */
    int key;                /* the true byte of the target's round key; -1 if it is unknown or varies */
    int best_guess;         /* -1 if the key varies or several guesses tie */
    double key_scores[256]; /* on all traces, the best at 0; by guess, or by XOR offset if the key varies */

    rk_figure guessing_entropy; /* on all traces: the key's rank */
    rk_figure traces_to_key;    /* from which guessing entropy stays below 2 */
    bool lower_bound;           /* that is over a quarter of the traces, where it can be too low by half */
    rk_figure traces_to_rank_1; /* Nt_GE: the mean count from which the rank stays 1 */
    rk_figure traces_to_90;     /* from which the success rate stays at 90% or more */
    double estimated_traces_to_key;  /* by GEEA, also beyond n_traces; NaN unless `significant` */
    rk_figure perceived_information; /* bits a trace */

    /* Of the key, or of the best guess where the key is unknown. */
    double z, z_needed;
    bool significant;
    size_t n_shuffles,
        n_shuffles_first; /* pairings with the wrong texts, and those that still rank it first */
    bool shuffle_passed;
    rk_control wrong_key_control;

    size_t n_points;      /* 0 if the key is unknown */
    const double *counts; /* [n_points] numbers of traces, rising from 1 to n_traces */
    rk_curve entropy, success;
    size_t success_order; /* a success is a rank of at most this */

    size_t n_estimates; /* the GEEA curve, which goes past n_traces only if `significant` */
    const double *estimate_counts, *estimate_entropy;
} rk_attack;

/* The predictions of any model, and what is known of its traces. Nothing is kept after a call. */
typedef struct {
    size_t n_traces;
    size_t n_classes;    /* 256 for the target's values, 9 for their weights, 2 for the bit in `leakage` */
    const float *scores; /* [n_traces][n_classes], read as the option `scores-are` says; no NaN */
    const uint8_t *plaintexts, *ciphertexts; /* [n_traces][16]; NULL if missing */
    const uint8_t *keys;                     /* [n_keys][key_size] cipher keys */
    size_t n_keys;                           /* 0 if unknown, 1 for all traces, or n_traces */
    size_t key_size;                         /* 16, 24 or 32 */
} rk_predictions;

/* Guessing entropy, success rate, key rank and verdict. Options: `target` and `byte`, which must be given;
 * `leakage`, `scores-are`, `orders`, `success-order`, `seed` and `threads`. */
RK_API rk_status rk_attack_predictions(const rk_predictions *predictions, const rk_options *options,
                                       rk_attack **attack);
RK_API void rk_attack_free(rk_attack *attack);

/* Text for rk_free. The picture shows guessing entropy and success rate against traces. */
RK_API rk_status rk_attack_json(const rk_attack *attack, char **json);
RK_API rk_status rk_attack_svg(const rk_attack *attack, char **svg);

#endif
