#include "formats/csv_shape.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_PREAMBLE = 1000 };

static uint8_t kind_of(rk_cell cell) {
    uint8_t bytes[RK_LONGEST_HEX];
    double value;
    size_t n_bytes = rk_cell_hex(cell, bytes);
    return n_bytes                                        ? (uint8_t)n_bytes
           : rk_cell_number(cell, &value, &(unsigned){0}) ? RK_COLUMN_NUMBER
                                                          : RK_COLUMN_TEXT;
}

size_t rk_csv_count_values(const rk_lines *lines) {
    size_t count = 0;
    for (size_t c = 0; c < lines->n_cells; c++)
        count += kind_of(lines->cells[c]) != RK_COLUMN_TEXT;
    return count;
}

static size_t count_words(const rk_lines *lines) {
    size_t count = 0;
    for (size_t c = 0; c < lines->n_cells; c++)
        count += lines->cells[c].length && kind_of(lines->cells[c]) == RK_COLUMN_TEXT;
    return count;
}

/* Sixteen numbers of two digits are numbers; a letter makes them hex bytes. */
static bool may_be_one_cell(rk_cell line) {
    size_t n_blanks = 0, n_letters = 0;
    for (size_t i = 1; i + 1 < line.length; i++) {
        n_blanks += line.text[i] == ' ' && line.text[i - 1] != ' ' && line.text[i + 1] != ' ';
        n_letters += line.text[i] >= 'A';
    }
    return !n_blanks || n_letters;
}

/* Splits the line by the separator that leaves the fewest cells of text; of equals, by the one that is
 * likelier to be no decimal comma. `is_data` tells whether most cells are then values. */
static rk_status split_best(rk_lines *lines, char *separator, bool *is_data) {
    static const char candidates[] = {';', '\t', '|', ',', '\0', ' '};
    double best = 0;
    *separator = ',';
    for (size_t i = 0; i < sizeof candidates; i++) {
        char tried = candidates[i];
        if (tried ? !memchr(lines->line.text, tried, lines->line.length) : !may_be_one_cell(lines->line))
            continue;
        RK_TRY(rk_lines_split(lines, tried));
        double n_values = (double)rk_csv_count_values(lines),
               share = n_values / (n_values + (double)count_words(lines));
        if (share > best && (tried != '\t' || lines->n_cells > 1)) {
            best = share;
            *separator = tried;
        }
        if (best > 0.9)
            break;
    }
    *is_data = best > 0.5;
    return rk_lines_split(lines, *separator);
}

/* 0, 1, 2, ...: the headings that pandas gives to columns with no name. */
static bool counts_up(const rk_lines *lines) {
    size_t count = 0;
    double first = 0, value;
    for (size_t c = 0; c < lines->n_cells; c++) {
        if (kind_of(lines->cells[c]) > RK_COLUMN_NUMBER)
            return false;
        if (!rk_cell_number(lines->cells[c], &value, &(unsigned){0}))
            continue;
        first = count ? first : value;
        if ((first != 0 && first != 1) || value != first + (double)count++)
            return false;
    }
    return count >= 4 || (count && lines->cells[0].length == 0 && first == 0);
}

static rk_status adopt(const rk_lines *lines, char separator, rk_arena *arena, rk_csv_shape *shape) {
    *shape = (rk_csv_shape){separator, lines->number, lines->n_cells, RK_NEW(arena, uint8_t, lines->n_cells)};
    RK_TRY(rk_arena_check(arena));
    for (size_t c = 0; c < lines->n_cells; c++)
        shape->kinds[c] = kind_of(lines->cells[c]);
    return RK_OK;
}

static bool has_shape(const rk_lines *lines, const rk_csv_shape *shape) {
    bool same = lines->n_cells == shape->n_columns;
    for (size_t c = 0; same && c < lines->n_cells; c++)
        same = kind_of(lines->cells[c]) == shape->kinds[c];
    return same;
}

/* The first line of values is the first of the data, unless it looks like a header and the next bears that
 * out. */
static rk_status find_data(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    bool numbered = false;
    for (size_t tries = 0; tries < LONGEST_PREAMBLE; tries++) {
        char separator;
        bool is_data;
        RK_TRY(rk_lines_next(lines));
        if (!lines->line.text)
            break;
        RK_TRY(split_best(lines, &separator, &is_data));
        if (!is_data || lines->comment)
            continue;
        if (shape->kinds && has_shape(lines, shape) && (!numbered || counts_up(lines)))
            return RK_OK;
        numbered = counts_up(lines);
        RK_TRY(adopt(lines, separator, arena, shape));
        if (!numbered && !count_words(lines))
            return RK_OK;
    }
    if (shape->kinds)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA,
                   "%s is text, but has no rows of numbers; a CSV file needs a trace on each line",
                   lines->blob->name);
}

static uint8_t heading_of(rk_cell cell, uint8_t kind) {
    static const char *const counters[] = {
        "index", "idx", "id",     "i",     "n",        "no",       "no.",       "nr",
        "#",     "row", "number", "trace", "trace_id", "trace id", "timestamp", "unnamed: 0"};
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)rk_min(cell.length, sizeof name), cell.text);
    for (size_t i = 0; i < RK_COUNT(counters); i++)
        if (strcasecmp(name, counters[i]) == 0)
            return RK_HEADING_COUNTER;
    rk_name_fit least = kind == RK_COLUMN_NUMBER ? RK_NAME_IS : RK_NAME_HINTS;
    for (rk_name_fit fit = RK_NAME_IS; fit >= least; fit--)
        for (rk_role role = 0; role < RK_N_FIELDS; role++)
            if (rk_name_role(name, role) == fit)
                return (uint8_t)role;
    return RK_HEADING_NONE;
}

/* The header is the last line above the data with as many cells, or with a name for just the hex columns. */
static rk_status find_header(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    shape->headings = RK_NEW(arena, uint8_t, shape->n_columns);
    RK_TRY(rk_arena_check(arena));
    memset(shape->headings, RK_HEADING_NONE, shape->n_columns);
    rk_lines_rewind(lines);
    for (;;) {
        RK_TRY(rk_lines_next(lines));
        if (!lines->line.text)
            return RK_FAIL(RK_ERROR_DATA, "%s changed while it was read", lines->blob->name);
        RK_TRY(rk_lines_split(lines, shape->separator));
        if (lines->number >= shape->first_line)
            return RK_OK;
        bool whole = lines->n_cells == shape->n_columns;
        for (size_t c = 0; (whole || lines->n_cells > 1) && c < rk_min(lines->n_cells, shape->n_columns);
             c++) {
            uint8_t heading = whole || shape->kinds[c] > RK_COLUMN_NUMBER
                                  ? heading_of(lines->cells[c], shape->kinds[c])
                                  : RK_HEADING_NONE;
            shape->headings[c] = heading == RK_HEADING_NONE ? shape->headings[c] : heading;
        }
        if (whole)
            shape->header =
                (rk_cell){rk_arena_copy(arena, lines->line.text, lines->line.length), lines->line.length};
        RK_TRY(rk_arena_check(arena));
    }
}

rk_status rk_csv_find_shape(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    *shape = (rk_csv_shape){0};
    RK_TRY(find_data(lines, arena, shape));
    return find_header(lines, arena, shape);
}
