/* The part of kernels/vec.h that compilers do well by themselves on four lanes. */
#define LANES 4
typedef float vf __attribute__((vector_size(16)));
typedef int32_t vi __attribute__((vector_size(16)));

INLINE vf vif_less(vf a, vf b, vf yes, vf no) { return (vf)(((a < b) & (vi)yes) | (~(a < b) & (vi)no)); }
INLINE vf vrecip(vf x) { return 1 / x; }
INLINE float vsum(vf x) { return (x[0] + x[2]) + (x[1] + x[3]); }

/* Adding 2^23 rounds to a whole number and leaves it in the low bits, with no conversion that NaN could
 * upset. */
INLINE vf bounded(vf x) { return vif_less(x, (vf){0} - 126, (vf){0} - 126, x); }

INLINE vf whole_part(vf x) {
    vf nearest = (x + 0x1.8p23F) - 0x1.8p23F;
    return vif_less(x, nearest, nearest - 1, nearest);
}

INLINE vf vfraction(vf x) { return bounded(x) - whole_part(bounded(x)); }
INLINE vf vscale(vf p, vf x) {
    return p * (vf)(((vi)(whole_part(bounded(x)) + (0x1p23F + 127)) & 0xff) << 23);
}

INLINE vf vsqrt(vf x) {
    UNROLL for (int i = 0; i < LANES; i++) x[i] = __builtin_sqrtf(x[i]);
    return x;
}

INLINE vf vrsqrt(vf x) { return 1 / vsqrt(x); }
INLINE vf vfold(vf a, vf b) { return (vf){a[0], a[2], b[0], b[2]} + (vf){a[1], a[3], b[1], b[3]}; }

INLINE vf vload_part(const float *from, size_t count) {
    return (vf){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

INLINE void vstore_part(float *to, vf x, size_t count) {
    UNROLL for (size_t i = 0; i < LANES - 1; i++) if (i < count) to[i] = x[i];
}

INLINE vf vlookup(const float *table, size_t size, vi i) {
    (void)size;
    return (vf){table[i[0]], table[i[1]], table[i[2]], table[i[3]]};
}

INLINE void vtranspose(vf rows[LANES]) {
    vf old[LANES] = {rows[0], rows[1], rows[2], rows[3]};
    UNROLL for (int i = 0; i < LANES; i++) rows[i] = (vf){old[0][i], old[1][i], old[2][i], old[3][i]};
}

INLINE vf vload_i8(const int8_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_u8(const uint8_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_i16(const int16_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_u16(const uint16_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
