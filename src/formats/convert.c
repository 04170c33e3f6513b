/* The jobs that end in an ASCAD file. */
#include "rankle/convert.h"
#include "rankle/simulate.h"
#include "traces/labels.h"
#include "traces/load.h"
#include "traces/resample.h"
#include "traces/select.h"

enum { ASCAD_BYTE = 2 };

static rk_status write_and_free(rk_status status, rk_traces *parts[2], const char *path,
                                const rk_options *options, rk_written *written) {
    if (status == RK_OK)
        status = rk_traces_write(parts[0], parts[1], path, options, written);
    rk_traces_free(parts[0]);
    rk_traces_free(parts[1]);
    return status;
}

rk_status rk_simulate_file(const char *kind, const char *path, const rk_options *options,
                           rk_written *written) {
    rk_traces *parts[2] = {NULL, NULL};
    RK_TRY(rk_simulate(kind, RK_PART_PROFILING, options, &parts[0]));
    rk_status status =
        parts[0]->part == RK_PART_WHOLE ? RK_OK : rk_simulate(kind, RK_PART_ATTACK, options, &parts[1]);
    return write_and_free(status, parts, path, options, written);
}

/* Scripts for ASCAD's two-part files expect labels, so those get its own unless they have some. */
static rk_status label(rk_traces *traces, bool in_parts, const rk_options *options) {
    const char *target = rk_options_get(options, "target");
    bool asked = target || rk_options_given(options, "byte");
    bool possible = traces->fields[RK_FIELD_PLAINTEXT] && traces->fields[RK_FIELD_KEY];
    if (!asked && (!in_parts || !possible || traces->fields[RK_FIELD_LABELS]))
        return RK_OK;
    size_t byte = ASCAD_BYTE;
    if (asked)
        RK_TRY(rk_options_one_byte(options, &byte));
    return rk_traces_attach_labels(traces, rk_target_find(target ? target : "sbox"), byte);
}

static rk_status prepare(const char *data, rk_part part, const rk_options *options, rk_traces **prepared) {
    rk_traces *opened, *chosen;
    RK_TRY(rk_traces_open(data, part, options, &opened));
    rk_status status = rk_traces_choose(opened, options, RK_SELECT_ALL, &chosen);
    rk_traces_free(opened);
    RK_TRY(status);
    status = label(chosen, chosen->part != RK_PART_WHOLE || rk_options_given(options, "split"), options);
    size_t factor = rk_options_size(options, "resample");
    if (status != RK_OK || factor == 1)
        return rk_traces_finish(chosen, status, prepared);
    status = rk_traces_resample(chosen, factor, prepared);
    if (status == RK_OK)
        (*prepared)->part = chosen->part;
    rk_traces_free(chosen);
    return status;
}

static rk_status split(const rk_traces *whole, const rk_options *options, rk_traces *parts[2]) {
    double asked = rk_options_real(options, "split"), n = (double)whole->n_traces;
    if (asked >= n)
        return RK_FAIL(RK_ERROR_DATA, "--split is %.0f, but %s has only %zu traces", asked, whole->name,
                       whole->n_traces);
    return rk_traces_split(whole, asked < 1 ? asked : asked / n, options, NULL, &parts[0], &parts[1]);
}

rk_status rk_convert(const char *data, const char *path, const rk_options *options, rk_written *written) {
    bool splits = rk_options_given(options, "split");
    rk_part part = splits || rk_options_given(options, "traces") ? RK_PART_WHOLE : RK_PART_PROFILING;
    rk_traces *first, *parts[2] = {NULL, NULL};
    RK_TRY(prepare(data, part, options, &first));
    rk_status status = RK_OK;
    if (splits)
        status = split(first, options, parts);
    else
        parts[0] = rk_traces_retain(first);
    if (first->part == RK_PART_PROFILING)
        status = prepare(data, RK_PART_ATTACK, options, &parts[1]);
    rk_traces_free(first);
    return write_and_free(status, parts, path, options, written);
}
