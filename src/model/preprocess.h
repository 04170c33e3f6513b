/* From raw traces to a network's input: read a region, align it, cut windows from it, project, scale. */
#ifndef RK_MODEL_PREPROCESS_H
#define RK_MODEL_PREPROCESS_H

#include "base/options.h"
#include "model/feeds.h"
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

/* The view of `traces` that holds these spans of raw traces of `n_raw_samples` (0 for any length). Failing
 * that, a set that is just as long as `region`, by itself or by --window, is taken to be that region. */
rk_status rk_preprocess_locate(const rk_traces *traces, size_t n_raw_samples, rk_span region,
                               const rk_span *spans, size_t n_spans, rk_traces **view);

/* The view that the steps start from: the region if it is to be aligned, else the windows. */
rk_status rk_preprocess_view(const rk_preprocessing *preprocessing, const rk_traces *traces,
                             rk_traces **view);

/* Takes a feed of that view as far as the joined windows, and adds `noise`. Arrays are taken from `arena`,
 * here and below. */
rk_status rk_preprocess_join(const rk_preprocessing *preprocessing, double noise, rk_arena *arena,
                             rk_pool *pool, rk_feed *feed);

/* Takes the joined windows through the projection, and gives the feed the scaling. */
rk_status rk_preprocess_finish(const rk_preprocessing *preprocessing, rk_arena *arena, rk_pool *pool,
                               rk_feed *feed);

#endif
