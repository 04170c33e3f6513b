#include "kernels/scores.h"
#include "kernels/constants.h"
#include "kernels/vec.h"

#include "kernels/formulas.h"

/* 256 rows are 16 x 16: each pass keeps 16 in registers and does the butterflies of four index bits. */
enum { N_ROWS = 256, RADIX = 16, ABREAST = 4 };

static void softmax(float *x, size_t n_classes, const float *gains, float *log_totals) {
    vf *rows = (vf *)x, largest = rows[0], other = rows[n_classes - 1], total = vzero();
    for (size_t c = 1; c + 1 < n_classes; c += 2) {
        largest = vmax(largest, rows[c]);
        other = vmax(other, rows[c + 1]);
    }
    largest = vmax(largest, other);
    for (size_t c = 0; c < n_classes; c++)
        total += rows[c] = vexp(rows[c] - largest);
    vf gain = vload(gains) / total;
    for (size_t c = 0; c < n_classes; c++)
        rows[c] *= gain;
    vstore(log_totals, vfma(total, vzero(), largest + vlog(total))); /* vlog alone would hide a NaN */
}

static void blend(float *x, size_t n_classes, float gain, const float *shifts, size_t n_live) {
    vf *rows = (vf *)x, live = vfirst(n_live, vset(1), vzero());
    for (size_t c = 0; c < n_classes; c++)
        rows[c] = vfma(rows[c], vset(gain), vset(shifts[c])) * live;
}

typedef struct {
    vf truth, slope, gain;
    vf product, excess, sum;
} ranking_sums;

/* Several rivals abreast, as each is one long chain of operations. */
INLINE void rank_some(ranking_sums *r, vf *rows, int count) {
    vf d[ABREAST], factors[ABREAST], slopes[ABREAST];
    UNROLL for (int i = 0; i < count; i++) d[i] = (rows[i] - r->truth) * r->slope;
    UNROLL for (int i = 0; i < count; i++) factors[i] = rk_ranking_factor(d[i], &slopes[i]);
    UNROLL for (int i = 0; i < count; i++) {
        r->product *= factors[i];
        r->excess += vmax(vzero(), d[i]);
        r->sum += rows[i] = slopes[i] * r->gain;
    }
}

/* With equal weights, one logarithm serves a run of factors: 64 of them stay below 2^64. */
static void ranking(float *x, size_t n_classes, const float *weights, float alpha, const float *truths,
                    const float *gains, float *values, float *sums) {
    ranking_sums r = {vload(truths), vset(alpha * RK_LOG2_E)};
    vf value = vzero();
    for (size_t c = 0; c < n_classes;) {
        float weight = weights ? weights[c] : 1;
        size_t end = weights ? c + 1 : c + 64 < n_classes ? c + 64 : n_classes;
        r = (ranking_sums){r.truth, r.slope, vload(gains) * r.slope * weight, vset(1), vzero(), r.sum};
        for (; c + ABREAST <= end; c += ABREAST)
            rank_some(&r, (vf *)x + c, ABREAST);
        for (; c < end; c++)
            rank_some(&r, (vf *)x + c, 1);
        value += vfma(vlog(r.product), vset(RK_LOG2_E), r.excess) * weight;
    }
    vstore(values, value);
    vstore(sums, r.sum);
}

/* Each lane whose key has a bit set swaps the rows that differ in that bit. */
INLINE void swap_rows(vf rows[RADIX], vi keys) {
    UNROLL for (int bit = 1; bit < RADIX; bit *= 2) {
        vf set = __builtin_convertvector(keys & bit, vf);
        UNROLL for (int i = 0; i < RADIX; i++) {
            if (i & bit)
                continue;
            vf low = rows[i], high = rows[i + bit];
            rows[i] = vif_less(vzero(), set, high, low);
            rows[i + bit] = vif_less(vzero(), set, low, high);
        }
    }
}

static void permute(const float *from, const uint8_t *index, const uint8_t *keys, float *to) {
    vi key = __builtin_convertvector(vload_u8(keys), vi);
    vf rows[RADIX], *out = (vf *)to;
    for (size_t first = 0; first < N_ROWS; first += RADIX) {
        UNROLL for (int i = 0; i < RADIX; i++) rows[i] = vload(from + (size_t)index[first + i] * LANES);
        swap_rows(rows, key);
        UNROLL for (int i = 0; i < RADIX; i++) out[first + i] = rows[i];
    }
    for (size_t first = 0; first < RADIX; first++) {
        UNROLL for (int i = 0; i < RADIX; i++) rows[i] = out[first + i * RADIX];
        swap_rows(rows, key >> 4);
        UNROLL for (int i = 0; i < RADIX; i++) out[first + i * RADIX] = rows[i];
    }
}

