/* What a model uses, as JSON and as a plot. */
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "rankle/explain.h"
#include "report/json.h"
#include "report/plot.h"

#include <string.h>

rk_status rk_explanation_json(const rk_explanation *explanation, char **json) {
    size_t n = explanation->n_samples;
    json_t *shares = json_array();
    for (const rk_snr_curve *curve = explanation->snr + 1; curve < explanation->snr + explanation->n_snr;
         curve++)
        shares = rk_json_append(shares, json_pack("{ss so so}", "name", curve->name, "peak_sample",
                                                  rk_json_size(curve->peak_sample), "snr",
                                                  rk_json_floats(curve->snr, n)));
    return rk_json_finish(
        json_pack(
            "{ss so so so so so so so so so so}", "target", explanation->target, "byte",
            rk_json_size(explanation->byte), "n_traces", rk_json_size(explanation->n_traces), "first_sample",
            rk_json_size(explanation->first_sample), "gradient_peak",
            rk_json_size(explanation->gradient_peak), "weights_peak", rk_json_size(explanation->weights_peak),
            "snr_peak", rk_json_size(explanation->snr->peak_sample), "gradient",
            rk_json_doubles(explanation->gradient, n), "weights", rk_json_doubles(explanation->weights, n),
            "snr", rk_json_floats(explanation->snr->snr, n), "shares", shares),
        json);
}

rk_status rk_explanation_svg(const rk_explanation *explanation, char **svg) {
    size_t n = explanation->n_samples, n_snr = rk_min(explanation->n_snr, RK_N_COLOURS);
    double first = (double)explanation->first_sample;
    rk_series gradient = {.n_points = n, .x_first = first, .y = explanation->gradient};
    rk_series weights = {.n_points = n, .x_first = first, .y = explanation->weights}, snr[RK_N_COLOURS + 1];
    for (size_t c = 0; c < n_snr; c++)
        snr[c] = (rk_series){explanation->snr[c].name, .n_points = n, .x_first = first,
                             .y_floats = explanation->snr[c].snr};
    snr[n_snr] = (rk_series){"what noise can reach", RK_PLOT_LEVEL, RK_COLOUR_GREY, 1,
                             .y = &explanation->snr->threshold};
    rk_panel panels[] = {
        {"Gradient of the loss", {0}, {"mean |gradient|"}, &gradient, 1},
        {"First dense layer", {0}, {"mean |weight|"}, &weights, 1},
        {"Where the device leaks", {"sample"}, {"SNR"}, snr, n_snr + 1},
    };
    char title[96];
    rk_format(title, sizeof title, "What the model of %s byte %zu uses, over %zu traces", explanation->target,
              explanation->byte, explanation->n_traces);
    return rk_plot_svg(&(rk_plot){title, panels, RK_COUNT(panels), .panel_height = 150, .share_x = true},
                       svg);
}

rk_status rk_explanation_save(const rk_explanation *explanation, const char *path) {
    char *svg;
    RK_TRY(rk_explanation_svg(explanation, &svg));
    rk_status status = rk_output_write(path, svg, strlen(svg));
    rk_free(svg);
    return status;
}
