#include "leakage/algebra.h"
#include "base/blas.h"

#include <math.h>
#include <string.h>

double rk_dot(const double *a, const double *b, size_t n) {
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < n; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void rk_add_scaled(double *to, double factor, const double *from, size_t n) {
    for (size_t i = 0; i < n; i++)
        to[i] += factor * from[i];
}

void rk_scale(double *values, double factor, size_t n) {
    for (size_t i = 0; i < n; i++)
        values[i] *= factor;
}

void rk_matrix_times(const double *matrix, size_t n_rows, size_t n_columns, const double *vector,
                     double *out) {
    for (size_t i = 0; i < n_rows; i++)
        out[i] = rk_dot(matrix + i * n_columns, vector, n_columns);
}

void rk_times_matrix(const double *vector, const double *matrix, size_t n_rows, size_t n_columns,
                     double *out) {
    memset(out, 0, n_columns * sizeof *out);
    for (size_t i = 0; i < n_rows; i++)
        rk_add_scaled(out, vector[i], matrix + i * n_columns, n_columns);
}

static rk_status from_lapack(lapack_int code) {
    if (code == 0)
        return RK_OK;
    return RK_FAIL(RK_ERROR_FAILED, "the covariance of the samples cannot be factorised; look for extreme "
                                    "samples with `rankle info`");
}

/* LAPACK's columns are our rows. */
rk_status rk_eigen(double *matrix, size_t n, double *values) {
    rk_scale(matrix, -1, n * n);
    rk_blas_enter();
    lapack_int code =
        LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)n, matrix, (lapack_int)n, values);
    rk_blas_leave();
    rk_scale(values, -1, n);
    return from_lapack(code);
}

rk_status rk_invert(double *matrix, size_t n) {
    rk_blas_enter();
    lapack_int code = LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', (lapack_int)n, matrix, (lapack_int)n);
    if (code == 0)
        code = LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', (lapack_int)n, matrix, (lapack_int)n);
    rk_blas_leave();
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            matrix[i * n + j] = matrix[j * n + i];
    return from_lapack(code);
}

void rk_smooth(const double *values, size_t n, double deviation, double *out) {
    size_t reach = (size_t)(3 * deviation + 1);
    memset(out, 0, n * sizeof *out);
    for (size_t gap = 0; gap <= reach && gap < n; gap++) {
        double x = (double)gap / deviation, weight = exp(-x * x / 2) / (deviation * sqrt(2 * M_PI));
        rk_add_scaled(out, weight, values + gap, n - gap);
        if (gap)
            rk_add_scaled(out + gap, weight, values, n - gap);
    }
}
