#include "traces/align.h"
#include "kernels/convert.h"
#include "kernels/leakage.h"
#include "traces/load.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    N_PROBES = 256,
    N_ROUNDS = 4,
    SHORTEST = 64,
    LONGEST_REFERENCE = 4096,
    WIDEST_SEARCH = 1024,
    BLOCK = 64
};

/* Picking each trace's best shift always removes a little variance, even from noise or from a periodic clock
 * that is aligned already. A true misalignment accounts for far more. */
static const double least_gain = 0.2;

rk_status rk_alignment_check(const rk_alignment *alignment, size_t n_samples) {
    size_t shift = alignment->max_shift, start = alignment->start, length = alignment->length;
    if (length &&
        (shift > RK_MAX_SHIFT || shift >= length || start > n_samples || length > n_samples - start))
        return RK_FAIL(RK_ERROR_DATA,
                       "a reference of %zu samples from %zu, with shifts of %zu, does not fit %zu samples",
                       length, start, shift, n_samples);
    return RK_OK;
}

/* The sums of the first values of a signal, and of their squares. */
typedef struct {
    double sum, squares;
} running;

static void accumulate(const float *values, size_t count, running *totals) {
    running total = totals[0] = (running){0};
    for (size_t t = 0; t < count; t++) {
        total.sum += values[t];
        total.squares += (double)values[t] * values[t];
        totals[t + 1] = total;
    }
}

typedef struct {
    float *signal, *products;
    running *of_signal, *of_reference;
} workspace;

/* The shift s for which trace[start + s ...] has the highest correlation with the reference, where the two
 * overlap. A reference that kept clear of the ends would be too short to tell one clock cycle from the next.
 */
static int find_shift(const rk_alignment *alignment, const char *trace, rk_dtype dtype, size_t n_samples,
                      const workspace *work) {
    size_t length = alignment->length, reach = alignment->max_shift, start = alignment->start;
    /* signal[t] is sample start - reach + t; it is 0 outside first .. end - 1. */
    size_t first = reach - rk_min(reach, start), end = rk_min(length + 2 * reach, n_samples + reach - start);
    const rk_leakage_kernels *kernels = rk_leakage_kernels_get();
    rk_convert_kernels_get()->to_float(trace + (start + first - reach) * rk_dtype_size(dtype), dtype,
                                       end - first, work->signal + first);
    float origin = work->signal[first];
    for (size_t t = first; t < end; t++)
        work->signal[t] -= origin;
    kernels->correlate(alignment->reference, length, work->signal, 2 * reach + 1, work->products);
    accumulate(work->signal, end, work->of_signal);

    double best = 0;
    size_t best_lag = reach;
    for (size_t lag = 0; lag <= 2 * reach; lag++) {
        size_t from = rk_max(lag, first), to = rk_min(lag + length, end);
        const running *x = work->of_signal, *y = work->of_reference;
        double share = 1 / (double)(to - from), x_sum = x[to].sum - x[from].sum,
               y_sum = y[to - lag].sum - y[from - lag].sum;
        double product = work->products[lag] - x_sum * y_sum * share;
        double spread = (x[to].squares - x[from].squares - x_sum * x_sum * share) *
                        (y[to - lag].squares - y[from - lag].squares - y_sum * y_sum * share);
        if (product > 0 && spread > 0 && product * product > best * spread) {
            best = product * product / spread;
            best_lag = lag;
        }
    }
    return (int)best_lag - (int)reach;
}

/* out[t] = trace[t + shift] */
static void move_trace(const char *trace, size_t n_samples, size_t size, int shift, char *out) {
    size_t gap = rk_min((size_t)abs(shift), n_samples - 1), kept = n_samples - gap;
    memmove(out + (shift < 0 ? gap * size : 0), trace + (shift > 0 ? gap * size : 0), kept * size);
    const char *edge = out + (shift < 0 ? gap : kept - 1) * size;
    for (size_t t = 0; t < gap; t++)
        memcpy(out + (shift < 0 ? t : kept + t) * size, edge, size);
}

typedef struct {
    const rk_alignment *alignment;
    const char *samples;
    rk_dtype dtype;
    size_t n_traces, n_samples, stride;
    char *aligned; /* NULL to find the shifts alone */
    int *shifts;   /* may be NULL */
    workspace *workspaces;
} aligning;

