#include "kernels/screen.h"
#include "kernels/vec/samples.h"

INLINE bool scan(const void *samples, size_t count, rk_dtype dtype) {
    vf faults = vzero();
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        faults = vif_less(vabs(vload_samples(samples, at, dtype)), vset(RK_HUGE_SAMPLE), faults, vset(1));
    if (at < count) {
        vf x = vload_last_samples(samples, at, count - at, dtype);
        faults = vif_less(vabs(x), vset(RK_HUGE_SAMPLE), faults, vset(1));
    }
    return vsum(faults) == 0;
}

static bool all_finite(const void *samples, rk_dtype dtype, size_t count) {
    return dtype == RK_FLOAT16   ? scan(samples, count, RK_FLOAT16)
           : dtype == RK_FLOAT32 ? scan(samples, count, RK_FLOAT32)
           : dtype == RK_FLOAT64 ? scan(samples, count, RK_FLOAT64)
                                 : true;
}

RK_DEFINE_FAMILY(rk_screen_kernels) = {all_finite};
