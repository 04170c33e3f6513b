#include "report/marks.h"
#include "attack/quantile.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>

/* The first seven are Okabe and Ito's; the rest are from Paul Tol's schemes. */
static const char *const palette[RK_N_COLOURS] = {
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255",
    "#999933", "#332288", "#44aa99", "#aa4499", "#117733", "#cc6677", "#6699cc", "#997700"};

typedef struct {
    const rk_series *series;
    const char *colour;
    const rk_scale *x, *y;
    FILE *stream;
} pen;

const char *rk_series_colour(const rk_series *series, size_t place) {
    if (series->colour < 0)
        return "#8a8f98";
    return palette[(series->colour ? (size_t)series->colour - 1 : place) % RK_N_COLOURS];
}

static double x_of(const rk_series *series, size_t i) {
    return series->style == RK_PLOT_BOX ? series->x_first
           : series->x                  ? series->x[i]
                                        : series->x_first + (double)i;
}

static double y_of(const rk_series *series, size_t i) {
    return series->y ? series->y[i] : series->y_floats ? series->y_floats[i] : NAN;
}

void rk_series_measure(const rk_series *series, rk_scale *x, rk_scale *y) {
    for (size_t i = 0; series->style != RK_PLOT_REGIONS && i < series->n_points; i++) {
        if (series->style != RK_PLOT_LEVEL)
            rk_scale_include(x, x_of(series, i));
        rk_scale_include(y, y_of(series, i));
        if (series->low && series->high) {
            rk_scale_include(y, series->low[i]);
            rk_scale_include(y, series->high[i]);
        }
    }
}

static bool has_point(const pen *with, size_t i) {
    return rk_scale_shows(with->x, x_of(with->series, i)) && rk_scale_shows(with->y, y_of(with->series, i));
}

static bool has_band(const pen *with, size_t i) {
    const rk_series *series = with->series;
    return series->low && series->high && series->low[i] <= series->high[i] &&
           rk_scale_shows(with->x, x_of(series, i));
}

static double x_pixel(const pen *with, size_t i) { return rk_scale_pixel(with->x, x_of(with->series, i)); }

/* The end of the run of points from `first` that share a pixel column. */
static size_t column_end(const pen *with, size_t first) {
    double column = floor(x_pixel(with, first));
    size_t end = first + 1;
    while (end < with->series->n_points && has_point(with, end) && floor(x_pixel(with, end)) == column)
        end++;
    return end;
}

static void trace(const pen *with, char command, size_t i, double value) {
    rk_print(with->stream, "%c%.1f %.1f", command, x_pixel(with, i), rk_scale_pixel(with->y, value));
}

static const char *dashes_of(rk_plot_style style) {
    return style == RK_PLOT_DASHED ? "6 4" : style == RK_PLOT_LEVEL ? "2 3" : "none";
}

static void end_stroke(FILE *stream, const char *colour, rk_plot_style style, double width) {
    rk_print(stream, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-dasharray=\"%s\"/>\n", colour,
             width, dashes_of(style));
}

static void draw_line(const pen *with) {
    const rk_series *series = with->series;
    fputs("<path d=\"", with->stream);
    for (size_t first = 0, end = 1; first < series->n_points; first = end++) {
        if (!has_point(with, first))
            continue;
        size_t lowest = first, highest = first;
        end = column_end(with, first);
        for (size_t i = first + 1; i < end; i++) {
            lowest = y_of(series, i) < y_of(series, lowest) ? i : lowest;
            highest = y_of(series, i) > y_of(series, highest) ? i : highest;
        }
        size_t earlier = rk_min(lowest, highest), later = rk_max(lowest, highest);
        trace(with, first && has_point(with, first - 1) ? 'L' : 'M', earlier, y_of(series, earlier));
        if (later != earlier)
            trace(with, 'L', later, y_of(series, later));
    }
    end_stroke(with->stream, with->colour, series->style, series->n_points > 500 ? 1.1 : 1.6);
}

static void draw_band(const pen *with) {
    for (size_t first = 0, stop = 0; first < with->series->n_points; first = ++stop) {
        while (stop < with->series->n_points && has_band(with, stop))
            stop++;
        if (stop == first)
            continue;
        rk_print(with->stream, "<path fill=\"%s\" fill-opacity=\".18\" d=\"", with->colour);
        for (size_t i = first; i < stop; i++)
            trace(with, i == first ? 'M' : 'L', i, with->series->high[i]);
        for (size_t i = stop; i-- > first;)
            trace(with, 'L', i, with->series->low[i]);
        fputs("\"/>\n", with->stream);
    }
}

static void draw_dot(FILE *stream, const char *colour, double x, double y, double radius) {
    rk_print(stream, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"%s\"/>\n", x, y, radius, colour);
}

static void draw_dots(const pen *with) {
    const rk_series *series = with->series;
    for (size_t i = 0; i < series->n_points; i++) {
        if (series->style == RK_PLOT_DOTS && has_band(with, i)) {
            fputs("<path d=\"", with->stream);
            trace(with, 'M', i, series->low[i]);
            trace(with, 'L', i, series->high[i]);
            end_stroke(with->stream, with->colour, RK_PLOT_LINE, 1.2);
        }
        if (has_point(with, i))
            draw_dot(with->stream, with->colour, x_pixel(with, i), rk_scale_pixel(with->y, y_of(series, i)),
                     3);
    }
}

