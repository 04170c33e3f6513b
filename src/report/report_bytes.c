#include "report/report_bytes.h"
#include "base/memory.h"
#include "report/attack_plot.h"
#include "report/html.h"

#include <math.h>

static const char *const passed_cell = "td", *const failed_cell = "td class=\"failed\"";

static void write_count(FILE *stream, rk_figure count, size_t n_traces) {
    char value[RK_COUNT_SIZE], low[RK_COUNT_SIZE], high[RK_COUNT_SIZE];
    fputs("<td class=\"n\">", stream);
    if (isnan(count.value))
        fputs("–", stream);
    else if (isinf(count.value))
        rk_print(stream, "&gt; %s", rk_format_count(value, (double)n_traces));
    else if (count.value > (double)n_traces / 4)
        rk_print(stream, "≥ %s", rk_format_count(value, count.value));
    else
        rk_print(stream, "%s <small>(%s–%s)</small>", rk_format_count(value, count.value),
                 rk_format_count(low, count.low),
                 isinf(count.high) ? "∞" : rk_format_count(high, count.high));
    fputs("</td>", stream);
}

static void write_figures(FILE *stream, const rk_attack *attack) {
    rk_figure information = attack->perceived_information, rank = attack->guessing_entropy;
    rk_html_format(stream, RK_NUMBER_CELL, attack->best_guess < 0 ? "–" : "0x%02x", attack->best_guess);
    if (rank.high - rank.low >= 0.5)
        rk_print(stream, "<td class=\"n\">%g <small>(%.0f–%.0f)</small></td>", rank.value, floor(rank.low),
                 ceil(rank.high));
    else
        rk_html_number(stream, "%g", rank.value);
    write_count(stream, attack->traces_to_key, attack->n_traces);
    write_count(stream, attack->traces_to_90, attack->n_traces);
    rk_html_count(stream, attack->estimated_traces_to_key);
    if (isfinite(information.value))
        rk_print(stream, "<td class=\"n\">%.3f <small>± %.3f</small></td>", information.value,
                 information.high - information.value);
    else
        rk_html_count(stream, NAN);
}

static void start_row(FILE *stream, const rk_byte_evaluation *byte) {
    rk_print(stream, "<tr><td class=\"n\"><a href=\"#byte%zu\">%zu</a></td>", byte->byte, byte->byte);
}

void rk_report_figures(const rk_evaluation *evaluation, FILE *stream) {
    rk_html_table(stream, (const char *const[]){">Byte", "Verdict", ">Best guess", ">Rank", ">Traces to key",
                                                ">To 90% success", ">GEEA estimate", ">Bits a trace", NULL});
    for (const rk_byte_evaluation *byte = evaluation->bytes; byte < evaluation->bytes + evaluation->n_bytes;
         byte++) {
        start_row(stream, byte);
        fputs("<td>", stream);
        rk_html_verdict(stream, byte->verdict);
        fputs("</td>", stream);
        write_figures(stream, byte->attack);
        fputs("</tr>\n", stream);
    }
    rk_html_table_end(stream);
}

static void write_wrong_key(FILE *stream, const rk_byte_evaluation *byte) {
    static const char *const outcomes[] = {"profiling keys unknown", "not needed", "not run", "failed",
                                           "passed"};
    const rk_wrong_key_control *control = &byte->wrong_key;
    rk_control outcome = byte->attack->wrong_key_control;
    const char *tag =
        outcome == RK_CONTROL_FAILED || outcome == RK_CONTROL_MISSING ? failed_cell : passed_cell;
    if (control->needed && outcome >= RK_CONTROL_FAILED)
        rk_html_format(stream, tag, "%s: %.3f against %.3f and %.3f%s", outcomes[outcome],
                       control->correlation, control->best_wrong, control->tail_wrong,
                       control->order == 2 ? ", second order" : "");
    else
        rk_html_text(stream, tag, outcomes[outcome]);
}

void rk_report_controls(const rk_evaluation *evaluation, FILE *stream) {
    rk_html_table(stream, (const char *const[]){">Byte", "Significance", "Shuffle control",
                                                "Wrong-key control", "Class frequencies", NULL});
    for (const rk_byte_evaluation *byte = evaluation->bytes; byte < evaluation->bytes + evaluation->n_bytes;
         byte++) {
        const rk_attack *attack = byte->attack;
        start_row(stream, byte);
        rk_html_format(stream, attack->significant ? passed_cell : failed_cell, "%s: Z = %.1f",
                       attack->significant ? "passed" : "failed", attack->z);
        rk_html_format(stream, attack->shuffle_passed ? passed_cell : failed_cell, "%s: %zu of %zu",
                       attack->shuffle_passed ? "passed" : "failed", attack->n_shuffles_first,
                       attack->n_shuffles);
        write_wrong_key(stream, byte);
        rk_html_text(stream, "td", attack->skew_corrected ? "corrected" : "even");
        fputs("</tr>\n", stream);
    }
    rk_html_table_end(stream);
}

