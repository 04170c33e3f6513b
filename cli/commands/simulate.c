#include "rankle/simulate.h"
#include "written.h"

static rk_status run(const cli_call *call) {
    rk_written written;
    return cli_print_written(rk_simulate_file(call->operands[0], call->output, call->options, &written), call,
                             &written);
}

const cli_command simulate_command = {
    .name = "simulate",
    .operands = "KIND",
    .summary = "Write the traces of a simulated AES device",
    .details =
        "KIND is plain (unprotected software: each S-box output leaks), hardware (all 16 last-round "
        "transitions leak at once, under heavy noise), masked (only the two Boolean shares of each S-box "
        "output leak), noise (nothing leaks) or plaintext (only the plaintext leaks). --byte and --target "
        "change what leaks. One bit moves the signal by about 1, and --noise is 1, 7, 0.7, 1 and 1 for these "
        "kinds. The seed draws the device as well as its traces.",
    .example = "rankle simulate masked -o masked.h5\n"
               "rankle simulate hardware --profiling 50000 --desync 20 -o fpga.h5",
    .min_operands = 1,
    .max_operands = 1,
    .needs_output = true,
    .run = run};
