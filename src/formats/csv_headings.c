/* What a table's header, or --field, says of its columns. */
#include "base/text.h"
#include "formats/csv_shape.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static uint8_t heading_of(rk_cell cell, uint8_t kind) {
    static const char *const counters[] = {"index",  "idx",      "id",       "i",         "n",
                                           "no",     "no.",      "nr",       "#",         "row",
                                           "number", "trace_id", "trace id", "unnamed: 0"};
    char name[RK_SHOWN_CELL];
    rk_cell_show(cell, name);
    for (size_t i = 0; kind == RK_COLUMN_NUMBER && i < RK_COUNT(counters); i++)
        if (strcasecmp(name, counters[i]) == 0)
            return RK_HEADING_IGNORED;
    if (kind == RK_COLUMN_NUMBER && strncasecmp(name, "time", 4) == 0 && !strpbrk(name, "0123456789"))
        return RK_HEADING_IGNORED;
    rk_name_fit least = kind == RK_COLUMN_NUMBER ? RK_NAME_IS : RK_NAME_HINTS;
    for (rk_name_fit fit = RK_NAME_IS; fit >= least; fit--)
        for (rk_role role = 0; role < RK_N_FIELDS; role++)
            if (rk_name_role(name, role) == fit)
                return (uint8_t)role;
    return RK_HEADING_NONE;
}

/* What comes before a heading's number: "s" of "s12", and nothing of "-2.5e-9". */
static rk_cell stem_of(rk_cell cell) {
    size_t length = 0;
    while (length < cell.length && !strchr("+-.0123456789", cell.text[length]))
        length++;
    return (rk_cell){cell.text, length};
}

static bool share_stem(rk_cell one, rk_cell other) {
    size_t length = stem_of(one).length;
    return one.length && other.length && length == stem_of(other).length &&
           strncasecmp(one.text, other.text, length) == 0;
}

static bool is_unclaimed(const rk_column *column) {
    return column->kind == RK_COLUMN_NUMBER && column->heading == RK_HEADING_NONE;
}

/* The heading whose stem most unclaimed columns have, if over half of them have one (Boyer and Moore's vote).
 */
