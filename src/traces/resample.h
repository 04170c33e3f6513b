/* Fewer samples. */
#ifndef RK_TRACES_RESAMPLE_H
#define RK_TRACES_RESAMPLE_H

#include "traces/traces.h"

/* A float32 set with the mean of every `factor` samples; a remainder is dropped. Its raw numbers are its own.
 */
rk_status rk_traces_resample(const rk_traces *traces, size_t factor, rk_traces **resampled);

#endif