static void draw_area(FILE *stream, const char *colour, double x, double y, double width, double height) {
    rk_print(stream, "<path d=\"M%.1f %.1fh%.1fv%.1fh%.1fz\" fill=\"%s\" fill-opacity=\".18\"/>\n", x, y,
             width, height, -width, colour);
}

/* `pixels` are those of the values, sorted. */
static void draw_sorted_box(const pen *with, const double *pixels, size_t count) {
    double x = x_pixel(with, 0), span = fabs(with->x->to - with->x->from);
    double half = fmin(0.3 * span / (double)rk_max(with->x->axis->n_names, 1), 18);
    double top = rk_quantile(pixels, count, 0.25), bottom = rk_quantile(pixels, count, 0.75);
    draw_area(with->stream, with->colour, x - half, top, 2 * half, bottom - top);
    rk_print(with->stream, "<path d=\"M%.1f %.1fV%.1fM%.1f %.1fV%.1fM%.1f %.1fh%.1fV%.1fh%.1fz", x, pixels[0],
             top, x, bottom, pixels[count - 1], x - half, top, 2 * half, bottom, -2 * half);
    end_stroke(with->stream, with->colour, RK_PLOT_LINE, 1);
    rk_print(with->stream, "<path d=\"M%.1f %.1fh%.1f", x - half, rk_quantile(pixels, count, 0.5), 2 * half);
    end_stroke(with->stream, with->colour, RK_PLOT_LINE, 2.4);
    /* The golden ratio spreads neighbours apart. */
    for (size_t i = 0; i < count; i += rk_ceil_div(count, 200))
        draw_dot(with->stream, with->colour, x + 1.4 * half * (fmod(0.618034 * (double)i + 0.5, 1) - 0.5),
                 pixels[i], 1.9);
}

static rk_status draw_box(const pen *with) {
    rk_arena arena = {0};
    double *pixels = RK_NEW(&arena, double, with->series->n_points);
    RK_TRY(rk_arena_check(&arena));
    size_t count = 0;
    for (size_t i = 0; i < with->series->n_points; i++)
        if (has_point(with, i))
            pixels[count++] = rk_scale_pixel(with->y, y_of(with->series, i));
    rk_sort_doubles(pixels, count);
    if (count)
        draw_sorted_box(with, pixels, count);
    rk_arena_free(&arena);
    return RK_OK;
}

static void draw_levels(const pen *with) {
    fputs("<path d=\"", with->stream);
    for (size_t i = 0; i < with->series->n_points; i++)
        if (rk_scale_shows(with->y, y_of(with->series, i)))
            rk_print(with->stream, "M%.1f %.1fH%.1f", with->x->from,
                     rk_scale_pixel(with->y, y_of(with->series, i)), with->x->to);
    end_stroke(with->stream, with->colour, RK_PLOT_LEVEL, 1.3);
}

static void draw_regions(const pen *with) {
    for (size_t i = 0; i < with->series->n_points; i++) {
        double left = rk_scale_pixel(with->x, with->series->low[i]);
        double width = fmax(rk_scale_pixel(with->x, with->series->high[i]) - left, 1.5);
        draw_area(with->stream, with->colour, left, with->y->to, width, with->y->from - with->y->to);
    }
}

rk_status rk_series_draw(const rk_series *series, const char *colour, const rk_scale *x, const rk_scale *y,
                         FILE *stream) {
    pen with = {series, colour, x, y, stream};
    if (series->style == RK_PLOT_BOX)
        return draw_box(&with);
    if (series->style == RK_PLOT_LEVEL) {
        draw_levels(&with);
    } else if (series->style == RK_PLOT_REGIONS) {
        draw_regions(&with);
    } else if (series->style != RK_PLOT_DOTS) {
        draw_band(&with);
        draw_line(&with);
    }
    bool lone_point = series->style <= RK_PLOT_DASHED && series->n_points == 1;
    if (series->style == RK_PLOT_DOTS || series->style == RK_PLOT_MARKED || lone_point)
        draw_dots(&with);
    return RK_OK;
}

void rk_series_swatch(const rk_series *series, const char *colour, double x, double y, FILE *stream) {
    rk_plot_style style = series->style;
    if (style == RK_PLOT_BOX || style == RK_PLOT_REGIONS || (series->low && style != RK_PLOT_DOTS))
        draw_area(stream, colour, x, y - 5, RK_SWATCH_WIDTH, 10);
    if (style != RK_PLOT_DOTS && style != RK_PLOT_REGIONS) {
        rk_print(stream, "<path d=\"M%.1f %.1fh%d", x, y, RK_SWATCH_WIDTH);
        end_stroke(stream, colour, style, 1.8);
    }
    if (style == RK_PLOT_DOTS || style == RK_PLOT_MARKED)
        draw_dot(stream, colour, x + RK_SWATCH_WIDTH / 2.0, y, 3);
}
