/* One cell of a text table: a number, hex bytes or other text. */
#ifndef RK_FORMATS_CSV_CELL_H
#define RK_FORMATS_CSV_CELL_H

#include "base/error.h"

enum { RK_LONGEST_HEX = 96, RK_SHOWN_CELL = 70 };

typedef struct {
    const char *text; /* with no quotes or padding, and no terminator */
    size_t length;
} rk_cell;

/* How a number was written. */
enum {
    RK_WROTE_WHOLE = 1,
    RK_WROTE_POINT = 2,
    RK_WROTE_COMMA = 4,
    RK_WROTE_FRACTION = 8, /* with a mark that cannot be one of thousands, as that of "1,234" can */
    RK_WROTE_DOUBLE = 16   /* with digits that float32 would lose */
};

/* Takes a decimal point or comma. Adds to `style`. */
bool rk_cell_number(rk_cell cell, double *value, unsigned *style);

/* The number of bytes if the cell is 16 or more in hex, else 0. */
size_t rk_cell_hex(rk_cell cell, uint8_t bytes[RK_LONGEST_HEX]);

/* A kind is one of these, or else a number of hex bytes. */
enum { RK_COLUMN_TEXT, RK_COLUMN_NUMBER };

uint8_t rk_cell_kind(rk_cell cell);

/* Its start, for a message: what is not printable ASCII becomes '?'. */
void rk_cell_show(rk_cell cell, char shown[RK_SHOWN_CELL]);

#endif
