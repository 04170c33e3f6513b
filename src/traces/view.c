/* A view is a set whose source reads its parent. */
#include "traces/traces.h"

#include <assert.h>
#include <string.h>

typedef struct {
    const rk_traces *parent;
    size_t first;           /* the traces are a range from here, */
    const uint32_t *picked; /* or these */
    const rk_span *windows;
    size_t n_windows;
} mapping;

/* `region` counts traces as the parent does, and samples as the view does. */
static rk_status read_windows(const mapping *map, const rk_region *region) {
    const rk_source *source = &map->parent->source;
    size_t size = rk_dtype_size(map->parent->dtype), end = region->start + region->n_samples, at = 0;
    for (size_t w = 0; w < map->n_windows && at < end; w++) {
        rk_span window = map->windows[w];
        size_t from = rk_max(at, region->start), to = rk_min(at + window.end - window.start, end);
        if (from < to) {
            rk_region part = *region;
            part.start = window.start + from - at;
            part.n_samples = to - from;
            part.out += (from - region->start) * size;
            RK_TRY(source->read(source->state, &part));
        }
        at += window.end - window.start;
    }
    return RK_OK;
}

static rk_status read_view(void *state, const rk_region *region) {
    const mapping *map = state;
    rk_region run = *region;
    if (!map->picked) {
        run.first += map->first;
        return read_windows(map, &run);
    }
    const uint32_t *picked = map->picked + region->first;
    for (size_t i = 0; i < region->n_traces; i += run.n_traces) {
        run.first = picked[i];
        run.out = region->out + i * region->pitch;
        run.n_traces = 1;
        while (i + run.n_traces < region->n_traces && picked[i + run.n_traces] == run.first + run.n_traces)
            run.n_traces++;
        RK_TRY(read_windows(map, &run));
    }
    return RK_OK;
}

static const void *take_rows(rk_traces *view, const mapping *map, const void *rows, size_t size) {
    if (!rows || !map->picked)
        return rows ? (const char *)rows + map->first * size : NULL;
    char *copy = rk_arena_take(&view->arena, view->n_traces, size);
    for (size_t i = 0; copy && i < view->n_traces; i++)
        memcpy(copy + i * size, (const char *)rows + map->picked[i] * size, size);
    return copy;
}

static rk_status make_view(mapping map, size_t n_traces, rk_traces **view) {
    const rk_traces *parent = map.parent;
    if (n_traces == 0)
        return RK_FAIL(RK_ERROR_DATA, "%s: no traces are left to use", parent->name);
    rk_traces *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    /* Not a struct copy: other threads may be counting the parent's owners. */
    size_t from = offsetof(rk_traces, name);
    memcpy((char *)made + from, (const char *)parent + from, offsetof(rk_traces, source) - from);
    atomic_init(&made->n_owners, 1);
    made->parent = rk_traces_retain(parent);
    made->n_traces = n_traces;
    for (size_t f = 0; f < RK_N_FIELDS; f++)
        made->fields[f] = take_rows(made, &map, parent->fields[f], parent->widths[f]);
    made->rows = take_rows(made, &map, parent->rows, sizeof *made->rows);
    made->hashes = take_rows(made, &map, parent->hashes, sizeof *made->hashes);
    made->flaws = take_rows(made, &map, parent->flaws, 1);
    size_t pitch = parent->stride * rk_dtype_size(parent->dtype);
    made->samples = map.picked ? NULL : take_rows(made, &map, parent->samples, pitch);

    if (map.picked)
        map.picked = rk_arena_copy(&made->arena, map.picked, n_traces * sizeof *map.picked);
    map.windows = rk_arena_copy(&made->arena, map.windows, map.n_windows * sizeof *map.windows);
    made->source = (rk_source){read_view, NULL, rk_arena_copy(&made->arena, &map, sizeof map)};
    return rk_traces_finish(made, rk_arena_check(&made->arena), view);
}

rk_status rk_traces_range(const rk_traces *traces, size_t first, size_t n_traces, rk_traces **view) {
    if (first > traces->n_traces || n_traces > traces->n_traces - first)
        return RK_FAIL(RK_ERROR_DATA, "traces %zu:%zu were asked for, but %s has %zu; change --traces", first,
                       first + n_traces, traces->name, traces->n_traces);
    return make_view((mapping){traces, first, NULL, &(rk_span){0, traces->n_samples}, 1}, n_traces, view);
}

