/* Loading stored samples of any type as floats. With a constant `dtype` only its own case remains. */
#ifndef RK_KERNELS_VEC_SAMPLES_H
#define RK_KERNELS_VEC_SAMPLES_H

#include "kernels/vec.h"
#include "rankle/dtype.h"

/* Scales the exponent by arithmetic on normal numbers only, as denormals may be flushed. */
INLINE vf vload_f16(const uint16_t *from) {
    vi bits = __builtin_convertvector(vload_u16(from), vi), magnitude = bits & 0x7fff;
    vf as_count = __builtin_convertvector(magnitude, vf);
    vf normal = (vf)((magnitude << 13) + (112 << 23)), special = (vf)(magnitude << 13 | 0x7f800000);
    vf x = vif_less(as_count, vset(0x400), as_count * 0x1p-24F,
                    vif_less(as_count, vset(0x7c00), normal, special));
    return (vf)((vi)x | ((bits > 0x7fff) & INT32_MIN));
}

/* Samples at .. at + LANES - 1 of a row. */
INLINE vf vload_samples(const void *row, size_t at, rk_dtype dtype) {
    typedef int32_t integers __attribute__((vector_size(LANES * 4), aligned(4)));
    typedef double doubles __attribute__((vector_size(LANES * 8), aligned(8)));
    switch (dtype) {
    case RK_INT8:
        return vload_i8((const int8_t *)row + at);
    case RK_UINT8:
        return vload_u8((const uint8_t *)row + at);
    case RK_INT16:
        return vload_i16((const int16_t *)row + at);
    case RK_UINT16:
        return vload_u16((const uint16_t *)row + at);
    case RK_INT32:
        return __builtin_convertvector(*(const integers *)((const int32_t *)row + at), vf);
    case RK_FLOAT16:
        return vload_f16((const uint16_t *)row + at);
    case RK_FLOAT64:
        return __builtin_convertvector(*(const doubles *)((const double *)row + at), vf);
    default:
        return vload((const float *)row + at);
    }
}

/* The same for the last `count` samples of a row, fewer than LANES; the other lanes are 0. */
INLINE vf vload_last_samples(const void *row, size_t at, size_t count, rk_dtype dtype) {
    unsigned char padded[LANES * sizeof(double)] __attribute__((aligned(8))) = {0};
    size_t size = rk_dtype_size(dtype);
    memcpy(padded, (const char *)row + at * size, count * size);
    __asm__("" : : "r"(padded) : "memory"); /* the bytes are read as another type */
    return vload_samples(padded, 0, dtype);
}

/* `FOR_DTYPE(dtype, f, ...)` calls f(..., dtype) with the type as a constant. */
#define FOR_DTYPE(dtype, f, ...)                          \
    ((dtype) == RK_INT8      ? f(__VA_ARGS__, RK_INT8)    \
     : (dtype) == RK_UINT8   ? f(__VA_ARGS__, RK_UINT8)   \
     : (dtype) == RK_INT16   ? f(__VA_ARGS__, RK_INT16)   \
     : (dtype) == RK_UINT16  ? f(__VA_ARGS__, RK_UINT16)  \
     : (dtype) == RK_INT32   ? f(__VA_ARGS__, RK_INT32)   \
     : (dtype) == RK_FLOAT16 ? f(__VA_ARGS__, RK_FLOAT16) \
     : (dtype) == RK_FLOAT32 ? f(__VA_ARGS__, RK_FLOAT32) \
                             : f(__VA_ARGS__, RK_FLOAT64))

#endif
