/* Threads. A result must not depend on their number: split work into tasks by its shape alone, give each
 * task its own output, and add the outputs up in task order. A NULL pool runs tasks on the caller. */
#ifndef RK_BASE_POOL_H
#define RK_BASE_POOL_H

#include "base/error.h"

typedef struct rk_pool rk_pool;

/* `n_threads` counts the caller; 0 means one for each core. */
rk_status rk_pool_create(size_t n_threads, rk_pool **pool);
void rk_pool_free(rk_pool *pool);
size_t rk_pool_size(const rk_pool *pool);

/* `worker`, below rk_pool_size, picks scratch memory. Worker 0 is the caller. */
typedef void (*rk_task_fn)(void *context, size_t task, size_t worker);

/* Runs tasks 0 .. n_tasks - 1, with denormals flushed, and returns when all are done. Each worker starts on
 * the same share of the tasks every time, so that its cache stays warm, and then helps the others. A task
 * must not use the pool that runs it. */
void rk_pool_run(rk_pool *pool, size_t n_tasks, rk_task_fn task, void *context);

/* The same for tasks that can fail: they start in order, and none starts after a failure. The caller gets the
 * status and message of the lowest task that failed. */
typedef rk_status (*rk_try_fn)(void *context, size_t task, size_t worker);
rk_status rk_pool_try(rk_pool *pool, size_t n_tasks, rk_try_fn task, void *context);

/* While `alone`, rk_pool_run leaves the other threads asleep. */
void rk_pool_work_alone(rk_pool *pool, bool alone);

#endif
