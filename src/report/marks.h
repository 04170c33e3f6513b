/* The lines, bands, dots and boxes of a plot's series. */
#ifndef RK_REPORT_MARKS_H
#define RK_REPORT_MARKS_H

#include "report/scale.h"

/* `place` is that of the series in its panel. */
const char *rk_series_colour(const rk_series *series, size_t place);

/* Widens the scales to hold the series. */
void rk_series_measure(const rk_series *series, rk_scale *x, rk_scale *y);

rk_status rk_series_draw(const rk_series *series, const char *colour, const rk_scale *x, const rk_scale *y,
                         FILE *stream);

/* A sample of it for the legend: RK_SWATCH_WIDTH wide, from `x`, centred on `y`. */
enum { RK_SWATCH_WIDTH = 18 };
void rk_series_swatch(const rk_series *series, const char *colour, double x, double y, FILE *stream);

#endif
