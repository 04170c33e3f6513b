/* Text tables: a trace a line, perhaps beside columns of hex. Titles, headers, comments and empty rows are
 * passed over; a damaged row of data never is. */
#include "base/text.h"
#include "formats/csv_numbers.h"
#include "formats/csv_shape.h"
#include "formats/formats.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 16 };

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
    bool counts_rows; /* the first column of numbers goes 0, 1, 2, ... or 1, 2, 3, ... */
    double first_count;
    uint8_t *hex; /* [n_rows][hex_width] */
    size_t hex_width, hex_rows;
} table;

static rk_status refuse_cell(const table *job, size_t column, const char *trouble) {
    rk_cell cell = job->lines.cells[column];
    return RK_FAIL(RK_ERROR_DATA, "%s: line %zu, column %zu holds '%.*s', %s", job->lines.blob->name,
                   job->lines.number, column + 1, (int)rk_min(cell.length, 70), cell.text, trouble);
}

static rk_status parse_cells(table *job, double *values, uint8_t *hex) {
    for (size_t c = 0; c < job->shape.n_columns; c++) {
        rk_cell cell = job->lines.cells[c];
        uint8_t kind = job->shape.kinds[c], bytes[RK_LONGEST_HEX];
        if (kind == RK_COLUMN_NUMBER) {
            if (!rk_cell_number(cell, values, &job->style))
                return refuse_cell(
                    job, c, "which is not a number; write plain numbers, with no units or thousands marks");
            if ((job->style & RK_WROTE_POINT) && (job->style & RK_WROTE_COMMA))
                return refuse_cell(job, c,
                                   "so the file has both decimal points and commas; write one kind, with no "
                                   "thousands marks");
            rk_store store = rk_store_for(*values++, cell.length);
            job->store = store > job->store ? store : job->store;
        } else if (kind != RK_COLUMN_TEXT) {
            if (rk_cell_hex(cell, bytes) != kind)
                return refuse_cell(job, c, "which is not hex of the same length as the rows above");
            hex = mempcpy(hex, bytes, kind);
        } else if (cell.length && rk_csv_count_values(&(rk_lines){.cells = &cell, .n_cells = 1})) {
            return refuse_cell(
                job, c,
                "but that column has no value in the first row of data; fill it in or remove that row");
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
    uint8_t *larger = realloc(job->hex, job->hex_rows * job->hex_width + 1);
    job->hex = larger ? larger : job->hex;
    return larger ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

static rk_status add_row(table *job) {
    const rk_lines *lines = &job->lines;
    rk_cell header = job->shape.header;
    if (header.length == lines->line.length && memcmp(header.text, lines->line.text, header.length) == 0 &&
        lines->number > job->shape.first_line)
        return RK_OK;
    if (lines->comment || (lines->n_cells != job->shape.n_columns && rk_csv_count_values(lines) == 0))
        return RK_OK;
    if (lines->n_cells != job->shape.n_columns)
        return RK_FAIL(
            RK_ERROR_DATA, "%s: line %zu has %zu columns, but line %zu has %zu; all traces need one length",
            lines->blob->name, lines->number, lines->n_cells, job->shape.first_line, job->shape.n_columns);
    if (job->n_rows == job->hex_rows)
        RK_TRY(grow_hex(job));
    double *values = job->block + job->n_waiting * job->numbers->n_columns;
    RK_TRY(parse_cells(job, values, job->hex + job->n_rows * job->hex_width));
    if (job->n_rows == 0)
        job->counts_rows = (job->first_count = *values) == 0 || *values == 1;
    job->counts_rows &= *values == job->first_count + (double)job->n_rows++;
    return ++job->n_waiting == job->block_rows ? flush(job) : RK_OK;
}

/* "1,234" beside "987" is either a thousand times the larger or not. */
static rk_status check_style(const table *job) {
    bool doubtful =
        job->style & RK_WROTE_COMMA || (job->style & RK_WROTE_POINT && job->shape.separator == ';');
    if (!doubtful || job->style & RK_WROTE_FRACTION || !(job->style & RK_WROTE_WHOLE) || job->counts_rows)
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s has numbers such as 1%c234, whose mark may be for decimals or thousands; save it with decimal "
        "points, commas between cells and no thousands marks",
        job->lines.blob->name, job->style & RK_WROTE_COMMA ? ',' : '.');
}

static rk_status parse_rows(table *job) {
    size_t n_numbers = 0;
    for (size_t c = 0; c < job->shape.n_columns; c++) {
        n_numbers += job->shape.kinds[c] == RK_COLUMN_NUMBER;
        job->hex_width += job->shape.kinds[c] > RK_COLUMN_NUMBER ? job->shape.kinds[c] : 0;
    }
    job->block_rows = rk_ceil_div(BLOCK_VALUES, n_numbers + 1);
    job->block = RK_NEW(&job->scratch, double, job->block_rows *n_numbers + 1);
    job->numbers = rk_arena_copy(&job->catalog->arena, &(rk_numbers){&job->catalog->spool, n_numbers},
                                 sizeof(rk_numbers));
    RK_TRY(rk_arena_check(&job->scratch));
    RK_TRY(rk_arena_check(&job->catalog->arena));
    while (job->lines.line.text) {
        RK_TRY(rk_lines_split(&job->lines, job->shape.separator));
        RK_TRY(add_row(job));
        RK_TRY(rk_lines_next(&job->lines));
    }
    RK_TRY(flush(job));
    return check_style(job);
}

/* Neighbouring columns of one sort and heading, with any columns of text between them. */
typedef struct {
    bool hex;
    uint8_t heading;
    size_t first, count; /* among the numbers, or the hex bytes */
} group;

static size_t find_groups(const table *job, group *groups) {
    size_t n_groups = 0, used[2] = {0};
    for (size_t c = 0; c < job->shape.n_columns; c++) {
        uint8_t kind = job->shape.kinds[c], heading = job->shape.headings[c];
        bool hex = kind > RK_COLUMN_NUMBER;
        if (kind == RK_COLUMN_TEXT)
            continue;
        bool others = job->numbers->n_columns > 1 || job->hex_width;
        if (!hex && used[0] == 0 && job->counts_rows && job->n_rows >= 4 && others &&
            heading == RK_HEADING_NONE)
            heading = RK_HEADING_COUNTER;
        group *last = n_groups ? &groups[n_groups - 1] : NULL;
        if (last && last->hex == hex && last->heading == heading && last->first + last->count == used[hex])
            last->count += kind;
        else if (heading != RK_HEADING_COUNTER || !others)
            groups[n_groups++] = (group){hex, heading, used[hex], kind};
        used[hex] += kind;
    }
    return n_groups;
}

/* A file with one group is named as a .npy file is. */
static rk_status add_groups(table *job, const char *stem) {
    group *groups = RK_NEW(&job->scratch, group, job->shape.n_columns);
    uint8_t *hex = rk_arena_copy(&job->catalog->arena, job->hex, job->n_rows * job->hex_width);
    RK_TRY(rk_arena_check(&job->scratch));
    RK_TRY(rk_arena_check(&job->catalog->arena));
    size_t n_groups = find_groups(job, groups);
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
                          .pitch = job->hex_width,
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
    free(job.hex);
    rk_lines_free(&job.lines);
    rk_arena_free(&job.scratch);
    return status;
}
