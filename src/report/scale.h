/* The axes of a plot: their ranges, their ticks and where a value falls on them. */
#ifndef RK_REPORT_SCALE_H
#define RK_REPORT_SCALE_H

#include "report/plot.h"

typedef struct {
    const rk_axis *axis;
    double min, max; /* in the data's units */
    double from, to; /* the pixels of min and max */
} rk_scale;

/* A range that holds nothing yet. */
rk_scale rk_scale_start(const rk_axis *axis, double from, double to);

/* Widens the range to hold a value, if the axis can show it. */
void rk_scale_include(rk_scale *scale, double value);

/* Settles the range, with `margin` of it free at each end that the axis leaves to the data. */
void rk_scale_finish(rk_scale *scale, double margin);

bool rk_scale_shows(const rk_scale *scale, double value);

/* A value that the axis cannot show lies far past the end that it is nearest to. */
double rk_scale_pixel(const rk_scale *scale, double value);

enum { RK_MAX_TICKS = 64 };

typedef struct {
    double pixel;
    const char *name; /* of a category; else see `number` */
    char number[32];
} rk_tick;

/* Round values about `spacing` pixels apart, or the categories. Returns their number. */
size_t rk_scale_ticks(const rk_scale *scale, double spacing, rk_tick ticks[RK_MAX_TICKS]);

#endif