static rk_cell find_leader(const rk_lines *lines, const rk_csv_shape *shape) {
    rk_cell leader = {0};
    for (size_t c = 0, lead = 0; c < shape->n_columns; c++) {
        if (!is_unclaimed(&shape->columns[c]))
            continue;
        leader = lead ? leader : lines->cells[c];
        lead = !lead || share_stem(leader, lines->cells[c]) ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Beside s0, s1, s2, ... a column "sbox_out" is no sample. Taken for one, it would give the key away. */
static void ignore_strays(const rk_lines *lines, rk_csv_shape *shape) {
    rk_cell leader = find_leader(lines, shape);
    size_t n_unclaimed = 0, n_numbered = 0;
    for (size_t c = 0; c < shape->n_columns; c++) {
        rk_cell cell = lines->cells[c];
        n_unclaimed += is_unclaimed(&shape->columns[c]);
        n_numbered += is_unclaimed(&shape->columns[c]) && share_stem(leader, cell) &&
                      stem_of(cell).length < cell.length;
    }
    for (size_t c = 0; 2 * n_numbered > n_unclaimed && c < shape->n_columns; c++) {
        rk_column *column = &shape->columns[c];
        if (column->kind > RK_COLUMN_NUMBER || column->heading != RK_HEADING_NONE ||
            share_stem(leader, lines->cells[c]))
            continue;
        if (is_unclaimed(column) && lines->cells[c].length && shape->n_strays++ == 0)
            rk_cell_show(lines->cells[c], shape->first_stray);
        column->heading = RK_HEADING_IGNORED;
    }
}

/* Columns go by the numbers in their headings if all of one heading have a number and the same stem. */
static void number_columns(const rk_lines *lines, rk_csv_shape *shape) {
    rk_cell firsts[RK_N_HEADINGS] = {0};
    bool irregular[RK_N_HEADINGS] = {false};
    for (size_t c = 0; c < shape->n_columns; c++) {
        rk_column *column = &shape->columns[c];
        if (column->kind != RK_COLUMN_NUMBER)
            continue;
        rk_cell cell = lines->cells[c], *first = &firsts[column->heading];
        *first = first->text ? *first : cell;
        const char *at = cell.text + stem_of(cell).length;
        irregular[column->heading] |=
            !share_stem(*first, cell) || !rk_scan_size(&at, &column->number) || at != cell.text + cell.length;
    }
    for (size_t c = 0; c < shape->n_columns; c++)
        if (irregular[shape->columns[c].heading])
            shape->columns[c].number = c;
}

void rk_csv_read_headings(const rk_lines *lines, rk_csv_shape *shape) {
    /* A last column of notes may be empty in the first row. */
    bool whole =
        lines->n_cells == shape->n_columns || (lines->n_cells > shape->n_columns && shape->n_columns > 2);
    for (size_t c = 0; (whole || lines->n_cells > 1) && c < rk_min(lines->n_cells, shape->n_columns); c++) {
        rk_column *column = &shape->columns[c];
        uint8_t heading = whole || column->kind > RK_COLUMN_NUMBER ? heading_of(lines->cells[c], column->kind)
                                                                   : RK_HEADING_NONE;
        column->heading = heading == RK_HEADING_NONE ? column->heading : heading;
    }
    if (whole) {
        ignore_strays(lines, shape);
        number_columns(lines, shape);
    }
}

rk_status rk_csv_apply_offsets(rk_catalog *catalog, rk_csv_shape *shape) {
    for (size_t c = 0; c < shape->n_columns; c++)
        if (shape->columns[c].kind > RK_COLUMN_NUMBER)
            return RK_OK;
    for (rk_field field = 0; field < RK_N_FIELDS; field++) {
        rk_span span;
        RK_TRY(rk_field_place(catalog->options, field, &span));
        if (span.end > shape->n_columns)
            return RK_FAIL(RK_ERROR_DATA, "--field %s ends at column %zu, but %s has %zu",
                           rk_field_name(field), span.end, catalog->file, shape->n_columns);
        for (size_t c = span.start; c < span.end; c++)
            shape->columns[c] = (rk_column){RK_COLUMN_NUMBER, (uint8_t)field, c};
        catalog->placed |= span.end > 0;
    }
    return RK_OK;
}

static int by_sort_and_heading(const void *one, const void *other) {
    const rk_column *a = *(rk_column *const *)one, *b = *(rk_column *const *)other;
    int sorts[] = {a->kind == RK_COLUMN_TEXT ? 2 : a->kind > RK_COLUMN_NUMBER,
                   b->kind == RK_COLUMN_TEXT ? 2 : b->kind > RK_COLUMN_NUMBER};
    if (sorts[0] != sorts[1] || a->heading != b->heading)
        return sorts[0] != sorts[1] ? sorts[0] - sorts[1] : a->heading - b->heading;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number) : (a > b) - (a < b);
}

void rk_csv_place_columns(rk_csv_shape *shape) {
    for (size_t c = 0; c < shape->n_columns; c++) {
        shape->sorted[c] = &shape->columns[c];
        if (shape->columns[c].heading == RK_HEADING_IGNORED)
            shape->columns[c].kind = RK_COLUMN_TEXT;
    }
    qsort((void *)shape->sorted, shape->n_columns, sizeof(rk_column *), by_sort_and_heading);
    for (size_t c = 0; c < shape->n_columns; c++) {
        rk_column *column = shape->sorted[c];
        size_t *used = column->kind > RK_COLUMN_NUMBER ? &shape->n_bytes : &shape->n_numbers;
        column->place = *used;
        *used += column->kind;
    }
}
