#include "gpu/device.h"
#include "net/optimizer.h"

#include <assert.h>
#include <string.h>

enum { N_ZEROS = 1 << 16 };

typedef struct kept_traces {
    rk_gpu_traces *traces;
    struct kept_traces *next;
} kept_traces;

typedef struct {
    rk_engine base;
    rk_arena arena;
    rk_net *net;
    rk_loss loss;
    rk_optimizer optimizer;
    size_t n_steps; /* so far */

    const rk_gpu_driver *driver;
    rk_gpu_program program;
    void *queue, *kernel;
    rk_gpu_block *workspace;
    kept_traces *kept;

    /* What is on its way to the workspace, or back. */
    rk_gpu_tables tables;
    rk_gpu_row *rows;
    float *scaling, losses[RK_GPU_MAX_STEPS];
} gpu_engine;

static rk_status put(const gpu_engine *e, size_t at, const void *data, size_t size) {
    size_t offset = e->workspace->offset + at * sizeof(float);
    return size ? e->driver->write(e->queue, e->workspace->buffer, offset, data, size) : RK_OK;
}

static rk_status get(const gpu_engine *e, size_t at, float *values, size_t count) {
    size_t offset = e->workspace->offset + at * sizeof(float);
    return count ? e->driver->read(e->queue, e->workspace->buffer, offset, values, count * sizeof(float))
                 : RK_OK;
}

static rk_status put_model(const gpu_engine *e, const rk_feed *feed) {
    size_t n_samples = e->net->n_samples;
    for (size_t t = 0; t < n_samples; t++) {
        e->scaling[t] = feed->centre && !feed->per_trace ? feed->centre[t] : 0;
        e->scaling[n_samples + t] = feed->gain && !feed->per_trace ? feed->gain[t] : 1;
    }
    RK_TRY(put(e, e->program.scaling, e->scaling, 2 * n_samples * sizeof(float)));
    return put(e, 0, e->net->parameters, e->net->n_parameters * sizeof(float));
}

/* Traces on the device for the length of a call. */
typedef struct {
    const rk_gpu_traces *traces;
    size_t first;
    rk_gpu_traces *passing; /* to release, if the feed is not kept */
} loan;

static rk_status borrow(const gpu_engine *e, const rk_feed *feed, loan *l) {
    *l = (loan){0};
    for (const kept_traces *kept = e->kept; kept; kept = kept->next) {
        l->traces = kept->traces;
        if (rk_gpu_traces_hold(l->traces, feed, &l->first))
            return RK_OK;
    }
    RK_TRY(rk_gpu_traces_acquire(e->queue, feed, e->net->n_samples, false, &l->passing));
    *l = (loan){l->passing, 0, l->passing};
    return RK_OK;
}

/* Runs the job on e->rows. */
static rk_status submit(const gpu_engine *e, const rk_gpu_traces *traces, rk_gpu_job job) {
    job.work = (unsigned)(e->workspace->offset / RK_GPU_GRAIN);
    job.moments = (unsigned)(traces->block->offset / RK_GPU_GRAIN);
    job.samples = job.moments + (unsigned)(traces->samples / RK_GPU_GRAIN);
    job.dtype = traces->dtype;
    RK_TRY(put(e, e->program.rows, e->rows, job.n_rows * sizeof *e->rows));
    return rk_gpu_run(&(rk_gpu_request){&e->program, e->kernel, e->queue, e->workspace, traces->block, job});
}

static void fill_tables(rk_gpu_tables *tables, const rk_rivals *rivals) {
    memcpy(tables->table, rivals->table, RK_N_VALUES);
    memcpy(tables->class_of, rivals->model->class_of, RK_N_VALUES);
    for (size_t x = 0; x < RK_N_VALUES; x++)
        tables->inverse[rivals->table[x]] = (unsigned char)x;
    unsigned count = 0;
    for (size_t c = 0; c < RK_N_VALUES; c++) {
        for (size_t v = 0; c < rivals->model->n_classes && v < RK_N_VALUES; v++)
            if (tables->class_of[v] == c)
                tables->members[count++] = (unsigned char)v;
        tables->starts[c + 1] = count;
    }
}

