/* The lines of a text table, and their cells. */
#ifndef RK_FORMATS_CSV_TEXT_H
#define RK_FORMATS_CSV_TEXT_H

#include "formats/blob.h"
#include "formats/csv_cell.h"

enum { RK_MAX_COLUMNS = 10000000, RK_LONGEST_LINE = 256 << 20 };

/* Starts as {blob}. */
typedef struct {
    const rk_blob *blob;
    size_t offset, number; /* bytes read; the current line, from 1 */
    char *buffer;
    size_t capacity, start, end;
    rk_cell line; /* `text` is NULL after the last */
    bool comment; /* `line` followed a #, as the header that NumPy writes does */
    rk_cell *cells;
    size_t n_cells, cell_capacity;
} rk_lines;

/* Moves to the next line that is not empty. Any of LF, CRLF and CR ends one. */
rk_status rk_lines_next(rk_lines *lines);

/* Sets `cells`, less the empty ones at the end. A space stands for any run of blanks, and 0 for no separator.
 */
rk_status rk_lines_split(rk_lines *lines, char separator);

/* Fails with the place and text of a cell of the current line, and then `trouble`. */
rk_status rk_lines_refuse(const rk_lines *lines, size_t column, const char *trouble);

/* Goes back to before the first line. */
void rk_lines_rewind(rk_lines *lines);
void rk_lines_free(rk_lines *lines);

#endif
