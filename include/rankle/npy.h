/* Matrices of scores as NumPy .npy files. */
#ifndef RANKLE_NPY_H
#define RANKLE_NPY_H

#include "rankle/status.h"

/* Reads a two-dimensional array of any numeric type and order. Release `values` with rk_free. */
RK_API rk_status rk_npy_read(const char *path, float **values, size_t *n_rows, size_t *n_columns);

typedef struct rk_npy_writer rk_npy_writer;

/* Writes float32 rows as they come. The file appears only when rk_npy_finish succeeds. */
RK_API rk_status rk_npy_create(const char *path, size_t n_columns, rk_npy_writer **writer);
RK_API rk_status rk_npy_append(rk_npy_writer *writer, const float *values, size_t n_rows);

/* Keeps the file if `status` is RK_OK, releases the writer either way, and returns the first failure. */
RK_API rk_status rk_npy_finish(rk_npy_writer *writer, rk_status status);

#endif
