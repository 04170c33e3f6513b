#include "kernels/convert.h"
#include "kernels/vec/samples.h"

INLINE void convert(const void *samples, size_t count, float *out, rk_dtype dtype) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vstore(out + at, vload_samples(samples, at, dtype));
    if (at < count)
        vstore_first(out + at, vload_last_samples(samples, at, count - at, dtype), count - at);
}

static void to_float(const void *samples, rk_dtype dtype, size_t count, float *out) {
    FOR_DTYPE(dtype, convert, samples, count, out);
}

RK_DEFINE_FAMILY(rk_convert_kernels) = {to_float};
