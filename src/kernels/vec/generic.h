/* The part of kernels/vec.h that compilers do well by themselves on four lanes. */
#define LANES 4
typedef float vf __attribute__((vector_size(16)));
typedef int32_t vmask __attribute__((vector_size(16)));

INLINE vf vif_less(vf a, vf b, vf yes, vf no) {
    return (vf)(((a < b) & (vmask)yes) | (~(a < b) & (vmask)no));
}
INLINE vf vrecip(vf x) { return 1 / x; }
INLINE float vsum(vf x) { return (x[0] + x[2]) + (x[1] + x[3]); }

/* Adding 2^23 leaves the whole number in the low bits, with no conversion that NaN could upset. */
INLINE vf vscale(vf x, vf n) { return x * (vf)(((vmask)(n + (0x1p23F + 127)) & 0xff) << 23); }

INLINE vf vrsqrt(vf x) {
    UNROLL for (int i = 0; i < LANES; i++) x[i] = __builtin_sqrtf(x[i]);
    return 1 / x;
}

INLINE void vtranspose(vf rows[LANES]) {
    vf old[LANES] = {rows[0], rows[1], rows[2], rows[3]};
    UNROLL for (int i = 0; i < LANES; i++) rows[i] = (vf){old[0][i], old[1][i], old[2][i], old[3][i]};
}

INLINE vf vload_i8(const int8_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_u8(const uint8_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_i16(const int16_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
INLINE vf vload_u16(const uint16_t *from) { return (vf){from[0], from[1], from[2], from[3]}; }
