/* Samples for jobs: loaded into memory, or streamed. Both keep the stored type and mend what can be mended.
 * Blank and mismatched traces are left out, infinite samples are clamped, and NaN is refused.
 *
 * `pool` may be NULL. Progress goes to the watcher of `options`. */
#ifndef RK_TRACES_LOAD_H
#define RK_TRACES_LOAD_H

#include "base/pool.h"
#include "traces/traces.h"

/* The bytes that a job may fill with samples: --memory, else most of what this process can have. */
rk_status rk_memory_limit(const rk_options *options, size_t *bytes);

/* A set with `samples`, `hashes` and `mends`, which may have fewer traces: take texts and rivals from it, not
 * from `traces`. A set that has both arrays already is not copied. */
rk_status rk_traces_load(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                         rk_traces **loaded);

/* Loads once and splits as rk_traces_split does. Both halves are loaded, and both carry the mends of the
 * whole. */
rk_status rk_traces_load_split(const rk_traces *traces, double share, const rk_options *options,
                               rk_pool *pool, rk_traces **kept, rk_traces **held);

/* Holds out a random `share` of the traces, drawn from --seed, with each duplicate on the side of its
 * original. Both views keep the order of `traces`. It reads little of long traces. */
rk_status rk_traces_split(const rk_traces *traces, double share, const rk_options *options, rk_pool *pool,
                          rk_traces **kept, rk_traces **held);

typedef struct {
    const void *samples; /* [n_traces][n_samples]; a vector load may straddle the end */
    size_t n_traces;
    const uint32_t *indices; /* [n_traces], rising: where each stands in the set that is streamed */
    const uint64_t *hashes;  /* [n_traces], if asked for */
} rk_chunk;

typedef struct {
    const char *stage; /* for progress; NULL for none */
    size_t n_traces;   /* the most in a chunk; 0 to have it chosen by the traces' length. --memory caps it */
    bool hash;
    bool keep_all; /* leave no trace out, for results that need a row for each */
    /* Called in order, on the calling thread, so it may use the pool. Never given an empty chunk. */
    rk_status (*visit)(void *context, const rk_chunk *chunk);
    void *context;
} rk_stream;

/* One pass over the set. `mends` may be NULL; duplicates are counted only with `hash`. */
rk_status rk_traces_stream(const rk_traces *traces, const rk_stream *stream, const rk_options *options,
                           rk_pool *pool, rk_mends *mends);

/* For jobs that keep no samples: one pass that gives a view of the usable traces, with `hashes` and `mends`.
 * Its `rows` tell which they are. */
rk_status rk_traces_screen(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                           rk_traces **usable);

#endif
