#include "kernels/convert.h"
#include "kernels/statistics.h"
#include "traces/inspect.h"
#include "traces/mend.h"

#include <math.h>

enum {
    TILE = 1024,
    ROWS_AT_ONCE = 16,
    LARGE_OFFSET = 300 /* in deviations: float sums of squares then keep two digits of the variance */
};

/* For each sample position. Sums are taken around the first trace, so that an offset cannot swamp them. */
typedef struct {
    const rk_batch *batch;
    size_t n_fresh, n_added;
    float *origin, *lowest, *highest;
    double *sums, *squares;
} moments;

static void add_tile(void *context, size_t task, size_t worker) {
    (void)worker;
    const moments *all = context;
    const rk_traces *traces = all->batch->traces;
    size_t at = task * TILE, size = rk_dtype_size(traces->dtype), pitch = traces->n_samples * size;
    rk_position_sums tile = {all->origin + at, all->sums + at, all->squares + at, all->lowest + at,
                             all->highest + at};
    for (size_t i = 0; i < all->n_fresh; i += ROWS_AT_ONCE)
        rk_statistics_kernels_get()->add_rows(all->batch->samples + i * pitch + at * size,
                                              rk_min(ROWS_AT_ONCE, all->n_fresh - i), pitch,
                                              rk_min(TILE, traces->n_samples - at), &tile, traces->dtype);
}

static void add_batch(moments *all, rk_pool *pool) {
    const rk_traces *traces = all->batch->traces;
    float *starts[] = {all->origin, all->lowest, all->highest};
    for (size_t i = 0; all->n_added == 0 && i < RK_COUNT(starts); i++)
        rk_convert_kernels_get()->to_float(all->batch->samples, traces->dtype, traces->n_samples, starts[i]);
    rk_pool_run(pool, rk_ceil_div(traces->n_samples, TILE), add_tile, all);
    all->n_added += all->n_fresh;
}

static void summarise(const moments *all, const rk_traces *traces, rk_part_info *info) {
    info->lowest = info->highest = info->mean = info->deviation = NAN;
    double n = (double)all->n_added, means = 0, variances = 0;
    rk_fault *constant = &info->faults[RK_FAULT_CONSTANT_SAMPLES], *offset = &info->faults[RK_FAULT_OFFSET];
    for (size_t t = 0; all->n_added && t < traces->n_samples; t++) {
        double shift = all->sums[t] / n, mean = all->origin[t] + shift;
        double variance = fmax(all->squares[t] / n - shift * shift, 0);
        info->lowest = fmin(info->lowest, all->lowest[t]);
        info->highest = fmax(info->highest, all->highest[t]);
        info->mean = (means += mean) / (double)(t + 1);
        info->deviation = sqrt((variances += variance) / (double)(t + 1));
        if (all->n_added > 1 && all->lowest[t] == all->highest[t])
            rk_fault_note(constant, rk_traces_raw_sample(traces, t));
        else if (all->n_added > 1 && fabs(mean) > LARGE_OFFSET * sqrt(variance))
            rk_fault_note(offset, rk_traces_raw_sample(traces, t));
    }
    /* A few quiet samples are no offset. */
    if (2 * offset->count <= traces->n_samples - constant->count)
        offset->count = 0;
}

static void note_findings(const rk_batch *batch, rk_part_info *info) {
    for (size_t i = 0; i < batch->n_traces; i++) {
        rk_finding finding = batch->findings[i];
        if (finding != RK_FOUND_NOTHING)
            rk_fault_note(&info->faults[finding == RK_FOUND_ZEROS ? RK_FAULT_ZERO_TRACES
                                        : finding == RK_FOUND_NAN ? RK_FAULT_NAN
                                                                  : RK_FAULT_INFINITE],
                          batch->traces->rows[batch->first + i]);
    }
}

rk_status rk_inspect_samples(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                             rk_arena *arena, rk_part_info *info, rk_usable *usable) {
    size_t step, n = traces->n_traces, width = rk_round_up(traces->n_samples, RK_MAX_LANES);
    RK_TRY(rk_batch_size(traces, 0, options, &step));
    rk_batch batch = {traces, .findings = RK_NEW(arena, uint8_t, step), .allow_nan = true};
    batch.samples = rk_arena_take(arena, step, traces->n_samples * rk_dtype_size(traces->dtype));
    moments all = {&batch, .sums = RK_NEW(arena, double, width), .squares = RK_NEW(arena, double, width)};
    all.origin = RK_NEW(arena, float, width);
    all.lowest = RK_NEW(arena, float, width);
    all.highest = RK_NEW(arena, float, width);
    *usable = (rk_usable){RK_NEW(arena, uint64_t, n), RK_NEW(arena, uint32_t, n)};
    RK_TRY(rk_arena_check(arena));
    for (; batch.first < n; batch.first += step) {
        RK_TRY(rk_progress_report(options, "checking traces", (double)batch.first, (double)n));
        batch.n_traces = rk_min(step, n - batch.first);
        batch.hashes = usable->hashes + all.n_added;
        batch.indices = usable->rows + all.n_added;
        RK_TRY(rk_batch_read(&batch, pool));
        note_findings(&batch, info);
        all.n_fresh = rk_batch_close_up(&batch, false, &(rk_mends){0});
        add_batch(&all, pool);
    }
    for (; usable->count < all.n_added; usable->count++)
        usable->rows[usable->count] = traces->rows[usable->rows[usable->count]];
    summarise(&all, traces, info);
    return RK_OK;
}
