#include "rankle/evaluate.h"
#include "command.h"
#include "rankle/attack.h"
#include "rankle/key.h"

#include <math.h>
#include <stdio.h>

static void print_data(const char *role, const rk_data_summary *data) {
    char mends[256];
    rk_mends_describe(&data->mends, mends, sizeof mends);
    printf("%-10s %zu traces of %zu samples from %s%s%s\n", role, data->n_traces, data->n_samples, data->name,
           *mends ? "; " : "", mends);
}

static void print_byte(const rk_byte_evaluation *byte) {
    static const char *const orders[] = {"none seen", "1st order", "2nd order"};
    const rk_attack *attack = byte->attack;
    rk_figure needed = attack->traces_to_key;
    char guess[12] = "-", traces[64] = "-";
    if (attack->best_guess >= 0)
        snprintf(guess, sizeof guess, "%02x", attack->best_guess);
    if (isfinite(needed.value) && attack->lower_bound)
        snprintf(traces, sizeof traces, "at least %.0f", needed.value);
    else if (isfinite(needed.value))
        snprintf(traces, sizeof traces, isfinite(needed.high) ? "%.0f (%.0f to %.0f)" : "%.0f (%.0f or more)",
                 needed.value, needed.low, needed.high);
    printf("%4zu  %-13s  %-5s  %-22s  %-9s  ", byte->byte, byte->verdict, guess, traces, orders[byte->order]);
    const char *joint = "";
    for (const rk_candidate *model = byte->candidates; model < byte->candidates + byte->n_candidates;
         model++) {
        if (model->weight > 0) {
            printf("%s%s", joint, model->name);
            joint = " + ";
        }
    }
    putchar('\n');
}

static void print_key(const rk_evaluation *evaluation) {
    const rk_whole_key *whole = evaluation->whole_key;
    if (!whole)
        return;
    printf("%-10s %s\n", "Key", evaluation->key ? evaluation->key : whole->outcome);
    if (whole->rank.log2 > 0)
        printf("%-10s 2^%.1f\n", "Key rank", whole->rank.log2);
}

/* For a single byte the summary has said it. */
static void print_doubt(const rk_evaluation *evaluation) {
    for (size_t j = 0; evaluation->n_bytes > 1 && j < evaluation->n_bytes; j++) {
        if (evaluation->bytes[j].attack->verdict == RK_UNPROVEN) {
            printf("Byte %-5zu %s\n", evaluation->bytes[j].byte, evaluation->bytes[j].reason);
            return;
        }
    }
}

static void print(const rk_evaluation *evaluation, const char *folder) {
    cli_progress_clear();
    print_data("Profiling", &evaluation->profiling);
    print_data("Attack", &evaluation->attack);
    if (evaluation->max_shift)
        printf("%-10s by up to %zu samples\n", "Aligned", evaluation->max_shift);
    printf("%-10s %s. %s\n\n", "Target", evaluation->target, evaluation->target_reason);
    puts("byte  verdict        guess  traces to key (95%)     leakage    model");
    for (size_t j = 0; j < evaluation->n_bytes; j++)
        print_byte(&evaluation->bytes[j]);
    printf("\n%-10s %s\n%-10s %s\n", "Verdict", evaluation->verdict, "", evaluation->summary);
    print_key(evaluation);
    print_doubt(evaluation);
    if (evaluation->used_masks)
        printf("%-10s Profiling used the stored masks.\n", "Note");
    for (size_t i = 0; i < evaluation->n_notes; i++)
        printf("%-10s %s\n", "Note", evaluation->notes[i]);
    printf("%-10s %s/report.html\n", "Report", folder);
}

static rk_status run(const cli_call *call) {
    rk_evaluation *evaluation = NULL;
    char *json;
    rk_status status = rk_evaluate_files(call->operands[0], call->n_operands > 1 ? call->operands[1] : NULL,
                                         call->options, &evaluation);
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_evaluation_json(evaluation, &json), &json);
    else if (status == RK_OK)
        print(evaluation, call->output);
    rk_evaluation_free(evaluation);
    return status;
}

const cli_command evaluate_command = {
    "evaluate",
    "DATA [ATTACK_DATA]",
    "From traces to the whole key and a report, with no tuning",
    "Aligns the traces if that helps, finds the target and the samples that leak, masked or not, fits a "
    "portfolio of models, combines them on validation traces, attacks, runs the controls and ranks the whole "
    "key. The folder receives report.html, result.json and a model for each byte.\n\n"
    "With no ATTACK_DATA it attacks the file's attack part, or else a quarter that it holds out. The attack "
    "key may be unknown. --traces and --key apply to DATA; --model replaces the portfolio.",
    "rankle evaluate profiling.h5 attack.h5 -o evaluation\nrankle evaluate ASCAD.h5 --byte 2 -o evaluation",
    1,
    2,
    true,
    run,
};
