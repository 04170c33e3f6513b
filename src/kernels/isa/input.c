#include "kernels/input.h"
#include "kernels/vec/samples.h"

INLINE void load_typed(const rk_input_rows *in, float *tile, rk_dtype dtype) {
    size_t size = rk_dtype_size(dtype);
    for (size_t next = 0; next < in->n_samples; next += LANES) {
        size_t at =
            next + LANES <= in->n_samples ? next : in->n_samples - LANES; /* the last block overlaps */
        vf centre = in->centre ? vload(in->centre + at) : vzero(),
           gain = in->gain ? vload(in->gain + at) : vset(1);
        vf block[LANES];
        if (next * size % 64 == 0 || at != next)
            UNROLL for (int i = 0; i < LANES; i++) __builtin_prefetch(
                (const char *)in->ahead[i] + (at == next ? at : in->n_samples - 1) * size, 0, 2);
        UNROLL for (int i = 0; i < LANES; i++) block[i] =
            (vload_samples(in->rows[i], at, dtype) - centre) * gain;
        vtranspose(block);
        UNROLL for (int i = 0; i < LANES; i++) vstore(tile + (at + i) * LANES, block[i]);
    }
}

static void load(const rk_input_rows *in, float *tile) {
    if (in->n_samples >= LANES) {
        FOR_DTYPE(in->dtype, load_typed, in, tile);
        return;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        vf row = vload_last_samples(in->rows[lane], 0, in->n_samples, in->dtype);
        for (size_t t = 0; t < in->n_samples; t++)
            tile[t * LANES + lane] =
                (row[t] - (in->centre ? in->centre[t] : 0)) * (in->gain ? in->gain[t] : 1);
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
