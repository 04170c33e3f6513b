/* The shape of a text table: its separator, where its data starts, and what each column holds. */
#ifndef RK_FORMATS_CSV_SHAPE_H
#define RK_FORMATS_CSV_SHAPE_H

#include "formats/catalog.h"
#include "formats/csv_text.h"
#include "formats/roles.h"

/* What a column's heading makes it: a role, or one of these. */
enum { RK_HEADING_NONE = RK_N_ROLES, RK_HEADING_IGNORED, RK_N_HEADINGS };

typedef struct {
    uint8_t kind, heading;
    size_t number; /* that its heading ends in, or else its position: the order within its heading */
    size_t place;  /* among a row's numbers, or its hex bytes */
} rk_column;

typedef struct {
    char separator;
    size_t first_line, n_columns;
    rk_column *columns;
    rk_column **sorted; /* numbers, then hex; each by heading and number. Text comes last */
    size_t n_numbers, n_bytes;
    rk_cell header;  /* the whole line; empty if there is none */
    size_t n_strays; /* numeric columns that are ignored because their headings are unlike the samples' */
    char first_stray[RK_SHOWN_CELL];
} rk_csv_shape;

/* Leaves `lines` on the first line of data, and the columns still to be placed. */
rk_status rk_csv_find_shape(rk_lines *lines, rk_arena *arena, rk_csv_shape *shape);

/* Reads the current line as the header: all of it if it has a cell for each column, else its hex columns. */
void rk_csv_read_headings(const rk_lines *lines, rk_csv_shape *shape);

/* In a table with no hex, --field ROLE=@OFFSET counts columns. */
rk_status rk_csv_apply_offsets(rk_catalog *catalog, rk_csv_shape *shape);

/* Fills `sorted`, the places and the counts. */
void rk_csv_place_columns(rk_csv_shape *shape);

/* The cells of the current line that are numbers or hex. */
size_t rk_csv_count_values(const rk_lines *lines);

#endif
