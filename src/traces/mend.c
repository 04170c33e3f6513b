#include "traces/mend.h"
#include "kernels/convert.h"
#include "kernels/screen.h"
#include "traces/hash.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

enum {
    TASK_BYTES = 256 << 10,
    BATCH_BYTES = 8 << 20,
    PIECE = 1024,
    SHORTEST_BLANK = 8 /* a shorter trace can be all zero by chance */
};

static float sample_at(const rk_traces *traces, const char *row, size_t at) {
    float value;
    rk_convert_kernels_get()->to_float(row + at * rk_dtype_size(traces->dtype), traces->dtype, 1, &value);
    return value;
}

/* Infinite samples take the trace's finite extremes, or 0 if it has none. Returns the place of the first NaN,
 * or SIZE_MAX. */
static size_t clamp(const rk_traces *traces, char *row) {
    size_t size = rk_dtype_size(traces->dtype);
    char lowest[sizeof(double)] = {0}, highest[sizeof(double)] = {0};
    float low = INFINITY, high = -INFINITY;
    for (size_t t = 0; t < traces->n_samples; t++) {
        float x = sample_at(traces, row, t);
        if (isnan(x))
            return t;
        if (x < low && fabsf(x) < RK_HUGE_SAMPLE) {
            low = x;
            memcpy(lowest, row + t * size, size);
        }
        if (x > high && fabsf(x) < RK_HUGE_SAMPLE) {
            high = x;
            memcpy(highest, row + t * size, size);
        }
    }
    for (size_t t = 0; t < traces->n_samples; t++) {
        float x = sample_at(traces, row, t);
        if (fabsf(x) >= RK_HUGE_SAMPLE)
            memcpy(row + t * size, x < 0 ? lowest : highest, size);
    }
    return SIZE_MAX;
}

/* A window may well be zero, so the whole raw trace decides. */
static rk_status is_blank(const rk_traces *traces, size_t trace, const char *row, bool *blank) {
    const rk_traces *root = rk_traces_root(traces);
    size_t size = rk_dtype_size(traces->dtype);
    *blank = root->n_samples >= SHORTEST_BLANK && rk_is_zero(row, traces->n_samples * size);
    for (size_t at = 0; *blank && at < root->n_samples; at += PIECE) {
        double piece[PIECE];
        size_t count = rk_min(PIECE, root->n_samples - at);
        RK_TRY(rk_traces_read(root, traces->rows[trace], 1, at, count, piece));
        *blank = rk_is_zero(piece, count * rk_dtype_size(root->dtype));
    }
    return RK_OK;
}

static rk_status mend_trace(const rk_batch *batch, size_t trace, char *row, uint8_t *finding) {
    const rk_traces *traces = batch->traces;
    bool blank;
    RK_TRY(is_blank(traces, trace, row, &blank));
    *finding = blank ? RK_FOUND_ZEROS : RK_FOUND_NOTHING;
    if (!rk_screen_kernels_get()->all_finite(row, traces->dtype, traces->n_samples)) {
        size_t nan = clamp(traces, row);
        if (nan != SIZE_MAX && !batch->allow_nan)
            return RK_FAIL(
                RK_ERROR_DATA,
                "%s: sample %zu of trace %u is NaN; `rankle info` lists such traces, and --traces or "
                "--window avoids them",
                traces->name, rk_traces_raw_sample(traces, nan), traces->rows[trace]);
        *finding = nan == SIZE_MAX ? RK_FOUND_INFINITY : RK_FOUND_NAN;
    }
    if (*finding < RK_FOUND_ZEROS && traces->flaws && traces->flaws[trace])
        *finding = traces->flaws[trace] == RK_ROW_BLANK ? RK_FOUND_BLANK_METADATA : RK_FOUND_MISMATCH;
    return RK_OK;
}

static size_t row_bytes(const rk_traces *traces) { return traces->n_samples * rk_dtype_size(traces->dtype); }

static rk_status read_task(void *context, size_t task, size_t worker) {
    (void)worker;
    const rk_batch *batch = context;
    const rk_traces *traces = batch->traces;
    size_t pitch = row_bytes(traces), step = rk_ceil_div(TASK_BYTES, pitch);
    size_t from = task * step, to = rk_min(from + step, batch->n_traces);
    RK_TRY(rk_traces_read(traces, batch->first + from, to - from, 0, traces->n_samples,
                          batch->samples + from * pitch));
    for (size_t i = from; i < to; i++) {
        RK_TRY(mend_trace(batch, batch->first + i, batch->samples + i * pitch, &batch->findings[i]));
        if (batch->hashes)
            batch->hashes[i] = rk_trace_hash(traces, batch->first + i, batch->samples + i * pitch);
    }
    return RK_OK;
}

rk_status rk_batch_read(const rk_batch *batch, rk_pool *pool) {
    size_t step = rk_ceil_div(TASK_BYTES, row_bytes(batch->traces));
    return rk_pool_try(pool, rk_ceil_div(batch->n_traces, step), read_task, (void *)batch);
}

size_t rk_batch_close_up(const rk_batch *batch, bool keep_all, rk_mends *mends) {
    size_t pitch = row_bytes(batch->traces), n_kept = 0;
    for (size_t i = 0; i < batch->n_traces; i++) {
        rk_finding finding = batch->findings[i];
        mends->clamped += finding == RK_FOUND_INFINITY;
        if (finding >= RK_FOUND_ZEROS && !keep_all) {
            mends->mismatched += finding == RK_FOUND_MISMATCH;
            mends->blank += finding == RK_FOUND_ZEROS || finding == RK_FOUND_BLANK_METADATA;
            continue;
        }
        if (n_kept < i)
            memcpy(batch->samples + n_kept * pitch, batch->samples + i * pitch, pitch);
        if (batch->hashes)
            batch->hashes[n_kept] = batch->hashes[i];
        batch->indices[n_kept++] = (uint32_t)(batch->first + i);
    }
    return n_kept;
}

rk_status rk_batch_size(const rk_traces *traces, size_t wanted, const rk_options *options, size_t *n_traces) {
    size_t limit, pitch = row_bytes(traces);
    RK_TRY(rk_memory_limit(options, &limit));
    if (pitch > limit)
        return RK_FAIL(RK_ERROR_MEMORY,
                       "one trace of %s takes %.3g MB, over the limit of %.3g MB; use a --window",
                       traces->name, (double)pitch / 1e6, (double)limit / 1e6);
    if (!wanted)
        wanted = rk_min(rk_max(BATCH_BYTES / pitch, 16), 1 << 16);
    *n_traces = rk_min(rk_min(wanted, traces->n_traces), rk_max(limit / 2 / pitch, 1));
    return RK_OK;
}

rk_status rk_require_usable(const rk_traces *traces, size_t n_kept) {
    return n_kept ? RK_OK
                  : RK_FAIL(RK_ERROR_DATA, "%s: none of its %zu traces can be used; `rankle info` says why",
                            traces->name, traces->n_traces);
}
