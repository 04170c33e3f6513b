/* The checks behind rk_inspect. */
#ifndef RK_TRACES_INSPECT_H
#define RK_TRACES_INSPECT_H

#include "base/pool.h"
#include "rankle/info.h"
#include "traces/traces.h"

static inline void rk_fault_note(rk_fault *fault, size_t place) {
    if (fault->count < RK_LISTED_PLACES)
        fault->places[fault->count] = (uint32_t)place;
    fault->count++;
}

/* The hashes and raw rows of the traces whose samples can be used. */
typedef struct {
    uint64_t *hashes;
    uint32_t *rows;
    size_t count;
} rk_usable;

rk_status rk_inspect_samples(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                             rk_arena *arena, rk_part_info *info, rk_usable *usable);

rk_status rk_inspect_labels(const rk_traces *traces, const rk_options *options, rk_arena *arena,
                            rk_part_info *info);

#endif
