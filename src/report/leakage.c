/* The leakage job's JSON and plot. */
#include "leakage/leakage.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/output.h"
#include "report/json.h"
#include "report/plot.h"
#include "report/traces.h"

#include <string.h>

static json_t *snr_json(const rk_snr_curve *curve, size_t n_samples) {
    json_t *object = json_pack("{so so so so}", "name", rk_json_text(curve->name), "peak",
                               rk_json_real(curve->peak), "peak_sample", rk_json_size(curve->peak_sample),
                               "threshold", rk_json_real(curve->threshold));
    return n_samples ? rk_json_set(object, "curve", rk_json_floats(curve->snr, n_samples)) : object;
}

static json_t *key_byte_json(int key) { return key < 0 ? json_null() : json_integer(key); }

/* With `n_samples` 0 the curves are left out. */
static json_t *byte_json(const rk_byte_leakage *byte, size_t n_samples) {
    json_t *shares = json_array();
    for (size_t i = 0; i < byte->n_shares; i++)
        shares = rk_json_append(shares, snr_json(&byte->shares[i], n_samples));
    json_t *cpa = json_pack("{so so so}", "peak", rk_json_real(byte->peak), "peak_sample",
                            rk_json_size(byte->peak_sample), "rival_peak", rk_json_real(byte->rival_peak));
    if (n_samples) {
        cpa = rk_json_set(cpa, "curve", rk_json_floats(byte->correlation, n_samples));
        cpa = rk_json_set(cpa, "rival_curve", rk_json_floats(byte->rival_correlation, n_samples));
    }
    return json_pack("{so so so so so so so}", "byte", rk_json_size(byte->byte), "key",
                     key_byte_json(byte->key), "best_guess", key_byte_json(byte->best_guess), "rank",
                     rk_json_number(byte->rank), "snr", snr_json(&byte->value, n_samples), "cpa", cpa,
                     "shares", shares);
}

rk_status rk_leakage_json(const rk_leakage *leakage, bool curves, char **json) {
    json_t *bytes = json_array();
    for (size_t j = 0; j < leakage->n_bytes; j++)
        bytes = rk_json_append(bytes, byte_json(&leakage->bytes[j], curves ? leakage->n_samples : 0));
    return rk_json_finish(
        json_pack("{so ss ss ss so so so so sb so so so so}", "data", rk_json_text(leakage->data), "target",
                  leakage->target, "snr_model", leakage->snr_model, "cpa_model", leakage->cpa_model,
                  "n_traces", rk_json_size(leakage->n_traces), "n_samples", rk_json_size(leakage->n_samples),
                  "first_sample", rk_json_size(leakage->first_sample), "max_shift",
                  rk_json_size(leakage->max_shift), "labels_only", leakage->labels_only, "mends",
                  rk_json_mends(&leakage->mends), "round_key", rk_json_text(leakage->round_key), "key",
                  rk_json_text(leakage->key), "bytes", bytes),
        json);
}

static rk_series line(const rk_leakage *leakage, const char *label, int colour, const float *values) {
    return (rk_series){label, .colour = colour, .n_points = leakage->n_samples,
                       .x_first = (double)leakage->first_sample, .y_floats = values};
}

static rk_status plot(rk_arena *arena, const rk_leakage *leakage, char **svg) {
    size_t n_bytes = leakage->n_bytes, n_samples = leakage->n_samples, n_shares = 0;
    for (size_t j = 0; j < n_bytes; j++)
        n_shares += leakage->bytes[j].n_shares;
    rk_series snr[17], cpa[17], *shares = RK_NEW(arena, rk_series, n_shares);
    float *rivals = RK_NEW(arena, float, n_samples);
    RK_TRY(rk_arena_check(arena));
    n_shares = 0;
    for (size_t j = 0; j < n_bytes; j++) {
        const rk_byte_leakage *byte = &leakage->bytes[j];
        const char *label = rk_arena_format(arena, "byte %zu", byte->byte);
        snr[j] = line(leakage, label, (int)j + 1, byte->value.snr);
        cpa[j + 1] = line(leakage, NULL, (int)j + 1, byte->correlation);
        for (size_t i = 0; i < byte->n_shares; i++)
            shares[n_shares++] = line(leakage, byte->shares[i].name, 0, byte->shares[i].snr);
        for (size_t t = 0; t < n_samples; t++)
            rivals[t] = byte->rival_correlation[t] > rivals[t] ? byte->rival_correlation[t] : rivals[t];
    }
    snr[n_bytes] = (rk_series){"noise stays below", RK_PLOT_LEVEL, RK_COLOUR_GREY, 1,
                               .y = &leakage->bytes[0].value.threshold};
    cpa[0] = line(leakage, "best wrong key, unsigned", RK_COLOUR_GREY, rivals);
    rk_panel panels[] = {{"Signal-to-noise ratio", {"sample"}, {"SNR"}, snr, n_bytes + 1},
                         {"Correlation of the key", {"sample"}, {"correlation"}, cpa, n_bytes + 1},
                         {"Shares", {"sample"}, {"SNR"}, shares, n_shares}};
    const char *title = rk_arena_format(arena, "Leakage of %s in %s", leakage->target, leakage->data);
    RK_TRY(rk_arena_check(arena));
    return rk_plot_svg(&(rk_plot){title, panels, n_shares ? 3 : 2, .share_x = true}, svg);
}

rk_status rk_leakage_svg(const rk_leakage *leakage, char **svg) {
    rk_arena arena = {0};
    rk_status status = plot(&arena, leakage, svg);
    rk_arena_free(&arena);
    return status;
}

rk_status rk_leakage_run(const rk_traces *traces, const rk_options *options, rk_leakage **leakage) {
    const char *path = rk_options_get(options, "output");
    RK_TRY(rk_traces_guard(traces, path));
    rk_leakage *made;
    RK_TRY(rk_leakage_measure(traces, options, &made));
    char *svg = NULL;
    rk_status status = path ? rk_leakage_svg(made, &svg) : RK_OK;
    if (svg)
        status = rk_output_write(path, svg, strlen(svg));
    rk_free(svg);
    if (status == RK_OK)
        *leakage = made;
    else
        rk_leakage_free(made);
    return status;
}
