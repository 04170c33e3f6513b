/* The panels that a comparison's figures are made of. A row is the settings that differ only in the first
 * option. */
#ifndef RK_REPORT_COMPARE_SHEET_H
#define RK_REPORT_COMPARE_SHEET_H

#include "base/memory.h"
#include "rankle/compare.h"
#include "report/plot.h"

/* A figure being put together. Its arena is checked once, before it is drawn. */
typedef struct {
    rk_arena arena;
    const rk_comparison *data;
    size_t n_lines; /* the values of the first option */
    size_t n_panels;
    rk_panel *panels;
} rk_sheet;

/* Starts a panel, titled by the row's values from option `first_named` on, and gives its series to fill. NULL
 * if memory is out. */
rk_series *rk_sheet_panel(rk_sheet *on, const rk_setting *row, size_t first_named, rk_axis x, rk_axis y,
                          size_t n_series);

/* The setting's value of the first option, as a legend gives it. */
const char *rk_sheet_label(rk_sheet *on, const rk_setting *setting);

/* A panel with a line for each setting of the row. */
typedef rk_series (*rk_line_fn)(rk_sheet *on, const rk_setting *setting);
void rk_sheet_lines(rk_sheet *on, const rk_setting *row, rk_axis x, rk_axis y, rk_line_fn line);

/* A panel with a box for each setting of the row, of the figure at `offset` in its runs. */
void rk_sheet_boxes(rk_sheet *on, const rk_setting *row, rk_axis y, size_t offset);

/* A panel with one figure of each setting against the second option, if `row` has that option's first value.
 */
typedef rk_figure (*rk_figure_fn)(const rk_comparison *data, const rk_setting *setting);
void rk_sheet_trend(rk_sheet *on, const rk_setting *row, rk_axis y, rk_figure_fn figure);

#endif
