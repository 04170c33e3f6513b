/* Work on a tile of scores[class][lanes], for losses and for the xor layer. Arrays said to be by lane hold
 * one vector. */
#ifndef RK_KERNELS_SCORES_H
#define RK_KERNELS_SCORES_H

#include "kernels/family.h"

/* The arrays of GEEA's gradient, by offset: see rk_geea_term. */
typedef struct {
    float lead[256], mean[256], deviation[256];
    float pull[256], spread[256];
} rk_geea_terms;

typedef struct {
    /* x = gains * softmax(x). `gains` and `log_totals`, the log-sum-exp, are by lane. */
    void (*softmax)(float *x, size_t n_classes, const float *gains, float *log_totals);

    /* x[c] = gain * x[c] + shifts[c] in the live lanes, and 0 in the others. */
    void (*blend)(float *x, size_t n_classes, float gain, const float *shifts, size_t n_live);

    /* values = sum_c weights[c] log2(1 + exp(alpha (x[c] - truths))). Replaces x by gains times the
     * derivative by each x[c], and writes their sums. NULL weights are ones; the other arrays are by lane. */
    void (*ranking)(float *x, size_t n_classes, const float *weights, float alpha, const float *truths,
                    const float *gains, float *values, float *sums);

    /* to[e][lane] = from[index[e ^ keys[lane]]][lane], for 256 rows. In place if `index` is the identity. */
    void (*permute)(const float *from, const uint8_t *index, const uint8_t *keys, float *to);

    /* to[index[e]] += from[e], for 256 rows, after clearing the `n_rows` of `to`. */
    void (*fold)(const float *from, const uint8_t *index, size_t n_rows, float *to);

    /* Subtracts row 0 from all 256 rows. Adds each row's sum and sum of squares over the live lanes. */
    void (*differences)(float *x, size_t n_live, double *sums, double *squares);

    /* Fills in `pull` and `spread`, divided by the batch size, and returns GE. A `q` of 0 is chosen. */
    double (*geea_terms)(rk_geea_terms *terms, float q, size_t n_traces);

    /* Replaces the 256 rows of differences by the gradient of GE by the scores that they came from. */
    void (*geea_gradient)(float *x, size_t n_live, const rk_geea_terms *terms);

    /* The Walsh-Hadamard transform of 256 rows: of `from`, or of its product with `other` if not NULL. */
    void (*hadamard)(const float *from, const float *other, float *to);

    /* With p = max(x / 256, RK_XOR_FLOOR): y (+)= log p, and x = d log p / dx. */
    void (*log_share)(float *x, bool accumulate, float *y);

    /* p = p * (dp - sum_c p dp), over 256 rows: the gradient through a softmax. */
    void (*softmax_gradient)(float *p, const float *dp);
} rk_score_kernels;
RK_DECLARE_FAMILY(rk_score_kernels)

#endif
