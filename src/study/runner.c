#include "study/runner.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "base/text.h"
#include "gpu/gpu.h"
#include "study/store.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum { POLL_NANOSECONDS = 50 * 1000 * 1000 };

struct rk_runner {
    rk_arena arena;
    const rk_options *options;
    rk_store store;
    bool sharded;
    size_t shard, n_shards;
    size_t n_gpu_units; /* a small training fills one, so many run at once, each with a sleeping thread */
};

typedef struct batch batch;

typedef struct {
    batch *batch;
    _Atomic double fraction; /* of the trial that it is on */
} worker;

/* The trials of a round that this process has yet to run. */
struct batch {
    const rk_runner *runner;
    const rk_trial_round *round;
    size_t *indices, n_trials;
    worker *workers;
    size_t n_workers, n_threads_each;
    atomic_size_t n_done;
    atomic_bool stopping;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t ended;
    bool over;
    rk_status status;
    char message[RK_ERROR_SIZE];
};

static rk_status parse_shard(const char *folder, rk_runner *runner) {
    const char *text = rk_options_get(runner->options, "shard"), *at = text;
    runner->n_shards = 1;
    runner->sharded = text != NULL;
    if (!text)
        return RK_OK;
    if (!rk_scan_size(&at, &runner->shard) || *at++ != '/' || !rk_scan_size(&at, &runner->n_shards) || *at ||
        runner->shard >= runner->n_shards)
        return RK_FAIL(RK_ERROR_USAGE, "--shard is '%s', but must be I/N with I from 0 to N - 1", text);
    if (!folder)
        return RK_FAIL(RK_ERROR_USAGE, "shards meet in a folder; name it with -o");
    if (rk_options_flag(runner->options, "restart"))
        return RK_FAIL(RK_ERROR_USAGE, "--restart would discard the other shards' trials; choose a new -o");
    return RK_OK;
}

/* Opened before any trial, so that a missing GPU is one error and no stored failure. */
static rk_status count_gpu_units(rk_runner *runner) {
    const rk_gpu_info *gpu;
    if (!rk_options_is(runner->options, "device", "gpu"))
        return RK_OK;
    RK_TRY(rk_gpu_open(&gpu));
    runner->n_gpu_units = gpu->n_units;
    return RK_OK;
}

rk_status rk_runner_open(const char *folder, const char *command, const char *digest,
                         const rk_options *options, rk_runner **runner) {
    rk_runner *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->options = options;
    json_object_seed(0); /* before any thread makes an object */
    rk_status status = parse_shard(folder, made);
    if (status == RK_OK)
        status = count_gpu_units(made);
    if (status == RK_OK)
        status = rk_store_open(folder, command, digest, options, &made->store);
    if (status == RK_OK)
        *runner = made;
    else
        rk_arena_free(&made->arena);
    return status;
}

/* A job that finished no trial leaves the folder free for another. Other shards may be about to finish one.
 */
void rk_runner_free(rk_runner *runner) {
    if (!runner)
        return;
    if (runner->store.temporary || (!runner->sharded && !rk_store_holds_trials(&runner->store)))
        rk_store_remove(&runner->store);
    rk_arena_free(&runner->arena);
}

static bool watch_trial(void *context, const rk_progress *progress) {
    worker *self = context;
    if (!progress->notice && progress->done > self->fraction * progress->total && progress->total > 0)
        self->fraction = fmin(progress->done / progress->total, 1);
    return !self->batch->stopping;
}

static rk_status run_and_store(const batch *work, worker *self, const rk_trial *trial) {
    rk_options_watch(trial->options, watch_trial, self);
    RK_TRY(rk_options_setf(trial->options, "threads", "%zu", work->n_threads_each));
    rk_status status = work->round->run(work->round->context, trial);
    if (status == RK_ERROR_FAILED) {
        json_t *message = json_string(rk_last_error());
        json_object_clear(trial->record);
        json_object_set_new(trial->record, "error", message ? message : json_string("failed"));
    } else if (status != RK_OK) {
        return status;
    }
    return rk_store_write(&work->runner->store, work->round->name, trial->index, trial->record);
}

/* The first cause is kept: the trials that it interrupts fail too. */
static void stop(batch *work, rk_status status) {
    pthread_mutex_lock(&work->mutex);
    if (work->status == RK_OK) {
        work->status = status;
        snprintf(work->message, sizeof work->message, "%s", rk_last_error());
    }
    work->stopping = true;
    pthread_mutex_unlock(&work->mutex);
}

static rk_status run_trial(void *context, size_t task, size_t worker_index) {
    batch *work = context;
    if (work->stopping)
        return RK_CANCELLED;
    worker *self = &work->workers[worker_index];
    rk_trial trial = {work->indices[task], NULL, json_object()};
    rk_status status = trial.record ? rk_options_clone(work->runner->options, &trial.options)
                                    : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    if (status == RK_OK)
        status = run_and_store(work, self, &trial);
    if (status != RK_OK)
        stop(work, status);
    self->fraction = 0;
    work->n_done++;
    rk_options_free(trial.options);
    json_decref(trial.record);
    return status;
}

