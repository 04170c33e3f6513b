#include "kernels/input.h"
#include "kernels/vec/samples.h"

/* Sample `i` of each 32-bit word. */
INLINE vf unpack(vf words, int i, rk_dtype dtype) {
    typedef uint32_t vu __attribute__((vector_size(LANES * 4)));
    int bits = dtype == RK_INT8 || dtype == RK_UINT8 ? 8 : 16;
    vu top = (vu)words << (32 - bits * (i + 1));
    return __builtin_convertvector(
        dtype == RK_INT8 || dtype == RK_INT16 ? (vi)top >> (32 - bits) : (vi)(top >> (32 - bits)), vf);
}

/* Short integers are transposed while still packed in words, which takes a fraction of the shuffles. */
INLINE void load_blocks(const rk_input_rows *in, float *tile, int packed, rk_dtype dtype) {
    const size_t size = rk_dtype_size(dtype), span = (size_t)packed * LANES, n_samples = in->n_samples;
    const float *centre = in->centre, *gain = in->gain;
    for (size_t next = 0; next < n_samples; next += span) {
        size_t at = next + span <= n_samples ? next : n_samples - span; /* the last block overlaps */
        vf block[LANES];
        UNROLL for (int i = 0; i < LANES; i++) {
            __builtin_prefetch((const char *)in->ahead[i] + (at + span) * size - 1, 0, 2);
            if (packed > 1)
                memcpy(&block[i], (const char *)in->rows[i] + at * size, sizeof(vf));
            else
                block[i] = vload_samples(in->rows[i], at, dtype);
        }
        vtranspose(block);
        UNROLL for (int i = 0; i < LANES; i++) {
            UNROLL for (int j = 0; j < packed; j++, at++) {
                vf x = packed > 1 ? unpack(block[i], j, dtype) : block[i];
                vstore(tile + at * LANES, (x - centre[at]) * gain[at]);
            }
        }
    }
}

INLINE void load_typed(const rk_input_rows *in, float *tile, rk_dtype dtype) {
    int packed = dtype == RK_INT8 || dtype == RK_UINT8 ? 4 : dtype == RK_INT16 || dtype == RK_UINT16 ? 2 : 1;
    for (int i = 0; i < LANES; i++)
        __builtin_prefetch(in->ahead[i], 0, 2);
    if (packed > 1 && in->n_samples >= (size_t)packed * LANES && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        load_blocks(in, tile, packed, dtype);
    else
        load_blocks(in, tile, 1, dtype);
}

static void load(const rk_input_rows *in, float *tile) {
    if (in->n_samples >= LANES) {
        FOR_DTYPE(in->dtype, load_typed, in, tile);
        return;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        vf row = vload_last_samples(in->rows[lane], 0, in->n_samples, in->dtype);
        for (size_t t = 0; t < in->n_samples; t++)
            tile[t * LANES + lane] = (row[t] - in->centre[t]) * in->gain[t];
    }
}

/* The mean of x - centre, or of its square. Four sums hide the latency of each. */
INLINE vf mean_of(const float *tile, size_t n_samples, vf centre, bool squared) {
    vf sums[4] = {0};
    for (size_t t = 0; t < n_samples; t += 4) {
        UNROLL for (size_t i = 0; i < 4; i++) {
            vf d = t + i < n_samples ? vload(tile + (t + i) * LANES) - centre : vzero();
            sums[i] = squared ? vfma(d, d, sums[i]) : sums[i] + d;
        }
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)n_samples;
}

/* Sums are taken around the first sample, so that a large offset costs no precision. */
static void measure(const float *tile, size_t n_samples, float *means, float *gains) {
    vf mean = vload(tile) + mean_of(tile, n_samples, vload(tile), false);
    vf variance = mean_of(tile, n_samples, mean, true);
    vstore(means, mean);
    vstore(gains, vif_less(vzero(), variance, vrsqrt(variance), vzero()));
}

static void standardise(float *tile, size_t n_samples, const float *means, const float *gains) {
    vf mean = vload(means), gain = vload(gains);
    for (size_t t = 0; t < n_samples; t++)
        vstore(tile + t * LANES, (vload(tile + t * LANES) - mean) * gain);
}

RK_DEFINE_FAMILY(rk_input_kernels) = {load, measure, standardise};
