#include "kernels/ranking.h"
#include "kernels/vec.h"

/* Rows come in random order, so each is fetched this many rows ahead. */
enum { AHEAD = 4, LINE_FLOATS = 16, DOUBLES = LANES / 2 };

typedef double vd __attribute__((vector_size(LANES * 4)));
typedef int64_t vl __attribute__((vector_size(LANES * 4)));

/* Adds rows `from` to `to`, of the `n_rows` that there are. */
INLINE void add_range(const float *table, const uint32_t *rows, size_t from, size_t to, size_t n_rows,
                      double *restrict sums) {
    for (size_t i = from; i < to; i++) {
        const float *restrict row = table + 256 * (size_t)rows[i];
        const float *later = table + 256 * (size_t)rows[i + AHEAD < n_rows ? i + AHEAD : i];
        UNROLL for (size_t e = 0; e < 256; e += LINE_FLOATS) __builtin_prefetch(later + e);
        for (size_t e = 0; e < 256; e++)
            sums[e] += row[e];
    }
}

static void add_rows(const float *table, const uint32_t *rows, size_t n_rows, double *sums) {
    add_range(table, rows, 0, n_rows, n_rows, sums);
}

static void centre(const float *restrict values, const double *restrict means, size_t count,
                   float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (float)(values[i] - means[i]);
}

static void add_with_sizes(const float *restrict row, double *restrict sums, double *restrict sizes) {
    for (size_t e = 0; e < 256; e++) {
        sums[e] += row[e];
        sizes[e] += __builtin_fabs(row[e]);
    }
}

/* Offset 0 ties with itself, which makes half of the rank's leading 1. A true comparison is -1. */
INLINE float rank_since(const double *sums, const double *start) {
    double own = sums[0] - start[0];
    vl above = {0}, level = {0};
    UNROLL for (size_t v = 0; v < 256 / DOUBLES; v++) {
        vd scores = ((const vd *)sums)[v] - ((const vd *)start)[v];
        above -= scores > own;
        level -= scores >= own;
    }
    int64_t halves = 1;
    UNROLL for (size_t lane = 0; lane < DOUBLES; lane++) halves += (above + level)[lane];
    return 0.5F * (float)halves;
}

static void walk(const float *table, const uint32_t *rows, const rk_stop *stops, size_t n_stops,
                 double *starts, float *ranks) {
    _Alignas(64) double sums[256] = {0};
    size_t position = 0, n_rows = stops[n_stops - 1].position;
    for (const rk_stop *stop = stops; stop < stops + n_stops; stop++) {
        add_range(table, rows, position, stop->position, n_rows, sums);
        position = stop->position;
        double *start = starts + 256 * (size_t)stop->slot;
        if (stop->output < 0)
            memcpy(start, sums, sizeof sums);
        else
            ranks[stop->output] = rank_since(sums, start);
    }
}

static void add_shifted(const double *restrict from, size_t count, double *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] += from[i];
}

RK_DEFINE_FAMILY(rk_ranking_kernels) = {add_rows, centre, add_with_sizes, walk, add_shifted};
