/* Simulated AES devices. The kinds are "plain" (unprotected software), "hardware", "masked", and two that
 * leak nothing about the key: "noise" and "plaintext". The seed draws the device too: where it leaks, how
 * each bit weighs, and its keys. */
#ifndef RANKLE_SIMULATE_H
#define RANKLE_SIMULATE_H

#include "rankle/convert.h"

/* Samples are computed when they are read, so a set of any size takes little memory. */
RK_API rk_status rk_simulate(const char *kind, rk_part part, const rk_options *options, rk_traces **traces);

/* Both parts to an ASCAD file. `written` may be NULL. */
RK_API rk_status rk_simulate_file(const char *kind, const char *path, const rk_options *options,
                                  rk_written *written);

#endif
