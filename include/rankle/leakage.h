/* Where a device leaks: the signal-to-noise ratio and the correlation attack (CPA), sample by sample. */
#ifndef RANKLE_LEAKAGE_H
#define RANKLE_LEAKAGE_H

#include "rankle/traces.h"

/* The variance of the class means over the variance within classes, both weighted by the class sizes. */
typedef struct {
    const char *name; /* "sbox byte 2", "mask 0", "sbox byte 2 ^ mask 0" */
    const float *snr; /* [n_samples] */
    size_t peak_sample;
    double peak;
    double threshold; /* noise alone passes it, at any of the samples, once in 1,000 times */
} rk_snr_curve;

typedef struct {
    size_t byte;
    rk_snr_curve value; /* under the true key, or under `best_guess` where that is unknown */

    /* A key's CPA score is its largest absolute correlation. */
    int key;                        /* the true byte of the round key; -1 if it is unknown or varies */
    int best_guess;                 /* -1 if the key varies or several guesses tie */
    double rank;                    /* of the true key, from 1; NaN if it is unknown */
    const float *correlation;       /* [n_samples] of the true key, or of `best_guess` */
    const float *rival_correlation; /* [n_samples] the largest absolute one of the other keys */
    size_t peak_sample;
    double peak, rival_peak;

    /* Where the set stores masks and the key is known: those masks, and masked values, that leak. */
    size_t n_shares;
    const rk_snr_curve *shares;
} rk_byte_leakage;

typedef struct {
    const char *data, *target;
    /* The option `leakage`; else "hw", but "id" for the SNR of 768 traces or more. */
    const char *snr_model, *cpa_model;
    size_t n_traces, n_samples;
    size_t first_sample; /* curves start here; peaks are in raw sample numbers */
    size_t max_shift;    /* 0 unless the traces were aligned first */
    bool labels_only;    /* they are taken as one byte's values, under simulated texts */
    rk_mends mends;
    size_t n_bytes;
    const rk_byte_leakage *bytes;
    const char *round_key; /* the 16 best guesses in hex; NULL unless all bytes were asked for */
    const char *key;       /* the cipher key that they give, if AES confirms it on the texts; else NULL */
} rk_leakage;

/* Streams the traces, so they may be larger than memory. With no `target` it takes the one that leaks most;
 * with no `byte`, all. Writes an SVG plot to `output`, if that is set. */
RK_API rk_status rk_leakage_run(const rk_traces *traces, const rk_options *options, rk_leakage **leakage);
RK_API void rk_leakage_free(rk_leakage *leakage);

/* Text to release with rk_free. The JSON holds the curves if `curves` is set. */
RK_API rk_status rk_leakage_json(const rk_leakage *leakage, bool curves, char **json);
RK_API rk_status rk_leakage_svg(const rk_leakage *leakage, char **svg);

#endif
