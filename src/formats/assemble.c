#include "formats/assemble.h"

#include <string.h>

typedef struct {
    rk_scope scope;
    rk_pieces found[RK_N_ROLES];
    rk_traces **segments; /* a set for each piece of the traces */
    rk_arena scratch;
} assembly;

/* The roles that tell the number of traces, in order of trust. */
static const rk_role counting_roles[] = {RK_FIELD_PLAINTEXT, RK_FIELD_CIPHERTEXT, RK_ROLE_DATA,
                                         RK_FIELD_LABELS, RK_FIELD_KEY};

static bool has_texts(const assembly *job) {
    return job->found[RK_FIELD_PLAINTEXT].count || job->found[RK_FIELD_CIPHERTEXT].count;
}

/* Whether a result could depend on the role. Trouble with one that cannot is no reason to refuse a set. */
static bool matters(const assembly *job, rk_role role) {
    if (role <= RK_FIELD_KEY || job->found[role].chosen)
        return true;
    return !has_texts(job) &&
           (role == RK_ROLE_DATA || (role == RK_FIELD_LABELS && !job->found[RK_ROLE_DATA].count));
}

static rk_status find_roles(assembly *job) {
    static const rk_role order[] = {RK_FIELD_PLAINTEXT, RK_FIELD_CIPHERTEXT, RK_FIELD_KEY,   RK_ROLE_DATA,
                                    RK_FIELD_LABELS,    RK_FIELD_MASKS,      RK_FIELD_DESYNC};
    RK_TRY(rk_search(&job->scope, RK_ROLE_TRACES, &job->found[RK_ROLE_TRACES]));
    job->scope.traces = job->found[RK_ROLE_TRACES].arrays[0];
    if (job->scope.part == RK_PART_WHOLE)
        job->scope.part = rk_name_part(job->scope.traces->name);
    for (size_t i = 0; i < RK_COUNT(order); i++) {
        rk_pieces *pieces = &job->found[order[i]];
        rk_status status = rk_search(&job->scope, order[i], pieces);
        if (status != RK_OK && matters(job, order[i]))
            return status;
        if (status != RK_OK || (pieces->count && pieces->arrays[0] == job->scope.traces))
            pieces->count = 0;
    }
    return RK_OK;
}

static size_t count_traces(const rk_pieces *traces, bool in_rows) {
    size_t total = 0;
    for (size_t i = 0; i < traces->count; i++) {
        const rk_array *array = traces->arrays[i];
        total += in_rows != array->column_major ? array->n_lines : array->line_length;
    }
    return total;
}

/* A trace is a row, unless the metadata counts as many traces as there are columns. */
static rk_status find_layout(const assembly *job, bool *in_rows) {
    const rk_options *options = job->scope.catalog->options;
    *in_rows = !rk_options_is(options, "layout", "columns");
    size_t expected = 0;
    for (size_t i = 0; expected <= 1 && i < RK_COUNT(counting_roles); i++)
        expected = rk_pieces_count_rows(&job->found[counting_roles[i]], counting_roles[i]);
    const rk_pieces *traces = &job->found[RK_ROLE_TRACES];
    if (rk_options_given(options, "layout") || expected <= 1 || count_traces(traces, false) != expected)
        return RK_OK;
    *in_rows = count_traces(traces, true) == expected;
    /* Both ways are common among MATLAB's users. */
    if (*in_rows && strncmp(job->scope.traces->format, "MATLAB", 6) == 0)
        return RK_FAIL(
            RK_ERROR_DATA,
            "%s: %s is square, so a trace could be a row or a column; give --layout rows or columns",
            job->scope.name, job->scope.traces->name);
    return RK_OK;
}

/* One key for each piece of the traces. */
static rk_status spread_keys(assembly *job, size_t n_traces, rk_bytes *keys) {
    uint8_t *spread = rk_arena_take(&job->scratch, n_traces, keys->width), *at = spread;
    RK_TRY(rk_arena_check(&job->scratch));
    for (size_t s = 0; s < keys->n_rows; s++)
        for (size_t i = 0; i < job->segments[s]->n_traces; i++)
            at = mempcpy(at, keys->bytes + s * keys->width, keys->width);
    *keys = (rk_bytes){spread, n_traces, keys->width};
    return RK_OK;
}