rk_status rk_traces_pick(const rk_traces *traces, const uint32_t *picked, size_t n_picked, rk_traces **view) {
    for (size_t i = 0; i < n_picked; i++)
        assert(picked[i] < traces->n_traces);
    return make_view((mapping){traces, 0, picked, &(rk_span){0, traces->n_samples}, 1}, n_picked, view);
}

const rk_traces *rk_traces_root(const rk_traces *traces) {
    while (traces->parent)
        traces = traces->parent;
    return traces;
}

rk_status rk_traces_detach(const rk_traces *traces, const uint32_t *picked, size_t n_picked,
                           rk_traces **copy) {
    rk_traces *made;
    RK_TRY(rk_traces_pick(traces, picked, n_picked, &made));
    made->windows = rk_arena_copy(&made->arena, made->windows, made->n_windows * sizeof *made->windows);
    made->source = (rk_source){0};
    made->parent = rk_traces_retain(rk_traces_root(traces));
    rk_traces_free((rk_traces *)traces);
    return rk_traces_finish(made, rk_arena_check(&made->arena), copy);
}

/* Appends the raw spans that `window` of `traces` covers, merging neighbours. Returns their new number. */
static size_t add_raw_spans(const rk_traces *traces, rk_span window, rk_span *spans, size_t n_spans) {
    for (size_t w = 0, at = 0; w < traces->n_windows; w++) {
        rk_span raw = traces->windows[w];
        size_t from = rk_max(at, window.start), to = rk_min(at + raw.end - raw.start, window.end);
        if (from < to && n_spans && spans[n_spans - 1].end == raw.start + from - at)
            spans[n_spans - 1].end += to - from;
        else if (from < to)
            spans[n_spans++] = (rk_span){raw.start + from - at, raw.start + to - at};
        at += raw.end - raw.start;
    }
    return n_spans;
}

static rk_status narrow(rk_traces *view, const rk_span *windows, size_t n_windows) {
    const rk_traces *parent = view->parent;
    rk_span *spans = RK_NEW(&view->arena, rk_span, rk_product(n_windows, parent->n_windows));
    RK_TRY(rk_arena_check(&view->arena));
    view->windows = spans;
    view->n_windows = view->n_samples = 0;
    for (size_t w = 0; w < n_windows; w++) {
        view->n_windows = add_raw_spans(parent, windows[w], spans, view->n_windows);
        view->n_samples += windows[w].end - windows[w].start;
    }
    if (n_windows > 1 || view->n_samples < parent->n_samples)
        view->hashes = NULL;
    if (n_windows > 1)
        view->samples = NULL;
    else if (view->samples)
        view->samples = (const char *)view->samples + windows->start * rk_dtype_size(view->dtype);
    return RK_OK;
}

rk_status rk_traces_windows(const rk_traces *traces, const rk_span *windows, size_t n_windows,
                            rk_traces **view) {
    assert(n_windows > 0);
    for (size_t w = 0; w < n_windows; w++) {
        bool late = windows[w].start >= traces->n_samples;
        if (late || windows[w].end > traces->n_samples)
            return RK_FAIL(RK_ERROR_DATA, "the window %s at %zu, but the traces of %s have %zu samples",
                           late ? "starts" : "ends", late ? windows[w].start : windows[w].end, traces->name,
                           traces->n_samples);
        if (windows[w].start >= windows[w].end)
            return RK_FAIL(RK_ERROR_DATA, "the window %zu:%zu is empty", windows[w].start, windows[w].end);
    }
    rk_traces *made;
    RK_TRY(make_view((mapping){traces, 0, NULL, windows, n_windows}, traces->n_traces, &made));
    return rk_traces_finish(made, narrow(made, windows, n_windows), view);
}

size_t rk_traces_raw_sample(const rk_traces *traces, size_t sample) {
    const rk_span *window = traces->windows;
    for (size_t w = 1; w < traces->n_windows && sample >= window->end - window->start; w++, window++)
        sample -= window->end - window->start;
    return window->start + sample;
}
