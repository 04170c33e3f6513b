#include "command.h"
#include "rankle/attack_job.h"

#include <math.h>
#include <stdio.h>

static void print_count(const char *name, rk_figure count, size_t n_traces) {
    printf("  %-24s", name);
    if (!isfinite(count.value))
        printf("not reached in %zu traces\n", n_traces);
    else if (count.value > (double)n_traces / 4)
        printf("%.0f or more (over a quarter of the attack traces, so a lower bound)\n", count.value);
    else if (isfinite(count.high))
        printf("%.0f (%.0f to %.0f)\n", count.value, count.low, count.high);
    else
        printf("%.0f (%.0f to over %zu)\n", count.value, count.low, n_traces / 2);
}

static void print_figures(const rk_attack *attack) {
    rk_figure rank = attack->guessing_entropy, information = attack->perceived_information;
    char success[48];
    snprintf(success, sizeof success,
             attack->success_order > 1 ? "to 90%% within rank %zu" : "to 90%% success",
             attack->success_order);
    printf("  %-24s%g (%g to %g)\n", "rank on all traces", rank.value, round(2 * rank.low) / 2,
           round(2 * rank.high) / 2);
    print_count("traces to key", attack->traces_to_key, attack->n_traces);
    if (isfinite(attack->estimated_traces_to_key))
        printf("  %-24s%.0f\n", "  estimated by GEEA", attack->estimated_traces_to_key);
    print_count(success, attack->traces_to_90, attack->n_traces);
    print_count("to a lasting rank of 1", attack->traces_to_rank_1, attack->n_traces);
    if (isfinite(information.value))
        printf("  %-24s%.3g bits a trace (%.3g to %.3g)\n", "perceived information", information.value,
               information.low, information.high);
    printf("\nBrackets hold 95%% intervals.\n");
}

static void print_byte(const rk_attack *attack) {
    printf("%s byte %zu, %zu traces: %s\n%s\n", attack->target, attack->byte, attack->n_traces,
           rk_verdict_name(attack->verdict), attack->reason);
    if (attack->simulated_texts)
        printf("The set has labels only, so keys were ranked under simulated uniform texts.\n");
    if (attack->skew_corrected)
        printf("Class frequencies depend on the key here; their vote was taken off.\n");
    printf("\n");
    if (attack->best_guess >= 0)
        printf("  %-24s0x%02x\n", "best guess", attack->best_guess);
    if (attack->key >= 0)
        printf("  %-24s0x%02x\n", "true round key byte", attack->key);
    if (attack->key_known)
        print_figures(attack);
}

static void print_row(const rk_attack *attack) {
    char guess[16] = "-", rank[16] = "-", needed[32] = "-";
    if (attack->best_guess >= 0)
        snprintf(guess, sizeof guess, "0x%02x", attack->best_guess);
    if (attack->key_known)
        snprintf(rank, sizeof rank, "%g", attack->guessing_entropy.value);
    if (isfinite(attack->traces_to_key.value))
        snprintf(needed, sizeof needed, "%s%.0f", attack->lower_bound ? ">=" : "",
                 attack->traces_to_key.value);
    printf("%4zu  %-13s  %5s  %5s  %13s  %6.1f\n", attack->byte, rk_verdict_name(attack->verdict), guess,
           rank, needed, attack->z);
}

static void print_several(const rk_attack_run *run) {
    const rk_whole_key *whole = run->whole_key;
    printf("%s, %zu traces: %s\n%s\n\n", run->bytes[0]->target, run->bytes[0]->n_traces,
           rk_verdict_name(run->verdict), run->summary);
    printf("byte  verdict        guess   rank  traces to key       Z\n");
    for (size_t i = 0; i < run->n_bytes; i++)
        print_row(run->bytes[i]);
    if (!whole)
        return;
    printf("\n%s\n", whole->outcome);
    if (!isnan(whole->rank.log2))
        printf("  rank  2^%.1f (2^%.1f to 2^%.1f)\n", whole->rank.log2, whole->rank.low, whole->rank.high);
    for (size_t j = 0; whole->search.found && j < 16; j++)
        printf("%s%02x%s", j ? "" : "  key   ", whole->search.key[j], j == 15 ? "\n" : "");
}

static void print_run(const rk_attack_run *run) {
    char mends[256];
    rk_mends_describe(&run->mends, mends, sizeof mends);
    cli_progress_clear();
    if (run->n_bytes == 1)
        print_byte(run->bytes[0]);
    else
        print_several(run);
    if (*mends)
        printf("%s: %s\n", run->data, mends);
}

static rk_status run_attack(const cli_call *call) {
    rk_attack_run *run;
    char *json;
    size_t n_models = call->n_operands - 1;
    rk_status status =
        rk_attack_files(call->operands, n_models, call->operands[n_models], call->options, &run);
    if (status != RK_OK)
        return status;
    if (call->json)
        status = cli_print_json(rk_attack_run_json(run, &json), &json);
    else
        print_run(run);
    rk_attack_run_free(run);
    return status;
}

const cli_command attack_command = {
    "attack",
    "MODEL [MODEL...] DATA",
    "Rank the keys by models or given scores, and say how many traces it takes",
    "Several models of one byte are an ensemble; models of all bytes give the whole key, also where\n"
    "DATA has none. With --scores, --target and --byte in place of a model, it ranks the predictions\n"
    "of any other tool. Traces that a model was fitted on are refused. -o writes the curves as SVG.\n\n"
    "A byte is `recovered` if it ranks first, is significant and passes the controls; `unproven` if\n"
    "it ranks first but misses one of these; else `not-recovered`.",
    "rankle attack model.safetensors ascad.h5 -o curves.svg\n"
    "rankle attack --scores predictions.npy ascad.h5 --target sbox --byte 2\n"
    "rankle attack evaluation/byte*.safetensors new-capture.h5",
    1,
    SIZE_MAX,
    .run = run_attack,
};
