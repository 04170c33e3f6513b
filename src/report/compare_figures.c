#include "report/compare_figures.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/folder.h"
#include "report/plot.h"

#include <math.h>
#include <string.h>

/* A figure being put together. Its arrays are checked once, before it is drawn. */
typedef struct {
    rk_arena arena;
    const rk_comparison *data;
    size_t n_lines; /* the values of the first option */
    rk_panel *panels;
    rk_plot plot;
} sheet;

/* Starts a panel, and gives its series to fill. NULL if memory is out. */
static rk_series *add_panel(sheet *on, const char *title, rk_axis x, rk_axis y, size_t n_series) {
    rk_series *series = RK_NEW(&on->arena, rk_series, n_series);
    on->panels[on->plot.n_panels++] = (rk_panel){title, x, y, series, n_series};
    return series;
}

/* The values of options `first` and later; NULL if there are none. */
static const char *title_of(sheet *on, const rk_setting *setting, size_t first) {
    const char *title = NULL;
    for (size_t i = first; i < on->data->n_options; i++)
        title = rk_arena_format(&on->arena, "%s%s%s=%s", title ? title : "", title ? ", " : "",
                                on->data->options[i], setting->values[i]);
    return title;
}

static const char *label_of(sheet *on, const rk_setting *setting) {
    return rk_arena_format(&on->arena, "%s=%s", on->data->options[0], setting->values[0]);
}

static rk_series curve(size_t n_points, const double *x, rk_curve y) {
    return (rk_series){
        .n_points = n_points, .x = x, .x_first = 1, .y = y.value, .low = y.low, .high = y.high};
}

typedef rk_series (*line_fn)(const rk_comparison *data, const rk_setting *setting);

static void add_lines(sheet *on, const rk_setting *row, rk_axis x, rk_axis y, line_fn line) {
    rk_series *series = add_panel(on, title_of(on, row, 1), x, y, on->n_lines);
    for (size_t i = 0; series && i < on->n_lines; i++) {
        series[i] = line(on->data, &row[i]);
        series[i].label = label_of(on, &row[i]);
    }
}

