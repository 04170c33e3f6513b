#include "rankle/report.h"
#include "report/attack_plot.h"
#include "report/html.h"
#include "report/report_bytes.h"

#include <math.h>
#include <string.h>

static const char *const aside = "p class=\"aside\"";

static const char figures_explained[] =
    "Guesses are bytes of the target's round key. Rank is the true byte's, of 256, on all attack traces. "
    "Traces to key is the count from which its mean rank stays below 2; ≥ marks a lower bound, where that "
    "is over a quarter of the attack traces. The GEEA estimate extrapolates it from a significant signal, "
    "and runs high for strong leaks. Bits a trace is the perceived information. Brackets and ± give 95% "
    "intervals. A byte that is not recovered is not thereby secure.";

static const char controls_explained[] =
    "Significance needs Z ≥ 4 (5.16 for a guess at an unknown key), which noise reaches about 3 times in "
    "100,000. The shuffle control pairs the scores with the wrong texts, and fails if the key still ranks "
    "first 3 times. The wrong-key control is needed where profiling and attack share a key: a model of the "
    "value's weight is refitted under all 256 keys, and the true key's correlation must exceed the best "
    "wrong key's, and 1.5 times the 13th best (3 times at second order). Where class frequencies depend on "
    "the key, their vote is taken off the scores.";

static void write_banner(const rk_evaluation *evaluation, FILE *stream) {
    bool recovered = strcmp(evaluation->verdict, rk_verdict_name(RK_RECOVERED)) == 0;
    bool unproven = strcmp(evaluation->verdict, rk_verdict_name(RK_UNPROVEN)) == 0;
    fputs("<h1>Side-channel evaluation of AES</h1>\n<div class=\"banner ", stream);
    rk_write_escaped(stream, evaluation->verdict);
    fputs("\">", stream);
    rk_html_text(stream, "b", recovered ? "Recovered" : unproven ? "Unproven" : "Not recovered");
    rk_html_text(stream, "p", evaluation->summary);
    fputs("</div>\n", stream);
}

/* A row of a list of facts: `code` in fixed-width type, then `text`. Either may be NULL. */
static void write_fact(FILE *stream, const char *name, const char *code, const char *text) {
    rk_html_text(stream, "dt", name);
    fputs("<dd>", stream);
    if (code)
        rk_html_text(stream, "code", code);
    fputs(code && text ? " · " : "", stream);
    rk_write_escaped(stream, text ? text : "");
    fputs("</dd>\n", stream);
}

static void write_set(FILE *stream, const char *name, const rk_data_summary *set) {
    char text[400], n_traces[RK_COUNT_SIZE], n_samples[RK_COUNT_SIZE], mends[256];
    rk_mends_describe(&set->mends, mends, sizeof mends);
    rk_format(text, sizeof text, "%s traces of %s %s samples%s%s",
              rk_format_count(n_traces, (double)set->n_traces),
              rk_format_count(n_samples, (double)set->n_samples), rk_dtype_name(set->dtype),
              *mends ? "; " : "", mends);
    write_fact(stream, name, set->name, text);
}

static void write_key_facts(const rk_whole_key *whole, size_t n_traces, FILE *stream) {
    char text[256], value[RK_COUNT_SIZE], low[RK_COUNT_SIZE], high[RK_COUNT_SIZE];
    rk_figure needed = whole->curve.traces_to_key;
    if (whole->curve.n_points && isfinite(needed.value)) {
        rk_format(text, sizeof text, "%s%s, with up to 2^%zu keys tried; 90%% of attacks need %s to %s%s",
                  needed.value > (double)n_traces / 4 ? "at least " : "",
                  rk_format_count(value, needed.value), whole->reach, rk_format_count(low, needed.low),
                  isinf(needed.high) ? "over " : "",
                  rk_format_count(high, fmin(needed.high, (double)n_traces)));
        write_fact(stream, "Traces to the key", NULL, text);
    }
    if (whole->rank.high == 0)
        rk_format(text, sizeof text, "1 on all attack traces");
    else
        rk_format(text, sizeof text, "2^%.1f on all attack traces (bounds: 2^%.1f to 2^%.1f)",
                  whole->rank.log2, whole->rank.low, whole->rank.high);
    if (!isnan(whole->rank.log2))
        write_fact(stream, "Rank of the key", NULL, text);
    write_fact(stream, "Enumeration", NULL, whole->outcome);
}

static void write_facts(const rk_evaluation *evaluation, FILE *stream) {
    fputs("<dl>\n", stream);
    if (evaluation->key)
        write_fact(stream, "Cipher key", evaluation->key, "found from the scores and confirmed by AES");
    if (evaluation->whole_key)
        write_key_facts(evaluation->whole_key, evaluation->attack.n_traces, stream);
    write_fact(stream, "Target", evaluation->target, evaluation->target_reason);
    write_set(stream, "Profiled on", &evaluation->profiling);
    write_set(stream, evaluation->held_out ? "Held out to attack" : "Attacked", &evaluation->attack);
    fputs("</dl>\n<ul>\n", stream);
    if (evaluation->used_masks)
        rk_html_text(stream, "li class=\"failed\"",
                     "Profiling used the stored masks, which an attacker may not have.");
    for (size_t i = 0; i < evaluation->n_notes; i++)
        rk_html_text(stream, "li", evaluation->notes[i]);
    fputs("</ul>\n", stream);
}

