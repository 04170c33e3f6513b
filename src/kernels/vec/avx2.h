/* See kernels/vec.h. */
#include <immintrin.h>

#define LANES 8
#define REGISTERS 16
typedef float vf __attribute__((vector_size(32)));
typedef int32_t vi __attribute__((vector_size(32)));

INLINE vf vfma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf vmin(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vmax(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vrecip(vf x) { return 1 / x; }
INLINE vf vrsqrt(vf x) { return 1 / (vf)_mm256_sqrt_ps(x); }
INLINE vf vif_less(vf a, vf b, vf yes, vf no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE vf vsqrt(vf x) { return _mm256_sqrt_ps(x); }
INLINE vf vfold(vf a, vf b) { return (vf)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8); }

INLINE __m256i lanes_below(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE vf vload_part(const float *from, size_t count) { return _mm256_maskload_ps(from, lanes_below(count)); }
INLINE void vstore_part(float *to, vf x, size_t count) { _mm256_maskstore_ps(to, lanes_below(count), x); }

INLINE vf bounded(vf x) { return vmax(_mm256_set1_ps(-126), x); }
INLINE vf vfraction(vf x) { return bounded(x) - (vf)_mm256_floor_ps(bounded(x)); }

INLINE vf vscale(vf p, vf x) {
    return p * (vf)_mm256_slli_epi32(_mm256_cvtps_epi32((vf)_mm256_floor_ps(bounded(x)) + 127), 23);
}

INLINE float vsum(vf x) {
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

INLINE vf vlookup(const float *table, size_t size, vi i) {
    if (size > 16)
        return _mm256_i32gather_ps(table, (__m256i)i, 4);
    vf low = _mm256_permutevar8x32_ps(vload_part(table, size), (__m256i)i);
    if (size <= LANES)
        return low;
    vf high = _mm256_permutevar8x32_ps(vload_part(table + LANES, size - LANES), (__m256i)i);
    return _mm256_blendv_ps(low, high, (vf)(i > 7));
}

INLINE void vtranspose(vf rows[LANES]) {
    vf t[LANES], u[LANES];
    UNROLL for (int i = 0; i < LANES; i += 2) {
        t[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        t[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLL for (int i = 0; i < LANES; i += 2) {
        int from = (i & ~3) + (i >> 1 & 1);
        u[i] = _mm256_shuffle_ps(t[from], t[from + 2], 0x44);
        u[i + 1] = _mm256_shuffle_ps(t[from], t[from + 2], 0xee);
    }
    UNROLL for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(u[i], u[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(u[i], u[i + 4], 0x31);
    }
}

INLINE vf vload_i8(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
INLINE vf vload_u8(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
INLINE vf vload_i16(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(from)));
}
INLINE vf vload_u16(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)));
}
