#include "rankle/explain.h"
#include "command.h"

#include <stdio.h>

static void print_explanation(const rk_explanation *explanation, const char *output) {
    cli_progress_clear();
    printf("%s byte %zu, samples %zu:%zu, %zu traces\n", explanation->target, explanation->byte,
           explanation->first_sample, explanation->first_sample + explanation->n_samples,
           explanation->n_traces);
    printf("  The gradient peaks at sample %zu, the weights at %zu\n", explanation->gradient_peak,
           explanation->weights_peak);
    for (const rk_snr_curve *curve = explanation->snr; curve < explanation->snr + explanation->n_snr;
         curve++) {
        if (curve->peak > curve->threshold)
            printf("  The SNR of %s peaks at sample %zu (%.3g)\n", curve->name, curve->peak_sample,
                   curve->peak);
        else
            printf("  The SNR of %s stays within noise\n", curve->name);
    }
    printf("%s%s\n", output ? "Plots: " : "Add -o FILE.svg for the plots", output ? output : "");
}

static rk_status run(const cli_call *call) {
    rk_model *model = NULL;
    rk_traces *traces = NULL;
    rk_explanation *explanation = NULL;
    char *json;
    rk_status status = rk_model_load(call->operands[0], &model);
    if (status == RK_OK)
        status = rk_traces_open(call->operands[1], RK_PART_PROFILING, call->options, &traces);
    if (status == RK_OK)
        status = rk_explain(model, traces, call->options, &explanation);
    if (status == RK_OK && call->output)
        status = rk_explanation_save(explanation, call->output);
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_explanation_json(explanation, &json), &json);
    else if (status == RK_OK)
        print_explanation(explanation, call->output);
    rk_explanation_free(explanation);
    rk_traces_free(traces);
    rk_model_free(model);
    return status;
}

const cli_command explain_command = {
    .name = "explain",
    .operands = "MODEL DATA",
    .summary = "Show which samples a model uses",
    .details = "Plots the mean gradient of the loss by each sample, and the weights of the first dense "
               "layer, over the SNR of the target and of its shares where DATA stores masks. It takes the "
               "first 20,000 profiling traces, unless --traces says otherwise.",
    .example = "rankle explain byte2.safetensors ascad.h5 -o byte2.svg",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
