/* The vector vocabulary of kernels/isa. `vf` holds LANES floats and takes + - * / with vectors and scalars.
 * Each header in vec/ supplies LANES, REGISTERS, vf, its integer twin vi, and these:
 *
 *   vfma(a, b, c)              a * b + c, fused where the processor can
 *   vmin, vmax                 NaN in the second argument passes through
 *   vif_less(a, b, yes, no)    a < b ? yes : no
 *   vfraction(x), vscale(p, x) x - floor(x), and p * 2^floor(x), for vexp2
 *   vrecip(x), vrsqrt(x)       1 / x and 1 / sqrt(x) of a positive normal x, within 2 ulp
 *   vsqrt(x)
 *   vfold(a, b)                a[0] + a[1], a[2] + a[3], ..., then the same of b
 *   vload_part, vstore_part    fewer than LANES floats
 *   vsum(x)                    the sum of the lanes, in a fixed order
 *   vlookup(table, size, i)    table[i], for a table of at most 16 floats or of 256
 *   vtranspose(rows)           LANES x LANES, in place
 *   vload_i8, _u8, _i16, _u16  LANES integers, converted */
#ifndef RK_KERNELS_VEC_H
#define RK_KERNELS_VEC_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Loops over a constant count in such functions unroll, and their arrays of vectors live in registers. */
#ifndef __SANITIZE_ADDRESS__
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")
#else /* with a check at each access, the unrolled code takes minutes to compile */
#define INLINE static inline
#define UNROLL
#endif

#include RK_VEC_HEADER

typedef float vf_unaligned __attribute__((vector_size(LANES * 4), aligned(4)));

INLINE vf vzero(void) { return (vf){0}; }
INLINE vf vset(float x) { return x - vzero(); }
INLINE vf vload(const float *from) { return *(const vf_unaligned *)from; }
INLINE void vstore(float *to, vf x) { *(vf_unaligned *)to = x; }
INLINE vf vabs(vf x) { return (vf)((vi)x & 0x7fffffff); }

/* 0, 1, 2, ... */
INLINE vf viota(void) {
    static const float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vload(numbers);
}

/* The first `count` lanes of `x`, then those of `rest`. */
INLINE vf vfirst(size_t count, vf x, vf rest) { return vif_less(viota(), vset((float)count), x, rest); }

/* Touch only the first `count` floats, at most LANES. */
INLINE vf vload_first(const float *from, size_t count) {
    return count >= LANES ? vload(from) : vload_part(from, count);
}

INLINE void vstore_first(float *to, vf x, size_t count) {
    if (count >= LANES)
        vstore(to, x);
    else
        vstore_part(to, x, count);
}

/* Lane i of the result is the sum of the lanes of rows[i]. Overwrites the rows. */
INLINE vf vsums(vf rows[LANES]) {
    UNROLL for (int n = LANES / 2; n > 0; n /= 2) UNROLL for (int i = 0; i < n; i++) rows[i] =
        vfold(rows[2 * i], rows[2 * i + 1]);
    return rows[0];
}

INLINE float vlargest(vf x) {
    float largest = x[0];
    UNROLL for (int i = 1; i < LANES; i++) largest = x[i] > largest ? x[i] : largest;
    return largest;
}

/* 2^x within 3 ulp, for x up to 127; below -126 it is 2^-126 or less. */
INLINE vf vexp2(vf x) {
    vf f = vfraction(x), p = vfma(f, vset(1.867131025e-03F), vset(9.017028289e-03F));
    p = vfma(p, f, vset(5.579991457e-02F));
    p = vfma(p, f, vset(2.401644497e-01F));
    p = vfma(p, f, vset(6.931513118e-01F));
    return vscale(vfma(p, f, vset(1)), x);
}

INLINE vf vexp(vf x) { return vexp2(x * 1.44269504F); }

/* ln x of a positive normal x: x = 2^n m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)). */
INLINE vf vlog(vf x) {
    vi n = ((vi)x - 0x3f3504f3) >> 23;
    vf m = (vf)((vi)x - n * (1 << 23));
    vf t = (m - 1) * vrecip(m + 1), s = t * t;
    vf p = vfma(vfma(vfma(s, vset(0.2987173F), vset(0.3997754F)), s, vset(0.6666678F)), s, vset(2));
    return vfma(__builtin_convertvector(n, vf), vset(0.693147181F), p * t);
}

#endif
