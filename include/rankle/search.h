/* A search over options and architectures, judged on validation traces alone, that ends in an ensemble. */
#ifndef RANKLE_SEARCH_H
#define RANKLE_SEARCH_H

#include "rankle/model.h"

/* A point of the space, as it did in the last rung that it reached. Figures are of the validation traces. */
typedef struct {
    size_t number;        /* its place in the draw */
    const char *settings; /* "option=value option=value" */
    const char *error;    /* NULL unless it could not be trained; the figures are then NaN */
    size_t rung;          /* counted from 0 */
    size_t n_epochs, epoch;
    double traces_to_key; /* sampled, or by GEEA where `estimated`; infinity if never */
    bool estimated;
    double perceived_information; /* bits a trace */
    double loss;                  /* the least of any epoch, if that is what trials are chosen on; else NaN */
    double weight;                /* in the ensemble; 0 outside it */
} rk_contender;

typedef struct {
    const char *data;
    size_t n_training, n_validation, n_rungs;
    size_t n_candidates;
    const rk_contender *candidates; /* the best first */
    size_t n_members;
    /* Of the ensemble. It was chosen on these same traces, so only an attack gives a figure to quote. */
    double traces_to_key;
    bool estimated;
    rk_model *model; /* the ensemble; see rk_search_take */
} rk_search;

/* Options: those of a training, and vary, trials, rungs, members, choose-on, training, shard and restart. If
 * `output` is set, that folder keeps the finished trials, from which a broken search resumes, and receives
 * what rk_search_save writes. A shard ends with RK_UNFINISHED. */
RK_API rk_status rk_search_run(const rk_traces *traces, const rk_options *options, rk_search **search);

/* The same for the profiling part of a file. */
RK_API rk_status rk_search_file(const char *data, const rk_options *options, rk_search **search);
RK_API void rk_search_free(rk_search *search);

/* Hands over the ensemble; NULL if it has been taken. */
RK_API rk_model *rk_search_take(rk_search *search);

/* Text for rk_free. */
RK_API rk_status rk_search_json(const rk_search *search, char **json);
RK_API rk_status rk_search_svg(const rk_search *search, char **svg);

/* Writes model.safetensors, trials.csv, trials.svg and, last, result.json. */
RK_API rk_status rk_search_save(const rk_search *search, const char *folder);

#endif
