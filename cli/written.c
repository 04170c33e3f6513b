#include "written.h"

#include <stdio.h>

rk_status cli_print_written(rk_status status, const cli_call *call, const rk_written *written) {
    char *json;
    if (status != RK_OK)
        return status;
    if (call->json)
        return cli_print_json(rk_written_json(written, call->output, &json), &json);
    cli_progress_clear();
    printf("Wrote %s: %zu ", call->output, written->n_traces);
    if (written->n_attack_traces)
        printf("profiling and %zu attack ", written->n_attack_traces);
    printf("traces of %zu %s samples\n", written->n_samples, rk_dtype_name(written->dtype));
    return RK_OK;
}
