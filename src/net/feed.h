/* Traces as a network sees them. They stay in their stored type, and are converted and scaled as used. */
#ifndef RK_NET_FEED_H
#define RK_NET_FEED_H

#include "rankle/dtype.h"

/* A view: it owns nothing. */
typedef struct {
    const void *samples; /* n_traces rows of at least the network's n_samples */
    rk_dtype dtype;
    size_t n_traces;
    size_t stride;              /* samples from one row to the next */
    const float *centre, *gain; /* [n_samples]: the input is (x - centre) * gain. Both may be NULL */
    bool per_trace;             /* instead, give each trace mean 0 and deviation 1 */
} rk_feed;

#endif
