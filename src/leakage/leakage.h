#ifndef RK_LEAKAGE_LEAKAGE_H
#define RK_LEAKAGE_LEAKAGE_H

#include "rankle/leakage.h"

/* rk_leakage_run, but it writes nothing. */
rk_status rk_leakage_measure(const rk_traces *traces, const rk_options *options, rk_leakage **leakage);

#endif
