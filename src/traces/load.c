#include "traces/load.h"
#include "traces/hash.h"
#include "traces/mend.h"
#include "traces/split.h"

#include <stdlib.h>
#include <string.h>

enum { PROGRESS_BYTES = 64 << 20 };

/* Loaded samples. The set made from them owns `arena`; `scratch` goes once it is made. */
typedef struct {
    rk_arena arena, scratch;
    rk_matrix matrix;
    rk_batch batch;
    size_t n_kept;
    rk_mends mends;
} block;

static void free_block(void *state) {
    block *loaded = state;
    rk_arena_free(&loaded->scratch);
    rk_arena_free(&loaded->arena);
}

static rk_status read_block(void *state, const rk_region *region) {
    return rk_read_memory(&((block *)state)->matrix, region);
}

static rk_status check_room(const rk_traces *traces, size_t pitch, const rk_options *options) {
    size_t limit, bytes = rk_product(traces->n_traces, pitch);
    RK_TRY(rk_memory_limit(options, &limit));
    if (bytes <= limit)
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_MEMORY,
        "%zu traces of %zu samples from %s take %.4g MB, over the limit of %.4g MB; use a narrower "
        "--window, fewer --traces or more --memory",
        traces->n_traces, traces->n_samples, traces->name, (double)bytes / 1e6, (double)limit / 1e6);
}

static rk_status fill(block *loaded, const rk_traces *traces, const rk_options *options, rk_pool *pool) {
    size_t n = traces->n_traces, size = rk_dtype_size(traces->dtype), pitch = traces->n_samples * size;
    RK_TRY(check_room(traces, pitch, options));
    rk_batch all = {traces, 0, n, rk_arena_take(&loaded->arena, n, pitch)};
    all.hashes = RK_NEW(&loaded->arena, uint64_t, n);
    all.findings = RK_NEW(&loaded->scratch, uint8_t, n);
    all.indices = RK_NEW(&loaded->scratch, uint32_t, n);
    RK_TRY(rk_arena_check(&loaded->arena));
    RK_TRY(rk_arena_check(&loaded->scratch));
    for (size_t first = 0, step = rk_ceil_div(PROGRESS_BYTES, pitch); first < n; first += step) {
        RK_TRY(rk_progress_report(options, "loading", (double)first, (double)n));
        rk_batch part = {traces,
                         first,
                         rk_min(step, n - first),
                         all.samples + first * pitch,
                         all.findings + first,
                         all.hashes + first};
        RK_TRY(rk_batch_read(&part, pool));
    }
    loaded->batch = all;
    loaded->matrix = (rk_matrix){all.samples, pitch, size};
    loaded->mends = (rk_mends){traces->mends.blank, traces->mends.mismatched};
    loaded->n_kept = rk_batch_close_up(&all, false, &loaded->mends);
    loaded->mends.clamped = rk_max(loaded->mends.clamped, traces->mends.clamped);
    RK_TRY(rk_require_usable(traces, loaded->n_kept));
    return rk_hashes_group(all.hashes, loaded->n_kept, NULL, &loaded->mends.duplicates);
}

static void swap_bytes(void *one, void *other, size_t size, void *spare) {
    memcpy(spare, one, size);
    memcpy(one, other, size);
    memcpy(other, spare, size);
}

/* Swaps the held traces to the end, which moves far fewer than keeping their order would. */
static rk_status set_aside(block *loaded, double share, const rk_options *options, size_t *n_held) {
    const rk_batch *all = &loaded->batch;
    size_t n = loaded->n_kept, pitch = loaded->matrix.pitch;
    uint8_t *held = all->findings;
    void *spare = rk_arena_take(&loaded->scratch, 1, pitch + sizeof *all->hashes);
    RK_TRY(rk_arena_check(&loaded->scratch));
    RK_TRY(rk_split_draw(all->traces->name, all->hashes, n, share, options, held, n_held));
    for (size_t i = 0, j = n - *n_held; i < n - *n_held; i++) {
        if (!held[i])
            continue;
        while (held[j])
            j++;
        swap_bytes(all->samples + i * pitch, all->samples + j * pitch, pitch, spare);
        swap_bytes(all->hashes + i, all->hashes + j, sizeof *all->hashes, spare);
        swap_bytes(all->indices + i, all->indices + j, sizeof *all->indices, spare);
        j++;
    }
    return RK_OK;
}

/* Splits if `n_held` is not NULL. */
static rk_status load(const rk_traces *traces, double share, const rk_options *options, rk_pool *pool,
                      rk_traces **set, size_t *n_held) {
    block *loaded = rk_arena_object(sizeof *loaded);
    if (!loaded)
        return RK_ERROR_MEMORY;
    rk_traces *made = NULL;
    rk_status status = fill(loaded, traces, options, pool);
    if (status == RK_OK && n_held)
        status = set_aside(loaded, share, options, n_held);
    if (status == RK_OK)
        status = rk_traces_detach(traces, loaded->batch.indices, loaded->n_kept, &made);
    if (status != RK_OK) {
        free_block(loaded);
        return status;
    }
    rk_arena_free(&loaded->scratch);
    made->source = (rk_source){read_block, free_block, loaded};
    made->samples = loaded->matrix.base;
    made->stride = made->n_samples;
    made->hashes = loaded->batch.hashes;
    made->mends = loaded->mends;
    made->flaws = NULL;
    *set = made;
    return RK_OK;
}

rk_status rk_traces_load(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                         rk_traces **loaded) {
    if (!traces->samples || !traces->hashes || traces->flaws)
        return load(traces, 0, options, pool, loaded, NULL);
    *loaded = rk_traces_retain(traces);
    return RK_OK;
}

rk_status rk_traces_load_split(const rk_traces *traces, double share, const rk_options *options,
                               rk_pool *pool, rk_traces **kept, rk_traces **held) {
    rk_traces *all, *first;
    size_t n_held;
    RK_TRY(load(traces, share, options, pool, &all, &n_held));
    size_t n_kept = all->n_traces - n_held;
    rk_status status = rk_traces_range(all, 0, n_kept, &first);
    if (status == RK_OK)
        status = rk_traces_finish(first, rk_traces_range(all, n_kept, n_held, held), kept);
    rk_traces_free(all);
    return status;
}
