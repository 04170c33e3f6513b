/* The lines, cells and numbers of a text table. */
#ifndef RK_FORMATS_CSV_TEXT_H
#define RK_FORMATS_CSV_TEXT_H

#include "formats/blob.h"

enum { RK_MAX_COLUMNS = 10000000, RK_LONGEST_LINE = 256 << 20, RK_LONGEST_HEX = 96 };

typedef struct {
    const char *text; /* with no quotes or padding, and no terminator */
    size_t length;
} rk_cell;

/* Starts as {blob}. */
typedef struct {
    const rk_blob *blob;
    size_t offset, number; /* bytes read; the current line, from 1 */
    bool wide;             /* UTF-16 */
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

/* Goes back to before the first line. */
void rk_lines_rewind(rk_lines *lines);
void rk_lines_free(rk_lines *lines);

/* How a number was written. */
enum {
    RK_WROTE_WHOLE = 1,
    RK_WROTE_POINT = 2,
    RK_WROTE_COMMA = 4,
    RK_WROTE_FRACTION = 8 /* with a mark that cannot be one of thousands, as that of "1,234" can */
};

/* Takes a decimal point or comma. Adds to `style`. */
bool rk_cell_number(rk_cell cell, double *value, unsigned *style);

/* The number of bytes if the cell is 16 or more in hex, else 0. */
size_t rk_cell_hex(rk_cell cell, uint8_t bytes[RK_LONGEST_HEX]);

#endif
