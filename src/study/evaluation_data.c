#include "study/evaluation.h"
#include "traces/hash.h"
#include "traces/load.h"

#include <string.h>

enum { LOADED_BYTES = 512 << 20, WINDOW_SAMPLES = 2048, WINDOW_MARGIN = 100, LEAST_TRACES = 20 };
static const double attack_share = 0.25;

bool rk_are_parts(const rk_traces *profiling, const rk_traces *attack) {
    return attack->part == RK_PART_ATTACK && profiling->part == RK_PART_PROFILING && attack->n_files &&
           profiling->n_files && strcmp(attack->files[0], profiling->files[0]) == 0;
}

static size_t count_bytes(const rk_traces *traces) {
    return rk_product(traces->n_traces, traces->n_samples * rk_dtype_size(traces->dtype));
}

/* Replaces a set with one that was made from it. */
static rk_status replace(rk_traces **traces, rk_status status, rk_traces *const *made) {
    if (status == RK_OK) {
        rk_traces_free(*traces);
        *traces = *made;
    }
    return status;
}

static rk_status summarise(rk_evaluator *study, const rk_traces *traces, rk_data_summary *summary) {
    char digest[65];
    RK_TRY(rk_traces_digest(traces, study->options, digest));
    *summary = (rk_data_summary){rk_arena_format(study->arena, "%s", traces->name),
                                 rk_arena_format(study->arena, "%s", digest), traces->n_traces,
                                 traces->n_samples, traces->dtype};
    return rk_arena_check(study->arena);
}

/* Leaves the profiling traces in raw[RK_TRAINING]. */
static rk_status select_sets(rk_evaluator *study, const rk_traces *profiling, const rk_traces *attack) {
    rk_traces **all = &study->raw[RK_TRAINING], *kept;
    RK_TRY(rk_traces_select(profiling, study->options, RK_SELECT_ALL, all));
    if ((*all)->n_traces < LEAST_TRACES)
        return RK_FAIL(RK_ERROR_DATA,
                       "%s has %zu traces, but an evaluation needs at least %d; try `rankle leakage`",
                       profiling->name, (*all)->n_traces, LEAST_TRACES);
    if (!(*all)->fields[RK_FIELD_KEY] && !(*all)->fields[RK_FIELD_LABELS])
        return RK_FAIL(RK_ERROR_DATA,
                       "%s has no key, which profiling needs; give --key HEX or --field key=NAME, or run "
                       "`rankle leakage`, which needs none",
                       profiling->name);
    if (attack && attack->n_samples != profiling->n_samples)
        return RK_FAIL(RK_ERROR_DATA,
                       "the traces of %s have %zu samples, but those of %s have %zu; cut both alike with "
                       "`rankle convert`",
                       profiling->name, profiling->n_samples, attack->name, attack->n_samples);
    RK_TRY(summarise(study, *all, &study->result->profiling));
    study->result->held_out = !attack;
    if (!attack) {
        study->result->attack = study->result->profiling;
        return replace(
            all, rk_traces_split(*all, attack_share, study->options, study->pool, &kept, &study->attack),
            &kept);
    }
    /* A second file is there because its key may be another. */
    unsigned which = RK_SELECT_WINDOW | (rk_are_parts(profiling, attack) ? RK_SELECT_KEY : 0);
    RK_TRY(rk_traces_select(attack, study->options, which, &study->attack));
    return summarise(study, study->attack, &study->result->attack);
}

/* The hashes of a run of samples from the middle of each usable trace. */
static rk_status screen_middle(const rk_evaluator *study, const rk_traces *traces, rk_traces **screened) {
    size_t length = rk_min(traces->n_samples, WINDOW_SAMPLES), start = (traces->n_samples - length) / 2;
    rk_traces *view;
    RK_TRY(rk_traces_windows(traces, &(rk_span){start, start + length}, 1, &view));
    rk_status status = rk_traces_screen(view, study->options, study->pool, screened);
    rk_traces_free(view);
    return status;
}

static rk_status refuse_overlap(const rk_evaluator *study) {
    rk_traces *known = NULL, *attack = NULL;
    size_t n_shared = 0;
    rk_status status = screen_middle(study, study->raw[RK_TRAINING], &known);
    if (status == RK_OK)
        status = screen_middle(study, study->attack, &attack);
    if (status == RK_OK)
        status =
            rk_hashes_shared(attack->hashes, attack->n_traces, known->hashes, known->n_traces, &n_shared);
    rk_traces_free(known);
    rk_traces_free(attack);
    if (n_shared)
        return RK_FAIL(
            RK_ERROR_DATA,
            "%zu attack traces of %s are also profiling traces of %s, which would flatter the attack; "
            "give one set alone to have a quarter held out, or choose others with --traces",
            n_shared, study->attack->name, study->raw[RK_TRAINING]->name);
    return status;
}

static rk_status split_profiling(rk_evaluator *study, bool load) {
    rk_traces **sides = study->raw, *kept;
    double share =
        rk_options_given(study->options, "validation") ? rk_options_real(study->options, "validation") : 0.1;
    share /= share < 1 ? 1 : (double)sides[RK_TRAINING]->n_traces;
    if (share == 0)
        return RK_FAIL(RK_ERROR_USAGE,
                       "--validation is 0, but an evaluation chooses its models on those traces");
    if (!load)
        RK_TRY(replace(&sides[RK_TRAINING],
                       rk_traces_screen(sides[RK_TRAINING], study->options, study->pool, &kept), &kept));
    RK_TRY(replace(&sides[RK_TRAINING],
                   (load ? rk_traces_load_split : rk_traces_split)(sides[RK_TRAINING], share, study->options,
                                                                   study->pool, &kept, &sides[RK_VALIDATION]),
                   &kept));
    return replace(
        &study->attack,
        (load ? rk_traces_load : rk_traces_screen)(study->attack, study->options, study->pool, &kept), &kept);
}