static void align_block(void *context, size_t task, size_t worker) {
    const aligning *job = context;
    size_t size = rk_dtype_size(job->dtype);
    for (size_t i = task * BLOCK; i < rk_min(job->n_traces, (task + 1) * BLOCK); i++) {
        const char *trace = job->samples + i * job->stride * size;
        int shift = job->alignment->length ? find_shift(job->alignment, trace, job->dtype, job->n_samples,
                                                        &job->workspaces[worker])
                                           : 0;
        if (job->shifts)
            job->shifts[i] = shift;
        if (job->aligned)
            move_trace(trace, job->n_samples, size, shift, job->aligned + i * job->n_samples * size);
    }
}

static rk_status run(aligning job, rk_pool *pool) {
    rk_arena arena = {0};
    size_t length = job.alignment->length, n_lags = 2 * job.alignment->max_shift + 1;
    running *of_reference = RK_NEW(&arena, running, length + 1);
    job.workspaces = RK_NEW(&arena, workspace, rk_pool_size(pool));
    for (size_t w = 0; job.workspaces && w < rk_pool_size(pool); w++)
        job.workspaces[w] = (workspace){RK_NEW(&arena, float, length + n_lags + RK_TILE),
                                        RK_NEW(&arena, float, n_lags + RK_TILE),
                                        RK_NEW(&arena, running, length + n_lags), of_reference};
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK) {
        accumulate(job.alignment->reference, length, of_reference);
        rk_pool_run(pool, rk_ceil_div(job.n_traces, BLOCK), align_block, &job);
    }
    rk_arena_free(&arena);
    return status;
}

rk_status rk_alignment_apply(const rk_alignment *alignment, const void *samples, rk_dtype dtype,
                             size_t n_traces, size_t n_samples, rk_pool *pool, void *aligned) {
    RK_TRY(rk_alignment_check(alignment, n_samples));
    return run((aligning){alignment, samples, dtype, n_traces, n_samples, n_samples, aligned}, pool);
}

rk_status rk_traces_align(const rk_traces *traces, const rk_alignment *alignment, rk_pool *pool,
                          rk_traces **aligned) {
    assert(traces->samples);
    RK_TRY(rk_alignment_check(alignment, traces->n_samples));
    rk_traces *made;
    RK_TRY(rk_traces_range(traces, 0, traces->n_traces, &made));
    size_t size = rk_dtype_size(made->dtype), pitch = made->n_samples * size;
    char *samples = rk_arena_take(&made->arena, made->n_traces, pitch);
    rk_matrix *matrix = rk_arena_copy(&made->arena, &(rk_matrix){samples, pitch, size}, sizeof *matrix);
    made->samples = samples;
    made->stride = made->n_samples;
    made->source = (rk_source){rk_read_memory, NULL, matrix};
    rk_status status = rk_arena_check(&made->arena);
    if (status == RK_OK)
        status = run((aligning){alignment, traces->samples, made->dtype, made->n_traces, made->n_samples,
                                traces->stride, samples},
                     pool);
    return rk_traces_finish(made, status, aligned);
}

/* A few traces from all over the set, and their mean under the present shifts. */
typedef struct {
    aligning job;
    int shifts[N_PROBES];
    float *row, *reference;
    double *mean, *raw_mean; /* the latter with no shifts */
} probes;

static void load_probe(const probes *set, size_t i) {
    rk_convert_kernels_get()->to_float(set->job.samples + i * set->job.stride * rk_dtype_size(set->job.dtype),
                                       set->job.dtype, set->job.n_samples, set->row);
}

static void average(const probes *set, size_t n_traces, double *mean) {
    size_t n = set->job.n_samples;
    memset(mean, 0, n * sizeof *mean);
    for (size_t i = 0; i < n_traces; i++) {
        load_probe(set, i);
        move_trace((char *)set->row, n, sizeof(float), set->shifts[i], (char *)set->row);
        for (size_t t = 0; t < n; t++)
            mean[t] += set->row[t] / (double)n_traces;
    }
}

/* The share of the variance that the shifts remove from the samples that they keep. Losing a busy end of the
 * trace is no gain. */
static double find_gain(const probes *set) {
    size_t n = set->job.n_samples;
    double before = 0, after = 0;
    for (size_t i = 0; i < set->job.n_traces; i++) {
        load_probe(set, i);
        for (size_t t = 0; t < n; t++) {
            size_t moved = t - (size_t)set->shifts[i];
            if (moved < n) {
                before += (set->row[t] - set->raw_mean[t]) * (set->row[t] - set->raw_mean[t]);
                after += (set->row[t] - set->mean[moved]) * (set->row[t] - set->mean[moved]);
            }
        }
    }
    return 1 - after / before;
}

