#include "kernels/fourier.h"
#include "kernels/vec.h"

/* The two real bins are scaled by the cube root of 3, so that all planes weigh the same. */
static const float REAL_BIN = 1.44224957F, HALF_ROOT_3 = 0.866025404F;

typedef struct {
    vf re, im;
} complex_vector;

INLINE complex_vector add(complex_vector a, complex_vector b) {
    return (complex_vector){a.re + b.re, a.im + b.im};
}
INLINE complex_vector sub(complex_vector a, complex_vector b) {
    return (complex_vector){a.re - b.re, a.im - b.im};
}

/* z times exp(2 pi i turn / size), or its conjugate. */
INLINE complex_vector rotate(complex_vector z, const rk_fourier *f, size_t turn, bool backwards) {
    vf cosine = vset(f->cosines[turn]), sine = vset(f->cosines[(turn - f->size / 4) & (f->size - 1)]);
    if (backwards)
        return (complex_vector){vfma(z.re, cosine, z.im * sine), vfma(z.im, cosine, -(z.re * sine))};
    return (complex_vector){vfma(z.re, cosine, -(z.im * sine)), vfma(z.im, cosine, z.re * sine)};
}

/* Two radix-2 stages of decimation in frequency, which keeps the plain bit-reversed order. */
INLINE void split_four(complex_vector *z, size_t quarter, const rk_fourier *f, size_t turn) {
    complex_vector even = add(z[0], z[2 * quarter]), odd = add(z[quarter], z[3 * quarter]);
    complex_vector a = sub(z[0], z[2 * quarter]), b = sub(z[quarter], z[3 * quarter]);
    complex_vector one = {a.re + b.im, a.im - b.re}, two = sub(even, odd), three = {a.re - b.im, a.im + b.re};
    z[0] = add(even, odd);
    z[quarter] = turn ? rotate(two, f, 2 * turn, true) : two;
    z[2 * quarter] = turn ? rotate(one, f, turn, true) : one;
    z[3 * quarter] = turn ? rotate(three, f, 3 * turn, true) : three;
}

/* The transpose of split_four. */
INLINE void join_four(complex_vector *z, size_t quarter, const rk_fourier *f, size_t turn) {
    complex_vector two = turn ? rotate(z[quarter], f, 2 * turn, false) : z[quarter];
    complex_vector one = turn ? rotate(z[2 * quarter], f, turn, false) : z[2 * quarter];
    complex_vector three = turn ? rotate(z[3 * quarter], f, 3 * turn, false) : z[3 * quarter];
    complex_vector even = add(z[0], two), odd = sub(z[0], two), a = add(one, three);
    complex_vector b = {three.im - one.im, one.re - three.re};
    z[0] = add(even, a);
    z[quarter] = add(odd, b);
    z[2 * quarter] = sub(even, a);
    z[3 * quarter] = sub(odd, b);
}

/* Pairs of vectors, too far apart for the processor to foresee, which the butterflies fetch on the side. */
typedef struct {
    const float *next;
    size_t n_left, stride;
} fetcher;

INLINE void fetch(fetcher *from) {
    if (from->n_left == 0)
        return;
    for (size_t at = 0; at < 2 * LANES; at += 16)
        __builtin_prefetch(from->next + at, 0, 2);
    *from = (fetcher){from->next + from->stride, from->n_left - 1, from->stride};
}

INLINE void pass(complex_vector *z, const rk_fourier *f, size_t span, bool joins, fetcher *planes,
                 fetcher *signal) {
    if (span == 2) {
        for (size_t i = 0; i < f->size; i += 2) {
            complex_vector sum = add(z[i], z[i + 1]);
            z[i + 1] = sub(z[i], z[i + 1]);
            z[i] = sum;
        }
        return;
    }
    size_t step = f->size >> __builtin_ctzl(span);
    for (size_t j = 0; j < span / 4; j++)
        for (size_t i = j; i < f->size; i += span) {
            fetch(planes);
            fetch(planes);
            fetch(signal);
            (joins ? join_four : split_four)(z + i, span / 4, f, j * step);
        }
}