/* Decides whether to load the traces, which must be done to align them. */
static rk_status plan_alignment(rk_evaluator *study, bool *load) {
    size_t limit, size = count_bytes(study->raw[RK_TRAINING]) + count_bytes(study->attack);
    RK_TRY(rk_memory_limit(study->options, &limit));
    if (!rk_options_flag(study->options, "no-align"))
        RK_TRY(rk_traces_fit_alignment(&study->scratch, study->raw[RK_TRAINING], study->options, study->pool,
                                       &study->alignment));
    if (study->alignment.length && size > limit / 2)
        return RK_FAIL(
            RK_ERROR_MEMORY,
            "the traces of %s are shifted by up to %zu samples, and aligning them takes %.0f MB, over the "
            "limit of %.0f MB; use a narrower --window, more --memory, or --no-align",
            study->raw[RK_TRAINING]->name, study->alignment.max_shift, 2e-6 * (double)size,
            1e-6 * (double)limit);
    *load = study->alignment.length || size <= rk_min(limit / 2, LOADED_BYTES);
    return RK_OK;
}

rk_status rk_evaluator_open_data(rk_evaluator *study, const rk_traces *profiling, const rk_traces *attack) {
    bool load;
    RK_TRY(select_sets(study, profiling, attack));
    if (attack)
        RK_TRY(refuse_overlap(study));
    RK_TRY(plan_alignment(study, &load));
    RK_TRY(split_profiling(study, load));
    rk_evaluation *result = study->result;
    result->n_validation = study->raw[RK_VALIDATION]->n_traces;
    result->profiling.n_traces = study->raw[RK_TRAINING]->n_traces + result->n_validation;
    result->profiling.mends = study->raw[RK_TRAINING]->mends;
    result->attack.n_traces = study->attack->n_traces;
    result->attack.mends = study->attack->mends;
    return RK_OK;
}

rk_status rk_evaluator_align(rk_evaluator *study, rk_alignment alignment) {
    study->alignment = alignment;
    study->result->max_shift = alignment.max_shift;
    for (size_t side = 0; side < RK_N_SIDES; side++) {
        rk_traces_free(study->aligned[side]);
        study->aligned[side] = alignment.length ? NULL : rk_traces_retain(study->raw[side]);
        if (alignment.length)
            RK_TRY(rk_traces_align(study->raw[side], &alignment, study->pool, &study->aligned[side]));
    }
    return RK_OK;
}

static void free_sides(rk_traces *raw[RK_N_SIDES], rk_traces *aligned[RK_N_SIDES]) {
    for (size_t side = 0; side < RK_N_SIDES; side++) {
        rk_traces_free(raw[side]);
        rk_traces_free(aligned[side]);
    }
}

void rk_evaluator_close_data(rk_evaluator *study) {
    free_sides(study->raw, study->aligned);
    rk_traces_free(study->attack);
}

static rk_leaks cut_leaks(rk_arena *arena, rk_leaks leaks, const rk_span *windows, size_t n_windows) {
    rk_leaks cut = {0, RK_NEW(arena, float, WINDOW_SAMPLES), leaks.ceiling};
    for (size_t w = 0; cut.strengths && leaks.n_samples && w < n_windows; w++)
        for (size_t t = windows[w].start; t < windows[w].end; t++)
            cut.strengths[cut.n_samples++] = leaks.strengths[t];
    return cut;
}

static rk_status load_windows(const rk_evaluator *study, const rk_options *options, rk_pool *pool,
                              rk_site *site) {
    rk_span *windows;
    size_t n_windows;
    RK_TRY(rk_leaks_windows(&site->arena, &site->both, WINDOW_SAMPLES, WINDOW_MARGIN, &windows, &n_windows));
    site->first = cut_leaks(&site->arena, site->first, windows, n_windows);
    site->second = cut_leaks(&site->arena, site->second, windows, n_windows);
    site->both = cut_leaks(&site->arena, site->both, windows, n_windows);
    for (size_t side = 0; side < RK_N_SIDES; side++) {
        rk_traces *loaded;
        RK_TRY(rk_traces_windows(study->raw[side], windows, n_windows, &site->raw[side]));
        RK_TRY(replace(&site->raw[side], rk_traces_load(site->raw[side], options, pool, &loaded), &loaded));
        site->aligned[side] = rk_traces_retain(loaded);
    }
    return rk_arena_check(&site->arena);
}

rk_status rk_site_open(const rk_evaluator *study, const rk_byte_study *byte, const rk_options *options,
                       rk_pool *pool, rk_site *site) {
    *site = (rk_site){.byte = byte->result->byte, .first = byte->first, byte->second, byte->both};
    bool loaded = study->raw[RK_TRAINING]->samples;
    if (!loaded)
        RK_TRY(load_windows(study, options, pool, site));
    for (size_t side = 0; side < RK_N_SIDES; side++) {
        if (loaded) {
            site->raw[side] = rk_traces_retain(study->raw[side]);
            site->aligned[side] = rk_traces_retain(study->aligned[side]);
        }
        RK_TRY(rk_traces_label(site->raw[side], &site->arena, study->target, byte->result->byte,
                               rk_leakage_model_find("hw"), true, &site->labellings[side]));
    }
    site->profiling = rk_profiling_view(site->aligned[RK_TRAINING], site->aligned[RK_VALIDATION]);
    site->profiling.preprocessing.alignment = study->alignment;
    return RK_OK;
}

void rk_site_close(rk_site *site) {
    free_sides(site->raw, site->aligned);
    rk_arena_free(&site->arena);
}
