/* The steps of rk_traces_select, for those that must not stop at a flaw. */
#ifndef RK_TRACES_SELECT_H
#define RK_TRACES_SELECT_H

#include "traces/traces.h"

/* Applies the options and marks the flaws, however many there are. */
rk_status rk_traces_choose(const rk_traces *traces, const rk_options *options, unsigned which,
                           rk_traces **view);

#endif
