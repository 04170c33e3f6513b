/* What search and compare share: profiling traces that are loaded once, a runner, and trainings on them. */
#ifndef RK_STUDY_STUDY_H
#define RK_STUDY_STUDY_H

#include "study/runner.h"
#include "study/space.h"
#include "train/fit.h"

/* Loaded traces, and the threads that work on them. Starts as {0}. */
typedef struct {
    rk_arena arena;
    rk_pool *pool;
    rk_traces *sets[RK_N_SIDES]; /* owned */
    rk_profiling profiling;
    rk_training *training; /* after rk_study_train */
} rk_bench;

void rk_bench_free(rk_bench *bench);

/* Starts with only `traces` and `options` set, which are borrowed. Trials share it as const. */
typedef struct {
    const rk_traces *traces;
    const rk_options *options;
    rk_bench bench;
    rk_runner *runner;
} rk_study;

rk_status rk_study_load(rk_study *study);

/* Opens the runner in the `output` folder. `attack` is a loaded set, or NULL. */
rk_status rk_study_open(rk_study *study, const char *command, const rk_traces *attack);
void rk_study_free(rk_study *study);

/* The training traces of a trial that does not set `training` itself. */
size_t rk_study_n_training(const rk_study *study);

/* Refuses, before any training, a value of the space that can be trained neither by itself nor in any of the
 * points. A value that only clashes with another's passes, and those trials fail with the reason. */
rk_status rk_study_check(const rk_study *study, const rk_space *space, const char *const *points,
                         size_t n_points);

/* For a trial: trains as `options` say, on a bench of its own that the caller frees, also after a failure.
 * Options that do not go together give RK_ERROR_FAILED. `on_epoch` may be NULL. */
rk_status rk_study_train(const rk_study *study, const rk_options *options, rk_epoch_fn on_epoch,
                         void *context, rk_bench *bench);

#endif
