/* Starts: what closed-form statistics give a training before its first step. A start maps each trace to a few
 * features, and may bring a network that is fitted to them already. */
#ifndef RK_TRAIN_START_H
#define RK_TRAIN_START_H

#include "aes/rivals.h"
#include "leakage/leaks.h"
#include "net/net.h"
#include "traces/project.h"
#include "traces/traces.h"

typedef struct {
    rk_arena arena;
    rk_projection projection; /* its features have mean 0 and need no scaling */
    rk_net *net;              /* on those features, giving 256 log-likelihoods; NULL if there is none */
} rk_start;

/* `kind` is a value of the option `start`, other than "none". `traces` are the training traces, loaded and
 * aligned. Only the values of `rivals` count, not its classes. */
rk_status rk_start_fit(const char *kind, const rk_traces *traces, const rk_rivals *rivals,
                       const rk_options *options, rk_pool *pool, rk_start **start);

/* The same where the leaks have been found already, at the order that the kind needs. */
rk_status rk_start_fit_at(const char *kind, const rk_leaks *leaks, const rk_traces *traces,
                          const rk_rivals *rivals, const rk_options *options, rk_pool *pool,
                          rk_start **start);
void rk_start_free(rk_start *start);

#endif
