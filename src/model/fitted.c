/* Knowing the traces that a model was fitted on. */
#include "model/model.h"
#include "traces/hash.h"
#include "traces/load.h"

#include <string.h>

static rk_status keep_hashes(void *context, const rk_chunk *chunk) {
    uint64_t *hashes = context;
    memcpy(hashes + chunk->indices[0], chunk->hashes, chunk->n_traces * sizeof *hashes);
    return RK_OK;
}

typedef struct {
    const rk_model *model;
    const rk_options *options;
    rk_pool *pool;
    uint64_t *hashes; /* [n_traces] */
} check;

static bool same_windows(const rk_fingerprint *one, const rk_fingerprint *other) {
    return one->n_windows == other->n_windows &&
           memcmp(one->windows, other->windows, one->n_windows * sizeof *one->windows) == 0;
}

/* Traces that lack the fingerprint's samples cannot be among its own. */
static rk_status hash_like(const check *job, const rk_traces *traces, const rk_fingerprint *known,
                           bool *hashed) {
    rk_span region = {known->windows[0].start, known->windows[known->n_windows - 1].end};
    rk_traces *view = NULL;
    rk_status status = rk_preprocess_locate(traces, 0, region, known->windows, known->n_windows, &view);
    *hashed = status == RK_OK;
    if (!*hashed)
        return status == RK_ERROR_DATA ? RK_OK : status;
    rk_stream stream = {.hash = true, .keep_all = true, .visit = keep_hashes, .context = job->hashes};
    status = rk_traces_stream(view, &stream, job->options, job->pool, NULL);
    rk_traces_free(view);
    return status;
}

static rk_status count_in(const check *job, const rk_traces *traces, size_t *count) {
    size_t n_fitted = 0;
    bool hashed = false;
    for (size_t f = 0; f < job->model->n_fingerprints; f++) {
        const rk_fingerprint *known = &job->model->fingerprints[f];
        size_t n_shared = 0;
        if (f == 0 || !same_windows(known, known - 1))
            RK_TRY(hash_like(job, traces, known, &hashed));
        if (hashed)
            RK_TRY(
                rk_hashes_shared(job->hashes, traces->n_traces, known->hashes, known->n_hashes, &n_shared));
        n_fitted += n_shared;
    }
    *count = rk_max(*count, rk_min(n_fitted, traces->n_traces));
    return RK_OK;
}

/* A --window may hide the samples that were hashed, so the same traces are also looked at whole. */
static rk_status count_in_whole(const check *job, const rk_traces *traces, size_t *count) {
    const rk_traces *opened = rk_traces_root(traces);
    if (opened->n_samples == traces->n_samples || opened->n_samples != traces->n_raw_samples)
        return RK_OK;
    rk_traces *whole;
    RK_TRY(rk_traces_pick(opened, traces->rows, traces->n_traces, &whole));
    rk_status status = count_in(job, whole, count);
    rk_traces_free(whole);
    return status;
}

rk_status rk_model_count_fitted(const rk_model *model, const rk_traces *traces, const rk_options *options,
                                rk_pool *pool, size_t *count) {
    rk_arena arena = {0};
    check job = {model, options, pool, RK_NEW(&arena, uint64_t, traces->n_traces)};
    *count = 0;
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK)
        status = count_in(&job, traces, count);
    if (status == RK_OK && *count == 0)
        status = count_in_whole(&job, traces, count);
    rk_arena_free(&arena);
    return status;
}
