/* Small dense matrices, in double and row-major. */
#ifndef RK_LEAKAGE_ALGEBRA_H
#define RK_LEAKAGE_ALGEBRA_H

#include "base/error.h"

double rk_dot(const double *a, const double *b, size_t n);

/* to += factor * from */
void rk_add_scaled(double *to, double factor, const double *from, size_t n);
void rk_scale(double *values, double factor, size_t n);

/* out[n_rows] = matrix vector, and out[n_columns] = vector matrix. */
void rk_matrix_times(const double *matrix, size_t n_rows, size_t n_columns, const double *vector,
                     double *out);
void rk_times_matrix(const double *vector, const double *matrix, size_t n_rows, size_t n_columns,
                     double *out);

/* Replaces a symmetric matrix with its eigenvectors, one a row, by falling `values`. */
rk_status rk_eigen(double *matrix, size_t n, double *values);

/* Inverts a symmetric, positive definite matrix in place. */
rk_status rk_invert(double *matrix, size_t n);

/* out = values, smoothed with a Gaussian of this deviation. */
void rk_smooth(const double *values, size_t n, double deviation, double *out);

#endif
