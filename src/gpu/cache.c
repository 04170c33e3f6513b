/* Compiled kernels, the most recently asked for first. */
#include "base/cpu.h"
#include "gpu/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IDLE = 64 };

typedef struct entry {
    struct entry *next;
    void *kernel; /* NULL while it is compiled */
    size_t n_users;
    char source[];
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t compiled = PTHREAD_COND_INITIALIZER;
static entry *entries;
static size_t n_compiling;

static entry **find(const char *source) {
    entry **link = &entries;
    while (*link && strcmp((*link)->source, source) != 0)
        link = &(*link)->next;
    return link;
}

static void drop_idle(void) {
    size_t n_idle = 0;
    for (entry **link = &entries; *link;) {
        entry *old = *link;
        if (old->n_users || ++n_idle <= MAX_IDLE) {
            link = &old->next;
            continue;
        }
        *link = old->next;
        rk_gpu_get()->driver->discard(old->kernel);
        free(old);
    }
}

/* Lets go of the lock while it compiles. */
static rk_status add(const char *source, void **kernel) {
    size_t size = strlen(source) + 1;
    entry *made = malloc(sizeof *made + size);
    if (!made)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory for the GPU's program");
    *made = (entry){entries, NULL, 1};
    memcpy(made->source, source, size);
    entries = made;
    n_compiling++;
    pthread_mutex_unlock(&lock);
    rk_status status = rk_gpu_get()->driver->compile(source, kernel);
    pthread_mutex_lock(&lock);
    n_compiling--;
    if (status == RK_OK) {
        made->kernel = *kernel;
    } else {
        *find(source) = made->next;
        free(made);
    }
    pthread_cond_broadcast(&compiled);
    return status;
}

/* A compiler takes a core and much memory, and hundreds of threads may come at once. */
rk_status rk_gpu_kernel_acquire(const char *source, void **kernel) {
    rk_status status = RK_OK;
    pthread_mutex_lock(&lock);
    entry **link = find(source);
    while (*link ? !(*link)->kernel : n_compiling >= rk_cpu_count()) {
        pthread_cond_wait(&compiled, &lock);
        link = find(source);
    }
    entry *found = *link;
    if (found) {
        *link = found->next;
        found->next = entries;
        entries = found;
        found->n_users++;
        *kernel = found->kernel;
    } else {
        status = add(source, kernel);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void rk_gpu_kernel_release(void *kernel) {
    if (!kernel)
        return;
    pthread_mutex_lock(&lock);
    for (entry *held = entries; held; held = held->next)
        held->n_users -= held->kernel == kernel;
    drop_idle();
    pthread_mutex_unlock(&lock);
}
