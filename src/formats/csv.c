/* Text tables: a trace a line, perhaps beside columns of hex. Titles, headers, comments and empty rows are
 * passed over; a damaged row of data never is. */
#include "base/text.h"
#include "formats/csv_numbers.h"
#include "formats/csv_shape.h"
#include "formats/formats.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BLOCK_VALUES = 1 << 16, FEWEST_COUNTED = 4 };

typedef struct {
    rk_arena scratch;
    rk_catalog *catalog;
    rk_lines lines;
    rk_csv_shape shape;
    rk_numbers *numbers;
    double *block; /* rows that wait to be stored */
    size_t n_rows, n_waiting, block_rows;
    rk_store store;
    unsigned style;
    rk_column *counter; /* the first sample column, for as long as it goes 0, 1, 2, ... or 1, 2, 3, ... */
    double first_count;
    uint8_t *hex; /* [n_rows][shape.n_bytes] */
    size_t hex_rows;
} table;

static rk_store store_for(double value, unsigned style) {
    if (value >= INT16_MIN && value <= INT16_MAX && value == (int16_t)value)
        return value >= INT8_MIN && value <= INT8_MAX ? RK_STORE_INT8 : RK_STORE_INT16;
    return style & RK_WROTE_DOUBLE ? RK_STORE_FLOAT64 : RK_STORE_FLOAT32;
}

static rk_status parse_number(table *job, size_t c, double *value) {
    rk_cell cell = job->lines.cells[c];
    unsigned style = 0;
    if (!rk_cell_number(cell, value, &style))
        return rk_lines_refuse(&job->lines, c, "which is not a number");
    /* Row numbers are whole however the samples are written. */
    job->style |= &job->shape.columns[c] == job->counter && style == RK_WROTE_WHOLE ? 0 : style;
    if ((job->style & RK_WROTE_POINT) && (job->style & RK_WROTE_COMMA))
        return rk_lines_refuse(&job->lines, c,
                               "so the file has both decimal points and commas; write one kind");
    rk_store store = store_for(*value, style);
    job->store = store > job->store ? store : job->store;
    return RK_OK;
}

/* The first row gave a column its kind, so if it alone has text there, the fault is its own. */
static rk_status refuse_first_row(table *job, size_t c) {
    char trouble[100];
    rk_format(trouble, sizeof trouble, "which is neither a number nor hex, as that of line %zu is",
              job->lines.number);
    rk_lines_rewind(&job->lines);
    while (job->lines.number < job->shape.first_line)
        RK_TRY(rk_lines_next(&job->lines));
    RK_TRY(rk_lines_split(&job->lines, job->shape.separator));
    return rk_lines_refuse(&job->lines, c, trouble);
}

static rk_status parse_cells(table *job, double *values, uint8_t *hex) {
    for (size_t c = 0; c < rk_min(job->shape.n_columns, job->lines.n_cells); c++) {
        const rk_column *column = &job->shape.columns[c];
        uint8_t bytes[RK_LONGEST_HEX];
        if (column->kind == RK_COLUMN_NUMBER) {
            RK_TRY(parse_number(job, c, &values[column->place]));
        } else if (column->kind != RK_COLUMN_TEXT) {
            if (rk_cell_hex(job->lines.cells[c], bytes) != column->kind)
                return rk_lines_refuse(&job->lines, c,
                                       "which is not hex of the same length as the rows above");
            memcpy(hex + column->place, bytes, column->kind);
        } else if (column->heading != RK_HEADING_IGNORED &&
                   rk_cell_kind(job->lines.cells[c]) != RK_COLUMN_TEXT) {
            return refuse_first_row(job, c);
        }
    }
    return RK_OK;
}

static rk_status flush(table *job) {
    size_t n_waiting = job->n_waiting;
    job->n_waiting = 0;
    RK_TRY(rk_numbers_append(job->numbers, job->block, n_waiting, job->store));
    return rk_progress_report(job->catalog->options, "reading", (double)job->lines.offset,
                              (double)job->lines.blob->size);
}

static rk_status grow_hex(table *job) {
    job->hex_rows = 2 * job->hex_rows + 1;
    uint8_t *larger = realloc(job->hex, job->hex_rows * job->shape.n_bytes + 1);
    job->hex = larger ? larger : job->hex;
    return larger ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

/* A comment, a note, the header again, or a spreadsheet's line of totals. */
static bool is_aside(const table *job) {
    static const char *const totals[] = {"total", "sum", "mean", "average"};
    const rk_lines *lines = &job->lines;
    rk_cell header = job->shape.header;
    if (lines->number == job->shape.first_line)
        return false;
    for (size_t i = 0; lines->n_cells && i < RK_COUNT(totals); i++)
        if (lines->cells[0].length == strlen(totals[i]) &&
            strncasecmp(lines->cells[0].text, totals[i], strlen(totals[i])) == 0)
            return true;
    return lines->comment ||
           (header.length == lines->line.length &&
            memcmp(header.text, lines->line.text, header.length) == 0) ||
           (lines->n_cells != job->shape.n_columns && rk_csv_count_values(lines) == 0);
}

/* Rows may differ in the notes at their ends, but not in their values. */
static bool has_all_values(const table *job) {
    const rk_lines *lines = &job->lines;
    for (size_t c = lines->n_cells; c < job->shape.n_columns; c++)
        if (job->shape.columns[c].kind != RK_COLUMN_TEXT)
            return false;
    for (size_t c = job->shape.n_columns; c < lines->n_cells; c++)
        if (rk_cell_kind(lines->cells[c]) != RK_COLUMN_TEXT)
            return false;
    return true;
}

static rk_status add_row(table *job) {
    const rk_lines *lines = &job->lines;
    if (!has_all_values(job))
        return RK_FAIL(
            RK_ERROR_DATA, "%s: line %zu has %zu columns, but line %zu has %zu; all traces need one length",
            lines->blob->name, lines->number, lines->n_cells, job->shape.first_line, job->shape.n_columns);
    if (job->n_rows == job->hex_rows)
        RK_TRY(grow_hex(job));
    double *values = job->block + job->n_waiting * job->shape.n_numbers;
    RK_TRY(parse_cells(job, values, job->hex + job->n_rows * job->shape.n_bytes));
    if (job->counter && job->n_rows == 0)
        job->first_count = values[job->counter->place] == 1;
    if (job->counter && values[job->counter->place] != job->first_count + (double)job->n_rows)
        job->counter = NULL;
    job->n_rows++;
    return ++job->n_waiting == job->block_rows ? flush(job) : RK_OK;
}

/* "1,234" beside "987" is either a thousand times the larger or not. */
static rk_status check_style(const table *job) {
    bool doubtful =
        job->style & RK_WROTE_COMMA || (job->style & RK_WROTE_POINT && job->shape.separator == ';');
    if (!doubtful || job->style & RK_WROTE_FRACTION || !(job->style & RK_WROTE_WHOLE))
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s has numbers such as 1%c234, whose mark may be for decimals or thousands; save it with decimal "
        "points, commas between cells and no thousands marks",
        job->lines.blob->name, job->style & RK_WROTE_COMMA ? ',' : '.');
}

