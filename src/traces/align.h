/* Undoing a plain shift: each trace is moved to where it correlates best with a stored reference. */
#ifndef RK_TRACES_ALIGN_H
#define RK_TRACES_ALIGN_H

#include "base/pool.h"
#include "traces/traces.h"

enum { RK_MAX_SHIFT = 4096 };

/* A view: it owns nothing. With `length` 0 it leaves traces as they are. */
typedef struct {
    size_t start, length;   /* the samples that the reference stands for, once aligned */
    size_t max_shift;       /* tried each way; less than `length` */
    const float *reference; /* [length] with mean 0 */
    double gain;            /* the share of the variance that it removed where it was fitted */
} rk_alignment;

/* Fails if the alignment, perhaps read from a file, does not fit traces of this length. */
rk_status rk_alignment_check(const rk_alignment *alignment, size_t n_samples);

/* Learns a reference from samples[n_traces][n_samples]; it is taken from `arena`. Leaves `length` 0 where the
 * traces are aligned already, or share no pattern to align by. */
rk_status rk_alignment_fit(rk_arena *arena, const void *samples, rk_dtype dtype, size_t n_traces,
                           size_t n_samples, rk_pool *pool, rk_alignment *alignment);

/* The same for any set, of which it reads only a few traces. */
rk_status rk_traces_fit_alignment(rk_arena *arena, const rk_traces *traces, const rk_options *options,
                                  rk_pool *pool, rk_alignment *alignment);

/* Writes the aligned traces, in the same type and shape; the edge sample fills what a shift uncovers.
 * `aligned` may be `samples`. */
rk_status rk_alignment_apply(const rk_alignment *alignment, const void *samples, rk_dtype dtype,
                             size_t n_traces, size_t n_samples, rk_pool *pool, void *aligned);

/* The same for a loaded set. The copy keeps the hashes of the traces as they were. */
rk_status rk_traces_align(const rk_traces *traces, const rk_alignment *alignment, rk_pool *pool,
                          rk_traces **aligned);

#endif
