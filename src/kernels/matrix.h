/* Matrix products over strided operands. Convolutions and dense layers, forward and backward, are all these
 * two with different strides. Strides count floats. */
#ifndef RK_KERNELS_MATRIX_H
#define RK_KERNELS_MATRIX_H

#include "kernels/family.h"

/* One level of the summed index. */
typedef struct {
    size_t count;
    ptrdiff_t a, b;
} rk_loop;

/* Memory that the caller needs next, to fetch while a product runs. */
typedef struct {
    const float *start;
    size_t count;
} rk_ahead;

/* C[row][vector] = bias[row] + the sum over `outer` and `inner` of A[row] * B[vector], where A holds scalars
 * and B vectors. If n ends within a vector, B's is still read whole. */
typedef struct {
    size_t m, n; /* rows, and floats across */
    const float *a, *b;
    float *c;
    ptrdiff_t a_row, b_vector, c_row, c_vector;
    rk_loop inner, outer;
    const float *bias; /* may be NULL */
    bool accumulate;   /* start from C instead */
    rk_ahead ahead[3];
} rk_gemm;

/* C[row][column] = the sum over `outer`, `inner` and lanes of A[row] * B[column], both vectors. */
typedef struct {
    size_t m, n;
    const float *a, *b;
    float *c;
    ptrdiff_t a_row, b_column, c_row;
    rk_loop inner, outer;
    bool accumulate;
} rk_dots;

typedef struct {
    size_t lanes;
    void (*gemm)(const rk_gemm *product);
    void (*dots)(const rk_dots *product);

    /* sums[c] (+)= the sum of x[position][c][lane] over positions, lanes and tiles, `tiles.a` apart. */
    void (*channel_sums)(const float *x, size_t n_positions, size_t n_channels, rk_loop tiles,
                         bool accumulate, float *sums);

    /* Between tile[count][lanes] and the first `n_rows` rows[lane][count], `stride` apart. Other lanes get 0.
     */
    void (*to_rows)(const float *tile, size_t count, float *rows, size_t stride, size_t n_rows);
    void (*from_rows)(const float *rows, size_t stride, size_t n_rows, size_t count, float *tile);
} rk_matrix_kernels;
RK_DECLARE_FAMILY(rk_matrix_kernels)

#endif