/* The middle of the mean trace. */
static rk_alignment cut_reference(const probes *set, size_t max_shift) {
    size_t length = rk_min(set->job.n_samples, LONGEST_REFERENCE);
    size_t start = (set->job.n_samples - length) / 2;
    double level = 0;
    for (size_t t = 0; t < length; t++)
        level += set->mean[start + t] / (double)length;
    for (size_t t = 0; t < length; t++)
        set->reference[t] = (float)(set->mean[start + t] - level);
    return (rk_alignment){start, length, max_shift, set->reference};
}

static int by_value(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }

/* Counts shifts from their median, and returns the largest but for a few strays. */
static size_t recentre(probes *set) {
    size_t n = set->job.n_traces, strays = n / 100;
    int sorted[N_PROBES];
    qsort(memcpy(sorted, set->shifts, sizeof sorted), n, sizeof *sorted, by_value);
    for (size_t i = 0; i < n; i++)
        set->shifts[i] -= sorted[n / 2];
    return rk_max((size_t)(sorted[n - 1 - strays] - sorted[n / 2]), (size_t)(sorted[n / 2] - sorted[strays]));
}

static rk_status fit(rk_arena *arena, probes *set, rk_pool *pool, rk_alignment *alignment) {
    size_t n = set->job.n_traces, search = rk_min(set->job.n_samples / 4, WIDEST_SEARCH), largest = 0;
    average(set, n, set->raw_mean);
    average(set, 1, set->mean); /* one trace is a sharper first reference than a blurred mean */
    for (size_t round = 0; round < N_ROUNDS; round++) {
        rk_alignment trial = cut_reference(set, search);
        aligning job = set->job;
        job.alignment = &trial;
        job.shifts = set->shifts;
        RK_TRY(run(job, pool));
        largest = recentre(set);
        if (!largest)
            return RK_OK;
        average(set, n, set->mean);
    }
    double gain = find_gain(set);
    if (!(gain > least_gain))
        return RK_OK;
    *alignment = cut_reference(set, rk_min(largest + largest / 4 + 2, search));
    alignment->gain = gain;
    alignment->reference = rk_arena_copy(arena, set->reference, alignment->length * sizeof(float));
    return rk_arena_check(arena);
}

rk_status rk_alignment_fit(rk_arena *arena, const void *samples, rk_dtype dtype, size_t n_traces,
                           size_t n_samples, rk_pool *pool, rk_alignment *alignment) {
    *alignment = (rk_alignment){0};
    if (n_samples < SHORTEST || n_traces < 8)
        return RK_OK;
    rk_arena scratch = {0};
    size_t n_probes = rk_min(n_traces, N_PROBES);
    probes set = {{NULL, samples, dtype, n_probes, n_samples, n_traces / n_probes * n_samples}};
    set.row = RK_NEW(&scratch, float, n_samples);
    set.reference = RK_NEW(&scratch, float, LONGEST_REFERENCE);
    set.mean = RK_NEW(&scratch, double, n_samples);
    set.raw_mean = RK_NEW(&scratch, double, n_samples);
    rk_status status = rk_arena_check(&scratch);
    if (status == RK_OK)
        status = fit(arena, &set, pool, alignment);
    rk_arena_free(&scratch);
    return status;
}

rk_status rk_traces_fit_alignment(rk_arena *arena, const rk_traces *traces, const rk_options *options,
                                  rk_pool *pool, rk_alignment *alignment) {
    uint32_t picked[N_PROBES];
    size_t n_probes = rk_min(traces->n_traces, N_PROBES);
    for (size_t i = 0; i < n_probes; i++)
        picked[i] = (uint32_t)(i * (traces->n_traces / n_probes));
    rk_traces *view, *loaded = NULL;
    RK_TRY(rk_traces_pick(traces, picked, n_probes, &view));
    rk_status status = rk_traces_load(view, options, pool, &loaded);
    if (status == RK_OK)
        status = rk_alignment_fit(arena, loaded->samples, loaded->dtype, loaded->n_traces, loaded->n_samples,
                                  pool, alignment);
    rk_traces_free(loaded);
    rk_traces_free(view);
    return status;
}
