#include "base/pool.h"
#include "base/cpu.h"
#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Waking a sleeping thread takes as long as a whole step of a small network, so waiters spin first. */
static const double SPIN_SECONDS = 300e-6;

typedef struct {
    _Alignas(RK_ALIGNMENT) _Atomic uint64_t share; /* the tasks left: first << 32 | end */
    rk_task_fn task;                               /* valid for whoever holds a task of the share */
    void *context;
    rk_pool *pool;
    pthread_t thread;
} worker;

struct rk_pool { // NOLINT(clang-analyzer-optin.performance.Padding): the counter has a cache line to itself
    rk_arena arena;
    worker *workers;
    size_t n_threads;
    bool alone;
    atomic_bool closing;
    atomic_size_t n_asleep;
    pthread_mutex_t mutex;
    pthread_cond_t change;
    _Alignas(RK_ALIGNMENT) atomic_size_t n_unfinished;
};

static bool is_empty(uint64_t share) { return share >> 32 == (uint32_t)share; }

/* Owners take from the front and helpers from the back, which keeps each on the same tasks run after run. */
static size_t drain(worker *from, size_t self, bool own) {
    size_t n_done = 0;
    for (uint64_t share = from->share; !is_empty(share);) {
        if (!atomic_compare_exchange_weak(&from->share, &share, own ? share + (1ULL << 32) : share - 1))
            continue;
        from->task(from->context, own ? share >> 32 : (uint32_t)share - 1, self);
        n_done++;
        share = from->share;
    }
    return n_done;
}

static void wake(rk_pool *pool) {
    if (pool->n_asleep == 0)
        return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->change);
    pthread_mutex_unlock(&pool->mutex);
}

static void work(rk_pool *pool, size_t self) {
    for (size_t i = 0; i < pool->n_threads; i++) {
        size_t n_done = drain(&pool->workers[(self + i) % pool->n_threads], self, i == 0);
        if (n_done && atomic_fetch_sub(&pool->n_unfinished, n_done) == n_done) {
            if (self != 0)
                wake(pool);
            return;
        }
    }
}

/* The caller waits for the end of a run, the others for the start of one. */
static bool may_go(rk_pool *pool, size_t self) {
    return self == 0 ? pool->n_unfinished == 0 : !is_empty(pool->workers[self].share) || pool->closing;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await(rk_pool *pool, size_t self) {
    double start = 0;
    for (size_t spins = 1; !may_go(pool, self); spins++) {
        relax();
        if (spins % 256)
            continue;
        double now = rk_seconds();
        if (start == 0)
            start = now;
        if (now - start < SPIN_SECONDS)
            continue;
        pthread_mutex_lock(&pool->mutex);
        pool->n_asleep++;
        if (!may_go(pool, self))
            pthread_cond_wait(&pool->change, &pool->mutex);
        pool->n_asleep--;
        pthread_mutex_unlock(&pool->mutex);
        start = 0;
    }
}

static void *serve(void *argument) {
    worker *me = argument;
    rk_pool *pool = me->pool;
    size_t self = (size_t)(me - pool->workers);
    rk_cpu_flush_denormals();
    for (await(pool, self); !pool->closing; await(pool, self))
        work(pool, self);
    return NULL;
}

/* Signals stay with the host program's own threads. */
static int start_threads(rk_pool *pool, size_t n_threads) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = 0;
    for (pool->n_threads = 1; pool->n_threads < n_threads && !error; pool->n_threads += !error) {
        worker *next = &pool->workers[pool->n_threads];
        next->pool = pool;
        error = pthread_create(&next->thread, NULL, serve, next);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

rk_status rk_pool_create(size_t n_threads, rk_pool **pool) {
    rk_pool *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->change, NULL);
    n_threads = n_threads ? n_threads : rk_cpu_count();
    made->workers = RK_NEW(&made->arena, worker, n_threads);
    rk_status status = rk_arena_check(&made->arena);
    int error = status == RK_OK ? start_threads(made, n_threads) : 0;
    if (error)
        status = RK_FAIL(RK_ERROR_MEMORY, "cannot start %zu threads: %s; lower --threads", n_threads,
                         strerror(error));
    if (status == RK_OK)
        *pool = made;
    else
        rk_pool_free(made);
    return status;
}

void rk_pool_free(rk_pool *pool) {
    if (!pool)
        return;
    pool->closing = true;
    wake(pool);
    for (size_t i = 1; i < pool->n_threads; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->change);
    pthread_mutex_destroy(&pool->mutex);
    rk_arena_free(&pool->arena);
}

size_t rk_pool_size(const rk_pool *pool) { return pool ? pool->n_threads : 1; }

void rk_pool_work_alone(rk_pool *pool, bool alone) {
    if (pool)
        pool->alone = alone;
}

void rk_pool_run(rk_pool *pool, size_t n_tasks, rk_task_fn task, void *context) {
    uint64_t state = rk_cpu_flush_denormals();
    size_t n_shares = pool && !pool->alone ? rk_min(pool->n_threads, n_tasks) : 1;
    if (n_shares <= 1) {
        for (size_t i = 0; i < n_tasks; i++)
            task(context, i, 0);
    } else {
        atomic_store_explicit(&pool->n_unfinished, n_tasks, memory_order_relaxed);
        for (size_t i = n_shares; i-- > 0;) {
            pool->workers[i].task = task;
            pool->workers[i].context = context;
            pool->workers[i].share = (uint64_t)(i * n_tasks / n_shares) << 32 | (i + 1) * n_tasks / n_shares;
        }
        wake(pool);
        work(pool, 0);
        await(pool, 0);
    }
    rk_cpu_restore(state);
}

typedef struct {
    rk_try_fn task;
    void *context;
    size_t n_tasks, lowest_failed;
    atomic_size_t next;
    pthread_mutex_t mutex;
    rk_status status;
    char message[RK_ERROR_SIZE];
} attempt;

static void try_tasks(void *context, size_t share, size_t self) {
    (void)share;
    attempt *job = context;
    for (size_t task = job->next++; task < job->n_tasks; task = job->next++) {
        rk_status status = job->task(job->context, task, self);
        if (status == RK_OK)
            continue;
        job->next = job->n_tasks;
        pthread_mutex_lock(&job->mutex);
        if (task < job->lowest_failed) {
            job->lowest_failed = task;
            job->status = status;
            snprintf(job->message, sizeof job->message, "%s", rk_last_error());
        }
        pthread_mutex_unlock(&job->mutex);
    }
}

rk_status rk_pool_try(rk_pool *pool, size_t n_tasks, rk_try_fn task, void *context) {
    attempt job = {task, context, n_tasks, .lowest_failed = n_tasks, .mutex = PTHREAD_MUTEX_INITIALIZER};
    rk_pool_run(pool, rk_min(n_tasks, rk_pool_size(pool)), try_tasks, &job);
    return job.status == RK_OK ? RK_OK : RK_FAIL(job.status, "%s", job.message);
}
