/* The correlation attack: each sample's Pearson correlation with the class number, under all 256 keys.
 *
 * Summed by text byte, the covariances of all keys are one XOR convolution, which a Walsh-Hadamard transform
 * gives in 16 additions a key. A target with a partner byte takes one for each bit that the classes weigh. */
#ifndef RK_LEAKAGE_CPA_H
#define RK_LEAKAGE_CPA_H

#include "aes/rivals.h"
#include "base/pool.h"
#include "traces/traces.h"

/* The caller gives the arrays, of n_samples each. Without `correlation` only `peaks` is found. */
typedef struct {
    rk_rivals rivals; /* its model gives the class numbers */
    const rk_leakage_model *snr_model;
    float *snr, *correlation; /* under offset 0 */
    float *rival_correlation; /* the largest absolute one of the other offsets */
    float peaks[RK_N_VALUES]; /* the largest absolute correlation of each offset */
} rk_cpa;

/* One pass over the traces for all of cpas[n_cpas]. `mends` may be NULL. */
rk_status rk_cpa_measure(const rk_traces *traces, rk_cpa *cpas, size_t n_cpas, const rk_options *options,
                         rk_pool *pool, rk_mends *mends);

#endif
