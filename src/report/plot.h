/* SVG plots. Describe one with designated initialisers, where zero is always a sensible default:
 *
 *   rk_series snr = {.label = "byte 2", .n_points = n, .y_floats = values, .x_first = window_start};
 *   rk_panel panel = {.x = {"sample"}, .y = {"SNR"}, .series = &snr, .n_series = 1};
 *   return rk_plot_svg(&(rk_plot){.title = "Leakage", .panels = &panel, .n_panels = 1}, svg);
 *
 * All text is escaped. Points that are not finite, or not positive on a log axis, leave a gap. Long lines
 * keep the lowest and highest point of each pixel column, so that peaks survive and files stay small. */
#ifndef RK_REPORT_PLOT_H
#define RK_REPORT_PLOT_H

#include "base/error.h"

#include <stdio.h>

typedef enum {
    RK_PLOT_LINE,    /* x must not fall */
    RK_PLOT_DASHED,  /* the same */
    RK_PLOT_MARKED,  /* a line with a dot at each point */
    RK_PLOT_DOTS,    /* dots alone, in any order */
    RK_PLOT_BOX,     /* the values of y as a box (median, quartiles, range) and a strip of dots, at x_first */
    RK_PLOT_LEVEL,   /* a dotted line across the panel at each y: a threshold */
    RK_PLOT_REGIONS, /* shading over the panel's height, from each `low` to its `high` along x */
} rk_plot_style;

/* Colours count from 1 through a palette that suits colour-blind readers, and repeat after RK_N_COLOURS. */
enum { RK_COLOUR_GREY = -1, RK_N_COLOURS = 16 };

typedef struct {
    const char *label; /* for the legend; NULL keeps it out */
    rk_plot_style style;
    int colour; /* 0 picks by the series' place in its panel */
    size_t n_points;
    const double *x; /* NULL for x_first, x_first + 1, ... */
    double x_first;
    const double *y;
    const float *y_floats;    /* read if y is NULL */
    const double *low, *high; /* a band around a line, or bars around dots; NULL for none */
} rk_series;

typedef struct {
    const char *label;
    bool log;
    double min, max;          /* both 0 to fit the data */
    const char *const *names; /* for a category axis: a name at 0, 1, ... in place of numbers */
    size_t n_names;
} rk_axis;

typedef struct {
    const char *title;
    rk_axis x, y;
    const rk_series *series; /* drawn in order */
    size_t n_series;
} rk_panel;

typedef struct {
    const char *title;
    const rk_panel *panels; /* row by row */
    size_t n_panels;
    size_t n_columns;    /* 0 for one: panels are stacked */
    double width;        /* of the whole, in pixels; 0 for 760 */
    double panel_height; /* of each plotting area; 0 for 220 */
    bool share_x;        /* all panels get one range of x */
} rk_plot;

/* An <svg> element, fit both for a file and for a place inside a page. */
rk_status rk_plot_write(const rk_plot *plot, FILE *stream);

/* The same as text, for rk_free. */
rk_status rk_plot_svg(const rk_plot *plot, char **svg);

#endif