static rk_gpu_job training_job(const gpu_engine *e, const rk_rivals *rivals, size_t n_rows) {
    return (rk_gpu_job){.n_rows = (unsigned)n_rows,
                        .training = true,
                        .optimizer = e->optimizer,
                        .n_classes = (unsigned)rivals->model->n_classes,
                        .skewed = rivals->frequencies != NULL,
                        .alpha = (float)e->loss.alpha,
                        .q = (float)e->loss.q,
                        .middle = (float)rk_mean_class(rivals->model)};
}

/* Takes the steps from row `first` on that one job holds, and adds their losses, weighted by their sizes. */
static rk_status train_job(gpu_engine *e, const rk_steps *steps, const loan *l, size_t first, double *total) {
    size_t batch = e->program.batch, n_rows = rk_min(e->program.max_rows, steps->n_rows - first);
    size_t n_steps = rk_ceil_div(n_rows, batch);
    int64_t reach = (int64_t)e->net->n_samples;
    for (size_t i = 0; i < n_rows; i++) {
        size_t row = steps->rows[first + i];
        int64_t shift = steps->shifts ? steps->shifts[first + i] : 0;
        assert(row < steps->feed->n_traces);
        e->rows[i] = (rk_gpu_row){(unsigned)(l->first + row), (int)(shift < reach ? shift : reach),
                                  steps->rivals->a[row], steps->rivals->b[row]};
    }
    for (size_t i = 0; i < n_steps; i++)
        e->tables.rates[i] = rk_optimizer_rate(e->optimizer, steps->rates[first / batch + i], ++e->n_steps);
    RK_TRY(put(e, e->program.tables, &e->tables, sizeof e->tables));
    RK_TRY(submit(e, l->traces, training_job(e, steps->rivals, n_rows)));
    RK_TRY(get(e, e->program.results, e->losses, n_steps));
    for (size_t i = 0; i < n_steps; i++)
        *total += (double)e->losses[i] * (double)rk_min(batch, n_rows - i * batch);
    return RK_OK;
}

static rk_status train_on(gpu_engine *e, const rk_steps *steps, const loan *l, double *loss) {
    const rk_rivals *rivals = steps->rivals;
    double total = 0;
    fill_tables(&e->tables, rivals);
    RK_TRY(put_model(e, steps->feed));
    if (rivals->frequencies && e->program.frequencies)
        RK_TRY(put(e, e->program.frequencies, rivals->frequencies,
                   RK_N_VALUES * rivals->model->n_classes * sizeof(float)));
    for (size_t first = 0; first < steps->n_rows; first += e->program.max_rows)
        RK_TRY(train_job(e, steps, l, first, &total));
    *loss = total / (double)rk_max(steps->n_rows, 1);
    RK_TRY(get(e, e->program.span, steps->gradient, steps->gradient ? e->net->n_trainable : 0));
    return get(e, 0, e->net->parameters, e->net->n_parameters);
}

static rk_status train(rk_engine *engine, const rk_steps *steps, double *loss) {
    gpu_engine *e = (gpu_engine *)engine;
    loan l;
    assert(e->program.trains &&
           (e->net->n_outputs == 1 || e->net->n_outputs == steps->rivals->model->n_classes));
    RK_TRY(borrow(e, steps->feed, &l));
    rk_status status = train_on(e, steps, &l, loss);
    rk_gpu_traces_release(l.passing);
    return status;
}

