#include "rankle/search.h"
#include "command.h"

#include <math.h>
#include <stdio.h>

enum { N_SHOWN = 10 };

static void print_traces(int width, double traces, bool estimated) {
    char text[32] = "never";
    if (isfinite(traces))
        snprintf(text, sizeof text, estimated ? "~%.3g" : "%.0f", traces);
    printf("%*s", width, text);
}

static void print_search(const rk_search *search, const char *folder) {
    printf("%zu trials in %zu rung%s, judged on %zu validation traces (~ marks an estimate)\n\n",
           search->n_candidates, search->n_rungs, search->n_rungs == 1 ? "" : "s", search->n_validation);
    puts("traces to key  epochs  weight  settings");
    size_t n_failed = 0;
    for (size_t i = 0; i < search->n_candidates; i++) {
        const rk_contender *one = &search->candidates[i];
        n_failed += one->error != NULL;
        if (i >= N_SHOWN || one->error)
            continue;
        print_traces(13, one->traces_to_key, one->estimated);
        printf("  %6zu  %6.2f  %s\n", one->n_epochs, one->weight, one->settings);
    }
    if (n_failed)
        printf("%zu failed; %s/trials.csv says why.\n", n_failed, folder);
    printf("\nEnsemble of %zu: %s/model.safetensors. Validation traces to key: ", search->n_members, folder);
    print_traces(0, search->traces_to_key, search->estimated);
    puts(".\nIt was chosen on those traces; `rankle attack` gives the figure to quote.");
}

static rk_status run(const cli_call *call) {
    rk_search *search;
    rk_status status = rk_search_file(call->operands[0], call->options, &search);
    if (status != RK_OK)
        return status;
    char *json;
    cli_progress_clear();
    if (call->json)
        status = cli_print_json(rk_search_json(search, &json), &json);
    else
        print_search(search, call->output);
    rk_search_free(search);
    return status;
}

const cli_command search_command = {
    .name = "search",
    .operands = "DATA",
    .summary = "Search options and architectures, and make an ensemble of the best",
    .details = "Trials are judged on validation traces alone. Each --vary names an option and its values or "
               "range; for layer lists, | parts the values and braces give alternatives. With no --vary, "
               "small networks, losses, leakage models, rates and batches are tried. A search that was "
               "stopped resumes when it is run again.",
    .example = "rankle search ASCAD.h5 --target sbox --byte 2 --vary lr=1e-3..1e-2 --vary "
               "'model=avgpool:2,dense:{8,16,32},selu' -o found\n"
               "rankle attack found/model.safetensors ASCAD.h5",
    .min_operands = 1,
    .max_operands = 1,
    .needs_output = true,
    .run = run,
};
