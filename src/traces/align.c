#include "traces/align.h"
#include "kernels/convert.h"
#include "kernels/leakage.h"
#include "traces/load.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    N_PROBES = 256,
    N_ROUNDS = 3,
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
    if (length && (shift > RK_MAX_SHIFT || start < shift || start > n_samples || length > n_samples ||
                   start + length + shift > n_samples))
        return RK_FAIL(RK_ERROR_DATA,
                       "a reference of %zu samples from %zu, with shifts of %zu, does not fit %zu samples",
                       length, start, shift, n_samples);
    return RK_OK;
}

static size_t scratch_size(const rk_alignment *alignment) {
    return alignment->length + 4 * alignment->max_shift + 2 * RK_TILE + 2;
}

/* The shift s for which trace[start + s ...] has the highest correlation with the reference. */
static int find_shift(const rk_alignment *alignment, const char *trace, rk_dtype dtype, float *scratch) {
    size_t length = alignment->length, reach = alignment->max_shift, n_lags = 2 * reach + 1;
    float *signal = scratch, *products = scratch + length + n_lags + RK_TILE;
    rk_convert_kernels_get()->to_float(trace + (alignment->start - reach) * rk_dtype_size(dtype), dtype,
                                       length + 2 * reach, signal);
    float origin = signal[0];
    for (size_t t = 0; t < length + 2 * reach; t++)
        signal[t] -= origin;
    rk_leakage_kernels_get()->correlate(alignment->reference, length, signal, n_lags, products);

    double sum = 0, squares = 0, best = 0;
    size_t best_lag = reach;
    for (size_t t = 0; t + 1 < length + n_lags; t++) {
        sum += signal[t];
        squares += (double)signal[t] * signal[t];
        if (t + 1 < length)
            continue;
        size_t lag = t + 1 - length;
        double spread = squares - sum * sum / (double)length, product = products[lag];
        if (product > 0 && spread > 0 && product * product > best * spread) {
            best = product * product / spread;
            best_lag = lag;
        }
        sum -= signal[lag];
        squares -= (double)signal[lag] * signal[lag];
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
    float *scratch;
} aligning;

static void align_block(void *context, size_t task, size_t worker) {
    const aligning *job = context;
    size_t size = rk_dtype_size(job->dtype);
    float *scratch = job->scratch + worker * scratch_size(job->alignment);
    for (size_t i = task * BLOCK; i < rk_min(job->n_traces, (task + 1) * BLOCK); i++) {
        const char *trace = job->samples + i * job->stride * size;
        int shift = job->alignment->length ? find_shift(job->alignment, trace, job->dtype, scratch) : 0;
        if (job->shifts)
            job->shifts[i] = shift;
        if (job->aligned)
            move_trace(trace, job->n_samples, size, shift, job->aligned + i * job->n_samples * size);
    }
}

static rk_status run(aligning job, rk_pool *pool) {
    rk_arena arena = {0};
    job.scratch = RK_NEW(&arena, float, rk_pool_size(pool) * scratch_size(job.alignment));
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK)
        rk_pool_run(pool, rk_ceil_div(job.n_traces, BLOCK), align_block, &job);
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
    double *mean;
} probes;

/* Sets `mean`, and returns the variance around it, summed over the samples. */
static double average(const probes *set, size_t n_traces) {
    size_t n = set->job.n_samples, size = rk_dtype_size(set->job.dtype);
    memset(set->mean, 0, n * sizeof *set->mean);
    double variance = 0;
    for (size_t i = 0; i < n_traces; i++) {
        rk_convert_kernels_get()->to_float(set->job.samples + i * set->job.stride * size, set->job.dtype, n,
                                           set->row);
        move_trace((char *)set->row, n, sizeof(float), set->shifts[i], (char *)set->row);
        for (size_t t = 0; t < n; t++) {
            double step = set->row[t] - set->mean[t];
            set->mean[t] += step / (double)(i + 1);
            variance += step * (set->row[t] - set->mean[t]);
        }
    }
    return variance;
}

/* The middle of the mean trace. */
static rk_alignment cut_reference(const probes *set, size_t max_shift) {
    size_t length = rk_min(set->job.n_samples - 2 * max_shift, LONGEST_REFERENCE);
    size_t start = (set->job.n_samples - length) / 2;
    double level = 0;
    for (size_t t = 0; t < length; t++)
        level += set->mean[start + t] / (double)length;
    for (size_t t = 0; t < length; t++)
        set->reference[t] = (float)(set->mean[start + t] - level);
    return (rk_alignment){start, length, max_shift, set->reference};
}

static int by_value(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }

/* Counts shifts from their median, and returns the largest. */
static size_t recentre(probes *set) {
    size_t n = set->job.n_traces;
    int sorted[N_PROBES];
    qsort(memcpy(sorted, set->shifts, sizeof sorted), n, sizeof *sorted, by_value);
    for (size_t i = 0; i < n; i++)
        set->shifts[i] -= sorted[n / 2];
    return rk_max((size_t)(sorted[n - 1] - sorted[n / 2]), (size_t)(sorted[n / 2] - sorted[0]));
}

static rk_status fit(rk_arena *arena, probes *set, rk_pool *pool, rk_alignment *alignment) {
    size_t n = set->job.n_traces, search = rk_min(set->job.n_samples / 4, WIDEST_SEARCH), largest = 0;
    double before = average(set, n), after = before;
    average(set, 1); /* one trace is a sharper first reference than a blurred mean */
    for (size_t round = 0; round < N_ROUNDS; round++) {
        rk_alignment trial = cut_reference(set, search);
        aligning job = set->job;
        job.alignment = &trial;
        job.shifts = set->shifts;
        RK_TRY(run(job, pool));
        largest = recentre(set);
        if (!largest)
            return RK_OK;
        after = average(set, n);
    }
    if (!(after < (1 - least_gain) * before))
        return RK_OK;
    *alignment = cut_reference(set, rk_min(largest + largest / 4 + 2, search));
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
