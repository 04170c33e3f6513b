#include "formats/search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_TEXT = 512 };

bool rk_array_fits(const rk_array *array, rk_role role, bool by_line) {
    size_t width = by_line ? array->line_length : array->n_lines;
    if (array->element.kind == 't') {
        size_t length = rk_product(width, array->element.size) / array->element.unit;
        return role != RK_FIELD_LABELS && role != RK_FIELD_DESYNC && length >= 16 && length <= LONGEST_TEXT;
    }
    if (role == RK_ROLE_DATA)
        return width >= 16 && width <= RK_MAX_MASKS;
    return role == RK_FIELD_DESYNC ? width == 1 : rk_field_admits((rk_field)role, width);
}

static bool could_hold(const rk_array *array, rk_role role) {
    if (role == RK_ROLE_TRACES)
        return array->element.kind != 't';
    return !array->defect && (rk_array_fits(array, role, true) || rk_array_fits(array, role, false));
}

/* "key1_traces" and "trace_keys" name two roles each. The better name wins, then the role with the stricter
 * shape, provided that the array has it. Returns RK_N_ROLES if the name says nothing. */
static rk_role role_of(const rk_array *array) {
    static const rk_role order[] = {RK_FIELD_PLAINTEXT, RK_FIELD_CIPHERTEXT, RK_FIELD_KEY,   RK_FIELD_LABELS,
                                    RK_FIELD_DESYNC,    RK_ROLE_TRACES,      RK_FIELD_MASKS, RK_ROLE_DATA};
    rk_role best = RK_N_ROLES;
    int best_score = 0;
    for (size_t i = 0; i < RK_COUNT(order); i++) {
        rk_name_fit fit = rk_name_role(array->name, order[i]);
        int score = fit && could_hold(array, order[i]) ? 4 + (int)fit : fit == RK_NAME_IS;
        if (score > best_score) {
            best = order[i];
            best_score = score;
        }
    }
    return best;
}

static bool shares_group(const rk_array *array, const rk_array *traces) {
    const char *slash = traces ? strrchr(traces->name, '/') : NULL;
    if (!slash)
        return false;
    const char *end = array->name;
    for (const char *at = traces->name; end && at <= slash; at++)
        if (*at == '/')
            end = strchr(end + 1, '/');
    char own[256], other[256];
    snprintf(own, sizeof own, "%.*s", end ? (int)(end - array->name) : 0, array->name);
    snprintf(other, sizeof other, "%.*s", (int)(slash - traces->name), traces->name);
    return rk_names_are_serial(own, other); /* numbered groups are pieces of one */
}

/* 0 for an array that is no candidate. */
static int score(const rk_scope *scope, const rk_array *array, rk_role role, const char *wanted) {
    rk_part part = rk_name_part(array->name);
    if (scope->part != RK_PART_WHOLE && part != RK_PART_WHOLE && part != scope->part)
        return 0;
    int fit = wanted ? rk_name_answers(array->name, wanted) : (int)rk_name_role(array->name, role);
    if (!fit || (!wanted && role_of(array) != role))
        return 0;
    /* A pickle beside the traces is passed over: ChipWhisperer writes one for a field that it lacks. */
    if (!wanted && array->defect && role != RK_ROLE_TRACES)
        return 0;
    return fit + 4 * (part == scope->part) + 8 * shares_group(array, scope->traces) +
           16 * could_hold(array, role);
}

/* With no telling name, the traces are the only matrix that is nothing else. */
static int score_unnamed(const rk_scope *scope, const rk_array *array) {
    rk_role role = role_of(array);
    if (scope->n_arrays == 1)
        return could_hold(array, RK_ROLE_TRACES) && (role >= RK_ROLE_DATA || !could_hold(array, role));
    rk_part part = rk_name_part(array->name);
    if (array->defect || !could_hold(array, RK_ROLE_TRACES) || array->n_lines == 1 ||
        array->line_length == 1 || (scope->part != RK_PART_WHOLE && part != scope->part))
        return 0;
    return role == RK_N_ROLES ? 2 : role == RK_ROLE_DATA;
}

static void keep_best(rk_pieces *pieces, int *best, const rk_array *array, int points) {
    if (points > *best) {
        *best = points;
        pieces->count = 0;
    }
    if (points && points == *best)
        pieces->arrays[pieces->count++] = array;
}