static rk_status decode(assembly *job, rk_role role, size_t n_traces, rk_bytes *bytes) {
    *bytes = (rk_bytes){0};
    rk_status status = job->found[role].count
                           ? rk_pieces_decode(&job->found[role], role, n_traces, &job->scratch, bytes)
                           : RK_OK;
    if (status != RK_OK)
        return status == RK_ERROR_DATA && !matters(job, role) ? RK_OK : status;
    bool per_piece = bytes->n_rows > 1 && bytes->n_rows == job->found[RK_ROLE_TRACES].count;
    return role == RK_FIELD_KEY && bytes->bytes && per_piece ? spread_keys(job, n_traces, bytes) : RK_OK;
}

static void mention_unclaimed(const assembly *job) {
    for (size_t i = 0; i < job->scope.n_arrays; i++) {
        const rk_array *array = job->scope.arrays[i];
        bool fits =
            rk_array_fits(array, RK_FIELD_PLAINTEXT, true) || rk_array_fits(array, RK_FIELD_PLAINTEXT, false);
        if (fits && !array->defect && array != job->scope.traces && !rk_name_is_telling(array->name)) {
            rk_progress_notice(
                job->scope.catalog->options,
                "%s has no texts by any usual name; if %s holds them, give --field plaintext=%s",
                job->scope.name, array->name, array->name);
            return;
        }
    }
}

static rk_status add_fields(assembly *job, rk_traces *traces) {
    rk_bytes bytes;
    for (rk_field field = 0; field < RK_N_FIELDS; field++) {
        RK_TRY(decode(job, (rk_role)field, traces->n_traces, &bytes));
        if (bytes.bytes)
            RK_TRY(rk_traces_attach(traces, field, bytes));
    }
    RK_TRY(decode(job, RK_ROLE_DATA, traces->n_traces, &bytes));
    if (!bytes.bytes && !has_texts(job))
        mention_unclaimed(job);
    return job->scope.catalog->placed ? RK_OK : rk_unpack(traces, bytes, job->scope.catalog->options);
}

/* The joined set has only the fields that all of its sets have. */
static void mention_lost_fields(const rk_options *options, rk_traces *const *sets, size_t count) {
    for (rk_field field = 0; field <= RK_FIELD_KEY; field++) {
        size_t odd = 1;
        while (odd < count && sets[odd]->widths[field] == sets[0]->widths[field])
            odd++;
        if (odd < count)
            rk_progress_notice(options, "the %s has %zu bytes in %s but %zu in %s, so the set has none",
                               rk_field_name(field), sets[0]->widths[field], sets[0]->name,
                               sets[odd]->widths[field], sets[odd]->name);
    }
}

/* Takes over the sets, of which the last may be NULL after a failure. */
static rk_status join(rk_status status, const rk_scope *scope, rk_traces **sets, size_t count,
                      rk_traces **joined) {
    if (status == RK_OK && count == 1) {
        *joined = rk_traces_retain(sets[0]);
    } else if (status == RK_OK) {
        mention_lost_fields(scope->catalog->options, sets, count);
        status = rk_traces_join(scope->name, sets, count, joined);
    }
    for (size_t i = 0; i < count; i++)
        rk_traces_free(sets[i]);
    return status;
}

static rk_status build(assembly *job, rk_traces **traces) {
    bool in_rows;
    RK_TRY(find_roles(job));
    RK_TRY(find_layout(job, &in_rows));
    const rk_pieces *pieces = &job->found[RK_ROLE_TRACES];
    job->segments = RK_NEW(&job->scratch, rk_traces *, pieces->count);
    RK_TRY(rk_arena_check(&job->scratch));
    rk_status status = RK_OK;
    for (size_t i = 0; status == RK_OK && i < pieces->count; i++) {
        const rk_array *array = pieces->arrays[i];
        status = rk_array_samples(job->scope.catalog, pieces->count > 1 ? array->file : job->scope.name,
                                  array, in_rows != array->column_major, &job->segments[i]);
    }
    rk_traces *made;
    RK_TRY(join(status, &job->scope, job->segments, pieces->count, &made));
    return rk_traces_finish(made, add_fields(job, made), traces);
}

static rk_status assemble_part(rk_scope scope, rk_part part, rk_traces **traces) {
    assembly job = {scope};
    job.scope.part = part;
    rk_status status = build(&job, traces);
    rk_arena_free(&job.scratch);
    if (status == RK_OK)
        (*traces)->part = part;
    return status;
}