/* A job at a time, so that traces which are not kept need not fit on the device all at once. */
static rk_status predict(rk_engine *engine, const rk_feed *feed, float *outputs) {
    const gpu_engine *e = (gpu_engine *)engine;
    size_t n_outputs = e->net->n_outputs;
    RK_TRY(put_model(e, feed));
    for (size_t first = 0; first < feed->n_traces; first += e->program.max_predictions) {
        rk_feed part = *feed;
        part.samples = (const char *)feed->samples + first * feed->stride * rk_dtype_size(feed->dtype);
        part.n_traces = rk_min(e->program.max_predictions, feed->n_traces - first);
        loan l;
        RK_TRY(borrow(e, &part, &l));
        for (size_t i = 0; i < part.n_traces; i++)
            e->rows[i] = (rk_gpu_row){(unsigned)(l.first + i)};
        rk_status status = submit(e, l.traces, (rk_gpu_job){.n_rows = (unsigned)part.n_traces});
        rk_gpu_traces_release(l.passing);
        RK_TRY(status);
        RK_TRY(get(e, e->program.results, outputs + first * n_outputs, part.n_traces * n_outputs));
    }
    return RK_OK;
}

static void free_engine(rk_engine *engine) {
    gpu_engine *e = (gpu_engine *)engine;
    for (const kept_traces *kept = e->kept; kept; kept = kept->next)
        rk_gpu_traces_release(kept->traces);
    rk_gpu_give_back(e->workspace);
    rk_gpu_kernel_release(e->kernel);
    if (e->queue)
        e->driver->close_queue(e->queue);
    rk_arena_free(&e->program.arena);
    rk_arena_free(&e->arena);
}

static rk_status clear_moments(const gpu_engine *e) {
    static float zeros[N_ZEROS];
    for (size_t at = e->program.span, end = 4 * at; at < end; at += N_ZEROS)
        RK_TRY(put(e, at, zeros, rk_min(N_ZEROS, end - at) * sizeof(float)));
    return RK_OK;
}

static rk_status prepare(gpu_engine *e, const rk_engine_setup *setup) {
    if (setup->batch)
        RK_TRY(rk_optimizer_find(setup->optimizer, &e->optimizer));
    RK_TRY(rk_gpu_program_make(e->net, setup, &e->program));
    e->rows = RK_NEW(&e->arena, rk_gpu_row, e->program.max_rows);
    e->scaling = RK_NEW(&e->arena, float, 2 * e->net->n_samples);
    RK_TRY(rk_arena_check(&e->arena));
    RK_TRY(e->driver->open_queue(&e->queue));
    RK_TRY(rk_gpu_take(e->program.size * sizeof(float), &e->workspace));
    RK_TRY(rk_gpu_kernel_acquire(e->program.source, &e->kernel));
    return setup->batch ? clear_moments(e) : RK_OK;
}

rk_status rk_gpu_engine_create(rk_net *net, const rk_engine_setup *setup, rk_engine **engine) {
    const rk_gpu_info *info;
    if (setup->input_gradient)
        return RK_FAIL(RK_ERROR_USAGE, "gradient plots are computed on the CPU; use --device cpu");
    RK_TRY(rk_gpu_open(&info));
    rk_arena arena = {0};
    gpu_engine *e = RK_NEW(&arena, gpu_engine, 1);
    RK_TRY(rk_arena_check(&arena));
    *e = (gpu_engine){{train, predict, free_engine}, arena, net, setup->loss, .driver = rk_gpu_get()->driver};
    rk_status status = prepare(e, setup);
    if (status == RK_OK)
        *engine = &e->base;
    else
        free_engine(&e->base);
    return status;
}

rk_status rk_gpu_keep(rk_engine *engine, const rk_feed *feed) {
    if (engine->free != free_engine)
        return RK_OK;
    gpu_engine *e = (gpu_engine *)engine;
    kept_traces *kept = RK_NEW(&e->arena, kept_traces, 1);
    RK_TRY(rk_arena_check(&e->arena));
    RK_TRY(rk_gpu_traces_acquire(e->queue, feed, e->net->n_samples, true, &kept->traces));
    kept->next = e->kept;
    e->kept = kept;
    return RK_OK;
}
