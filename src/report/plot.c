#include "base/memory.h"
#include "report/marks.h"
#include "report/page.h"

#include <math.h>
#include <string.h>

/* In pixels. */
enum {
    DEFAULT_WIDTH = 760,
    DEFAULT_HEIGHT = 220,
    LINE = 18,
    RIGHT = 22,
    LEGEND_GAP = 16,
    SLANTED_MOST = 150
};

static const char *const bold = "font-weight=\"600\"", *const centred = "text-anchor=\"middle\"";

typedef struct {
    const rk_plot *plot;
    size_t n_columns;
    double width, cell_width, panel_height;
    double left; /* from a cell's edge to its plotting area */
    FILE *stream;
} layout;

/* An estimate, as the font is the viewer's. */
static double text_width(const char *text) { return 6.7 * (double)strlen(text); }

static void write_text(FILE *stream, double x, double y, const char *attributes, const char *text) {
    if (!text)
        return;
    rk_print(stream, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    rk_write_escaped(stream, text);
    fputs("</text>\n", stream);
}

static void write_turned(FILE *stream, double x, double y, int degrees, const char *anchor,
                         const char *text) {
    char attributes[128];
    rk_format(attributes, sizeof attributes,
              "text-anchor=\"%s\" transform=\"translate(%.1f %.1f)rotate(%d)\"", anchor, x, y, degrees);
    write_text(stream, 0, 0, attributes, text);
}

static const char *label_of(const rk_tick *tick) { return tick->name ? tick->name : tick->number; }

static double widest_label(const rk_tick *ticks, size_t n_ticks) {
    double widest = 0;
    for (size_t i = 0; i < n_ticks; i++)
        widest = fmax(widest, text_width(label_of(&ticks[i])));
    return widest;
}

/* The scales of a panel, in pixels from its plotting area's top left corner. */
static void fit_scales(const layout *page, const rk_panel *panel, rk_scale *x, rk_scale *y) {
    const rk_plot *plot = page->plot;
    *x = rk_scale_start(&panel->x, 0, page->cell_width - page->left - RIGHT);
    *y = rk_scale_start(&panel->y, page->panel_height, 0);
    rk_scale unused = *y;
    bool has_dots = false;
    for (const rk_panel *other = plot->panels; other < plot->panels + plot->n_panels; other++) {
        for (size_t i = 0; (other == panel || plot->share_x) && i < other->n_series; i++) {
            rk_plot_style style = other->series[i].style;
            has_dots |= style == RK_PLOT_DOTS || style == RK_PLOT_MARKED || style == RK_PLOT_BOX;
            rk_series_measure(&other->series[i], x, other == panel ? y : &unused);
        }
    }
    rk_scale_finish(x, has_dots ? 0.05 : 0);
    rk_scale_finish(y, 0.05);
}

/* One margin for all panels, so that stacked ones line up. */
static double find_left(const layout *page) {
    double widest = 0;
    rk_tick ticks[RK_MAX_TICKS];
    for (size_t i = 0; i < page->plot->n_panels; i++) {
        rk_scale x, y;
        fit_scales(page, &page->plot->panels[i], &x, &y);
        widest = fmax(widest, widest_label(ticks, rk_scale_ticks(&y, 42, ticks)));
    }
    return round(fmin(widest + 32, page->cell_width / 2));
}

/* Writes the title and the legend from `top`, unless `stream` is NULL. Returns their height. */
static double write_heading(const layout *page, const rk_panel *panel, double top, FILE *stream) {
    double x = INFINITY, y = top + (panel->title ? LINE : 0);
    if (stream)
        write_text(stream, 0, top + 13, bold, panel->title);
    if (panel->title)
        x = 1.08 * text_width(panel->title) + 1.5 * LEGEND_GAP;
    for (size_t i = 0; i < panel->n_series; i++) {
        const rk_series *series = &panel->series[i];
        if (!series->label)
            continue;
        double width = RK_SWATCH_WIDTH + 5 + text_width(series->label);
        if (x + width > page->cell_width - page->left) {
            x = 0;
            y += LINE;
        }
        if (stream) {
            rk_series_swatch(series, rk_series_colour(series, i), x, y - 9, stream);
            write_text(stream, x + RK_SWATCH_WIDTH + 5, y - 5, "", series->label);
        }
        x += width + LEGEND_GAP;
    }
    return y - top + 8;
}

/* Returns the height that the x axis takes below the plotting area. */
static double write_axes(const rk_scale *x, const rk_scale *y, double left, FILE *stream) {
    rk_tick ticks[RK_MAX_TICKS];
    size_t n_ticks = rk_scale_ticks(y, 42, ticks);
    for (size_t i = 0; i < n_ticks; i++) {
        rk_print(stream, "<path d=\"M0 %.1fH%.1f\" stroke=\"#e6e8ec\"/>\n", ticks[i].pixel, x->to);
        write_text(stream, -6, ticks[i].pixel + 4, "text-anchor=\"end\"", label_of(&ticks[i]));
    }
    write_turned(stream, 15 - left, y->from / 2, -90, "middle", y->axis->label);

    n_ticks = rk_scale_ticks(x, 80, ticks);
    double widest = widest_label(ticks, n_ticks);
    bool slanted = x->axis->n_names && widest + 4 > x->to / (double)n_ticks;
    for (size_t i = 0; i < n_ticks; i++) {
        if (!ticks[i].name)
            rk_print(stream, "<path d=\"M%.1f 0V%.1f\" stroke=\"#e6e8ec\"/>\n", ticks[i].pixel, y->from);
        if (slanted)
            write_turned(stream, ticks[i].pixel + 4, y->from + 12, -40, "end", label_of(&ticks[i]));
        else
            write_text(stream, ticks[i].pixel, y->from + 16, centred, label_of(&ticks[i]));
    }
    double height = slanted ? fmin(0.65 * widest + LINE, SLANTED_MOST) : LINE + 2;
    write_text(stream, x->to / 2, y->from + height + 14, centred, x->axis->label);
    rk_print(stream, "<rect width=\"%.1f\" height=\"%.1f\" fill=\"none\" stroke=\"#9aa0a9\"/>\n", x->to,
             y->from);
    return height + (x->axis->label ? LINE : 0) + 8;
}

/* The plotting area's corner is at (left, top). Raises `bottom` to the panel's. */
static rk_status write_panel(const layout *page, const rk_panel *panel, double left, double top,
                             double *bottom) {
    rk_scale x, y;
    FILE *stream = page->stream;
    fit_scales(page, panel, &x, &y);
    rk_print(stream, "<g transform=\"translate(%.1f %.1f)\">\n", left, top);
    write_heading(page, panel, 3 - write_heading(page, panel, 0, NULL), stream);
    *bottom = fmax(*bottom, top + page->panel_height + write_axes(&x, &y, page->left, stream));
    /* An inner <svg> clips without an id, which would have to be unique in a page. */
    rk_print(stream, "<svg y=\"-2\" width=\"%.1f\" height=\"%.1f\"><g transform=\"translate(0 2)\">\n", x.to,
             y.from + 4);
    for (size_t i = 0; i < panel->n_series; i++)
        RK_TRY(rk_series_draw(&panel->series[i], rk_series_colour(&panel->series[i], i), &x, &y, stream));
    fputs("</g></svg></g>\n", stream);
    return RK_OK;
}

static rk_status write_panels(const layout *page, double *height) {
    const rk_plot *plot = page->plot;
    write_text(page->stream, page->left, 20, "font-size=\"15\" font-weight=\"600\"", plot->title);
    *height = plot->title ? 32 : 2;
    for (size_t first = 0; first < plot->n_panels; first += page->n_columns) {
        size_t end = rk_min(first + page->n_columns, plot->n_panels);
        double top = 0;
        for (size_t i = first; i < end; i++)
            top = fmax(top, *height + write_heading(page, &plot->panels[i], 0, NULL));
        for (size_t i = first; i < end; i++)
            RK_TRY(write_panel(page, &plot->panels[i], (double)(i - first) * page->cell_width + page->left,
                               top, height));
    }
    return RK_OK;
}

/* The height is known only once the panels are drawn, so they go to memory first. */
rk_status rk_plot_write(const rk_plot *plot, FILE *stream) {
    rk_page body;
    RK_TRY(rk_page_open(&body));
    layout page = {plot, rk_max(plot->n_columns, 1), plot->width > 0 ? plot->width : DEFAULT_WIDTH,
                   .panel_height = plot->panel_height > 0 ? plot->panel_height : DEFAULT_HEIGHT,
                   .stream = body.stream};
    page.cell_width = page.width / (double)page.n_columns;
    page.left = find_left(&page);
    double height;
    char *text;
    RK_TRY(rk_page_close(&body, write_panels(&page, &height), &text));
    rk_print(stream,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%.0f\" height=\"%.0f\" "
             "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica,Arial,sans-serif\" font-size=\"12\" "
             "fill=\"#23272e\" stroke-linejoin=\"round\">\n<rect width=\"100%%\" height=\"100%%\" "
             "fill=\"#fff\"/>\n%s</svg>\n",
             page.width, height, page.width, height, text);
    rk_free(text);
    return RK_OK;
}

rk_status rk_plot_svg(const rk_plot *plot, char **svg) {
    rk_page page;
    RK_TRY(rk_page_open(&page));
    return rk_page_close(&page, rk_plot_write(plot, page.stream), svg);
}
