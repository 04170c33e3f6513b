#include "report/compare_figures.h"
#include "base/text.h"
#include "report/compare_sheet.h"
#include "report/folder.h"

#include <math.h>
#include <string.h>

static rk_series curve(size_t n_points, const double *x, rk_curve y) {
    return (rk_series){
        .n_points = n_points, .x = x, .x_first = 1, .y = y.value, .low = y.low, .high = y.high};
}

/* A quartile of runs that fail is drawn at the size of the attack set. */
static rk_figure nt_ge_of(const rk_comparison *data, const rk_setting *setting) {
    rk_spread spread = setting->nt_ge;
    return (rk_figure){spread.median, spread.lower,
                       isfinite(spread.lower) ? fmin(spread.upper, (double)data->n_attack) : NAN};
}

static rk_figure converged_of(const rk_comparison *data, const rk_setting *setting) {
    return (rk_figure){100.0 * (double)setting->n_converged / (double)data->n_seeds, NAN, NAN};
}

static rk_figure gap_of(const rk_comparison *data, const rk_setting *setting) {
    (void)data;
    return (rk_figure){setting->gap, NAN, NAN};
}

static void draw_traces(rk_sheet *on, const rk_setting *row) {
    rk_axis y = {"Nt_GE (attack traces)", .log = true};
    if (on->data->n_options == 1) {
        rk_sheet_boxes(on, row, y, offsetof(rk_run, nt_ge));
        return;
    }
    rk_sheet_trend(on, row, y, nt_ge_of);
    rk_sheet_trend(on, row, (rk_axis){"runs that converged (%)", .min = -4, .max = 104}, converged_of);
}

/* Here and for the ratios, an axis fitted to the data would make chance differences look large. */
static void draw_gap(rk_sheet *on, const rk_setting *row) {
    if (on->data->n_options == 1 || strcmp(on->data->options[1], "training") != 0)
        return;
    double reach = (double)on->data->n_training / 10;
    for (size_t i = 0; i < on->data->n_settings; i++)
        reach = fmax(reach, 1.1 * fabs(on->data->settings[i].gap));
    rk_sheet_trend(on, row, (rk_axis){"further training traces needed", .min = -reach, .max = reach}, gap_of);
}

static const rk_axis ATTACK_TRACES = {"attack traces", .log = true}, EPOCH = {"epoch"};
static const rk_axis ENTROPY = {"guessing entropy", true, 1, 256};

static rk_series entropy_of(rk_sheet *on, const rk_setting *setting) {
    return curve(on->data->n_counts, on->data->counts, setting->entropy);
}

static void draw_entropy(rk_sheet *on, const rk_setting *row) {
    rk_sheet_lines(on, row, ATTACK_TRACES, ENTROPY, entropy_of);
}

static rk_series success_of(rk_sheet *on, const rk_setting *setting) {
    return curve(on->data->n_counts, on->data->counts, setting->success);
}

static void draw_success(rk_sheet *on, const rk_setting *row) {
    rk_sheet_lines(on, row, ATTACK_TRACES, (rk_axis){"success rate", .max = 1}, success_of);
}

static rk_series ratios_of(rk_sheet *on, const rk_setting *setting) {
    return (rk_series){
        .style = RK_PLOT_MARKED, .n_points = RK_N_LEVELS, .x = on->data->levels, .y = setting->ratios};
}

static void draw_ratios(rk_sheet *on, const rk_setting *row) {
    rk_axis y = {rk_arena_format(&on->arena, "traces, relative to %s", row->values[0]), true, 0.5, 2};
    for (size_t i = 0; i < on->n_lines * RK_N_LEVELS; i++) {
        double ratio = row[i / RK_N_LEVELS].ratios[i % RK_N_LEVELS];
        y.min = fmin(y.min, ratio / 1.1);
        y.max = isfinite(ratio) ? fmax(y.max, ratio * 1.1) : y.max;
    }
    if (on->n_lines > 1)
        rk_sheet_lines(on, row, (rk_axis){"guessing entropy reached", .log = true}, y, ratios_of);
}

static void draw_epochs(rk_sheet *on, const rk_setting *row) {
    bool differ = false;
    for (size_t i = 0; i < on->n_lines * on->data->n_seeds; i++)
        differ |= row[i % on->n_lines].runs[i / on->n_lines].epoch != row->runs->epoch;
    if (differ)
        rk_sheet_boxes(on, row, (rk_axis){"epoch kept"}, offsetof(rk_run, epoch));
}

