#include "model/preprocess.h"

static size_t length_of(rk_span span) { return span.end - span.start; }

size_t rk_preprocess_n_joined(const rk_preprocessing *preprocessing) {
    size_t n_joined = 0;
    for (size_t w = 0; w < preprocessing->n_windows; w++)
        n_joined += length_of(preprocessing->windows[w]);
    return n_joined;
}

size_t rk_preprocess_n_inputs(const rk_preprocessing *preprocessing) {
    size_t n_features = preprocessing->projection.n_features;
    return n_features ? n_features : rk_preprocess_n_joined(preprocessing);
}

size_t rk_preprocess_raw_sample(const rk_preprocessing *preprocessing, size_t joined) {
    const rk_span *window = preprocessing->windows;
    while (joined >= length_of(*window))
        joined -= length_of(*window++);
    return window->start + joined;
}

static bool holds(rk_span outer, rk_span inner) {
    return outer.start <= inner.start && inner.start < inner.end && inner.end <= outer.end;
}

rk_status rk_preprocess_check(const rk_preprocessing *preprocessing) {
    rk_span region = preprocessing->region;
    size_t limit = preprocessing->n_samples ? preprocessing->n_samples : RK_MAX_SAMPLES;
    if (limit > RK_MAX_SAMPLES || !holds((rk_span){0, limit}, region))
        return RK_FAIL(RK_ERROR_DATA, "the window %zu:%zu does not fit traces of %zu samples", region.start,
                       region.end, limit);
    if (preprocessing->n_windows == 0 || preprocessing->n_windows > RK_MAX_WINDOWS)
        return RK_FAIL(RK_ERROR_DATA, "there are %zu windows, but there must be 1 to %d",
                       preprocessing->n_windows, RK_MAX_WINDOWS);
    for (size_t w = 0; w < preprocessing->n_windows; w++)
        if (!holds(region, preprocessing->windows[w]))
            return RK_FAIL(RK_ERROR_DATA, "the window %zu:%zu lies outside the samples %zu:%zu",
                           preprocessing->windows[w].start, preprocessing->windows[w].end, region.start,
                           region.end);
    if (preprocessing->alignment.length)
        RK_TRY(rk_alignment_check(&preprocessing->alignment, length_of(region)));
    if (preprocessing->projection.n_features)
        RK_TRY(rk_projection_check(&preprocessing->projection, rk_preprocess_n_joined(preprocessing)));
    return RK_OK;
}

static const void *own(rk_arena *arena, const void *items, size_t count, size_t item_size) {
    return items && count ? rk_arena_copy(arena, items, count * item_size) : NULL;
}

rk_status rk_preprocess_own(rk_arena *arena, rk_preprocessing *preprocessing) {
    rk_alignment *alignment = &preprocessing->alignment;
    rk_projection *projection = &preprocessing->projection;
    rk_scaling *scaling = &preprocessing->scaling;
    size_t n_inputs = rk_preprocess_n_inputs(preprocessing), n_columns = projection->n_columns;
    preprocessing->windows = own(arena, preprocessing->windows, preprocessing->n_windows, sizeof(rk_span));
    alignment->reference = own(arena, alignment->reference, alignment->length, sizeof(float));
    projection->columns = own(arena, projection->columns, n_columns, sizeof(uint32_t));
    projection->centre = own(arena, projection->centre, n_columns, sizeof(float));
    projection->matrix = own(arena, projection->matrix, n_columns * projection->n_features, sizeof(float));
    scaling->centre = own(arena, scaling->centre, n_inputs, sizeof(float));
    scaling->gain = own(arena, scaling->gain, n_inputs, sizeof(float));
    return rk_arena_check(arena);
}

/* Renumbers raw spans as a trace that is made of `windows` counts them. False if it lacks one. */
static bool renumber(const rk_span *windows, size_t n_windows, const rk_span *spans, size_t n_spans,
                     rk_span *local) {
    for (size_t s = 0; s < n_spans; s++) {
        size_t w = 0, before = 0;
        while (w < n_windows && !holds(windows[w], spans[s]))
            before += length_of(windows[w++]);
        if (w == n_windows)
            return false;
        local[s].start = before + spans[s].start - windows[w].start;
        local[s].end = local[s].start + length_of(spans[s]);
    }
    return true;
}

rk_status rk_preprocess_locate(const rk_traces *traces, size_t n_raw_samples, rk_span region,
                               const rk_span *spans, size_t n_spans, rk_traces **view) {
    rk_span local[RK_MAX_WINDOWS];
    bool same_length = n_raw_samples == 0 || n_raw_samples == traces->n_raw_samples;
    if ((same_length && renumber(traces->windows, traces->n_windows, spans, n_spans, local)) ||
        (traces->n_samples == length_of(region) && renumber(&region, 1, spans, n_spans, local)))
        return rk_traces_windows(traces, local, n_spans, view);
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s: the traces have %zu samples, but the model reads %zu:%zu of traces of %zu; use traces "
        "like those it was trained on, or choose %zu samples with --window",
        traces->name, traces->n_samples, region.start, region.end, n_raw_samples ? n_raw_samples : region.end,
        length_of(region));
}

rk_status rk_preprocess_view(const rk_preprocessing *preprocessing, const rk_traces *traces,
                             rk_traces **view) {
    bool aligns = preprocessing->alignment.length;
    return rk_preprocess_locate(traces, preprocessing->n_samples, preprocessing->region,
                                aligns ? &preprocessing->region : preprocessing->windows,
                                aligns ? 1 : preprocessing->n_windows, view);
}

rk_status rk_preprocess_join(const rk_preprocessing *preprocessing, double noise, rk_arena *arena,
                             rk_pool *pool, rk_feed *feed) {
    if (preprocessing->alignment.length) {
        rk_span region = preprocessing->region;
        RK_TRY(rk_feed_align(feed, length_of(region), &preprocessing->alignment, arena, pool));
        RK_TRY(rk_feed_cut(feed, region.start, preprocessing->windows, preprocessing->n_windows, arena));
    }
    return rk_feed_add_noise(feed, rk_preprocess_n_joined(preprocessing), noise, arena, pool);
}

rk_status rk_preprocess_finish(const rk_preprocessing *preprocessing, rk_arena *arena, rk_pool *pool,
                               rk_feed *feed) {
    const rk_projection *projection = &preprocessing->projection;
    if (projection->n_features) {
        float *features = RK_NEW(arena, float, rk_product(feed->n_traces, projection->n_features));
        RK_TRY(rk_arena_check(arena));
        RK_TRY(rk_projection_apply(projection, feed->samples, feed->dtype, feed->n_traces, feed->stride, pool,
                                   features));
        *feed = (rk_feed){features, RK_FLOAT32, feed->n_traces, projection->n_features};
    }
    feed->centre = preprocessing->scaling.centre;
    feed->gain = preprocessing->scaling.gain;
    feed->per_trace = preprocessing->scaling.per_trace;
    return RK_OK;
}
