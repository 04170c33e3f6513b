/* Training on traces that are already in memory, for jobs that run many trainings at once. */
#ifndef RK_TRAIN_FIT_H
#define RK_TRAIN_FIT_H

#include "model/model.h"
#include "train/profiling.h"
#include "train/recipe.h"
#include "train/start.h"

typedef struct {
    size_t member, epoch;           /* epochs count from 1 */
    double loss;                    /* on the training traces */
    const rk_examination *evidence; /* what the stopping rules have just measured */
    const rk_net *net;              /* as validated */
} rk_epoch;

/* A failure ends the training with it. */
typedef rk_status (*rk_epoch_fn)(void *context, const rk_epoch *epoch);

typedef struct {
    const rk_profiling *profiling;
    rk_pool *pool;         /* borrowed; NULL trains on the calling thread */
    const rk_start *start; /* fitted on these inputs already; NULL to fit the one that `start` names */
    rk_epoch_fn on_epoch;  /* may be NULL */
    void *context;
    bool keep_interrupted; /* as rk_train does; otherwise cancelling fails with RK_CANCELLED */
} rk_fit_setup;

/* Completes the options to a recipe, adds the noise, fits the start or the scaling on the training traces,
 * trains each member and calibrates it. Changes nothing that is shared. Progress goes to the watcher of
 * `options`, on the calling thread. */
rk_status rk_fit(const rk_fit_setup *setup, const rk_options *options, rk_training **training);

#endif
