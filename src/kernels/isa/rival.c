#include "kernels/rival.h"
#include "kernels/vec.h"

INLINE vi whole(vf x) { return __builtin_convertvector(x, vi); }

static void gather(const float *by_class, size_t n_classes, const uint8_t *class_of, const uint8_t *table,
                   uint8_t a, uint8_t b, float *restrict by_offset) {
    float by_value[256], values[LANES];
    for (size_t v = 0; n_classes < 256 && v < 256; v += LANES)
        vstore(by_value + v, vlookup(by_class, n_classes, whole(vload_u8(class_of + v))));
    /* The high bits of a ^ e pick a vector of the table, and the low bits a lane of it. */
    vi lanes = whole(viota()) ^ (a % LANES);
    for (size_t e = 0; e < 256; e += LANES) {
        vstore(values, vload_u8(table + (a ^ e) / LANES * LANES));
        vi value = whole(vlookup(values, LANES, lanes)) ^ b;
        vstore(by_offset + e, vlookup(n_classes < 256 ? by_value : by_class, 256, value));
    }
}

static void add_moments(const float *restrict scores, double *restrict sums, double *restrict squares) {
    for (size_t e = 0; e < 256; e++) {
        double d = scores[e] - scores[0];
        sums[e] += d;
        squares[e] += d * d;
    }
}

RK_DEFINE_FAMILY(rk_rival_kernels) = {gather, add_moments};
