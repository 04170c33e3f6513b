/* Steps on traces in memory. Each points the feed at new samples, taken from `arena`, and leaves the old ones
 * as they are. `pool` may be NULL. */
#ifndef RK_MODEL_FEEDS_H
#define RK_MODEL_FEEDS_H

#include "net/feed.h"
#include "traces/align.h"
#include "traces/traces.h"

/* The samples of a loaded set. */
rk_feed rk_feed_of(const rk_traces *loaded);
rk_feed rk_feed_slice(const rk_feed *feed, size_t first, size_t n_traces);

/* A loaded set over the feed's samples, which must outlive it, with the fields of the first traces of `like`.
 */
rk_status rk_feed_wrap(const rk_feed *feed, size_t n_samples, const rk_traces *like, rk_traces **traces);

rk_status rk_feed_align(rk_feed *feed, size_t n_samples, const rk_alignment *alignment, rk_arena *arena,
                        rk_pool *pool);

/* Joins windows, `first` being the raw number of the feed's first sample. A single one copies nothing. */
rk_status rk_feed_cut(rk_feed *feed, size_t first, const rk_span *windows, size_t n_windows, rk_arena *arena);

/* Gaussian noise in the samples' own unit. A trace's noise follows from its samples alone, as if it had been
 * measured so: it is the same in every job. */
rk_status rk_feed_add_noise(rk_feed *feed, size_t n_samples, double deviation, rk_arena *arena,
                            rk_pool *pool);

#endif
