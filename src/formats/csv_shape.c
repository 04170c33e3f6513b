#include "formats/csv_shape.h"

#include <math.h>
#include <string.h>

enum { LONGEST_PREAMBLE = 1000 };

size_t rk_csv_count_values(const rk_lines *lines) {
    size_t count = 0;
    for (size_t c = 0; c < lines->n_cells; c++)
        count += rk_cell_kind(lines->cells[c]) != RK_COLUMN_TEXT;
    return count;
}

static size_t count_words(const rk_lines *lines) {
    size_t count = 0;
    for (size_t c = 0; c < lines->n_cells; c++)
        count += lines->cells[c].length && rk_cell_kind(lines->cells[c]) == RK_COLUMN_TEXT;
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

/* Whether the line's numbers are headings: 0, 1, 2, ... as pandas writes, or evenly spaced times after words.
 */
static bool is_axis(const rk_lines *lines) {
    size_t count = 0;
    double first = 0, step = 1, value;
    for (size_t c = 0; c < lines->n_cells; c++) {
        if (rk_cell_kind(lines->cells[c]) > RK_COLUMN_NUMBER)
            return false;
        if (!rk_cell_number(lines->cells[c], &value, &(unsigned){0}))
            continue;
        first = count == 0 ? value : first;
        step = count == 1 ? value - first : step;
        if (!(fabs(value - first - step * (double)count) <= 0.01 * step * (double)count && step > 0))
            return false;
        count++;
    }
    if (count && count_words(lines))
        return count >= 3 || (first == 0 && step == 1);
    return step == 1 && (first == 0 || first == 1) && (count >= 4 || (count && lines->cells[0].length == 0));
}

static rk_status adopt(const rk_lines *lines, char separator, rk_arena *arena, rk_csv_shape *shape) {
    size_t n = lines->n_cells;
    *shape = (rk_csv_shape){separator, lines->number, n, RK_NEW(arena, rk_column, n),
                            RK_NEW(arena, rk_column *, n)};
    RK_TRY(rk_arena_check(arena));
    for (size_t c = 0; c < n; c++)
        shape->columns[c] = (rk_column){rk_cell_kind(lines->cells[c]), RK_HEADING_NONE, c};
    return RK_OK;
}

/* The data starts at the first line of values. One that looks like headings is data only if no other follows,
 * or the next looks so too. */
static rk_status find_data(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    for (size_t tries = 0; tries < LONGEST_PREAMBLE; tries++) {
        char separator;
        bool is_data;
        RK_TRY(rk_lines_next(lines));
        if (!lines->line.text)
            break;
        RK_TRY(split_best(lines, &separator, &is_data));
        if (!is_data || lines->comment)
            continue;
        if (!is_axis(lines))
            return adopt(lines, separator, arena, shape);
        if (shape->columns)
            return RK_OK;
        RK_TRY(adopt(lines, separator, arena, shape));
    }
    if (shape->columns)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA,
                   "%s is text, but has no rows of numbers; a CSV file needs a trace on each line",
                   lines->blob->name);
}

/* Refuses the first word of the current line that follows `n_before` numbers and comes before another. */
static rk_status refuse_words(const rk_lines *lines, size_t n_before) {
    size_t n_numbers = 0, word = SIZE_MAX;
    for (size_t c = 0; c < lines->n_cells; c++) {
        uint8_t kind = rk_cell_kind(lines->cells[c]);
        if (kind == RK_COLUMN_TEXT && lines->cells[c].length && n_numbers >= n_before)
            word = rk_min(word, c);
        if (word != SIZE_MAX && (kind == RK_COLUMN_NUMBER || n_before == 0))
            return rk_lines_refuse(lines, word, "which is not a number");
        n_numbers += kind == RK_COLUMN_NUMBER;
    }
    return RK_OK;
}

/* A line above the data with as many cells is a header, unless it has the numbers of a damaged trace. */
static rk_status find_header(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    rk_lines_rewind(lines);
    for (;;) {
        RK_TRY(rk_lines_next(lines));
        if (!lines->line.text)
            return RK_FAIL(RK_ERROR_DATA, "%s changed while it was read", lines->blob->name);
        RK_TRY(rk_lines_split(lines, shape->separator));
        if (lines->number >= shape->first_line)
            return refuse_words(lines, 2);
        if (lines->n_cells == shape->n_columns) {
            if (!lines->comment && rk_csv_count_values(lines) >= 2 && !is_axis(lines))
                RK_TRY(refuse_words(lines, 0));
            shape->header =
                (rk_cell){rk_arena_copy(arena, lines->line.text, lines->line.length), lines->line.length};
            RK_TRY(rk_arena_check(arena));
        }
        rk_csv_read_headings(lines, shape);
    }
}

rk_status rk_csv_find_shape(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape) {
    *shape = (rk_csv_shape){0};
    RK_TRY(find_data(lines, arena, shape));
    return find_header(lines, arena, shape);
}
