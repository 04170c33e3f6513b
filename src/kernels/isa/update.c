#include "kernels/update.h"
#include "kernels/vec.h"

#include "kernels/formulas.h"

enum { AHEAD = 512 };

INLINE vf total(rk_parts parts, size_t at, size_t count) {
    vf sum = vload_first(parts.first + at, count);
    for (size_t i = 1; i < parts.n_parts; i++)
        sum += vload_first(parts.first + i * parts.stride + at, count);
    return sum;
}

static void add(rk_parts parts, size_t count, float *sum) {
    for (size_t at = 0; at < count; at += LANES)
        vstore_first(sum + at, total(parts, at, count - at), count - at);
}

INLINE void apply_vector(rk_optimizer optimizer, float rate, vf gradient, size_t count, float *parameters,
                         float *firsts, float *seconds) {
    vf second = vload_first(seconds, count), step;
    if (optimizer == RK_RMSPROP) {
        step = rk_rmsprop(gradient, &second);
    } else {
        vf first = vload_first(firsts, count);
        step =
            optimizer == RK_ADAM ? rk_adam(gradient, &first, &second) : rk_adamax(gradient, &first, &second);
        vstore_first(firsts, first, count);
    }
    vstore_first(seconds, second, count);
    vstore_first(parameters, vfma(step, vset(-rate), vload_first(parameters, count)), count);
}

static void apply(rk_optimizer optimizer, float rate, rk_parts gradient, size_t count, float *parameters,
                  float *firsts, float *seconds) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        /* Other cores hold these lines, and may be far away. */
        size_t ahead = at + AHEAD < count ? at + AHEAD : at;
        __builtin_prefetch(parameters + ahead, 1);
        for (size_t i = 0; i < gradient.n_parts; i++)
            __builtin_prefetch(gradient.first + i * gradient.stride + ahead);
        apply_vector(optimizer, rate, total(gradient, at, LANES), LANES, parameters + at, firsts + at,
                     seconds + at);
    }
    if (at < count)
        apply_vector(optimizer, rate, total(gradient, at, count - at), count - at, parameters + at,
                     firsts + at, seconds + at);
}

RK_DEFINE_FAMILY(rk_update_kernels) = {add, apply};
