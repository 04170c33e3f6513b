/* Training a model on profiling traces. */
#ifndef RANKLE_TRAIN_H
#define RANKLE_TRAIN_H

#include "rankle/model.h"

/* The epoch that one stopping rule chose. */
typedef struct {
    const char *rule;
    size_t epoch; /* counted from 1; 0 is the start. Of the first member, in an ensemble */
    double value; /* the rule's measure at that epoch */
    /* On the validation traces, after calibration: */
    double perceived_information; /* bits a trace */
    double traces_to_key;         /* by GEEA; infinity if the guessing entropy never reaches 2 */
    double cost;                  /* the order of the geea rule: lower is better, and always finite */
    rk_model *model;              /* to take it over, set this to NULL */
} rk_kept;

typedef struct {
    size_t n_training, n_validation, n_parameters;
    size_t n_rules;
    rk_kept *kept;   /* [n_rules] in the order of stop-on */
    size_t n_epochs; /* run by the first member, to which the history belongs */
    double *losses;  /* [n_epochs] on the training traces */
    double *values;  /* [n_epochs][n_rules] */
    double seconds;  /* from reading the traces to the calibrated model */
    double n_passed; /* traces that went through a training step, over all epochs and members */
    size_t n_members;
    const char *device; /* "cpu", or the GPU's name */
    rk_mends mends;
    bool interrupted;
} rk_training;

/* Trains on `traces`, less a random part that validates. If the progress callback cancels after a
 * whole epoch, this still succeeds, with the best models so far and `interrupted` set. A training that
 * diverges fails with RK_ERROR_FAILED. */
RK_API rk_status rk_train(const rk_traces *traces, const rk_options *options, rk_training **training);
RK_API void rk_training_free(rk_training *training);

/* Writes the first rule's model to `path`, and each other rule's to its rk_training_path. */
RK_API rk_status rk_training_save(const rk_training *training, const char *path);

/* The rule's name goes before the extension: m.safetensors gives m.mi.safetensors. NULL leaves the path. */
RK_API void rk_training_path(const char *path, const char *rule, char *own, size_t size);

/* Hands over the model of a rule, counted from 0; NULL if there is none, or it has been taken. */
RK_API rk_model *rk_training_take(rk_training *training, size_t rule);

RK_API rk_status rk_training_json(const rk_training *training, char **json);

/* A named network with the recipe that it was published with. */
typedef struct {
    const char *name;
    const char *layers; /* NULL where its start brings the network */
    const char *recipe; /* defaults, as "option=value option=value" */
} rk_preset;

/* NULL past the last. */
RK_API const rk_preset *rk_preset_at(size_t index);

#endif
