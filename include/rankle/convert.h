/* Writing trace sets in the ASCAD layouts. Samples stream to the file, which appears whole or not at all. */
#ifndef RANKLE_CONVERT_H
#define RANKLE_CONVERT_H

#include "rankle/traces.h"

typedef struct {
    size_t n_traces;        /* of the profiling part, or of a file with no parts */
    size_t n_attack_traces; /* 0 for a file with no parts */
    size_t n_samples;
    rk_dtype dtype;
    uint8_t key[32]; /* of the attack part, or of a file with no parts */
    size_t key_size; /* 0 if the key is unknown or varies */
} rk_written;

/* Writes /Profiling_traces and /Attack_traces or, if `attack` is NULL, /traces and /metadata. Samples are
 * copied as they are, faults included. `written` may be NULL, here and below. */
RK_API rk_status rk_traces_write(const rk_traces *traces, const rk_traces *attack, const char *path,
                                 const rk_options *options, rk_written *written);

/* Opens `data`, applies `traces`, `window`, `key`, `resample` and `split`, labels the traces if `target` or
 * `byte` is given, and writes them. A set's own parts are kept unless `traces` or `split` is given. */
RK_API rk_status rk_convert(const char *data, const char *path, const rk_options *options,
                            rk_written *written);

/* Release `json` with rk_free. */
RK_API rk_status rk_written_json(const rk_written *written, const char *path, char **json);

#endif
