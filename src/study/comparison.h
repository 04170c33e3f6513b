/* The plan of a comparison, which its trials and its summary share. */
#ifndef RK_STUDY_COMPARISON_H
#define RK_STUDY_COMPARISON_H

#include "rankle/compare.h"
#include "study/study.h"

/* The most points of a curve by attack traces. */
enum { RK_MAX_COUNTS = 120 };

/* Settings that differ only in the stopping rule share their trainings. */
typedef struct {
    const char *settings; /* but for stop-on */
    const char *tuned;    /* NULL without `tune` */
    size_t n_rules;
    const char *rules[RK_MAX_RULES]; /* NULL for the recipe's own */
    size_t points[RK_MAX_RULES];     /* the place of each rule's setting in the grid */
} rk_group;

typedef struct {
    rk_study study;
    rk_traces *attack; /* loaded */
    rk_space space;
    const char **points; /* [n_settings] the whole grid */
    size_t n_groups;
    rk_group *groups;
    rk_comparison *result; /* its sizes and counts are set before any trial */
} rk_comparison_plan;

/* Trial `seed * n_groups + group`, with the plan as its context. Its record holds:
 *
 *   models             for each rule, the figures of rk_run, and the curves entropy, success, batch_entropy
 *                      and batch_gradient
 *   training_loss, validation_entropy      by epoch
 *   stops              as in rk_partition_stop */
rk_status rk_comparison_trial(void *context, const rk_trial *trial);

/* Fills plan->result->settings from the trials' records, with arrays from `arena`. */
rk_status rk_comparison_summarise(const rk_comparison_plan *plan, const json_t *records, rk_arena *arena);

/* Sets `ratios` and `gap` of the settings, from their other figures. */
void rk_comparison_contrast(const rk_comparison *comparison, const rk_space *space, rk_setting *settings);

#endif
