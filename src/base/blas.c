#include "base/blas.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int n_callers, host_threads;

/* A serial build hands out its buffers without a lock, so its callers keep ours from enter to leave. */
void rk_blas_enter(void) {
    pthread_mutex_lock(&lock);
    if (n_callers++ == 0)
        host_threads = openblas_get_num_threads();
    openblas_set_num_threads(1); /* for each caller: an OpenMP build keeps a count for each thread */
    if (openblas_get_parallel() != OPENBLAS_SEQUENTIAL)
        pthread_mutex_unlock(&lock);
}

void rk_blas_leave(void) {
    if (openblas_get_parallel() != OPENBLAS_SEQUENTIAL)
        pthread_mutex_lock(&lock);
    if (--n_callers == 0)
        openblas_set_num_threads(host_threads);
    pthread_mutex_unlock(&lock);
}
