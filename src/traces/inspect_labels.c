/* Which target the stored labels belong to, and which classes have no trace. */
#include "traces/inspect.h"
#include "traces/labels.h"

#include <string.h>

enum { N_TRIED = 2048, N_WEIGHTS = 9 };

typedef struct {
    const rk_traces *traces;
    rk_round rounds[2]; /* first and last */
} ends;

static bool can_label(const ends *set, const rk_target *target) {
    return set->rounds[target->last_round].texts && set->rounds[target->last_round].keys;
}

static uint8_t label_of(const ends *set, const rk_target *target, rk_label_kind kind, size_t trace) {
    const rk_round *round = &set->rounds[target->last_round];
    uint8_t value = rk_target_value(target, round->texts + 16 * trace, round->keys + 16 * trace, kind.byte);
    return kind.weights ? (uint8_t)__builtin_popcount(value) : value;
}

static bool is_sound(const rk_traces *traces, size_t trace) {
    return !traces->flaws || !traces->flaws[trace];
}

/* The kind that most labels have, if over half do. */
static rk_label_kind identify(const ends *set) {
    const rk_traces *traces = set->traces;
    size_t step = rk_ceil_div(traces->n_traces, N_TRIED), best = rk_ceil_div(traces->n_traces, step) / 2;
    rk_label_kind found = {0};
    for (const rk_target *target = rk_targets; target < rk_targets + RK_N_TARGETS; target++) {
        for (size_t choice = 0; can_label(set, target) && choice < 32; choice++) {
            rk_label_kind kind = {target->name, choice % 16, choice >= 16};
            size_t matches = 0;
            for (size_t i = 0; i < traces->n_traces; i += step)
                matches += label_of(set, target, kind, i) == traces->fields[RK_FIELD_LABELS][i];
            if (matches > best) {
                best = matches;
                found = kind;
            }
        }
    }
    return found;
}

static void check_labels(const ends *set, const rk_options *options, rk_part_info *info) {
    const rk_traces *traces = set->traces;
    rk_label_kind wanted = info->labels = identify(set);
    rk_label_source source =
        traces->fields[RK_FIELD_KEY] ? (rk_label_source){0} : rk_traces_label_source(traces);
    if (source.target)
        info->labels = (rk_label_kind){source.target->name, source.byte, source.weights};
    uint16_t bytes = rk_options_bytes(options, "byte");
    if (rk_options_given(options, "target") || !wanted.target)
        wanted.target = rk_options_get(options, "target");
    if (!(bytes >> wanted.byte & 1))
        wanted.byte = (size_t)__builtin_ctz(bytes);
    const rk_target *target = wanted.target ? rk_target_find(wanted.target) : NULL;
    /* With no plaintext, labels of no known kind may well be the first round's. */
    if (!can_label(set, target ? target : rk_target_find("sbox")))
        return;
    for (size_t i = 0; i < traces->n_traces; i++)
        if (is_sound(traces, i) &&
            (!target || label_of(set, target, wanted, i) != traces->fields[RK_FIELD_LABELS][i]))
            rk_fault_note(&info->faults[RK_FAULT_LABELS], traces->rows[i]);
}

/* Keeps the longest list so far. */
static void note_empty(const bool *seen, size_t n_classes, rk_label_kind kind, rk_part_info *info) {
    rk_fault empty = {0};
    for (size_t c = 0; c < n_classes; c++)
        if (!seen[c])
            rk_fault_note(&empty, c);
    if (empty.count > info->faults[RK_FAULT_EMPTY_CLASSES].count) {
        info->faults[RK_FAULT_EMPTY_CLASSES] = empty;
        info->classes = kind;
    }
}

static void check_stored_classes(const rk_traces *traces, rk_part_info *info) {
    bool seen[RK_N_VALUES] = {false};
    for (size_t i = 0; i < traces->n_traces; i++)
        seen[traces->fields[RK_FIELD_LABELS][i]] |= is_sound(traces, i);
    size_t n_classes = rk_is_zero(seen + N_WEIGHTS, RK_N_VALUES - N_WEIGHTS) ? N_WEIGHTS : RK_N_VALUES;
    note_empty(seen, n_classes, (rk_label_kind){0}, info);
}

static void check_target_classes(const ends *set, const rk_options *options, rk_part_info *info) {
    const char *name = rk_options_get(options, "target");
    const rk_target *target = rk_target_find(name ? name : set->rounds[0].texts ? "sbox" : "last-sbox-in");
    uint16_t bytes = can_label(set, target) ? rk_options_bytes(options, "byte") : 0;
    for (rk_label_kind kind = {target->name}; bytes >> kind.byte; kind.byte++) {
        if (!(bytes >> kind.byte & 1))
            continue;
        bool seen[RK_N_VALUES] = {false};
        for (size_t i = 0; i < set->traces->n_traces; i++)
            seen[label_of(set, target, kind, i)] |= is_sound(set->traces, i);
        note_empty(seen, RK_N_VALUES, kind, info);
    }
}

rk_status rk_inspect_labels(const rk_traces *traces, const rk_options *options, rk_arena *arena,
                            rk_part_info *info) {
    ends set = {traces};
    RK_TRY(rk_traces_round(traces, arena, false, &set.rounds[0]));
    RK_TRY(rk_traces_round(traces, arena, true, &set.rounds[1]));
    if (traces->fields[RK_FIELD_LABELS])
        check_labels(&set, options, info);
    /* Only profiling needs every class, and a handful of traces cannot have them. */
    bool asked = rk_options_given(options, "target") || rk_options_given(options, "byte");
    if (traces->part == RK_PART_ATTACK || (traces->n_traces < RK_N_VALUES && !asked))
        return RK_OK;
    if (traces->fields[RK_FIELD_LABELS] && !asked)
        check_stored_classes(traces, info);
    else
        check_target_classes(&set, options, info);
    return RK_OK;
}
