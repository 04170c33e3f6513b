/* Successive halving (Jamieson and Talwalkar) by thirds. Each rung trains its points afresh, with the whole
 * learning-rate schedule fitted into its share of the epochs, and passes the best third on. A rung is a round
 * of the runner, so who goes on depends on results alone, never on who finished first. */
#ifndef RK_STUDY_HALVING_H
#define RK_STUDY_HALVING_H

#include "rankle/search.h"
#include "study/study.h"

/* One search over the same points for each group. */
typedef struct {
    const rk_study *study;
    const char *const *groups; /* [n_groups] the settings that a group's trials start from */
    const char *const *points;
    size_t n_groups, n_points;
    size_t n_finalists; /* no rung passes on fewer */
    bool keep_models;   /* of the last rung */
} rk_halving;

typedef struct {
    size_t n_rungs, n_finalists;
    rk_contender *candidates; /* [n_groups][n_points] each group's best first */
    size_t *trials;           /* the same shape: a finalist's place in the last round */
} rk_standings;

/* Refuses a space whose trials could not be held against each other. */
rk_status rk_halving_check(const rk_space *space, const rk_options *options);

/* Options: rungs, choose-on. Arrays are taken from `arena`. */
rk_status rk_halving_run(const rk_halving *halving, rk_arena *arena, rk_standings *standings);

/* Where the model of standings->candidates[place] is kept. */
void rk_halving_model_path(const rk_halving *halving, const rk_standings *standings, size_t place,
                           char path[PATH_MAX]);

/* A model's scores[n_traces][256] on validation traces, and their rival table, from `arena`. */
rk_status rk_validation_score(const rk_model *model, const rk_bench *bench, const rk_options *options,
                              rk_arena *arena, float **scores, rk_rivals *rivals);

/* The traces that such scores need. Sampling is right for strong models, of which GEEA is too pessimistic,
 * but too hopeful above a quarter of the traces: there the figure is GEEA's, and `estimated`. */
rk_status rk_validation_traces(const float *scores, const rk_rivals *rivals, const rk_options *options,
                               rk_pool *pool, double *traces_to_key, bool *estimated);

#endif
