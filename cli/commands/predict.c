#include "command.h"
#include "rankle/model.h"

#include <stdio.h>

static rk_status run(const cli_call *call) {
    rk_model *model = NULL;
    rk_traces *traces = NULL;
    char *json;
    rk_status status = rk_model_load(call->operands[0], &model);
    if (status == RK_OK)
        status = rk_traces_open(call->operands[1], RK_PART_ATTACK, call->options, &traces);
    if (status == RK_OK)
        status = rk_model_predict_file(model, traces, call->options, call->output);
    cli_progress_clear();
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_model_json(model, &json), &json);
    else if (status == RK_OK)
        printf("%s: log-likelihoods of the 256 values of %s byte %zu, a row a trace\n", call->output,
               rk_model_target(model), rk_model_byte(model));
    rk_traces_free(traces);
    rk_model_free(model);
    return status;
}

const cli_command predict_command = {
    .name = "predict",
    .operands = "MODEL DATA",
    .summary = "Write a model's scores for each trace",
    .details = "Writes a (traces, 256) float32 array for the attack traces of DATA: the calibrated "
               "log-likelihood of each value of the model's target. It needs no texts or keys. With --json "
               "it prints what the model holds.",
    .example = "rankle predict byte2.safetensors ascad.h5 -o scores.npy",
    .min_operands = 2,
    .max_operands = 2,
    .needs_output = true,
    .run = run,
};
