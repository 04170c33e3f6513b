#include "rankle/leakage.h"
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void print_byte(const rk_byte_leakage *byte) {
    char guess[12] = "-", rank[16] = "-";
    if (byte->best_guess >= 0)
        snprintf(guess, sizeof guess, "%02x", byte->best_guess);
    if (!isnan(byte->rank))
        snprintf(rank, sizeof rank, "%g", byte->rank);
    printf("%4zu  %9.4g%c %9zu  %11.4f %9zu  %10.4f  %5s  %8s\n", byte->byte, byte->value.peak,
           byte->value.peak > byte->value.threshold ? '*' : ' ', byte->value.peak_sample, byte->peak,
           byte->peak_sample, byte->rival_peak, guess, rank);
    for (const rk_snr_curve *share = byte->shares; share < byte->shares + byte->n_shares; share++)
        printf("      %9.4g%c %9zu  %s\n", share->peak, share->peak > share->threshold ? '*' : ' ',
               share->peak_sample, share->name);
}

static void print(const rk_leakage *leakage) {
    char mends[256];
    rk_mends_describe(&leakage->mends, mends, sizeof mends);
    cli_progress_clear();
    printf("%s: %zu traces, samples %zu:%zu%s%s\n", leakage->data, leakage->n_traces, leakage->first_sample,
           leakage->first_sample + leakage->n_samples, *mends ? "; " : "", mends);
    if (leakage->max_shift)
        printf("Aligned, by up to %zu samples\n", leakage->max_shift);
    if (leakage->labels_only)
        puts("The set has labels only: they are taken as one byte's values, under simulated texts.");
    printf("Target %s; SNR of %s, CPA with %s\n\n", leakage->target, leakage->snr_model, leakage->cpa_model);
    puts("byte        SNR  at sample  correlation at sample  other keys  guess  key rank");
    for (size_t j = 0; j < leakage->n_bytes; j++)
        print_byte(&leakage->bytes[j]);
    puts("\n* more than noise would give");
    if (leakage->bytes[0].peak == 0 && leakage->bytes[0].rival_peak == 0)
        puts("Nothing correlates: the texts or the samples never vary.");
    if (leakage->key)
        printf("Key: %s (confirmed)\n", leakage->key);
    else if (leakage->round_key)
        printf("Best guess of the round key: %s (not confirmed)\n", leakage->round_key);
}

static rk_status run(const cli_call *call) {
    rk_traces *traces = NULL;
    rk_leakage *leakage = NULL;
    char *json;
    bool curves = strcmp(rk_options_get(call->options, "curves"), "true") == 0;
    rk_status status = rk_traces_open(call->operands[0], RK_PART_PROFILING, call->options, &traces);
    if (status == RK_OK)
        status = rk_leakage_run(traces, call->options, &leakage);
    if (status == RK_OK && (call->json || curves))
        status = cli_print_json(rk_leakage_json(leakage, curves, &json), &json);
    else if (status == RK_OK)
        print(leakage);
    rk_leakage_free(leakage);
    rk_traces_free(traces);
    return status;
}

const cli_command leakage_command = {
    "leakage",
    "DATA",
    "SNR and CPA: where it leaks",
    "Measures each sample's signal-to-noise ratio and runs the correlation attack, which needs no key. The "
    "traces are streamed, so they may be larger than memory. Without --target it takes the one that leaks "
    "most. Where the file stores masks, it also shows the shares that leak. -o writes a plot in SVG.",
    "rankle leakage traces.h5 --byte 2 -o leakage.svg",
    1,
    1,
    .run = run,
};