/* A box for each value of the first option, of the runs' figure at `offset`. */
static void add_boxes(sheet *on, const rk_setting *row, rk_axis y, size_t offset) {
    size_t n_seeds = on->data->n_seeds;
    const char **names = RK_NEW(&on->arena, const char *, on->n_lines);
    double *values = RK_NEW(&on->arena, double, on->n_lines *n_seeds);
    rk_axis x = {on->data->options[0], .names = names, .n_names = on->n_lines};
    rk_series *series = add_panel(on, title_of(on, row, 1), x, y, on->n_lines);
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

/* Option `across` along x: to scale if its values are rising numbers of one order, else side by side. */
static rk_axis axis_across(sheet *on, const rk_setting *first, size_t across, size_t stride, double *x) {
    size_t count = on->data->n_values[across];
    const char **names = RK_NEW(&on->arena, const char *, count);
    bool to_scale = count > 1;
    for (size_t i = 0; names && i < count; i++) {
        char *end;
        names[i] = first[i * stride].values[across];
        x[i] = rk_strtod(names[i], &end);
        to_scale &= (*end == '\0' || *end == ' ') && x[i] > (i ? x[i - 1] : 0) && x[i] <= 20 * x[0];
    }
    if (to_scale)
        return (rk_axis){on->data->options[across]};
    for (size_t i = 0; i < count; i++)
        x[i] = (double)i;
    return (rk_axis){on->data->options[across], .names = names, .n_names = count};
}

typedef rk_figure (*figure_fn)(const rk_comparison *data, const rk_setting *setting);

/* One figure of each setting against the second option. Lines stand a little aside, so that equal ones show.
 */
static void add_trend(sheet *on, const rk_setting *first, rk_axis y, figure_fn figure) {
    size_t count = on->data->n_values[1];
    double *x = RK_NEW(&on->arena, double, (1 + 4 * on->n_lines) * count);
    if (!x)
        return;
    rk_series *series =
        add_panel(on, title_of(on, first, 2), axis_across(on, first, 1, on->n_lines, x), y, on->n_lines);
    for (size_t line = 0; series && line < on->n_lines; line++) {
        double *value = x + (1 + 4 * line) * count, *low = value + count, *high = low + count,
               *at = high + count;
        double aside = (x[count - 1] - x[0]) * 0.008 * ((double)line - (double)(on->n_lines - 1) / 2);
        for (size_t i = 0; i < count; i++) {
            rk_figure point = figure(on->data, &first[i * on->n_lines + line]);
            at[i] = x[i] + aside;
            value[i] = point.value;
            low[i] = point.low;
            high[i] = point.high;
        }
        series[line] = (rk_series){label_of(on, &first[line]),
                                   RK_PLOT_MARKED,
                                   .n_points = count,
                                   .x = at,
                                   .y = value,
                                   .low = low,
                                   .high = high};
    }
}

static rk_figure nt_ge_of(const rk_comparison *data, const rk_setting *setting) {
    return (rk_figure){setting->nt_ge.median, setting->nt_ge.lower,
                       fmin(setting->nt_ge.upper, (double)data->n_attack)};
}

static rk_figure converged_of(const rk_comparison *data, const rk_setting *setting) {
    return (rk_figure){100.0 * (double)setting->n_converged / (double)data->n_seeds, NAN, NAN};
}

static rk_figure gap_of(const rk_comparison *data, const rk_setting *setting) {
    (void)data;
    return (rk_figure){setting->gap, NAN, NAN};
}

static bool starts_trend(const sheet *on, const rk_setting *row) {
    return on->data->n_options > 1 &&
           (size_t)(row - on->data->settings) % (on->n_lines * on->data->n_values[1]) == 0;
}

static void draw_traces(sheet *on, const rk_setting *row) {
    rk_axis y = {"Nt_GE (attack traces)", .log = true};
    if (on->data->n_options == 1)
        add_boxes(on, row, y, offsetof(rk_run, nt_ge));
    if (!starts_trend(on, row))
        return;
    add_trend(on, row, y, nt_ge_of);
    add_trend(on, row, (rk_axis){"runs that converged (%)", .max = 100}, converged_of);
}

static void draw_gap(sheet *on, const rk_setting *row) {
    if (starts_trend(on, row) && strcmp(on->data->options[1], "training") == 0)
        add_trend(on, row, (rk_axis){"further training traces needed"}, gap_of);
}

static const rk_axis ATTACK_TRACES = {"attack traces", .log = true}, EPOCH = {"epoch"};
static const rk_axis ENTROPY = {"guessing entropy", true, 1, 256};

static rk_series entropy_of(const rk_comparison *data, const rk_setting *setting) {
    return curve(data->n_counts, data->counts, setting->entropy);
}

static void draw_entropy(sheet *on, const rk_setting *row) {
    add_lines(on, row, ATTACK_TRACES, ENTROPY, entropy_of);
}

static rk_series success_of(const rk_comparison *data, const rk_setting *setting) {
    return curve(data->n_counts, data->counts, setting->success);
}

static void draw_success(sheet *on, const rk_setting *row) {
    add_lines(on, row, ATTACK_TRACES, (rk_axis){"success rate", .max = 1}, success_of);
}

static rk_series ratios_of(const rk_comparison *data, const rk_setting *setting) {
    return (rk_series){
        .style = RK_PLOT_MARKED, .n_points = RK_N_LEVELS, .x = data->levels, .y = setting->ratios};
}

static void draw_ratios(sheet *on, const rk_setting *row) {
    const char *label = rk_arena_format(&on->arena, "traces, relative to %s", row->values[0]);
    if (on->n_lines > 1)
        add_lines(on, row, (rk_axis){"guessing entropy reached", .log = true}, (rk_axis){label}, ratios_of);
}

static void draw_epochs(sheet *on, const rk_setting *row) {
    bool differ = false;
    for (size_t i = 0; i < on->n_lines * on->data->n_seeds; i++)
        differ |= row[i % on->n_lines].runs[i / on->n_lines].epoch != row->runs->epoch;
    if (differ)
        add_boxes(on, row, (rk_axis){"epoch kept"}, offsetof(rk_run, epoch));
}

static rk_series loss_of(const rk_comparison *data, const rk_setting *setting) {
    (void)data;
    return curve(setting->n_epochs, NULL, setting->training_loss);
}

static rk_series validation_of(const rk_comparison *data, const rk_setting *setting) {
    (void)data;
    return curve(setting->n_epochs, NULL, setting->validation_entropy);
}

static void draw_training(sheet *on, const rk_setting *row) {
    const char *label = rk_arena_format(&on->arena, "validation GEEA at %zu traces", on->data->q);
    add_lines(on, row, EPOCH, (rk_axis){"training loss", .log = strcmp(on->data->options[0], "loss") == 0},
              loss_of);
    add_lines(on, row, EPOCH, (rk_axis){label, true, 1, 256}, validation_of);
}

static rk_series batch_gradient_of(const rk_comparison *data, const rk_setting *setting) {
    rk_series series = curve(RK_N_BIAS_BATCHES, data->bias_batches, setting->batch_gradient);
    series.style = RK_PLOT_MARKED;
    return series;
}

static void draw_batch_bias(sheet *on, const rk_setting *row) {
    if (!on->data->bias_batches)
        return;
    rk_axis x = {"batch size", .log = true};
    rk_axis y = {rk_arena_format(&on->arena, "GEEA at %zu traces (dotted: whole)", on->data->bias_q)};
    rk_series *series = add_panel(on, title_of(on, row, 1), x, y, 2 * on->n_lines);
    for (size_t i = 0; series && i < on->n_lines; i++) {
        const double *values = row[i].batch_entropy.value;
        series[2 * i] = (rk_series){label_of(on, &row[i]), RK_PLOT_MARKED,         (int)i + 1,
                                    RK_N_BIAS_BATCHES,     on->data->bias_batches, .y = values};
        series[2 * i + 1] = (rk_series){NULL, RK_PLOT_LEVEL, (int)i + 1, 1, .y = values + RK_N_BIAS_BATCHES};
    }
    add_lines(on, row, x, (rk_axis){"relative error of the gradient"}, batch_gradient_of);
}

/* Of the first seed: the stops in the reference's training, and the model that each setting kept. */
static void draw_partitions(sheet *on, const rk_setting *row) {
    const rk_run *run = row->runs;
    size_t n_stops = run->n_stops;
    double *epochs = RK_NEW(&on->arena, double, 3 * n_stops);
    if (n_stops == 0 || !epochs)
        return;
    double *counts = epochs + n_stops, *zeros = counts + n_stops;
    rk_series *bars = add_panel(on, title_of(on, row, 1), EPOCH, (rk_axis){"partitions that stop there"}, 1);
    rk_series *lines = add_panel(on, NULL, ATTACK_TRACES, ENTROPY, n_stops + on->n_lines);
    if (!bars || !lines)
        return;
    *bars = (rk_series){
        .style = RK_PLOT_DOTS, .n_points = n_stops, .x = epochs, .y = counts, .low = zeros, .high = counts};
    for (size_t i = 0; i < n_stops; i++) {
        epochs[i] = (double)run->stops[i].epoch;
        counts[i] = (double)run->stops[i].n_partitions;
        lines[i] = (rk_series){i ? NULL : "those stops", RK_PLOT_LINE,     RK_COLOUR_GREY,
                               on->data->n_counts,       on->data->counts, .y = run->stops[i].entropy};
    }
    for (size_t i = 0; i < on->n_lines; i++)
        lines[n_stops + i] = (rk_series){label_of(on, &row[i]),
                                         RK_PLOT_LINE,
                                         (int)i + 1,
                                         row[i].runs->entropy ? on->data->n_counts : 0,
                                         on->data->counts,
                                         .y = row[i].runs->entropy};
}

typedef struct {
    const char *file, *title;
    void (*draw)(sheet *on, const rk_setting *row); /* adds at most two panels for a row of settings */
    bool paired;
} figure_kind;

static const figure_kind kinds[] = {
    {"traces.svg", "Attack traces needed: median and quartiles over the seeds", draw_traces, true},
    {"gap.svg", "Estimation error gap to the reference", draw_gap},
    {"entropy.svg", "Guessing entropy: median and quartiles over the seeds", draw_entropy},
    {"success.svg", "Success rate: median and quartiles over the seeds", draw_success},
    {"ratios.svg", "Traces needed for the same guessing entropy", draw_ratios},
    {"epochs.svg", "Where training stopped", draw_epochs},
    {"training.svg", "The course of training: median and quartiles over the seeds", draw_training, true},
    {"batch-bias.svg", "GEEA by batches against GEEA of the whole", draw_batch_bias, true},
    {"partitions.svg", "Stopping on empirical guessing entropy, by partition (first seed)", draw_partitions,
     true},
};

/* `svg` receives NULL if the figure does not apply. */
static rk_status draw(const rk_comparison *data, const figure_kind *kind, char **svg) {
    sheet on = {.data = data, .n_lines = data->n_values[0]};
    on.panels = RK_NEW(&on.arena, rk_panel, 2 * data->n_settings);
    for (size_t i = 0; on.panels && i < data->n_settings; i += on.n_lines)
        kind->draw(&on, &data->settings[i]);
    size_t n_panels = on.plot.n_panels, n_columns = kind->paired || n_panels < 5 ? rk_min(n_panels, 2) : 3;
    on.plot =
        (rk_plot){kind->title, on.panels, n_panels, n_columns, n_columns > 1 ? 480.0 * (double)n_columns : 0};
    *svg = NULL;
    rk_status status = rk_arena_check(&on.arena);
    if (status == RK_OK && n_panels)
        status = rk_plot_svg(&on.plot, svg);
    rk_arena_free(&on.arena);
    return status;
}

rk_status rk_comparison_svg(const rk_comparison *comparison, char **svg) {
    return draw(comparison, kinds, svg);
}

rk_status rk_comparison_save_figures(const rk_comparison *comparison, const char *folder) {
    for (const figure_kind *kind = kinds; kind < kinds + RK_COUNT(kinds); kind++) {
        char *svg;
        RK_TRY(rk_folder_text(folder, kind->file, draw(comparison, kind, &svg), &svg));
    }
    return RK_OK;
}
