/* The shape of a text table: its separator, where its data starts, and what each column holds. */
#ifndef RK_FORMATS_CSV_SHAPE_H
#define RK_FORMATS_CSV_SHAPE_H

#include "formats/csv_text.h"
#include "formats/roles.h"

/* A column's kind is one of these, or else its number of hex bytes. */
enum { RK_COLUMN_TEXT, RK_COLUMN_NUMBER };

/* What a column's heading makes it: a role, or one of these. */
enum { RK_HEADING_NONE = RK_N_ROLES, RK_HEADING_COUNTER };

typedef struct {
    char separator;
    size_t first_line, n_columns;
    uint8_t *kinds, *headings; /* [n_columns] */
    rk_cell header;            /* the whole line; empty if there is none */
} rk_csv_shape;

/* Leaves `lines` on the first line of data. */
rk_status rk_csv_find_shape(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape);

/* The cells of the current line that are numbers or hex. */
size_t rk_csv_count_values(const rk_lines *lines);

#endif
