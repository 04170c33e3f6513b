/* The trial runner under search, compare and evaluate.
 *
 * A job is a sequence of rounds, and a round is a list of independent trials. The list, and each trial's
 * result, must follow from the data, the options and the records of earlier rounds alone. The runner gives
 * each trial a core and stores it when it ends, so the job's result is the same, bit for bit, for any number
 * of threads, shards or interruptions.
 *
 *   FOLDER/trials/manifest.json          the format version, the data's digest and the options
 *   FOLDER/trials/ROUND-00012.json       a finished trial's record
 *   FOLDER/trials/ROUND-00012.SUFFIX     files that it wrote before that
 *
 * With `shard` I/N a process runs only trials I, I + N, ... of each round, and never waits for another: where
 * a round lacks trials of other shards, the job ends with RK_UNFINISHED. Running all shards once for each
 * round therefore completes the job; a run with no `shard` does whatever is left, and gathers. */
#ifndef RK_STUDY_RUNNER_H
#define RK_STUDY_RUNNER_H

#include "base/options.h"
#include "study/record.h"

#include <limits.h>

typedef struct rk_runner rk_runner;

/* Starts or resumes a job. `command` picks the options that the manifest holds, and `digest` is any text that
 * identifies the data. A folder that holds another job is refused, unless `restart` is set. With a NULL
 * `folder` trials go to a temporary one, which rk_runner_free removes. `options` is borrowed. */
rk_status rk_runner_open(const char *folder, const char *command, const char *digest,
                         const rk_options *options, rk_runner **runner);
void rk_runner_free(rk_runner *runner);

typedef struct {
    size_t index;
    /* The trial's own copy of the job's options, to change at will. `threads` is its share of the cores.
     * Progress reported on it moves the job's bar, and returns RK_CANCELLED when the job is stopping. */
    rk_options *options;
    json_t *record; /* an empty object, to fill with the result */
} rk_trial;

/* Runs on any thread, beside other trials. RK_ERROR_FAILED, as from a diverging training, is a result: the
 * record becomes {"error": message}. Any other failure ends the job. */
typedef rk_status (*rk_trial_fn)(void *context, const rk_trial *trial);

typedef struct {
    const char *name;  /* unique in the job; part of file names */
    const char *stage; /* for the progress bar */
    size_t n_trials;   /* they start in order, so put the slow ones first */
    rk_trial_fn run;
    void *context;
} rk_trial_round;

/* Runs the trials that are not stored yet. `records` receives an array of all n_trials, to json_decref. */
rk_status rk_runner_run(rk_runner *runner, const rk_trial_round *round, json_t **records);

/* Where a trial keeps a file of its own, such as its model. Write it whole or not at all (base/output.h).
 * Any thread may call this. */
void rk_runner_path(const rk_runner *runner, const char *round, size_t index, const char *suffix,
                    char path[PATH_MAX]);

/* Call after the last round, before making the job's results. A shard gets RK_UNFINISHED. */
rk_status rk_runner_gather(rk_runner *runner);

/* Removes the stored trials, for a job whose written results make them needless. */
rk_status rk_runner_discard(rk_runner *runner);

#endif
