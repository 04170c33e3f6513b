/* The hot loops of leakage statistics and alignment. */
#ifndef RK_KERNELS_LEAKAGE_H
#define RK_KERNELS_LEAKAGE_H

#include "kernels/family.h"
#include "rankle/dtype.h"

enum { RK_TILE = 128 }; /* samples that are summed together */

/* Some rows of a block of stored traces, RK_TILE samples wide or less. */
typedef struct {
    const char *samples; /* the first sample of row 0; a vector load may straddle the end of a row */
    rk_dtype dtype;
    size_t pitch, width;
    const uint32_t *rows;
    size_t n_rows;
    const float *origin; /* [RK_TILE] is taken off each row, so that a DC offset costs no precision */
} rk_tile_rows;

/* c[i][j] = sum_k a[i * a_row + k * a_step] b[k][j], for i < m, j < n and k < depth. Each entry is summed in
 * the order of k, so it does not depend on the other rows. A vector load may straddle the end of `b`. */
typedef struct {
    size_t m, n, depth;
    const float *a;
    size_t a_row, a_step;
    const float *b;
    size_t b_row;
    float *c;
    size_t c_row;
    bool add; /* to what c holds */
} rk_product_terms;

typedef struct {
    void (*multiply)(const rk_product_terms *terms);
    void (*subtract)(float *values, const float *less, size_t count);
    /* out[i][..] = weights[i] * rows[i][..]; `out` may be `rows`. */
    void (*weigh)(const float *rows, const float *weights, size_t n_rows, size_t width, float *out);
    /* Adds the rows to sums[RK_TILE] and, if it is not NULL, their squares to squares[RK_TILE]. Runs of 256
     * rows are summed in float, which is exact for 16-bit samples. Entries past `width` receive rubbish. */
    void (*add_rows)(const rk_tile_rows *tile, double *sums, double *squares);
    /* The Walsh-Hadamard transform of each column of rows[256][RK_TILE], in place and unscaled. */
    void (*walsh)(float *rows);
    /* Raises highest[RK_TILE] to gain * |values|, for the first `count`, and returns the largest of those. */
    float (*raise)(const float *values, float gain, size_t count, float *highest);
    /* out[lag] = sum_t pattern[t] signal[lag + t]. `out` and `signal` have RK_TILE spare floats. */
    void (*correlate)(const float *pattern, size_t length, const float *signal, size_t n_lags, float *out);
} rk_leakage_kernels;
RK_DECLARE_FAMILY(rk_leakage_kernels)

#endif
