/* From a network's outputs to log-likelihoods that may be added across members, traces and key bytes. */
#ifndef RK_MODEL_CALIBRATE_H
#define RK_MODEL_CALIBRATE_H

#include "aes/rivals.h"
#include "base/pool.h"

typedef enum {
    RK_SCORES_TEMPERED, /* (output[c] - log_prior[c]) / temperature */
    RK_SCORES_GAUSSIAN, /* one output, normal around slope * c + intercept */
    RK_SCORES_SOFTMAX,  /* imported: the logarithm of the outputs' softmax */
    RK_SCORES_RAW,      /* imported: the outputs */
    RK_N_SCORE_KINDS
} rk_score_kind;

typedef struct {
    rk_score_kind kind;
    double temperature;
    float log_prior[RK_N_VALUES]; /* what the outputs carry of the classes' frequencies */
    double slope, intercept, deviation;
} rk_calibration;

/* Fits the temperature or the Gaussian, as `kind` says, on outputs[rivals->n_traces][n_outputs]. The
 * temperature stays positive, so that it never changes a rank. */
rk_status rk_calibration_fit(rk_calibration *calibration, const float *outputs, const rk_rivals *rivals,
                             rk_pool *pool);

/* Writes scores[n_traces][256], a value taking its class's score. `scores` must not overlap `outputs`. */
void rk_calibration_apply(const rk_calibration *calibration, const rk_leakage_model *leakage,
                          const float *outputs, size_t n_traces, rk_pool *pool, float *scores);

/* The weights[n_members], none negative, whose sum of the members' scores[n_traces][256] is likeliest. */
rk_status rk_ensemble_fit(const float *const *scores, size_t n_members, const rk_rivals *rivals,
                          rk_pool *pool, double *weights);

/* Perceived information in bits: H(Z) + mean log2 p(z), for scores[n_traces][256]. */
rk_status rk_scores_information(const float *scores, const rk_rivals *rivals, rk_pool *pool, double *bits);

/* Shifts each row of scores[n_traces][256] so that its likelihoods sum to 1. */
void rk_scores_normalise(float *scores, size_t n_traces, rk_pool *pool);

#endif