/* Losses differ in size far more than any of them falls. */
static rk_series loss_of(rk_sheet *on, const rk_setting *setting) {
    size_t n = setting->n_epochs;
    const rk_curve *loss = &setting->training_loss;
    double *shares = RK_NEW(&on->arena, double, 3 * n);
    if (!shares)
        return (rk_series){0};
    for (size_t i = 0; i < n; i++) {
        shares[i] = loss->value[i] / loss->value[0];
        shares[n + i] = loss->low[i] / loss->value[0];
        shares[2 * n + i] = loss->high[i] / loss->value[0];
    }
    return curve(n, NULL, (rk_curve){shares, shares + n, shares + 2 * n});
}

static rk_series validation_of(rk_sheet *on, const rk_setting *setting) {
    (void)on;
    return curve(setting->n_epochs, NULL, setting->validation_entropy);
}

static void draw_training(rk_sheet *on, const rk_setting *row) {
    const char *label = rk_arena_format(&on->arena, "validation GEEA at %zu traces", on->data->q);
    rk_sheet_lines(on, row, EPOCH, (rk_axis){"training loss, over the first epoch's"}, loss_of);
    rk_sheet_lines(on, row, EPOCH, (rk_axis){label, true, 1, 256}, validation_of);
}

static rk_series batch_gradient_of(rk_sheet *on, const rk_setting *setting) {
    rk_series series = curve(RK_N_BIAS_BATCHES, on->data->bias_batches, setting->batch_gradient);
    series.style = RK_PLOT_MARKED;
    return series;
}

static void draw_batch_bias(rk_sheet *on, const rk_setting *row) {
    if (!on->data->bias_batches)
        return;
    rk_axis x = {"batch size", .log = true};
    rk_axis y = {rk_arena_format(&on->arena, "GEEA at %zu traces (dotted: whole)", on->data->bias_q)};
    rk_series *series = rk_sheet_panel(on, row, 1, x, y, 2 * on->n_lines);
    for (size_t i = 0; series && i < on->n_lines; i++) {
        const double *values = row[i].batch_entropy.value;
        series[2 * i] = (rk_series){rk_sheet_label(on, &row[i]), RK_PLOT_MARKED,         (int)i + 1,
                                    RK_N_BIAS_BATCHES,           on->data->bias_batches, .y = values};
        series[2 * i + 1] = (rk_series){NULL, RK_PLOT_LEVEL, (int)i + 1, 1, .y = values + RK_N_BIAS_BATCHES};
    }
    rk_sheet_lines(on, row, x, (rk_axis){"relative error of the gradient"}, batch_gradient_of);
}

/* Of the first seed: the stops in the reference's training, and the model that each setting kept. */
static void draw_partitions(rk_sheet *on, const rk_setting *row) {
    const rk_run *run = row->runs;
    size_t n_stops = run->n_stops;
    double *epochs = RK_NEW(&on->arena, double, 3 * n_stops);
    if (n_stops == 0 || !epochs)
        return;
    double *counts = epochs + n_stops, *zeros = counts + n_stops;
    rk_series *bars = rk_sheet_panel(on, row, 1, EPOCH, (rk_axis){"partitions that stop there"}, 1);
    rk_series *lines = rk_sheet_panel(on, row, 1, ATTACK_TRACES, ENTROPY, n_stops + on->n_lines);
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
        lines[n_stops + i] = (rk_series){rk_sheet_label(on, &row[i]),
                                         RK_PLOT_LINE,
                                         (int)i + 1,
                                         row[i].runs->entropy ? on->data->n_counts : 0,
                                         on->data->counts,
                                         .y = row[i].runs->entropy};
}

typedef struct {
    const char *file, *title;
    void (*draw)(rk_sheet *on, const rk_setting *row); /* adds at most two panels for a row of settings */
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
    rk_sheet on = {.data = data, .n_lines = data->n_values[0]};
    on.panels = RK_NEW(&on.arena, rk_panel, 2 * data->n_settings);
    for (size_t i = 0; on.panels && i < data->n_settings; i += on.n_lines)
        kind->draw(&on, &data->settings[i]);
    size_t n_panels = on.n_panels, n_columns = kind->paired || n_panels < 5 ? rk_min(n_panels, 2) : 3;
    rk_plot plot = {kind->title, on.panels, n_panels, n_columns,
                    n_columns > 1 ? 480.0 * (double)n_columns : 0};
    *svg = NULL;
    rk_status status = rk_arena_check(&on.arena);
    if (status == RK_OK && n_panels)
        status = rk_plot_svg(&plot, svg);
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
