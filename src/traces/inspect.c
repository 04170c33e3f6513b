#include "traces/inspect.h"
#include "traces/hash.h"
#include "traces/labels.h"
#include "traces/select.h"

#include <stdlib.h>
#include <string.h>

const rk_fault_words *rk_fault_describe(rk_fault_kind kind) {
    static const rk_fault_words words[RK_N_FAULTS] = {
        {"zero-traces", "rows", "all-zero traces", "they are left out"},
        {"zero-metadata", "rows", "all-zero metadata", "these traces are left out"},
        {"duplicates", "rows", "duplicates of earlier traces",
         "each stays on its original's side of a split"},
        {"overlap", "rows", "duplicates of profiling traces",
         "a model that was fitted on them cannot attack them"},
        {"infinite", "rows", "infinite samples", "they are clamped to the trace's extremes"},
        {"nan", "rows", "NaN samples", "jobs refuse them; avoid them with --traces or --window"},
        {"key-mismatch", "rows", "a key that does not encrypt the plaintext to the ciphertext",
         "these traces are left out; if most are, jobs refuse the set"},
        {"labels", "rows", "stored labels that are not the target's",
         "jobs compute their own from text and key"},
        {"empty-classes", "classes", "classes with no trace",
         "a model cannot learn them; --leakage hw needs fewer"},
        {"constant-samples", "samples", "constant sample positions", "they carry no leakage"},
        {"offset", "samples", "a DC offset of over 300 deviations",
         "tools that sum in float32 lose the signal"},
    };
    return (size_t)kind < RK_N_FAULTS ? &words[kind] : NULL;
}

static void inspect_metadata(const rk_traces *traces, rk_part_info *info) {
    info->part = traces->part;
    info->n_traces = traces->n_traces;
    info->n_samples = traces->n_samples;
    info->dtype = traces->dtype;
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        info->widths[field] = rk_traces_field(traces, field).width;
    size_t size = info->widths[RK_FIELD_KEY], n_keys = 0;
    for (size_t i = 0; i < traces->n_traces; i++) {
        rk_row_flaw flaw = traces->flaws ? traces->flaws[i] : RK_ROW_SOUND;
        if (flaw != RK_ROW_SOUND)
            rk_fault_note(
                &info->faults[flaw == RK_ROW_BLANK ? RK_FAULT_ZERO_METADATA : RK_FAULT_KEY_MISMATCH],
                traces->rows[i]);
        if (!size || flaw == RK_ROW_BLANK)
            continue;
        const uint8_t *key = traces->fields[RK_FIELD_KEY] + i * size;
        if (n_keys == 0 || memcmp(info->key, key, size) != 0) {
            memcpy(info->key, key, size);
            n_keys++;
        }
    }
    info->key_fixed = n_keys == 1;
}

/* Traces that repeat one of `before`, the profiling part, overlap; the rest of the repeats are duplicates. */
static rk_status find_repeats(const rk_usable *before, const rk_usable *own, rk_arena *arena,
                              rk_part_info *info) {
    size_t total = before->count + own->count, n_duplicates;
    uint64_t *hashes = RK_NEW(arena, uint64_t, total);
    uint32_t *original = RK_NEW(arena, uint32_t, total);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < total; i++)
        hashes[i] = i < before->count ? before->hashes[i] : own->hashes[i - before->count];
    RK_TRY(rk_hashes_group(hashes, total, original, &n_duplicates));
    for (size_t i = before->count; i < total; i++)
        if (original[i] != i)
            rk_fault_note(&info->faults[original[i] < before->count ? RK_FAULT_OVERLAP : RK_FAULT_DUPLICATES],
                          own->rows[i - before->count]);
    return RK_OK;
}

typedef struct {
    rk_arena arena;
    rk_pool *pool;
    rk_usable before;
} inspection;

static rk_status inspect_view(inspection *job, rk_traces *view, const rk_options *options,
                              rk_part_info *info) {
    inspect_metadata(view, info);
    RK_TRY(rk_inspect_labels(view, options, &job->arena, info));
    view->flaws = NULL; /* the samples of those traces are checked too */
    rk_usable usable;
    RK_TRY(rk_inspect_samples(view, options, job->pool, &job->arena, info, &usable));
    RK_TRY(find_repeats(&job->before, &usable, &job->arena, info));
    job->before = usable;
    return RK_OK;
}

rk_status rk_inspect(const rk_traces *traces, const rk_traces *attack, const rk_options *options,
                     rk_info **info) {
    rk_info *made = malloc(sizeof *made);
    if (!made)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    *made = (rk_info){traces->format, traces->n_files, attack ? 2 : 1};
    inspection job = {0};
    rk_status status = rk_pool_create(rk_options_size(options, "threads"), &job.pool);
    for (size_t p = 0; status == RK_OK && p < made->n_parts; p++) {
        rk_traces *view = NULL;
        status = rk_traces_choose(p ? attack : traces, options, RK_SELECT_ALL, &view);
        if (status == RK_OK)
            status = inspect_view(&job, view, options, &made->parts[p]);
        rk_traces_free(view);
    }
    rk_pool_free(job.pool);
    rk_arena_free(&job.arena);
    if (status == RK_OK)
        *info = made;
    else
        free(made);
    return status;
}

void rk_info_free(rk_info *info) { free(info); }
