/* See kernels/vec.h. */
#include <immintrin.h>

#define LANES 16
#define REGISTERS 32
typedef float vf __attribute__((vector_size(64)));
typedef int32_t vi __attribute__((vector_size(64)));

INLINE vf vfma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf vmin(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf vmax(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf vfraction(vf x) { return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
INLINE vf vscale(vf x, vf n) { return _mm512_scalef_ps(x, n); }
INLINE float vsum(vf x) { return _mm512_reduce_add_ps(x); }

INLINE vf vsqrt(vf x) { return _mm512_sqrt_ps(x); }
INLINE vf vload_part(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}
INLINE void vstore_part(float *to, vf x, size_t count) { _mm512_mask_storeu_ps(to, (1U << count) - 1, x); }

INLINE vf vfold(vf a, vf b) {
    __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    __m512i odd = _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, odd, b);
}

INLINE vf vif_less(vf a, vf b, vf yes, vf no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}

INLINE vf vrecip(vf x) {
    vf guess = _mm512_rcp14_ps(x);
    return vfma(guess, _mm512_fnmadd_ps(guess, x, _mm512_set1_ps(1)), guess);
}

INLINE vf vrsqrt(vf x) {
    vf guess = _mm512_rsqrt14_ps(x);
    return vfma(guess * 0.5F, _mm512_fnmadd_ps(guess * x, guess, _mm512_set1_ps(1)), guess);
}

/* A permutation covers 32 entries, and the index's upper bits choose among the eight. */
INLINE vf vlookup(const float *table, size_t size, vi i) {
    if (size <= LANES)
        return _mm512_permutexvar_ps((__m512i)i, vload_part(table, size));
    vf found[8];
    UNROLL for (size_t k = 0; k < 8; k++) found[k] = _mm512_permutex2var_ps(
        _mm512_loadu_ps(table + 32 * k), (__m512i)i, _mm512_loadu_ps(table + 32 * k + 16));
    UNROLL for (int n = 4; n > 0; n /= 2) {
        __mmask16 upper = _mm512_test_epi32_mask((__m512i)i, _mm512_set1_epi32(32 * n));
        UNROLL for (int k = 0; k < n; k++) found[k] = _mm512_mask_blend_ps(upper, found[k], found[k + n]);
    }
    return found[0];
}

INLINE void vtranspose(vf rows[LANES]) {
    vf t[LANES];
    UNROLL for (int i = 0; i < LANES; i += 2) {
        t[i] = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
        t[i + 1] = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLL for (int i = 0; i < LANES; i += 2) {
        int from = (i & ~3) + (i >> 1 & 1);
        rows[i] = _mm512_shuffle_ps(t[from], t[from + 2], 0x44);
        rows[i + 1] = _mm512_shuffle_ps(t[from], t[from + 2], 0xee);
    }
    UNROLL for (int i = 0; i < 8; i++) {
        int at = i + (i & 4);
        t[at] = _mm512_shuffle_f32x4(rows[at], rows[at + 4], 0x88);
        t[at + 4] = _mm512_shuffle_f32x4(rows[at], rows[at + 4], 0xdd);
    }
    UNROLL for (int i = 0; i < 8; i++) {
        rows[i] = _mm512_shuffle_f32x4(t[i], t[i + 8], 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(t[i], t[i + 8], 0xdd);
    }
}

INLINE vf vload_i8(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
}
INLINE vf vload_u8(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(from)));
}
INLINE vf vload_i16(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256(from)));
}
INLINE vf vload_u16(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)));
}
