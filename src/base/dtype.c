#include "rankle/dtype.h"

static const struct {
    const char *name;
    size_t size;
} types[RK_N_DTYPES] = {{"int8", 1},  {"uint8", 1},   {"int16", 2},   {"uint16", 2},
                        {"int32", 4}, {"float16", 2}, {"float32", 4}, {"float64", 8}};

size_t rk_dtype_size(rk_dtype dtype) { return types[dtype].size; }

const char *rk_dtype_name(rk_dtype dtype) { return types[dtype].name; }
