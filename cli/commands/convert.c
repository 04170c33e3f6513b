#include "written.h"

static rk_status run(const cli_call *call) {
    rk_written written;
    return cli_print_written(rk_convert(call->operands[0], call->output, call->options, &written), call,
                             &written);
}

const cli_command convert_command = {
    .name = "convert",
    .operands = "DATA",
    .summary = "Write any trace set as an ASCAD file",
    .details =
        "With no option, all traces are copied in order and in their stored type, as /traces and /metadata. "
        "A set that has a profiling and an attack part, or that --split divides, becomes /Profiling_traces "
        "and /Attack_traces. --target and --byte choose the stored labels.",
    .example = "rankle convert capture.trs -o capture.h5\n"
               "rankle convert 'run*.trs' --window 45400:46800 --resample 2 --split 10000 -o small.h5",
    .min_operands = 1,
    .max_operands = 1,
    .needs_output = true,
    .run = run};