static int by_name(const void *one, const void *other) {
    return strverscmp((*(const rk_array *const *)one)->name, (*(const rk_array *const *)other)->name);
}

void rk_arrays_describe(const rk_array *const *arrays, size_t count, char *text, size_t size) {
    size_t used = (size_t)snprintf(text, size, "%s", count ? "" : "nothing");
    for (size_t i = 0; i < count && used < size; i++) {
        const rk_array *array = arrays[i];
        size_t shape[2] = {array->n_lines, array->line_length};
        used += (size_t)snprintf(text + used, size - used, "%s%s (%zu x %zu)", i ? ", " : "", array->name,
                                 shape[array->column_major], shape[!array->column_major]);
    }
    if (used >= size)
        memcpy(text + size - 4, "...", 4);
}

static rk_status refuse(const rk_scope *scope, rk_role role, const char *trouble,
                        const rk_array *const *arrays, size_t count) {
    char found[400];
    rk_arrays_describe(arrays, count, found, sizeof found);
    return RK_FAIL(RK_ERROR_DATA, "%s: %s for the %s: found %s; choose with --field %s=NAME", scope->name,
                   trouble, rk_role_name(role), found, rk_role_name(role));
}

static void mention_unreadable(const rk_scope *scope, rk_role role) {
    for (size_t i = 0; i < scope->n_arrays; i++) {
        const rk_array *array = scope->arrays[i];
        if (array->defect && rk_name_role(array->name, role) == RK_NAME_IS)
            rk_progress_notice(scope->catalog->options, "%s: passing over %s, which %s", array->file,
                               array->name, array->defect);
    }
}

rk_status rk_search(const rk_scope *scope, rk_role role, rk_pieces *pieces) {
    char text[256];
    const char *wanted;
    RK_TRY(rk_role_setting(scope->catalog->options, role, text, &wanted));
    wanted = wanted && *wanted == '@' && scope->catalog->placed ? NULL : wanted;
    *pieces =
        (rk_pieces){RK_NEW(&scope->catalog->arena, const rk_array *, scope->n_arrays), 0, wanted != NULL};
    RK_TRY(rk_arena_check(&scope->catalog->arena));
    if (wanted && role != RK_ROLE_TRACES && (*wanted == '@' || strcasecmp(wanted, "none") == 0))
        return RK_OK;
    int best = 0;
    for (size_t i = 0; i < scope->n_arrays; i++)
        keep_best(pieces, &best, scope->arrays[i], score(scope, scope->arrays[i], role, wanted));
    bool unnamed = !best && !wanted && role == RK_ROLE_TRACES;
    for (size_t i = 0; unnamed && i < scope->n_arrays; i++)
        keep_best(pieces, &best, scope->arrays[i], score_unnamed(scope, scope->arrays[i]));
    if (!best && (wanted || role == RK_ROLE_TRACES))
        return refuse(scope, role, wanted ? "no array has the name given" : "no array fits",
                      (const rk_array *const *)scope->arrays, scope->n_arrays);
    if (!best && role <= RK_FIELD_KEY)
        mention_unreadable(scope, role);
    qsort((void *)pieces->arrays, pieces->count, sizeof(rk_array *), by_name);
    for (size_t i = 1; i < pieces->count; i++)
        if (unnamed || !rk_names_are_serial(pieces->arrays[0]->name, pieces->arrays[i]->name))
            return refuse(scope, role, "several arrays fit", pieces->arrays, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->arrays[i]->defect)
            return RK_FAIL(RK_ERROR_DATA, "%s: the array %s %s", pieces->arrays[i]->file,
                           pieces->arrays[i]->name, pieces->arrays[i]->defect);
    return RK_OK;
}

bool rk_search_has_part(const rk_scope *scope, rk_part part) {
    rk_scope narrow = *scope;
    narrow.part = part;
    char text[256];
    const char *wanted;
    if (rk_role_setting(scope->catalog->options, RK_ROLE_TRACES, text, &wanted) != RK_OK)
        return false;
    for (size_t i = 0; i < scope->n_arrays; i++)
        if (rk_name_part(scope->arrays[i]->name) == part &&
            score(&narrow, scope->arrays[i], RK_ROLE_TRACES, wanted))
            return true;
    return false;
}