static void fold(const float *from, const uint8_t *index, size_t n_rows, float *to) {
    memset(to, 0, n_rows * sizeof(vf));
    for (size_t e = 0; e < N_ROWS; e++)
        ((vf *)to)[index[e]] += vload(from + e * LANES);
}

static void differences(float *x, size_t n_live, double *restrict sums, double *restrict squares) {
    vf *rows = (vf *)x, truth = rows[0], live = vfirst(n_live, vset(1), vzero());
    float totals[2][N_ROWS];
    for (size_t first = 0; first < N_ROWS; first += LANES) {
        vf block[LANES];
        UNROLL for (int i = 0; i < LANES; i++) block[i] = rows[first + i] = (rows[first + i] - truth) * live;
        vstore(totals[0] + first, vsums(block));
        UNROLL for (int i = 0; i < LANES; i++) block[i] = rows[first + i] * rows[first + i];
        vstore(totals[1] + first, vsums(block));
    }
    for (size_t e = 0; e < N_ROWS; e++) {
        sums[e] += totals[0][e];
        squares[e] += totals[1][e];
    }
}

static double geea_terms(rk_geea_terms *terms, float q, size_t n_traces) {
    vf ratios = vzero();
    for (size_t e = 0; e < N_ROWS; e += LANES) {
        vf deviation = vload(terms->deviation + e), ratio = vload(terms->lead + e) / deviation;
        ratios += vif_less(vzero(), deviation, ratio * ratio, vzero());
    }
    vf root_q = vsqrt(q > 0 ? vset(q) : rk_geea_auto_q(vset(vsum(ratios) / 255), vset((float)n_traces)));
    double entropy = 0.5; /* the true key counts 1, and its own term is a tie */
    for (size_t e = 0; e < N_ROWS; e += LANES) {
        vf pull, spread;
        entropy +=
            vsum(rk_geea_term(vload(terms->lead + e), vload(terms->deviation + e), root_q, &pull, &spread));
        vstore(terms->pull + e, pull / (float)n_traces);
        vstore(terms->spread + e, spread / (float)n_traces);
    }
    return entropy;
}

static void geea_gradient(float *x, size_t n_live, const rk_geea_terms *terms) {
    vf *rows = (vf *)x, live = vfirst(n_live, vset(1), vzero()), sum = vzero();
    for (size_t e = 1; e < N_ROWS; e++)
        sum += rows[e] = vfma(rows[e] - terms->mean[e], vset(terms->spread[e]), vset(terms->pull[e])) * live;
    rows[0] = -sum;
}

INLINE void butterflies(vf rows[RADIX]) {
    UNROLL for (int bit = 1; bit < RADIX; bit *= 2) {
        UNROLL for (int i = 0; i < RADIX; i++) {
            if (i & bit)
                continue;
            vf sum = rows[i] + rows[i + bit];
            rows[i + bit] = rows[i] - rows[i + bit];
            rows[i] = sum;
        }
    }
}

static void hadamard(const float *from, const float *other, float *to) {
    vf rows[RADIX], *out = (vf *)to;
    for (size_t first = 0; first < N_ROWS; first += RADIX) {
        UNROLL for (int i = 0; i < RADIX; i++) rows[i] = vload(from + (first + i) * LANES);
        if (other)
            UNROLL for (int i = 0; i < RADIX; i++) rows[i] *= vload(other + (first + i) * LANES);
        butterflies(rows);
        UNROLL for (int i = 0; i < RADIX; i++) out[first + i] = rows[i];
    }
    for (size_t first = 0; first < RADIX; first++) {
        UNROLL for (int i = 0; i < RADIX; i++) rows[i] = out[first + i * RADIX];
        butterflies(rows);
        UNROLL for (int i = 0; i < RADIX; i++) out[first + i * RADIX] = rows[i];
    }
}

static void log_share(float *x, bool accumulate, float *y) {
    vf *rows = (vf *)x, *out = (vf *)y, floor = vset(RK_XOR_FLOOR);
    for (size_t v = 0; v < N_ROWS; v++) {
        vf p = rows[v] * (1.0F / N_ROWS), log = vfma(p, vzero(), vlog(vmax(floor, p)));
        out[v] = accumulate ? out[v] + log : log;
        rows[v] = vif_less(floor, p, vrecip(rows[v]), vzero());
    }
}

static void softmax_gradient(float *p, const float *dp) {
    vf *rows = (vf *)p, mean = vzero();
    for (size_t v = 0; v < N_ROWS; v++)
        mean += rows[v] * vload(dp + v * LANES);
    for (size_t v = 0; v < N_ROWS; v++)
        rows[v] *= vload(dp + v * LANES) - mean;
}

RK_DEFINE_FAMILY(rk_score_kernels) = {softmax,  blend,       ranking,         permute,
                                      fold,     differences, geea_terms,      geea_gradient,
                                      hadamard, log_share,   softmax_gradient};