static void *run_trials(void *context) {
    batch *work = context;
    rk_pool *pool = NULL;
    rk_status status = rk_pool_create(work->n_workers, &pool);
    if (status == RK_OK)
        rk_pool_try(pool, work->n_trials, run_trial, work);
    else
        stop(work, status);
    rk_pool_free(pool);
    pthread_mutex_lock(&work->mutex);
    work->over = true;
    pthread_cond_signal(&work->ended);
    pthread_mutex_unlock(&work->mutex);
    return NULL;
}

static bool ends_soon(batch *work) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += POLL_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    pthread_mutex_lock(&work->mutex);
    if (!work->over)
        pthread_cond_timedwait(&work->ended, &work->mutex, &deadline);
    bool over = work->over;
    pthread_mutex_unlock(&work->mutex);
    return over;
}

/* The calling thread runs no trial, so that it can report progress and hear a cancel until the last ends. */
static rk_status supervise(batch *work) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_trials, work);
    if (error)
        return RK_FAIL(RK_ERROR_FAILED, "cannot start a thread: %s", strerror(error));
    do {
        double done = (double)work->n_done;
        for (size_t i = 0; i < work->n_workers; i++)
            done += work->workers[i].fraction;
        if (rk_progress_report(work->runner->options, work->round->stage, done, (double)work->n_trials) !=
            RK_OK)
            stop(work, RK_CANCELLED);
    } while (!ends_soon(work));
    pthread_join(thread, NULL);
    return work->status == RK_OK ? RK_OK : RK_FAIL(work->status, "%s", work->message);
}

/* Fills the null places of `records` from the store, and lists this shard's trials that it lacks. */
static rk_status collect(batch *work, json_t *records, size_t *n_missing) {
    const rk_runner *runner = work->runner;
    work->n_trials = *n_missing = 0;
    for (size_t i = 0; i < work->round->n_trials; i++) {
        json_t *record;
        if (!json_is_null(json_array_get(records, i)))
            continue;
        RK_TRY(rk_store_read(&runner->store, work->round->name, i, &record));
        if (record)
            json_array_set_new(records, i, record);
        else if (++*n_missing && i % runner->n_shards == runner->shard)
            work->indices[work->n_trials++] = i;
    }
    return RK_OK;
}

static rk_status run_round(rk_arena *arena, batch *work, json_t *records) {
    const rk_runner *runner = work->runner;
    size_t n_cores = rk_options_size(runner->options, "threads"), n_missing;
    n_cores = n_cores ? n_cores : rk_cpu_count();
    size_t n_places = rk_max(n_cores, runner->n_gpu_units);
    work->indices = RK_NEW(arena, size_t, work->round->n_trials);
    work->workers = RK_NEW(arena, worker, n_places);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < n_places; i++)
        work->workers[i].batch = work;

    RK_TRY(collect(work, records, &n_missing));
    if (work->n_trials) {
        work->n_workers = rk_min(n_places, work->n_trials);
        work->n_threads_each = rk_max(1, n_cores / work->n_workers);
        RK_TRY(supervise(work));
        RK_TRY(collect(work, records, &n_missing));
    }
    if (work->n_trials)
        return RK_FAIL(RK_ERROR_IO, "trials were removed from %s while the job ran", runner->store.path);
    if (n_missing)
        return RK_FAIL(RK_UNFINISHED,
                       "shard %zu/%zu has done its share; '%s' lacks %zu trials of other shards",
                       runner->shard, runner->n_shards, work->round->stage, n_missing);
    return RK_OK;
}

/* Even fresh records are read back from the store, so a resumed job sees exactly what an unbroken one does.
 */
rk_status rk_runner_run(rk_runner *runner, const rk_trial_round *round, json_t **records) {
    json_t *all = json_array();
    for (size_t i = 0; i < round->n_trials; i++)
        json_array_append_new(all, json_null());
    rk_arena arena = {0};
    batch work = {runner, round, .mutex = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
    rk_status status = all && json_array_size(all) == round->n_trials
                           ? run_round(&arena, &work, all)
                           : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    rk_arena_free(&arena);
    if (status == RK_OK)
        *records = all;
    else
        json_decref(all);
    return status;
}

void rk_runner_path(const rk_runner *runner, const char *round, size_t index, const char *suffix,
                    char path[PATH_MAX]) {
    rk_store_path(&runner->store, round, index, suffix, path);
}

rk_status rk_runner_gather(rk_runner *runner) {
    if (runner->sharded)
        return RK_FAIL(RK_UNFINISHED, "all trials are done; run once more without --shard to gather them");
    return rk_store_tidy(&runner->store);
}

rk_status rk_runner_discard(rk_runner *runner) { return rk_store_remove(&runner->store); }
