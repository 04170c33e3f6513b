#include "command.h"
#include "rankle/model.h"

#include <stdio.h>

static rk_status run(const cli_call *call) {
    rk_model *model = NULL;
    char *json;
    rk_status status = rk_model_import(call->operands[0], call->options, &model);
    if (status == RK_OK)
        status = rk_model_save(model, call->output);
    cli_progress_clear();
    if (status == RK_OK && call->json)
        status = cli_print_json(rk_model_json(model, &json), &json);
    else if (status == RK_OK)
        printf("%s: a model of %s byte %zu, %s\n", call->output, rk_model_target(model), rk_model_byte(model),
               rk_options_given(call->options, "scale") ? "with its scaling"
                                                        : "on unscaled samples (see --scale)");
    rk_model_free(model);
    return status;
}

const cli_command import_command = {
    .name = "import",
    .operands = "KERAS_FILE",
    .summary = "Convert a Keras network to a model",
    .details = "Reads a Keras 2 or 3 model, as HDF5 under any name or as .keras, that is a chain of Conv1D, "
               "Dense, BatchNormalization, pooling, activation and dropout layers.\n"
               "\n"
               "A Keras file does not say how its traces were scaled. They stay unscaled unless you give "
               "--scale, and for minmax or standard also --fit-on with the profiling traces.",
    .example = "rankle import best.h5 --target sbox --byte 2 --scale minmax --fit-on ascad.h5 -o "
               "byte2.safetensors",
    .min_operands = 1,
    .max_operands = 1,
    .needs_output = true,
    .run = run,
};
