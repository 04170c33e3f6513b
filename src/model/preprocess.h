/* From raw traces to a network's input: read a region, align it, cut windows from it, project, scale. */
#ifndef RK_MODEL_PREPROCESS_H
#define RK_MODEL_PREPROCESS_H

#include "base/options.h"
#include "net/feed.h"
#include "traces/align.h"
#include "traces/project.h"
#include "traces/scaling.h"
#include "traces/traces.h"

enum { RK_MAX_WINDOWS = 4096 };

/* A view: it owns nothing. A step that is {0} is left out, but there is always a window. */
typedef struct {
    size_t n_samples;       /* of the raw traces; 0 where any that hold the region will do */
    rk_span region;         /* in raw sample numbers */
    rk_alignment alignment; /* counts samples from the region's start */
    size_t n_windows;
    const rk_span *windows;   /* [n_windows] in raw sample numbers, within the region; joined end to end */
    rk_projection projection; /* its columns count the joined samples */
    rk_scaling scaling;
} rk_preprocessing;

/* The samples after the windows, and the network's inputs. */
size_t rk_preprocess_n_joined(const rk_preprocessing *preprocessing);
size_t rk_preprocess_n_inputs(const rk_preprocessing *preprocessing);

/* The raw sample number of a joined sample. */
size_t rk_preprocess_raw_sample(const rk_preprocessing *preprocessing, size_t joined);

/* Fails if the steps, perhaps read from a file, do not fit each other. */
rk_status rk_preprocess_check(const rk_preprocessing *preprocessing);

/* Moves everything that the view points at into `arena`. */
rk_status rk_preprocess_own(rk_arena *arena, rk_preprocessing *preprocessing);

/* The view of `traces` that the steps start from: the region if it is to be aligned, else the windows. The
 * set must have the model's length, or be (by itself or by --window) just as long as the region. */
rk_status rk_preprocess_view(const rk_preprocessing *preprocessing, const rk_traces *traces,
                             rk_traces **view);

/* Takes samples of that view through every step, adding `noise` first. The feed gets the scaling. Arrays are
 * taken from `arena`, here and below. */
rk_status rk_preprocess_apply(const rk_preprocessing *preprocessing, double noise, rk_arena *arena,
                              rk_pool *pool, rk_feed *feed);

/* The single steps. Each points the feed at new samples, and leaves the old ones as they are. */
rk_status rk_feed_align(rk_feed *feed, size_t n_samples, const rk_alignment *alignment, rk_arena *arena,
                        rk_pool *pool);
/* `first` is the raw number of the feed's first sample. A single window copies nothing. */
rk_status rk_feed_cut(rk_feed *feed, size_t first, const rk_span *windows, size_t n_windows, rk_arena *arena);
rk_status rk_feed_project(rk_feed *feed, const rk_projection *projection, rk_arena *arena, rk_pool *pool);
/* Gaussian noise in the samples' own unit. A trace's noise follows from its samples alone, as if it had been
 * measured so: it is the same in every job. */
rk_status rk_feed_add_noise(rk_feed *feed, size_t n_samples, double deviation, rk_arena *arena,
                            rk_pool *pool);

rk_feed rk_feed_scaled(const rk_feed *feed, const rk_scaling *scaling);
rk_feed rk_feed_slice(const rk_feed *feed, size_t first, size_t n_traces);

#endif
