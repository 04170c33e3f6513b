/* The signal-to-noise ratio of each sample, as SCALib defines it. With n_c traces of mean m_c in class c:
 *
 *   signal = sum_c n_c (m_c - m)^2 / n,    SNR = signal / (variance - signal)
 *
 * A constant sample gets 0, and one with no noise RK_LARGEST_SNR. Sets that are not loaded are streamed. */
#ifndef RK_LEAKAGE_SNR_H
#define RK_LEAKAGE_SNR_H

#include "aes/rivals.h"
#include "leakage/sums.h"

#define RK_LARGEST_SNR 1e6

/* Writes snr[n_variables][n_samples]. */
rk_status rk_snr_of_variables(const rk_traces *traces, const rk_variable *variables, size_t n_variables,
                              const rk_options *options, rk_pool *pool, float *snr);

/* Writes snr[tile->width]. If `merged` is not NULL, class c counts as class merged[c]. */
void rk_snr_of_tile(const rk_tile_sums *tile, size_t variable, const uint8_t *merged, float *snr);

/* The classes of the true values, each XOR masks[trace * mask_step] if `masks` is not NULL. With NULL `model`
 * they are the values. Check the arena before using it. */
rk_variable rk_variable_of_values(rk_arena *arena, const rk_rivals *rivals, const rk_leakage_model *model,
                                  const uint8_t *masks, size_t mask_step);

/* What it takes to tell an SNR from noise: n_traces that fill n_classes. */
typedef struct {
    size_t n_traces, n_classes;
} rk_freedom;

rk_freedom rk_variable_freedom(const rk_variable *variable, size_t n_traces);

/* An SNR in deviations of what Gaussian noise gives, and back. Where the traces are too few to tell, these
 * are 0 and infinity. */
double rk_snr_deviations(double snr, rk_freedom freedom);
double rk_snr_at_deviations(double deviations, rk_freedom freedom);

/* The deviations that the largest of `n_tests` standard normal values passes once in 1,000 times. */
double rk_noise_ceiling(double n_tests);

/* The index of the first of the largest absolute values. */
size_t rk_peak(const float *values, size_t count);

#endif
