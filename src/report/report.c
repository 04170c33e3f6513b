#include "rankle/report.h"
#include "report/attack_plot.h"
#include "report/html.h"
#include "report/report_bytes.h"

#include <math.h>
#include <string.h>

static const char *const aside = "p class=\"aside\"";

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

static void write_facts(const rk_evaluation *evaluation, FILE *stream) {
    const rk_whole_key *whole = evaluation->whole_key;
    fputs("<dl>\n", stream);
    if (evaluation->key)
        write_fact(stream, "Cipher key", evaluation->key, "found from the scores and confirmed by AES");
    if (whole && !isnan(whole->rank.log2))
        rk_print(stream,
                 "<dt>Rank of the key</dt><dd>2<sup>%.1f</sup> of 2<sup>128</sup> <small>(bounds: "
                 "2<sup>%.1f</sup> to 2<sup>%.1f</sup>)</small></dd>\n",
                 whole->rank.log2, whole->rank.low, whole->rank.high);
    write_fact(stream, "Target", evaluation->target, evaluation->target_reason);
    write_set(stream, "Profiled on", &evaluation->profiling);
    write_set(stream, "Attacked", &evaluation->attack);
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
    rk_html_text(
        stream, aside,
        "Guesses are bytes of the target's round key. Rank is the true byte's, of 256, on all attack traces. "
        "Traces to key is the count from which its mean rank stays below 2; ≥ marks a lower bound, where "
        "that "
        "is over a quarter of the attack traces. The GEEA estimate extrapolates it from a significant "
        "signal. "
        "Bits a trace is the perceived information. Brackets and ± give 95% intervals. A byte that is not "
        "recovered is not thereby secure: more traces or another model may recover it.");
}

static rk_status write_curves(const rk_evaluation *evaluation, FILE *stream) {
    const rk_attack *attacks[16];
    size_t n_attacks = 0;
    for (size_t i = 0; i < evaluation->n_bytes && n_attacks < RK_COUNT(attacks); i++)
        if (evaluation->bytes[i].attack && evaluation->bytes[i].attack->n_points)
            attacks[n_attacks++] = evaluation->bytes[i].attack;
    if (n_attacks < 2)
        return RK_OK;
    rk_attack_panels drawn;
    rk_attack_panels_fill(attacks, n_attacks, &drawn);
    return rk_plot_write(&(rk_plot){NULL, drawn.panels, drawn.n_panels, 2, RK_REPORT_WIDTH, 200}, stream);
}

static rk_status write_whole_key(const rk_whole_key *whole, FILE *stream) {
    if (!whole)
        return RK_OK;
    fputs("<section class=\"together\">\n<h2>Whole key</h2>\n", stream);
    rk_html_text(stream, "p", whole->outcome);
    if (whole->curve.n_points) {
        rk_key_panel drawn;
        rk_key_panel_fill(&whole->curve, &drawn);
        RK_TRY(rk_plot_write(&(rk_plot){NULL, &drawn.panel, 1, 1, RK_REPORT_WIDTH, 190}, stream));
    }
    fputs("</section>\n", stream);
    return RK_OK;
}

static void write_controls(const rk_evaluation *evaluation, FILE *stream) {
    fputs("<section class=\"together\">\n<h2>Controls</h2>\n", stream);
    rk_html_text(
        stream, "p",
        "Noise ranks one key byte in 256 first, so a byte is recovered only if it also passes these.");
    rk_report_controls(evaluation, stream);
    rk_html_text(
        stream, aside,
        "Significance needs Z ≥ 4 (5.16 for a guess at an unknown key), which noise reaches about 3 times in "
        "100,000. The shuffle control pairs the scores with the wrong texts, and fails if the key still "
        "ranks "
        "first 3 times. The wrong-key control is needed where profiling and attack share a key: a model of "
        "the "
        "value's weight is refitted under all 256 keys, and the true key's correlation must exceed the best "
        "wrong key's, and 1.5 times the 13th best. Where class frequencies depend on the key, their vote is "
        "taken off the scores.");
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
    write_figures(evaluation, stream);
    RK_TRY(write_curves(evaluation, stream));
    RK_TRY(write_whole_key(evaluation->whole_key, stream));
    write_controls(evaluation, stream);
    RK_TRY(write_bytes(evaluation, stream));
    write_record(evaluation, stream);
    rk_html_end(stream);
    return RK_OK;
}

rk_status rk_evaluation_html(const rk_evaluation *evaluation, char **html) {
    rk_page page;
    RK_TRY(rk_page_open(&page));
    return rk_page_close(&page, write_report(evaluation, page.stream), html);
}
