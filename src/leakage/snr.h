/* The signal-to-noise ratio of each sample, as SCALib defines it. With n_c traces of mean m_c in class c:
 *
 *   signal = sum_c n_c (m_c - m)^2 / n,    SNR = signal / (variance - signal) */
#ifndef RK_LEAKAGE_SNR_H
#define RK_LEAKAGE_SNR_H

#include "aes/rivals.h"
#include "base/pool.h"
#include "traces/traces.h"

/* Writes snr[n_samples] for the true classes of `rivals`, which has a row for each of `traces`. It streams a
 * set that is not loaded. A constant sample gets 0. */
rk_status rk_snr_measure(const rk_traces *traces, const rk_rivals *rivals, const rk_options *options,
                         rk_pool *pool, float *snr);

#endif
