/* The draw behind every split. */
#ifndef RK_TRACES_SPLIT_H
#define RK_TRACES_SPLIT_H

#include "traces/traces.h"

/* Sets held[n_traces] to 1 for the traces to hold out. Traces of one hash stay together, and each side gets
 * at least one. */
rk_status rk_split_draw(const char *name, const uint64_t *hashes, size_t n_traces, double share,
                        const rk_options *options, uint8_t *held, size_t *n_held);

#endif
