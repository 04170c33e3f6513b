#include "report/attack_plot.h"
#include "base/text.h"
#include "rankle/attack_job.h"

static const double entropy_level = 2, success_level = 0.9;

static rk_series curve_series(const rk_attack *attack, const rk_curve *curve, bool banded) {
    return (rk_series){.n_points = attack->n_points,
                       .x = attack->counts,
                       .y = curve->value,
                       .low = banded ? curve->low : NULL,
                       .high = banded ? curve->high : NULL};
}

static rk_series level_series(const double *level) {
    return (rk_series){.style = RK_PLOT_LEVEL, .colour = RK_COLOUR_GREY, .n_points = 1, .y = level};
}

static void fill_guesses(const rk_attack *const *attacks, size_t n_attacks, rk_attack_panels *drawn) {
    for (size_t i = 0; i < n_attacks; i++)
        drawn->series[0][i] = (rk_series){n_attacks > 1 ? drawn->labels[i] : NULL, .n_points = 256,
                                          .y = attacks[i]->key_scores};
    drawn->n_panels = 1;
    drawn->panels[0] = (rk_panel){
        "Score of each guess", {"guess"}, {"log-likelihood below the best"}, drawn->series[0], n_attacks};
}

void rk_attack_panels_fill(const rk_attack *const *attacks, size_t n_attacks, rk_attack_panels *drawn) {
    const rk_attack *first = attacks[0];
    for (size_t i = 0; i < n_attacks; i++)
        rk_format(drawn->labels[i], sizeof drawn->labels[i], "byte %zu", attacks[i]->byte);
    if (!first->n_points) {
        fill_guesses(attacks, n_attacks, drawn);
        return;
    }
    rk_series *entropy = drawn->series[0], *success = drawn->series[1];
    size_t n_entropy = n_attacks;
    for (size_t i = 0; i < n_attacks; i++) {
        entropy[i] = curve_series(attacks[i], &attacks[i]->entropy, n_attacks == 1);
        success[i] = curve_series(attacks[i], &attacks[i]->success, n_attacks == 1);
        entropy[i].label = n_attacks == 1 ? "sampled" : drawn->labels[i];
    }
    if (n_attacks == 1)
        entropy[n_entropy++] = (rk_series){"GEEA", RK_PLOT_DASHED, .n_points = first->n_estimates,
                                           .x = first->estimate_counts, .y = first->estimate_entropy};
    entropy[n_entropy++] = level_series(&entropy_level);
    success[n_attacks] = level_series(&success_level);
    rk_format(drawn->success_label, sizeof drawn->success_label,
              first->success_order == 1 ? "share with rank %zu" : "share with rank up to %zu",
              first->success_order);
    rk_axis traces = {"attack traces", .log = true};
    drawn->n_panels = 2;
    drawn->panels[0] =
        (rk_panel){"Guessing entropy", traces, {"mean rank", true, 0.9, 280}, entropy, n_entropy};
    drawn->panels[1] = (rk_panel){
        "Success rate", traces, {drawn->success_label, false, -0.02, 1.02}, success, n_attacks + 1};
}

void rk_key_panel_fill(const rk_whole_key *whole, rk_key_panel *drawn) {
    const rk_key_curve *curve = &whole->curve, *apart = &whole->apart;
    drawn->reach = (double)whole->reach;
    drawn->series[0] = (rk_series){.n_points = curve->n_points,
                                   .x = curve->counts,
                                   .y = curve->median,
                                   .low = curve->low,
                                   .high = curve->high};
    drawn->series[1] = level_series(&drawn->reach);
    drawn->series[2] =
        (rk_series){NULL, RK_PLOT_DASHED, 2, apart->n_points, apart->counts, .y = apart->median};
    drawn->panel = (rk_panel){"Rank of the whole key",
                              {"attack traces", .log = true},
                              {"log2 of the rank", false, -2, 130},
                              drawn->series,
                              whole->subtracted ? 3 : 2};
}

static rk_status draw(const rk_attack *const *attacks, size_t n_attacks, const rk_whole_key *whole,
                      rk_verdict verdict, char **svg) {
    rk_attack_panels drawn;
    rk_key_panel key;
    char title[96];
    rk_attack_panels_fill(attacks, n_attacks, &drawn);
    if (whole && whole->curve.n_points) {
        rk_key_panel_fill(whole, &key);
        drawn.panels[drawn.n_panels++] = key.panel;
    }
    rk_format(title, sizeof title, n_attacks == 1 ? "%s, byte %zu: %s" : "%s, %zu bytes: %s",
              attacks[0]->target, n_attacks == 1 ? attacks[0]->byte : n_attacks, rk_verdict_name(verdict));
    return rk_plot_svg(&(rk_plot){title, drawn.panels, drawn.n_panels, .share_x = true}, svg);
}

rk_status rk_attack_svg(const rk_attack *attack, char **svg) {
    return draw(&attack, 1, NULL, attack->verdict, svg);
}

rk_status rk_attack_run_svg(const rk_attack_run *run, char **svg) {
    return draw(run->bytes, run->n_bytes, run->whole_key, run->verdict, svg);
}
