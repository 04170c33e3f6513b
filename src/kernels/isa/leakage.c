#include "kernels/leakage.h"
#include "kernels/vec/samples.h"

enum { RUN = 256, GROUP = REGISTERS / 4, ROWS = 6, VECTORS = REGISTERS / 8 };

/* `m` rows and `n` vectors of the product, from (i, j). */
INLINE void multiply_block(const rk_product_terms *terms, size_t i, size_t j, int m, int n) {
    vf sum[ROWS][VECTORS] = {{{0}}};
    const float *a = terms->a + i * terms->a_row, *b = terms->b + j;
    for (size_t k = 0; k < terms->depth; k++, a += terms->a_step, b += terms->b_row) {
        vf right[VECTORS];
        UNROLL for (int v = 0; v < n; v++) right[v] = vload(b + v * LANES);
        UNROLL for (int r = 0; r < m; r++) {
            vf left = vset(a[r * terms->a_row]);
            UNROLL for (int v = 0; v < n; v++) sum[r][v] = vfma(left, right[v], sum[r][v]);
        }
    }
    UNROLL for (int r = 0; r < m; r++) {
        UNROLL for (int v = 0; v < n; v++) {
            size_t at = j + v * LANES, count = n > 1 ? LANES : terms->n - at;
            float *c = terms->c + (i + r) * terms->c_row + at;
            vstore_first(c, terms->add ? sum[r][v] + vload_first(c, count) : sum[r][v], count);
        }
    }
}

INLINE void multiply_columns(const rk_product_terms *terms, size_t j, int n) {
    size_t i = 0;
    for (; i + ROWS <= terms->m; i += ROWS)
        multiply_block(terms, i, j, ROWS, n);
    for (; i < terms->m; i++)
        multiply_block(terms, i, j, 1, n);
}

static void multiply(const rk_product_terms *terms) {
    size_t j = 0;
    for (; j + VECTORS * LANES <= terms->n; j += VECTORS * LANES)
        multiply_columns(terms, j, VECTORS);
    for (; j < terms->n; j += LANES)
        multiply_columns(terms, j, 1);
}

static void subtract(float *restrict values, const float *restrict less, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] -= less[i];
}

static void weigh(const float *rows, const float *weights, size_t n_rows, size_t width, float *out) {
    for (size_t i = 0; i < n_rows; i++) {
        float weight = weights[i];
        for (size_t at = i * width; at < (i + 1) * width; at++)
            out[at] = weight * rows[at];
    }
}

typedef double half_doubles __attribute__((vector_size(LANES * 4), aligned(8)));
typedef float half_floats __attribute__((vector_size(LANES * 2)));

INLINE void add_to_doubles(double *to, vf x) {
    union {
        vf whole;
        half_floats halves[2];
    } parts = {x};
    UNROLL for (int h = 0; h < 2; h++)((half_doubles *)to)[h] +=
        __builtin_convertvector(parts.halves[h], half_doubles);
}

/* Sums `n` vectors of each row, from sample `at`. */
INLINE void add_vectors(const rk_tile_rows *tile, size_t at, int n, double *sums, double *squares,
                        bool with_squares, rk_dtype dtype) {
    vf origin[GROUP];
    UNROLL for (int v = 0; v < n; v++) origin[v] = vload(tile->origin + at + v * LANES);
    for (size_t first = 0; first < tile->n_rows; first += RUN) {
        vf sum[GROUP], square[GROUP];
        UNROLL for (int v = 0; v < n; v++) sum[v] = square[v] = vzero();
        size_t end = first + RUN < tile->n_rows ? first + RUN : tile->n_rows;
        for (size_t i = first; i < end; i++) {
            const char *row = tile->samples + tile->rows[i] * tile->pitch;
            UNROLL for (int v = 0; v < n; v++) {
                vf x = vload_samples(row, at + v * LANES, dtype) - origin[v];
                sum[v] += x;
                if (with_squares)
                    square[v] = vfma(x, x, square[v]);
            }
        }
        UNROLL for (int v = 0; v < n; v++) {
            add_to_doubles(sums + at + v * LANES, sum[v]);
            if (with_squares)
                add_to_doubles(squares + at + v * LANES, square[v]);
        }
    }
}

