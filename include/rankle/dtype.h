/* The types that samples are stored in, in the machine's byte order. */
#ifndef RANKLE_DTYPE_H
#define RANKLE_DTYPE_H

#include "rankle/status.h"

typedef enum {
    RK_INT8,
    RK_UINT8,
    RK_INT16,
    RK_UINT16,
    RK_INT32,
    RK_FLOAT16,
    RK_FLOAT32,
    RK_FLOAT64,
    RK_N_DTYPES
} rk_dtype;

/* Bytes a sample, and NumPy's name for the type. */
RK_API size_t rk_dtype_size(rk_dtype dtype);
RK_API const char *rk_dtype_name(rk_dtype dtype);

#endif
