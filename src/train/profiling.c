#include "train/profiling.h"
#include "base/option_value.h"
#include "base/text.h"
#include "traces/hash.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

/* More would cost memory and time, and choose no better. */
static const double MOST_VALIDATION = 50000;

static rk_status read_windows(const rk_options *options, rk_span windows[RK_MAX_WINDOWS], size_t *n_windows) {
    const char *list = rk_options_get(options, "windows");
    *n_windows = 0;
    if (list && rk_options_given(options, "window"))
        return RK_FAIL(RK_ERROR_USAGE, "give --window or --windows, not both");
    for (const char *at = list; at && *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        char text[48];
        rk_span window;
        rk_format(text, sizeof text, "%.*s", (int)strcspn(at, ", "), at);
        if (!rk_span_parse(text, &window) || window.end == SIZE_MAX || *n_windows == RK_MAX_WINDOWS ||
            (*n_windows && window.start < windows[*n_windows - 1].end))
            return RK_FAIL(
                RK_ERROR_USAGE,
                "--windows has '%s', but must be at most %d runs in rising order, as in 40:90,300:350", text,
                RK_MAX_WINDOWS);
        windows[(*n_windows)++] = window;
    }
    return RK_OK;
}

/* Alignment needs the samples between the windows too. */
static rk_status select_samples(const rk_traces *traces, const rk_options *options, rk_traces **view) {
    rk_span windows[RK_MAX_WINDOWS];
    size_t n_windows;
    RK_TRY(read_windows(options, windows, &n_windows));
    rk_traces *selected;
    RK_TRY(rk_traces_select(traces, options, RK_SELECT_ALL, &selected));
    if (n_windows == 0 || rk_options_flag(options, "align")) {
        *view = selected;
        return RK_OK;
    }
    rk_status status = rk_traces_windows(selected, windows, n_windows, view);
    rk_traces_free(selected);
    return status;
}

rk_status rk_profiling_options(const rk_traces *traces, const rk_options *options, rk_options **own) {
    *own = NULL;
    RK_TRY(rk_options_clone(options, own));
    bool has_texts = traces->fields[RK_FIELD_PLAINTEXT] || traces->fields[RK_FIELD_CIPHERTEXT];
    if (!has_texts)
        return rk_options_suggest(*own, "target=sbox byte=0");
    rk_label_source source =
        traces->fields[RK_FIELD_KEY] ? (rk_label_source){0} : rk_traces_label_source(traces);
    if (!source.target || rk_options_given(options, "target") || rk_options_given(options, "byte"))
        return RK_OK;
    RK_TRY(rk_options_set(*own, "target", source.target->name));
    return rk_options_setf(*own, "byte", "%zu", source.byte);
}

static rk_status validation_share(const rk_traces *traces, const rk_options *options, double *share) {
    double n = (double)traces->n_traces, wanted = rk_options_real(options, "validation");
    if (wanted >= n)
        return RK_FAIL(RK_ERROR_DATA,
                       "--validation is %.0f, but %s has only %.0f traces; keep some for training", wanted,
                       traces->name, n);
    *share = !rk_options_given(options, "validation") ? fmin(0.1, MOST_VALIDATION / n)
             : wanted < 1                             ? wanted
                                                      : wanted / n;
    return RK_OK;
}

static rk_status split_set(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                           rk_traces *sets[RK_N_SIDES]) {
    double share;
    RK_TRY(validation_share(traces, options, &share));
    if (share == 0)
        return rk_traces_load(traces, options, pool, &sets[RK_TRAINING]);
    return rk_traces_load_split(traces, share, options, pool, &sets[RK_TRAINING], &sets[RK_VALIDATION]);
}

static rk_status check_apart(const rk_traces *training, const rk_traces *validation) {
    size_t n_shared;
    RK_TRY(rk_hashes_shared(validation->hashes, validation->n_traces, training->hashes, training->n_traces,
                            &n_shared));
    if (n_shared == 0)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA, "%zu traces of %s are also in %s; validate on traces that do not train",
                   n_shared, validation->name, training->name);
}

