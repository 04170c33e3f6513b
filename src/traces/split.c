#include "traces/split.h"
#include "base/random.h"
#include "traces/hash.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

enum { PROBE_SAMPLES = 512 };

static rk_status draw(rk_arena *arena, const uint64_t *hashes, size_t n_traces, size_t wanted, uint64_t seed,
                      uint8_t *held, size_t *n_held) {
    uint32_t *original = RK_NEW(arena, uint32_t, n_traces), *order = RK_NEW(arena, uint32_t, n_traces);
    uint32_t *copies = RK_NEW(arena, uint32_t, n_traces);
    RK_TRY(rk_arena_check(arena));
    size_t n_duplicates;
    RK_TRY(rk_hashes_group(hashes, n_traces, original, &n_duplicates));
    for (size_t i = 0; i < n_traces; i++)
        copies[original[i]]++;
    rk_random random = rk_random_stream(seed, "split", n_traces);
    rk_random_order(&random, order, n_traces);
    memset(held, 0, n_traces);
    *n_held = 0;
    for (size_t i = 0; i < n_traces; i++) {
        size_t count = copies[order[i]];
        if (count && (*n_held + count <= wanted || (*n_held == 0 && count < n_traces))) {
            held[order[i]] = 1;
            *n_held += count;
        }
    }
    for (size_t i = 0; i < n_traces; i++)
        held[i] = held[original[i]];
    return RK_OK;
}

rk_status rk_split_draw(const char *name, const uint64_t *hashes, size_t n_traces, double share,
                        const rk_options *options, uint8_t *held, size_t *n_held) {
    size_t wanted = rk_min((size_t)llround(share * (double)n_traces), n_traces - 1);
    rk_arena arena = {0};
    rk_status status = draw(&arena, hashes, n_traces, wanted, rk_options_size(options, "seed"), held, n_held);
    rk_arena_free(&arena);
    if (status == RK_OK && *n_held == 0)
        return RK_FAIL(RK_ERROR_DATA, "%s cannot be split: its %zu usable trace%s", name, n_traces,
                       n_traces == 1 ? " is too few" : "s are all the same");
    return status;
}

static rk_status copy_hashes(void *context, const rk_chunk *chunk) {
    memcpy((uint64_t *)context + chunk->indices[0], chunk->hashes, chunk->n_traces * sizeof *chunk->hashes);
    return RK_OK;
}

/* Duplicates agree in every window, so a short one finds them all. If it finds many, it may lie in a flat
 * stretch, and whole traces decide. */
static rk_status probe(const rk_traces *traces, const rk_options *options, rk_pool *pool, uint64_t *hashes) {
    rk_stream stream = {"splitting", .hash = true, .keep_all = true, .visit = copy_hashes, .context = hashes};
    if (traces->n_samples > PROBE_SAMPLES) {
        size_t start = (traces->n_samples - PROBE_SAMPLES) / 2;
        rk_traces *middle;
        rk_mends mends;
        RK_TRY(rk_traces_windows(traces, &(rk_span){start, start + PROBE_SAMPLES}, 1, &middle));
        rk_status status = rk_traces_stream(middle, &stream, options, pool, &mends);
        rk_traces_free(middle);
        if (status != RK_OK || mends.duplicates <= traces->n_traces / 100)
            return status;
    }
    return rk_traces_stream(traces, &stream, options, pool, NULL);
}

static rk_status split(rk_arena *arena, const rk_traces *traces, double share, const rk_options *options,
                       rk_pool *pool, rk_traces **kept, rk_traces **held) {
    size_t n = traces->n_traces, n_held;
    uint64_t *probed = traces->hashes ? NULL : RK_NEW(arena, uint64_t, n);
    uint8_t *sides = RK_NEW(arena, uint8_t, n);
    uint32_t *order = RK_NEW(arena, uint32_t, n);
    RK_TRY(rk_arena_check(arena));
    if (probed)
        RK_TRY(probe(traces, options, pool, probed));
    RK_TRY(rk_split_draw(traces->name, probed ? probed : traces->hashes, n, share, options, sides, &n_held));
    size_t next[2] = {0, n - n_held};
    for (size_t i = 0; i < n; i++)
        order[next[sides[i]]++] = (uint32_t)i;
    rk_traces *first;
    RK_TRY(rk_traces_pick(traces, order, n - n_held, &first));
    return rk_traces_finish(first, rk_traces_pick(traces, order + n - n_held, n_held, held), kept);
}

rk_status rk_traces_split(const rk_traces *traces, double share, const rk_options *options, rk_pool *pool,
                          rk_traces **kept, rk_traces **held) {
    rk_arena arena = {0};
    rk_status status = split(&arena, traces, share, options, pool, kept, held);
    rk_arena_free(&arena);
    return status;
}
