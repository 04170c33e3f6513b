#include "report/compare_sheet.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

rk_series *rk_sheet_panel(rk_sheet *on, const rk_setting *row, size_t first_named, rk_axis x, rk_axis y,
                          size_t n_series) {
    const char *title = NULL;
    for (size_t i = first_named; i < on->data->n_options; i++)
        title = rk_arena_format(&on->arena, "%s%s%s=%s", title ? title : "", title ? ", " : "",
                                on->data->options[i], row->values[i]);
    rk_series *series = RK_NEW(&on->arena, rk_series, n_series);
    on->panels[on->n_panels++] = (rk_panel){title, x, y, series, n_series};
    return series;
}

const char *rk_sheet_label(rk_sheet *on, const rk_setting *setting) {
    return rk_arena_format(&on->arena, "%s=%s", on->data->options[0], setting->values[0]);
}

/* A line that has no point must not be taken for one that lies under another. */
static rk_series labelled(rk_sheet *on, const rk_setting *setting, rk_series series) {
    bool shows = false;
    for (size_t i = 0; i < series.n_points; i++)
        shows |= isfinite(series.y[i]) != 0;
    series.label = rk_sheet_label(on, setting);
    if (!shows && series.label)
        series.label = rk_arena_format(&on->arena, "%s (none)", series.label);
    return series;
}

void rk_sheet_lines(rk_sheet *on, const rk_setting *row, rk_axis x, rk_axis y, rk_line_fn line) {
    rk_series *series = rk_sheet_panel(on, row, 1, x, y, on->n_lines);
    for (size_t i = 0; series && i < on->n_lines; i++) {
        series[i] = labelled(on, &row[i], line(on, &row[i]));
        if (row[i].n_failed)
            series[i].label =
                rk_arena_format(&on->arena, "%s (%zu failed)", rk_sheet_label(on, &row[i]), row[i].n_failed);
    }
}

void rk_sheet_boxes(rk_sheet *on, const rk_setting *row, rk_axis y, size_t offset) {
    size_t n_seeds = on->data->n_seeds;
    const char **names = RK_NEW(&on->arena, const char *, on->n_lines);
    double *values = RK_NEW(&on->arena, double, on->n_lines *n_seeds);
    rk_axis x = {on->data->options[0], .names = names, .n_names = on->n_lines};
    rk_series *series = rk_sheet_panel(on, row, 1, x, y, on->n_lines);
    for (size_t i = 0; names && values && series && i < on->n_lines; i++) {
        size_t count = 0;
        for (size_t seed = 0; seed < n_seeds; seed++) {
            memcpy(&values[i * n_seeds + count], (const char *)&row[i].runs[seed] + offset, sizeof(double));
            count += isfinite(values[i * n_seeds + count]) != 0;
        }
        names[i] = count == n_seeds
                       ? row[i].values[0]
                       : rk_arena_format(&on->arena, "%s (%zu of %zu)", row[i].values[0], count, n_seeds);
        series[i] = (rk_series){
            .style = RK_PLOT_BOX, .n_points = count, .x_first = (double)i, .y = values + i * n_seeds};
    }
}

/* The second option along x: to scale if its values are rising numbers of one order, else side by side. */
static rk_axis axis_across(rk_sheet *on, const rk_setting *first, double *x, bool *numeric) {
    size_t count = on->data->n_values[1];
    const char **names = RK_NEW(&on->arena, const char *, count), *option = on->data->options[1];
    const char *label = strcmp(option, "training") == 0 ? "training traces" : option;
    bool to_scale = *numeric = count > 1;
    for (size_t i = 0; names && i < count; i++) {
        char *end;
        names[i] = first[i * on->n_lines].values[1];
        x[i] = rk_strtod(names[i], &end);
        *numeric &= *end == '\0' || *end == ' ';
        to_scale &= *numeric && x[i] > (i ? x[i - 1] : 0) && x[i] <= 20 * x[0];
    }
    if (to_scale)
        return (rk_axis){label};
    for (size_t i = 0; i < count; i++)
        x[i] = (double)i;
    return (rk_axis){label, .names = names, .n_names = count};
}

/* Only numbers are joined by lines. Series stand a little aside, so that equal ones show. */
void rk_sheet_trend(rk_sheet *on, const rk_setting *row, rk_axis y, rk_figure_fn figure) {
    size_t count = on->data->n_values[1];
    double *x = RK_NEW(&on->arena, double, (1 + 4 * on->n_lines) * count);
    if (!x || (size_t)(row - on->data->settings) % (on->n_lines * count))
        return;
    bool numeric;
    rk_series *series = rk_sheet_panel(on, row, 2, axis_across(on, row, x, &numeric), y, on->n_lines);
    double step = numeric ? (x[count - 1] - x[0]) * 0.008 : 0.6 / (double)on->n_lines;
    for (size_t line = 0; series && line < on->n_lines; line++) {
        double *value = x + (1 + 4 * line) * count, *low = value + count, *high = low + count,
               *at = high + count;
        double aside = step * ((double)line - (double)(on->n_lines - 1) / 2);
        for (size_t i = 0; i < count; i++) {
            rk_figure point = figure(on->data, &row[i * on->n_lines + line]);
            at[i] = x[i] + aside;
            value[i] = point.value;
            low[i] = point.low;
            high[i] = point.high;
        }
        rk_series marked = {NULL,
                            numeric ? RK_PLOT_MARKED : RK_PLOT_DOTS,
                            .n_points = count,
                            .x = at,
                            .y = value,
                            .low = low,
                            .high = high};
        series[line] = labelled(on, &row[line], marked);
    }
}