/* The same samples as `training` has, of all its traces and under their own keys. */
static rk_status load_validation(const rk_traces *training, const rk_options *options, rk_pool *pool,
                                 rk_traces **validation) {
    rk_traces *opened, *selected = NULL, *view = NULL;
    rk_profiling like = rk_profiling_view(training, NULL);
    RK_TRY(rk_traces_open(rk_options_get(options, "validate-on"), RK_PART_PROFILING, options, &opened));
    rk_status status = rk_traces_guard(opened, rk_options_get(options, "output"));
    if (status == RK_OK)
        status =
            rk_traces_select(opened, options, opened->fields[RK_FIELD_KEY] ? 0 : RK_SELECT_KEY, &selected);
    if (status == RK_OK)
        status = rk_preprocess_view(&like.preprocessing, selected, &view);
    if (status == RK_OK)
        status = rk_traces_load(view, options, pool, validation);
    rk_traces_free(view);
    rk_traces_free(selected);
    rk_traces_free(opened);
    return status == RK_OK ? check_apart(training, *validation) : status;
}

static rk_status load_two_sets(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                               rk_traces *sets[RK_N_SIDES]) {
    if (rk_options_given(options, "validation"))
        return RK_FAIL(RK_ERROR_USAGE, "give --validation or --validate-on, not both");
    RK_TRY(rk_traces_load(traces, options, pool, &sets[RK_TRAINING]));
    return load_validation(sets[RK_TRAINING], options, pool, &sets[RK_VALIDATION]);
}

rk_status rk_profiling_load(const rk_traces *traces, const rk_options *options, rk_pool *pool,
                            rk_traces *sets[RK_N_SIDES]) {
    rk_traces *view;
    sets[RK_TRAINING] = sets[RK_VALIDATION] = NULL;
    RK_TRY(select_samples(traces, options, &view));
    rk_status status =
        (rk_options_given(options, "validate-on") ? load_two_sets : split_set)(view, options, pool, sets);
    rk_traces_free(view);
    for (size_t side = 0; status != RK_OK && side < RK_N_SIDES; side++) {
        rk_traces_free(sets[side]);
        sets[side] = NULL;
    }
    return status;
}

rk_profiling rk_profiling_view(const rk_traces *training, const rk_traces *validation) {
    rk_span region = {training->windows[0].start, training->windows[training->n_windows - 1].end};
    return (rk_profiling){
        {training->n_raw_samples, region, .n_windows = training->n_windows, .windows = training->windows},
        {training, validation},
        {rk_feed_of(training), validation ? rk_feed_of(validation) : (rk_feed){0}}};
}

static size_t count_sides(const rk_profiling *profiling) { return profiling->sets[RK_VALIDATION] ? 2 : 1; }

static rk_status align_sides(rk_profiling *profiling, const rk_alignment *alignment, rk_arena *arena,
                             rk_pool *pool) {
    size_t n_samples = rk_preprocess_n_joined(&profiling->preprocessing);
    profiling->preprocessing.alignment = *alignment;
    for (size_t side = 0; side < count_sides(profiling); side++)
        RK_TRY(rk_feed_align(&profiling->feeds[side], n_samples, alignment, arena, pool));
    return RK_OK;
}

rk_status rk_profiling_cut(rk_profiling *profiling, const rk_span *windows, size_t n_windows,
                           rk_arena *arena) {
    rk_preprocessing *steps = &profiling->preprocessing;
    size_t first = steps->windows->start;
    steps->windows = rk_arena_copy(arena, windows, n_windows * sizeof *windows);
    steps->n_windows = n_windows;
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_preprocess_check(steps));
    for (size_t side = 0; side < count_sides(profiling); side++)
        RK_TRY(rk_feed_cut(&profiling->feeds[side], first, windows, n_windows, arena));
    return RK_OK;
}

rk_status rk_profiling_prepare(rk_profiling *profiling, const rk_options *options, rk_arena *arena,
                               rk_pool *pool) {
    if (!rk_options_flag(options, "align"))
        return RK_OK;
    const rk_feed *feed = &profiling->feeds[RK_TRAINING];
    rk_alignment alignment;
    rk_span windows[RK_MAX_WINDOWS];
    size_t n_windows;
    RK_TRY(read_windows(options, windows, &n_windows));
    RK_TRY(
        rk_alignment_fit(arena, feed->samples, feed->dtype, feed->n_traces, feed->stride, pool, &alignment));
    if (alignment.length == 0)
        rk_progress_notice(options, "no shift was found to undo: the traces are used as they are");
    RK_TRY(align_sides(profiling, &alignment, arena, pool));
    return n_windows ? rk_profiling_cut(profiling, windows, n_windows, arena) : RK_OK;
}