static void write_figures(const rk_evaluation *evaluation, FILE *stream) {
    fputs("<h2>Key bytes</h2>\n", stream);
    rk_report_figures(evaluation, stream);
    rk_html_text(stream, aside, figures_explained);
}

/* A single byte has its curves in its own section. */
static rk_status write_curves(const rk_evaluation *evaluation, FILE *stream) {
    const rk_whole_key *whole = evaluation->whole_key;
    const rk_attack *attacks[16];
    if (evaluation->n_bytes < 2 || !evaluation->bytes->attack->n_points)
        return RK_OK;
    for (size_t i = 0; i < evaluation->n_bytes; i++)
        attacks[i] = evaluation->bytes[i].attack;
    rk_attack_panels drawn;
    rk_key_panel key;
    rk_attack_panels_fill(attacks, evaluation->n_bytes, &drawn);
    for (size_t i = 0; i < evaluation->n_bytes; i++)
        drawn.series[0][i].label = NULL;
    if (whole) {
        rk_key_panel_fill(whole, &key);
        drawn.panels[drawn.n_panels++] = key.panel;
    }
    RK_TRY(rk_plot_write(&(rk_plot){NULL, drawn.panels, drawn.n_panels, drawn.n_panels, RK_REPORT_WIDTH, 170},
                         stream));
    rk_html_format(
        stream, aside, "A line a key byte; their intervals follow byte by byte.%s%s",
        whole ? " The whole key's band holds 90% of attacks, and enumeration reaches the dotted line." : "",
        whole && whole->subtracted ? " The bytes leak together, so each one's likely leakage is "
                                     "taken off the others; the dashed line is without that."
                                   : "");
    return RK_OK;
}

static void write_controls(const rk_evaluation *evaluation, FILE *stream) {
    fputs("<section class=\"together\">\n<h2>Controls</h2>\n", stream);
    rk_html_text(
        stream, "p",
        "Noise ranks one key byte in 256 first, so a byte is recovered only if it also passes these.");
    rk_report_controls(evaluation, stream);
    rk_html_text(stream, aside, controls_explained);
    fputs("</section>\n", stream);
}

static rk_status write_bytes(const rk_evaluation *evaluation, FILE *stream) {
    fputs("<h2>Byte by byte</h2>\n", stream);
    rk_html_text(
        stream, aside,
        "The candidates' figures come from the validation traces, which alone chose among them. The shaded "
        "ones make up the model that attacks.");
    for (size_t i = 0; i < evaluation->n_bytes; i++)
        RK_TRY(rk_report_byte(&evaluation->bytes[i], stream));
    return RK_OK;
}

static void write_record(const rk_evaluation *evaluation, FILE *stream) {
    char text[200], count[RK_COUNT_SIZE];
    fputs("<section class=\"together\">\n<h2>Repeating this evaluation</h2>\n", stream);
    rk_html_text(stream, "pre", evaluation->command);
    fputs("<dl>\n", stream);
    write_fact(stream, "Profiling SHA-256", evaluation->profiling.digest, NULL);
    write_fact(stream, "Attack SHA-256", evaluation->attack.digest, NULL);
    rk_format(text, sizeof text, "%s of the profiling traces validated the models. %s",
              rk_format_count(count, (double)evaluation->n_validation),
              evaluation->held_out ? "The attack traces were held out from the same set." : "");
    write_fact(stream, "Split", NULL, text);
    rk_format(text, sizeof text, evaluation->max_shift ? "by shifts of up to %zu samples" : "none",
              evaluation->max_shift);
    write_fact(stream, "Alignment", NULL, text);
    write_fact(stream, "Masks", NULL, evaluation->used_masks ? "used in profiling" : "not used");
    rk_format(text, sizeof text, "rankle %s, seed %llu, %.1f seconds", evaluation->version,
              (unsigned long long)evaluation->seed, evaluation->seconds);
    write_fact(stream, "Run", NULL, text);
    fputs("</dl>\n</section>\n", stream);
}

static rk_status write_report(const rk_evaluation *evaluation, FILE *stream) {
    char title[400];
    rk_format(title, sizeof title, "%s: %s", evaluation->verdict, evaluation->attack.name);
    rk_html_begin(stream, title);
    write_banner(evaluation, stream);
    write_facts(evaluation, stream);
    RK_TRY(write_curves(evaluation, stream));
    write_figures(evaluation, stream);
    write_controls(evaluation, stream);
    write_record(evaluation, stream);
    RK_TRY(write_bytes(evaluation, stream));
    rk_html_end(stream);
    return RK_OK;
}

rk_status rk_evaluation_html(const rk_evaluation *evaluation, char **html) {
    rk_page page;
    RK_TRY(rk_page_open(&page));
    return rk_page_close(&page, write_report(evaluation, page.stream), html);
}