static rk_status parse_rows(table *job) {
    RK_TRY(rk_csv_apply_offsets(job->catalog, &job->shape));
    rk_csv_place_columns(&job->shape);
    size_t n_numbers = job->shape.n_numbers;
    for (size_t c = 0; c < n_numbers && !job->counter && n_numbers > 1; c++)
        job->counter = job->shape.sorted[c]->heading == RK_HEADING_NONE ? job->shape.sorted[c] : NULL;
    job->block_rows = rk_ceil_div(BLOCK_VALUES, n_numbers + 1);
    job->block = rk_arena_take(&job->scratch, job->block_rows, n_numbers * sizeof *job->block);
    job->numbers = rk_arena_copy(&job->catalog->arena, &(rk_numbers){&job->catalog->spool, n_numbers},
                                 sizeof(rk_numbers));
    RK_TRY(rk_arena_check(&job->scratch));
    RK_TRY(rk_arena_check(&job->catalog->arena));
    while (job->lines.line.text) {
        RK_TRY(rk_lines_split(&job->lines, job->shape.separator));
        RK_TRY(is_aside(job) ? RK_OK : add_row(job));
        RK_TRY(rk_lines_next(&job->lines));
    }
    if (job->counter && job->n_rows >= FEWEST_COUNTED)
        job->counter->heading = RK_HEADING_IGNORED;
    RK_TRY(flush(job));
    return check_style(job);
}

/* The columns of one sort and heading. */
typedef struct {
    bool hex;
    uint8_t heading;
    size_t first, count; /* among the numbers, or the hex bytes */
} group;

static size_t find_groups(const rk_csv_shape *shape, group *groups) {
    size_t n_groups = 0;
    for (size_t c = 0; c < shape->n_columns; c++) {
        const rk_column *column = shape->sorted[c];
        bool hex = column->kind > RK_COLUMN_NUMBER;
        if (column->kind == RK_COLUMN_TEXT || column->heading == RK_HEADING_IGNORED)
            continue;
        if (n_groups == 0 || groups[n_groups - 1].hex != hex ||
            groups[n_groups - 1].heading != column->heading)
            groups[n_groups++] = (group){hex, column->heading, column->place};
        groups[n_groups - 1].count += column->kind;
    }
    return n_groups;
}

/* A file with one group is named as a .npy file is. */
static rk_status add_groups(table *job, const char *stem) {
    uint8_t *hex = rk_arena_copy(&job->catalog->arena, job->hex, job->n_rows * job->shape.n_bytes);
    RK_TRY(rk_arena_check(&job->catalog->arena));
    group groups[2 * RK_N_HEADINGS];
    size_t n_groups = find_groups(&job->shape, groups);
    for (const group *at = groups; at < groups + n_groups; at++) {
        char name[NAME_MAX + 32];
        const char *role = at->heading < RK_N_ROLES ? rk_role_name(at->heading) : at->hex ? "data" : "traces";
        if (n_groups == 1 && (at->heading >= RK_N_ROLES || rk_name_is_telling(stem)))
            rk_format(name, sizeof name, "%s", stem);
        else
            rk_format(name, sizeof name, "%s/%s", stem, role);
        rk_array bytes = {name,
                          .n_lines = job->n_rows,
                          .line_length = at->count,
                          .element = {'u', 1},
                          .read = rk_array_read_memory,
                          .pitch = job->shape.n_bytes,
                          .state = at->hex ? hex + at->first : NULL};
        RK_TRY(rk_catalog_add(job->catalog,
                              at->hex ? bytes : rk_numbers_array(job->numbers, name, at->first, at->count)));
    }
    return RK_OK;
}

rk_status rk_read_csv(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    table job = {.catalog = catalog, .lines = {blob}};
    rk_status status = rk_csv_find_shape(&job.lines, &job.scratch, &job.shape);
    if (status == RK_OK)
        status = parse_rows(&job);
    if (status == RK_OK)
        status = add_groups(&job, stem);
    if (status == RK_OK && job.shape.n_strays)
        rk_progress_notice(catalog->options,
                           "%s: passing over the column '%s'%s, whose heading is no sample's", blob->name,
                           job.shape.first_stray, job.shape.n_strays > 1 ? " and others" : "");
    free(job.hex);
    rk_lines_free(&job.lines);
    rk_arena_free(&job.scratch);
    return status;
}
