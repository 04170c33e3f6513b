/* What all networks of one training share: the recipe, and the traces as they see them. */
#ifndef RK_TRAIN_COURSE_H
#define RK_TRAIN_COURSE_H

#include "train/fit.h"

typedef struct {
    rk_feed feed; /* through every step of the preprocessing */
    rk_rivals rivals;
} rk_examples;

typedef struct {
    rk_arena arena;
    const rk_fit_setup *setup;
    rk_recipe recipe;
    rk_preprocessing preprocessing;
    const rk_start *start; /* NULL if there is none */
    rk_start *own_start;
    rk_examples training;
    rk_examples validation; /* may be empty */
    rk_examples sample;     /* some of the training traces: as many as validate, if any do */
    bool key_seen[RK_N_VALUES];
} rk_course;

/* Close the course whatever this returns. */
rk_status rk_course_open(const rk_fit_setup *setup, const rk_options *options, rk_course *course);
void rk_course_close(rk_course *course);

/* A network to train, with its first weights. */
rk_status rk_course_net(const rk_course *course, uint64_t seed, rk_net **net);

/* How a network's outputs become scores, before the temperature or the Gaussian is fitted. */
rk_calibration rk_course_calibration(const rk_course *course, const rk_net *net);

#endif