static bool has_parts(const rk_scope *scope) {
    return rk_search_has_part(scope, RK_PART_PROFILING) && rk_search_has_part(scope, RK_PART_ATTACK);
}

static rk_status assemble_scope(rk_scope scope, rk_part part, rk_traces **traces) {
    if (!has_parts(&scope))
        return assemble_part(scope, RK_PART_WHOLE, traces);
    if (part != RK_PART_WHOLE)
        return assemble_part(scope, part, traces);
    rk_traces *parts[2] = {NULL, NULL};
    RK_TRY(assemble_part(scope, RK_PART_PROFILING, &parts[0]));
    return join(assemble_part(scope, RK_PART_ATTACK, &parts[1]), &scope, parts, 2, traces);
}

/* The arrays of the unit that starts at `first`. */
static rk_scope unit_at(rk_catalog *catalog, size_t first) {
    rk_scope unit = {catalog, catalog->arrays[first]->file, catalog->arrays + first};
    while (first + unit.n_arrays < catalog->n_arrays &&
           unit.arrays[unit.n_arrays]->unit == unit.arrays[0]->unit)
        unit.n_arrays++;
    return unit;
}

/* 1 unless every unit has traces and more. */
static size_t count_whole_sets(rk_catalog *catalog) {
    size_t count = 0;
    for (size_t first = 0; first < catalog->n_arrays; count++) {
        rk_scope unit = unit_at(catalog, first);
        rk_pieces traces = {0};
        rk_search(&unit, RK_ROLE_TRACES, &traces); /* several candidates are a matter for later */
        if (unit.n_arrays < 2 || traces.count == 0)
            return 1;
        first += unit.n_arrays;
    }
    return rk_max(count, 1);
}

static rk_part part_of_file(const rk_scope *unit) {
    const char *slash = strrchr(unit->name, '/');
    return rk_name_part(slash ? slash + 1 : unit->name);
}

typedef enum { UNDIVIDED, WITHIN_FILES, BY_FILE_NAME } division;

/* Several files have parts if each one has, or if their names divide them, as train.h5 and test.h5 do. */
static division find_division(rk_catalog *catalog) {
    bool seen[3] = {false}, within = true;
    for (size_t first = 0; first < catalog->n_arrays;) {
        rk_scope unit = unit_at(catalog, first);
        seen[part_of_file(&unit)] = true;
        within &= has_parts(&unit);
        first += unit.n_arrays;
    }
    bool by_name = !seen[RK_PART_WHOLE] && seen[RK_PART_PROFILING] && seen[RK_PART_ATTACK];
    return within ? WITHIN_FILES : by_name ? BY_FILE_NAME : UNDIVIDED;
}

static rk_status assemble_units(const rk_scope *all, size_t n_units, rk_part part, rk_traces **traces) {
    rk_catalog *catalog = all->catalog;
    rk_traces **sets = RK_NEW(&catalog->arena, rk_traces *, n_units);
    RK_TRY(rk_arena_check(&catalog->arena));
    rk_status status = RK_OK;
    division divided = part == RK_PART_WHOLE ? UNDIVIDED : find_division(catalog);
    size_t count = 0;
    for (size_t first = 0; status == RK_OK && first < catalog->n_arrays;) {
        rk_scope unit = unit_at(catalog, first);
        first += unit.n_arrays;
        if (divided != BY_FILE_NAME || part_of_file(&unit) == part)
            status = assemble_scope(unit, divided == WITHIN_FILES ? part : RK_PART_WHOLE, &sets[count++]);
    }
    RK_TRY(join(status, all, sets, count, traces));
    (*traces)->part = divided == UNDIVIDED ? RK_PART_WHOLE : part;
    return RK_OK;
}

rk_status rk_assemble(rk_catalog *catalog, const char *name, rk_part part, rk_traces **traces) {
    size_t count = count_whole_sets(catalog);
    rk_scope all = {catalog, name, catalog->arrays, catalog->n_arrays};
    RK_TRY(count > 1 ? assemble_units(&all, count, part, traces) : assemble_scope(all, part, traces));
    (*traces)->files = catalog->files;
    (*traces)->n_files = catalog->n_files;
    return RK_OK;
}