/* The last few samples, where a vector of doubles would reach too far past the row. */
INLINE void add_rest(const rk_tile_rows *tile, size_t at, double *sums, double *squares, rk_dtype dtype) {
    for (size_t i = 0; i < tile->n_rows; i++) {
        const char *row = tile->samples + tile->rows[i] * tile->pitch;
        vf x = vload_last_samples(row, at, tile->width - at, dtype) - vload(tile->origin + at);
        add_to_doubles(sums + at, x);
        if (squares)
            add_to_doubles(squares + at, x * x);
    }
}

INLINE void add_span(const rk_tile_rows *tile, size_t end, double *sums, double *squares, bool with_squares,
                     rk_dtype dtype) {
    size_t at = 0;
    for (; at + GROUP * LANES <= end; at += GROUP * LANES)
        add_vectors(tile, at, GROUP, sums, squares, with_squares, dtype);
    for (; at < end; at += LANES)
        add_vectors(tile, at, 1, sums, squares, with_squares, dtype);
}

INLINE void add_typed(const rk_tile_rows *tile, double *sums, double *squares, rk_dtype dtype) {
    size_t end = (tile->width + (dtype == RK_FLOAT64 ? 0 : LANES - 1)) / LANES * LANES;
    if (squares)
        add_span(tile, end, sums, squares, true, dtype);
    else
        add_span(tile, end, sums, NULL, false, dtype);
    if (end < tile->width)
        add_rest(tile, end, sums, squares, dtype);
}

static void add_rows(const rk_tile_rows *tile, double *sums, double *squares) {
    FOR_DTYPE(tile->dtype, add_typed, tile, sums, squares);
}

/* Four of the eight stages, on 16 vectors that lie `step` floats apart. */
INLINE void walsh_16(float *first, size_t step) {
    vf x[16];
    UNROLL for (int i = 0; i < 16; i++) x[i] = vload(first + i * step);
    UNROLL for (int half = 1; half < 16; half *= 2) {
        UNROLL for (int i = 0; i < 16; i++) {
            if (i & half)
                continue;
            vf low = x[i];
            x[i] = low + x[i + half];
            x[i + half] = low - x[i + half];
        }
    }
    UNROLL for (int i = 0; i < 16; i++) vstore(first + i * step, x[i]);
}

static void walsh(float *rows) {
    for (size_t i = 0; i < 16; i++)
        for (size_t at = 0; at < RK_TILE; at += LANES)
            walsh_16(rows + 16 * i * RK_TILE + at, RK_TILE);
    for (size_t i = 0; i < 16; i++)
        for (size_t at = 0; at < RK_TILE; at += LANES)
            walsh_16(rows + i * RK_TILE + at, 16 * RK_TILE);
}

static float raise_peaks(const float *values, float gain, size_t count, float *highest) {
    vf largest = vzero();
    for (size_t at = 0; at < count; at += LANES) {
        vf x = vfirst(count - at, vabs(vload(values + at)) * gain, vzero());
        vstore(highest + at, vmax(vload(highest + at), x));
        largest = vmax(largest, x);
    }
    return vlargest(largest);
}

static void correlate(const float *pattern, size_t length, const float *signal, size_t n_lags, float *out) {
    for (size_t lag = 0; lag < n_lags; lag += 8 * LANES) {
        vf sum[8] = {{0}};
        for (size_t t = 0; t < length; t++) {
            vf weight = vset(pattern[t]);
            UNROLL for (int v = 0; v < 8; v++) sum[v] =
                vfma(weight, vload(signal + lag + t + v * LANES), sum[v]);
        }
        UNROLL for (int v = 0; v < 8; v++) vstore(out + lag + v * LANES, sum[v]);
    }
}

RK_DEFINE_FAMILY(rk_leakage_kernels) = {multiply, subtract, weigh, add_rows, walsh, raise_peaks, correlate};