static rk_series profile_series(rk_arena *arena, const rk_profile *profile, int colour) {
    double *samples = RK_NEW(arena, double, profile->n_values + 1);
    for (size_t i = 0; samples && i < profile->n_values; i++)
        samples[i] = (double)(profile->first_sample + i * profile->step);
    return (rk_series){
        .colour = colour, .n_points = profile->n_values, .x = samples, .y_floats = profile->values};
}

static rk_status plot_byte(rk_arena *arena, const rk_byte_evaluation *byte, FILE *stream) {
    rk_attack_panels curves = {0};
    rk_panel panels[4] = {0};
    rk_attack_panels_fill(&byte->attack, 1, &curves);
    size_t n_panels = curves.n_panels;
    for (size_t i = 0; i < n_panels; i++)
        panels[i] = curves.panels[i];

    double *starts = RK_NEW(arena, double, 2 * byte->n_leaks + 1);
    rk_series snr = profile_series(arena, &byte->where, 1), used = profile_series(arena, &byte->used, 2);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < byte->n_leaks; i++) {
        starts[i] = (double)byte->leaks[i].start - 0.5;
        starts[byte->n_leaks + i] = (double)byte->leaks[i].end - 0.5;
    }
    const char *label = !byte->n_leaks ? NULL : byte->order == 2 ? "second order" : "first order";
    rk_series leaks = {label,         RK_PLOT_REGIONS, 3,
                       byte->n_leaks, .low = starts,   .high = starts + byte->n_leaks};
    rk_series where[] = {leaks, snr}, what[] = {leaks, used};
    what[0].label = NULL;
    rk_axis samples = {"sample", false, snr.x[0], snr.x[snr.n_points - 1]};
    panels[n_panels++] =
        (rk_panel){"Where it leaks", samples, {byte->order == 2 ? "Z of the best pair" : "SNR"}, where, 2};
    panels[n_panels++] =
        (rk_panel){"What the model used", samples, {"relative weight", false, 0, 1.05}, what, 2};
    return rk_plot_write(&(rk_plot){NULL, panels, n_panels, 2, RK_REPORT_WIDTH, 110}, stream);
}

static void write_candidate(FILE *stream, const rk_candidate *candidate) {
    fputs(candidate->weight > 0 ? "<tr class=\"chosen\">" : "<tr>", stream);
    rk_html_text(stream, "td", candidate->name);
    fputs("<td>", stream);
    rk_html_text(stream, "code", candidate->layers);
    fputs("</td>", stream);
    rk_html_text(stream, "td", candidate->loss);
    if (candidate->error) {
        rk_html_text(stream, "td colspan=\"5\"", candidate->error);
    } else {
        rk_html_count(stream, (double)candidate->n_parameters);
        rk_html_count(stream, (double)candidate->epochs);
        rk_html_count(stream, ceil(candidate->traces_to_key));
        rk_html_number(stream, "%.3f", candidate->information);
        rk_html_number(stream, "%.2f", candidate->weight > 0 ? candidate->weight : NAN);
    }
    fputs("</tr>\n", stream);
}

rk_status rk_report_byte(const rk_byte_evaluation *byte, FILE *stream) {
    rk_print(stream, "<section id=\"byte%zu\" class=\"together\">\n<h3>Byte %zu ", byte->byte, byte->byte);
    rk_html_verdict(stream, byte->verdict);
    fputs("</h3>\n<p>", stream);
    rk_html_text(stream, "span", byte->reason);
    fputc(' ', stream);
    rk_html_text(stream, "span", byte->searched);
    fputs(" The model is ", stream);
    rk_html_text(stream, "code", byte->model_file);
    fputs(".</p>\n", stream);
    rk_arena arena = {0};
    rk_status status = plot_byte(&arena, byte, stream);
    rk_arena_free(&arena);
    rk_html_table(stream, (const char *const[]){"Candidate", "Layers", "Loss", ">Parameters", ">Epochs",
                                                ">GEEA estimate", ">Bits a trace", ">Weight", NULL});
    for (size_t i = 0; i < byte->n_candidates; i++)
        write_candidate(stream, &byte->candidates[i]);
    rk_html_table_end(stream);
    fputs("</section>\n", stream);
    return status;
}
