#include "rankle/train.h"
#include "command.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

static void print_kept(const rk_training *training, size_t rule, const char *output) {
    const rk_kept *kept = &training->kept[rule];
    char path[PATH_MAX + 16];
    rk_training_path(output, rule ? kept->rule : NULL, path, sizeof path);
    printf("%s: epoch %zu of %zu, by %s\n", path, kept->epoch, training->n_epochs, kept->rule);
    printf("  On the %s traces: perceived information %.3g bits; ",
           training->n_validation ? "validation" : "training", kept->perceived_information);
    /* Beyond about a quarter of the traces at hand, noise alone can give such an estimate, and of a strong
     * model it is too high. Twice the gain in log-likelihood over a blind model is about the square of a Z
     * score. */
    double n = (double)training->n_validation;
    if (n == 0)
        puts("none validated");
    else if (kept->traces_to_key <= n / 4)
        printf("%s %.0f traces to the key\n", kept->traces_to_key < 100 ? "at most about" : "about",
               ceil(kept->traces_to_key));
    else if (2 * n * kept->perceived_information * log(2) >= 4 * 4)
        puts("they are too few to estimate an attack");
    else
        puts("no sign of learning. Try more traces, another --seed, or `rankle evaluate`");
}

static void print_training(const rk_training *training, const char *output) {
    char mends[256];
    rk_mends_describe(&training->mends, mends, sizeof mends);
    cli_progress_clear();
    printf("Trained %zu network%s of %zu parameters on %zu traces, with %zu to validate, in %.2f s\n",
           training->n_members, training->n_members == 1 ? "" : "s", training->n_parameters,
           training->n_training, training->n_validation, training->seconds);
    if (*mends)
        printf("Mended: %s\n", mends);
    for (size_t rule = 0; rule < training->n_rules; rule++)
        print_kept(training, rule, output);
}

static rk_status run(const cli_call *call) {
    rk_traces *traces = NULL;
    rk_training *training = NULL;
    char *json;
    rk_status status = rk_traces_open(call->operands[0], RK_PART_PROFILING, call->options, &traces);
    if (status == RK_OK)
        status = rk_train(traces, call->options, &training);
    if (status == RK_OK)
        status = rk_training_save(training, call->output);
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_training_json(training, &json), &json);
    else if (status == RK_OK)
        print_training(training, call->output);
    if (status == RK_OK && training->interrupted)
        status = cli_fail(RK_CANCELLED, "interrupted; %s holds the best model so far", call->output);
    rk_training_free(training);
    rk_traces_free(traces);
    return status;
}

const cli_command train_command = {
    .name = "train",
    .operands = "DATA",
    .summary = "Train a model for one key byte",
    .details = "Trains on the profiling traces of DATA, keeps the best epoch on a validation part of them, "
               "calibrates it, and writes it with its preprocessing to one file. Ctrl-C keeps the best model "
               "so far.\n"
               "\n"
               "A preset brings its own defaults: zaid-aeshd, zaid-ascad, zaid-ascad-desync50, "
               "zaid-ascad-desync100, the same four from wouters, ascad-mlp and ascad-cnn are the published "
               "networks; regression, shares, shares-mlp, tied-mlp and tied-cnn often need far fewer traces.",
    .example = "rankle train ascad.h5 --target sbox --byte 2 --model zaid-ascad --loss rkl -o "
               "byte2.safetensors",
    .min_operands = 1,
    .max_operands = 1,
    .needs_output = true,
    .run = run,
};
