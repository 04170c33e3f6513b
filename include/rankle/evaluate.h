/* The main job: from traces to a verdict on each key byte, the whole key, the models and a report. */
#ifndef RANKLE_EVALUATE_H
#define RANKLE_EVALUATE_H

#include "rankle/model.h"

/* A model that was tried for a byte. Its figures come from the validation traces alone. */
typedef struct {
    const char *name, *layers, *loss;
    size_t n_parameters, epochs;
    double traces_to_key; /* GEEA's estimate; infinity if it finds no key */
    double information;   /* perceived, in bits a trace */
    double weight;        /* in the model that attacks; 0 if it was left out */
    const char *error;    /* why it failed, or NULL */
} rk_candidate;

typedef struct {
    size_t start, end;
} rk_sample_range;

/* A curve over the raw samples: values[i] stands for `step` samples from first_sample + i * step. */
typedef struct {
    size_t first_sample, step, n_values;
    const float *values;
} rk_profile;

/* Where profiling saw one value of a key byte, a model may have learnt the text's own leakage. So a model of
 * the value's weight is refitted under all 256 keys, and the true key's must predict held-out traces best. */
typedef struct {
    bool needed; /* the rest is set wherever profiling saw few keys */
    bool passed;
    size_t order;                  /* of the statistic: 1, or 2 for masked leakage */
    double correlation;            /* the true key's */
    double best_wrong, tail_wrong; /* the highest and the 13th-highest of the wrong keys' */
    double margin;                 /* `correlation` must be this many times `tail_wrong` */
} rk_wrong_key_control;

typedef struct {
    size_t byte;
    const char *verdict; /* "recovered", "unproven" or "not-recovered" */
    const char *reason;  /* one sentence */

    size_t order;    /* of the leakage that profiling found: 1, 2, or 0 for none */
    double strength; /* of its best sample or pair of samples, in deviations of noise */
    size_t n_leaks;
    const rk_sample_range *leaks; /* the raw samples that leak */
    const char *searched;         /* one sentence: the samples and orders that were searched */
    rk_profile where;             /* the SNR; at order 2, the strength of each sample's best pair */
    rk_profile used;              /* how much the model rests on each sample, from 0 to 1 */

    size_t n_candidates;
    const rk_candidate *candidates;
    const char *model_file; /* its name in the output folder */
    const rk_model *model;
    const struct rk_attack *attack; /* of that model, on the attack traces */
    rk_wrong_key_control wrong_key;
} rk_byte_evaluation;

typedef struct {
    const char *name;
    const char *digest; /* SHA-256 in hex */
    size_t n_traces, n_samples;
    rk_dtype dtype;
    rk_mends mends;
} rk_data_summary;

typedef struct {
    const char *verdict;
    const char *summary; /* the verdict in a sentence */
    const char *key;     /* the cipher key in hex, found from the scores and confirmed by AES; or NULL */

    const char *target;
    const char *target_reason; /* one sentence: how it was chosen */
    size_t n_bytes;
    const rk_byte_evaluation *bytes;
    const struct rk_whole_key *whole_key; /* NULL unless enumeration can cover the bytes left out */

    rk_data_summary profiling, attack; /* `profiling` counts the validation traces too */
    size_t n_validation;
    bool held_out;    /* the attack traces are a quarter of the one set that was given */
    size_t max_shift; /* 0 unless the traces were aligned */
    bool used_masks;
    size_t n_notes;
    const char *const *notes; /* what else a reader must know, a sentence each */

    const char *version;
    uint64_t seed;
    const char *command; /* repeats the run */
    double seconds;
} rk_evaluation;

/* With NULL `attack`, a quarter of `profiling` is held out. If `output` is set, that folder receives
 * report.html, result.json and a model for each byte. */
RK_API rk_status rk_evaluate(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                             rk_evaluation **evaluation);

/* The same for files, of which it takes the parts that it needs. `attack_data` may be NULL. */
RK_API rk_status rk_evaluate_files(const char *data, const char *attack_data, const rk_options *options,
                                   rk_evaluation **evaluation);
RK_API void rk_evaluation_free(rk_evaluation *evaluation);

/* The model that attacked a byte, which the evaluation owns; NULL if that byte was not asked for. */
RK_API const rk_model *rk_evaluation_model(const rk_evaluation *evaluation, size_t byte);

/* The text of result.json, to release with rk_free. */
RK_API rk_status rk_evaluation_json(const rk_evaluation *evaluation, char **json);

#endif