INLINE void put_bin(float *planes, size_t stride, vf re, vf im) {
    vstore(planes, re);
    vstore(planes + stride, vfma(re, vset(-0.5F), im));
    vstore(planes + 2 * stride, vfma(re, vset(-0.5F), -im));
}

static void spread(const rk_fourier *fourier, const rk_transform *transform, float *scratch) {
    const rk_fourier f = *fourier;
    const rk_transform t = *transform;
    complex_vector *z = (complex_vector *)scratch;
    for (size_t i = 0; i < t.count; i++) {
        const float *at = t.signal + i * t.stride;
        z[i] = (complex_vector){vload(at) * t.gain, t.pair ? vload(at + LANES) * t.gain : vzero()};
    }
    memset(z + t.count, 0, (f.size - t.count) * sizeof *z);
    fetcher own_planes = {t.planes, rk_fourier_planes(f.size), t.plane_stride};
    fetcher next_signal = {t.signal + 2 * LANES, t.count, t.stride};
    for (size_t span = f.size; span >= 2; span /= 4)
        pass(z, &f, span, false, &own_planes, &next_signal);

    /* Bins 0 and size / 2 come first, in both orders. */
    float *planes = t.planes, turn = t.conjugate ? -HALF_ROOT_3 : HALF_ROOT_3;
    for (size_t i = 0; i < 2; i++, planes += t.plane_stride) {
        vstore(planes, z[i].re * REAL_BIN);
        if (t.pair)
            vstore(planes + LANES, z[i].im * REAL_BIN);
    }
    for (size_t bin = 1; bin < f.size / 2; bin++, planes += 3 * t.plane_stride) {
        complex_vector low = z[f.reversed[bin]], high = z[f.reversed[f.size - bin]];
        put_bin(planes, t.plane_stride, low.re + high.re, (low.im - high.im) * turn);
        if (t.pair)
            put_bin(planes + LANES, t.plane_stride, low.im + high.im, (high.re - low.re) * turn);
    }
}

INLINE complex_vector get_bin(const float *planes, size_t stride, float turn) {
    vf second = vload(planes + stride), third = vload(planes + 2 * stride);
    return (complex_vector){vfma(second + third, vset(-0.5F), vload(planes)), (second - third) * turn};
}

static void collect(const rk_fourier *fourier, const rk_transform *transform, float *scratch) {
    const rk_fourier f = *fourier;
    const rk_transform t = *transform;
    complex_vector *z = (complex_vector *)scratch;
    const float *planes = t.planes;
    float turn = t.conjugate ? -HALF_ROOT_3 : HALF_ROOT_3;
    for (size_t i = 0; i < 2; i++, planes += t.plane_stride)
        z[i] =
            (complex_vector){vload(planes) * REAL_BIN, t.pair ? vload(planes + LANES) * REAL_BIN : vzero()};
    for (size_t bin = 1; bin < f.size / 2; bin++, planes += 3 * t.plane_stride) {
        complex_vector a = get_bin(planes, t.plane_stride, turn);
        complex_vector b = t.pair ? get_bin(planes + LANES, t.plane_stride, turn) : (complex_vector){0};
        z[f.reversed[bin]] = (complex_vector){a.re - b.im, a.im + b.re};
        z[f.reversed[f.size - bin]] = (complex_vector){a.re + b.im, b.re - a.im};
    }
    fetcher next_planes = {t.planes + 2 * LANES, rk_fourier_planes(f.size), t.plane_stride};
    fetcher own_signal = {t.signal, t.count, t.stride};
    for (size_t span = __builtin_ctzl(f.size) % 2 ? 2 : 4; span <= f.size; span *= 4)
        pass(z, &f, span, true, &next_planes, &own_signal);

    for (size_t i = 0; i < t.count; i++) {
        float *at = t.signal + i * t.stride;
        bool overlaps = i < t.n_overlap;
        vstore(at, vfma(z[i].re, vset(t.gain), overlaps ? vload(at) : vset(t.biases[0])));
        if (t.pair)
            vstore(at + LANES, vfma(z[i].im, vset(t.gain), overlaps ? vload(at + LANES) : vset(t.biases[1])));
    }
}

RK_DEFINE_FAMILY(rk_fourier_kernels) = {spread, collect};
