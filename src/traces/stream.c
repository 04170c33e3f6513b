#include "traces/hash.h"
#include "traces/load.h"
#include "traces/mend.h"

#include <string.h>

/* The traces that a pass has kept. */
typedef struct {
    rk_arena arena;
    size_t n_kept;
    uint32_t *indices;
    uint64_t *hashes;
    rk_mends mends;
} record;

static rk_status pass(const rk_traces *traces, const rk_stream *stream, const rk_options *options,
                      rk_pool *pool, record *kept) {
    size_t step, n = traces->n_traces;
    RK_TRY(rk_batch_size(traces, stream->n_traces, options, &step));
    rk_batch batch = {traces, .findings = RK_NEW(&kept->arena, uint8_t, step)};
    batch.samples = rk_arena_take(&kept->arena, step, traces->n_samples * rk_dtype_size(traces->dtype));
    kept->indices = RK_NEW(&kept->arena, uint32_t, n);
    kept->hashes = stream->hash ? RK_NEW(&kept->arena, uint64_t, n) : NULL;
    RK_TRY(rk_arena_check(&kept->arena));
    kept->mends = traces->mends;
    /* Loaded samples were clamped then; others are clamped, and counted, on every pass. */
    kept->mends.clamped = traces->samples ? traces->mends.clamped : 0;

    for (; batch.first < n; batch.first += step) {
        if (stream->stage)
            RK_TRY(rk_progress_report(options, stream->stage, (double)batch.first, (double)n));
        batch.n_traces = rk_min(step, n - batch.first);
        batch.indices = kept->indices + kept->n_kept;
        batch.hashes = kept->hashes ? kept->hashes + kept->n_kept : NULL;
        RK_TRY(rk_batch_read(&batch, pool));
        size_t count = rk_batch_close_up(&batch, stream->keep_all, &kept->mends);
        if (count && stream->visit)
            RK_TRY(stream->visit(stream->context,
                                 &(rk_chunk){batch.samples, count, batch.indices, batch.hashes}));
        kept->n_kept += count;
    }
    RK_TRY(rk_require_usable(traces, kept->n_kept));
    return kept->hashes ? rk_hashes_group(kept->hashes, kept->n_kept, NULL, &kept->mends.duplicates) : RK_OK;
}

rk_status rk_traces_stream(const rk_traces *traces, const rk_stream *stream, const rk_options *options,
                           rk_pool *pool, rk_mends *mends) {
    record kept = {0};
    rk_status status = pass(traces, stream, options, pool, &kept);
    if (status == RK_OK && mends)
        *mends = kept.mends;
    rk_arena_free(&kept.arena);
    return status;
}

static rk_status view_kept(const rk_traces *traces, const record *kept, rk_traces **usable) {
    rk_traces *made;
    RK_TRY(rk_traces_pick(traces, kept->indices, kept->n_kept, &made));
    made->hashes = rk_arena_copy(&made->arena, kept->hashes, kept->n_kept * sizeof *kept->hashes);
    made->mends = kept->mends;
    made->flaws = NULL;
    return rk_traces_finish(made, rk_arena_check(&made->arena), usable);
}

rk_status rk_traces_screen(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                           rk_traces **usable) {
    record kept = {0};
    rk_status status = pass(traces, &(rk_stream){"checking traces", .hash = true}, options, pool, &kept);
    if (status == RK_OK)
        status = view_kept(traces, &kept, usable);
    rk_arena_free(&kept.arena);
    return status;
}
