/* Merges the launches of many threads.
 *
 * A thread queues its job. If nobody is running jobs of its kind, it runs a slice of all of them, some
 * milliseconds long, and looks again. So a job that comes late joins at the next slice, and no launch lasts
 * long enough for a display's watchdog to end it. */
#include "base/text.h"
#include "gpu/device.h"

#include <math.h>
#include <pthread.h>

/* In units of a program's work, on one multiprocessor. They steer only the speed, and are estimates. */
static const double LAUNCH_WORK = 1.2e5, SLICE_WORK = 3e8, LONGEST_WORK = 3e9;

enum { BLOCKS_A_UNIT = 16, MAX_SLICE_LAUNCHES = 4096 };

typedef struct ticket {
    rk_gpu_request request; /* its first_step advances */
    size_t n_steps;         /* that remain */
    bool running;
    rk_status status;
    char error[RK_ERROR_SIZE];
    pthread_cond_t wake;
    struct ticket *next;
} ticket;

typedef struct {
    ticket *tickets[RK_GPU_MAX_JOBS];
    size_t n_jobs;
    size_t n_on_device; /* jobs that compete for it, these included */
    size_t n_steps;
} slice;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ticket *queued; /* oldest first */
static rk_gpu_layout forced;

void rk_gpu_force(rk_gpu_layout layout) { forced = layout; }

static bool can_merge(const ticket *a, const ticket *b) {
    const rk_gpu_request *x = &a->request, *y = &b->request;
    return x->kernel == y->kernel && x->workspace->buffer == y->workspace->buffer &&
           x->traces->buffer == y->traces->buffer;
}

/* Takes the jobs that can run with `own`, unless another thread is running some. */
static bool claim(const ticket *own, slice *s) {
    s->n_jobs = s->n_on_device = s->n_steps = 0;
    for (ticket *t = queued; t; t = t->next) {
        if (can_merge(t, own) && t->running)
            return false;
        if (can_merge(t, own) && s->n_jobs < RK_GPU_MAX_JOBS)
            s->tickets[s->n_jobs++] = t;
        s->n_on_device++;
    }
    for (size_t i = 0; i < s->n_jobs; i++) {
        s->tickets[i]->running = true;
        s->n_steps = rk_max(s->n_steps, s->tickets[i]->n_steps);
    }
    return true;
}

/* Spreading pays if it saves more than its launches cost. Each slice on the device makes its own. */
static bool should_spread(const rk_gpu_program *program, const slice *s, double units_a_job) {
    if (forced != RK_GPU_EITHER)
        return forced == RK_GPU_SPREAD;
    double launches = (double)program->n_phases * (double)s->n_on_device / (double)s->n_jobs;
    return program->work > LONGEST_WORK || program->work * (1 - 1 / units_a_job) > launches * LAUNCH_WORK;
}

static rk_status launch_spread(const rk_gpu_request *own, const slice *s, rk_gpu_grid grid) {
    const rk_gpu_device *device = rk_gpu_get();
    size_t most_blocks = rk_ceil_div(BLOCKS_A_UNIT * device->hardware.info.n_units, s->n_jobs);
    grid.n_threads = device->hardware.n_grid_threads;
    grid.arguments.n_rounds = 1;
    for (size_t round = 0; round < s->n_steps * grid.arguments.n_phases; round++) {
        size_t n_items = own->program->n_items[round % grid.arguments.n_phases];
        grid.arguments.first_round = (unsigned)round;
        grid.arguments.n_blocks = (unsigned)rk_min(most_blocks, rk_ceil_div(n_items, grid.n_threads));
        grid.n_blocks = s->n_jobs * grid.arguments.n_blocks;
        RK_TRY(device->driver->launch(own->queue, &grid));
    }
    return RK_OK;
}

/* Shortens the slice to what one go should take, and runs it on the queue of `own`. */
static rk_status run_slice(const rk_gpu_request *own, slice *s) {
    const rk_gpu_device *device = rk_gpu_get();
    const rk_gpu_program *program = own->program;
    rk_gpu_job jobs[RK_GPU_MAX_JOBS];
    size_t n_phases = program->n_prediction_phases,
           at = own->workspace->offset + program->jobs * sizeof(float);
    for (size_t i = 0; i < s->n_jobs; i++) {
        jobs[i] = s->tickets[i]->request.job;
        n_phases = jobs[i].training ? program->n_phases : n_phases;
    }
    RK_TRY(device->driver->write(own->queue, own->workspace->buffer, at, jobs, s->n_jobs * sizeof *jobs));

    s->n_on_device = device->hardware.overlaps ? s->n_on_device : s->n_jobs;
    double units_a_job = (double)device->hardware.info.n_units / (double)s->n_on_device;
    bool spread = should_spread(program, s, units_a_job);
    double step_work = program->work / (spread ? units_a_job : fmin(1, units_a_job));
    s->n_steps = rk_min(s->n_steps, (size_t)fmin(1 + SLICE_WORK / step_work, RK_GPU_MAX_STEPS));
    s->n_steps = spread ? rk_min(s->n_steps, rk_ceil_div(MAX_SLICE_LAUNCHES, n_phases)) : s->n_steps;

    rk_gpu_launch all = {(unsigned)(at / RK_GPU_GRAIN), 1, 0, (unsigned)(s->n_steps * n_phases),
                         (unsigned)n_phases};
    rk_gpu_grid grid = {own->kernel, own->workspace->buffer,    own->traces->buffer, all,
                        s->n_jobs,   device->hardware.n_threads};
    rk_status launched = spread ? launch_spread(own, s, grid) : device->driver->launch(own->queue, &grid);
    /* Even after a failure: memory is about to be reused. */
    rk_status finished = device->driver->finish(own->queue);
    return launched != RK_OK ? launched : finished;
}

static void settle(const slice *s, rk_status status) {
    for (size_t i = 0; i < s->n_jobs; i++) {
        ticket *t = s->tickets[i];
        t->running = false;
        t->status = status;
        t->request.job.first_step += (unsigned)s->n_steps;
        t->n_steps -= status == RK_OK ? rk_min(t->n_steps, s->n_steps) : t->n_steps;
        if (status != RK_OK)
            rk_format(t->error, sizeof t->error, "%s", rk_last_error());
    }
    for (ticket **link = &queued; *link;)
        if ((*link)->n_steps == 0) {
            pthread_cond_signal(&(*link)->wake);
            *link = (*link)->next;
        } else {
            link = &(*link)->next;
        }
}

/* A thread whose job is done wakes one of those that it leaves behind, to lead in its place. */
static void hand_over(const ticket *own) {
    ticket *heir = queued;
    while (heir && !can_merge(heir, own))
        heir = heir->next;
    if (heir)
        pthread_cond_signal(&heir->wake);
}

rk_status rk_gpu_run(const rk_gpu_request *request) {
    ticket own = {*request, rk_ceil_div(request->job.n_rows, request->program->batch)};
    slice s;
    pthread_cond_init(&own.wake, NULL);
    pthread_mutex_lock(&lock);
    ticket **end = &queued;
    while (*end)
        end = &(*end)->next;
    *end = own.n_steps ? &own : NULL;
    while (own.n_steps) {
        if (!claim(&own, &s)) {
            pthread_cond_wait(&own.wake, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        rk_status status = run_slice(request, &s);
        pthread_mutex_lock(&lock);
        settle(&s, status);
    }
    hand_over(&own);
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&own.wake);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): settle has taken `own` off the queue */
    return own.status == RK_OK ? RK_OK : RK_FAIL(own.status, "%s", own.error);
}
