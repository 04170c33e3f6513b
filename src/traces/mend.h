/* Reading traces and mending them, in parallel: what loading and streaming share. */
#ifndef RK_TRACES_MEND_H
#define RK_TRACES_MEND_H

#include "base/pool.h"
#include "traces/traces.h"

/* What was found in a trace. From RK_FOUND_ZEROS on, it cannot be used. */
typedef enum {
    RK_FOUND_NOTHING,
    RK_FOUND_INFINITY,
    RK_FOUND_ZEROS,
    RK_FOUND_BLANK_METADATA,
    RK_FOUND_MISMATCH,
    RK_FOUND_NAN
} rk_finding;

/* Traces first .. first + n_traces - 1. The arrays have a row for each. */
typedef struct {
    const rk_traces *traces;
    size_t first, n_traces;
    char *samples;
    uint8_t *findings;
    uint64_t *hashes;  /* NULL if not wanted */
    uint32_t *indices; /* written by rk_batch_close_up */
    bool allow_nan;
} rk_batch;

rk_status rk_batch_read(const rk_batch *batch, rk_pool *pool);

/* Adds the findings to `mends` and, unless `keep_all`, moves the usable traces to the front. Returns the
 * number that are kept. */
size_t rk_batch_close_up(const rk_batch *batch, bool keep_all, rk_mends *mends);

/* The traces in a batch of a stream: `wanted`, or a number that suits their length if that is 0. */
rk_status rk_batch_size(const rk_traces *traces, size_t wanted, const rk_options *options, size_t *n_traces);

rk_status rk_require_usable(const rk_traces *traces, size_t n_kept);

#endif
