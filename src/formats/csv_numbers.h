/* The numbers of a text table, kept in the spool in the narrowest type that holds them. */
#ifndef RK_FORMATS_CSV_NUMBERS_H
#define RK_FORMATS_CSV_NUMBERS_H

#include "formats/catalog.h"

/* In rising width. */
typedef enum { RK_STORE_INT8, RK_STORE_INT16, RK_STORE_FLOAT32, RK_STORE_FLOAT64, RK_N_STORES } rk_store;

/* The type only ever widens, so the rows form one run for each. Starts as {spool, n_columns}. */
typedef struct {
    rk_spool *spool;
    size_t n_columns, n_rows;
    rk_store store;
    struct {
        size_t first, n_rows, offset;
    } runs[RK_N_STORES];
} rk_numbers;

/* Adds `n_rows` rows that `store` can hold. It overwrites `values`. */
rk_status rk_numbers_append(rk_numbers *numbers, double *values, size_t n_rows, rk_store store);

/* Some of the columns as an array. `numbers` must last as long as it. */
rk_array rk_numbers_array(rk_numbers *numbers, const char *name, size_t first, size_t count);

#endif
