#include "kernels/matrix.h"
#include "kernels/vec.h"

#include <assert.h>

/* A block of C lives in registers: up to 8 rows by MAX_VECTORS, in at most SUMS of them. */
enum { MAX_ROWS = 8, MAX_VECTORS = REGISTERS == 32 ? 4 : 3, SUMS = REGISTERS * 3 / 4 };
enum { LINE = 16, PANEL_FLOATS = 6144 }; /* a cache line; half of the first-level cache */

/* `last` is the floats in the block's last vector. */
INLINE void gemm_block(const rk_gemm *g, size_t row, size_t vector, size_t last, int n_rows, int n_vectors) {
    float *c = g->c + (ptrdiff_t)row * g->c_row + (ptrdiff_t)vector * g->c_vector;
    const ptrdiff_t a_row = g->a_row, b_vector = g->b_vector, c_row = g->c_row, c_vector = g->c_vector;
    const rk_loop inner = g->inner;
    vf sums[MAX_ROWS][MAX_VECTORS];
    UNROLL for (int i = 0; i < n_rows; i++) {
        vf start = g->bias ? vset(g->bias[row + i]) : vzero();
        UNROLL for (int j = 0; j < n_vectors; j++) sums[i][j] = start;
    }
    for (size_t o = 0; o < g->outer.count; o++) {
        const float *a = g->a + (ptrdiff_t)row * a_row + (ptrdiff_t)o * g->outer.a;
        const float *b = g->b + (ptrdiff_t)vector * b_vector + (ptrdiff_t)o * g->outer.b;
        for (size_t k = inner.count; k > 0; k--, a += inner.a, b += inner.b) {
            vf across[MAX_VECTORS];
            UNROLL for (int j = 0; j < n_vectors; j++) across[j] = vload(b + j * b_vector);
            UNROLL for (int i = 0; i < n_rows; i++) {
                vf scalar = vset(a[i * a_row]);
                UNROLL for (int j = 0; j < n_vectors; j++) sums[i][j] = vfma(scalar, across[j], sums[i][j]);
            }
        }
    }
    if (g->accumulate) {
        UNROLL for (int i = 0; i < n_rows; i++) UNROLL for (int j = 0; j < n_vectors; j++) sums[i][j] +=
            vload_first(c + i * c_row + j * c_vector, j + 1 < n_vectors ? LANES : last);
    }
    UNROLL for (int i = 0; i < n_rows; i++) UNROLL for (int j = 0; j < n_vectors; j++)
        vstore_first(c + i * c_row + j * c_vector, sums[i][j], j + 1 < n_vectors ? LANES : last);
}

/* Fetches a block's share of what the caller needs next. */
INLINE void fetch_ahead(rk_gemm *g, size_t n_blocks_left) {
    for (rk_ahead *ahead = g->ahead; ahead < g->ahead + 3 && ahead->start; ahead++) {
        size_t count = ahead->count / LINE / n_blocks_left * LINE;
        for (size_t at = 0; at < count; at += LINE)
            __builtin_prefetch(ahead->start + at, 0, 2);
        *ahead = (rk_ahead){ahead->start + count, ahead->count - count};
    }
}

typedef void (*panel_fn)(const rk_gemm *g, size_t first_row, size_t end_row, size_t vector, size_t last);

/* A function for each block shape, as each needs its own register allocation. */
#define PANEL(n_rows, n_vectors)                                                                      \
    static void panel_##n_rows##_##n_vectors(const rk_gemm *g, size_t row, size_t end, size_t vector, \
                                             size_t last) {                                           \
        if ((n_vectors) <= MAX_VECTORS && (n_rows) * (n_vectors) <= SUMS)                             \
            for (; row < end; row += (n_rows))                                                        \
                gemm_block(g, row, vector, last, n_rows, n_vectors);                                  \
    }
// clang-format off
#define PANELS(n) PANEL(1, n) PANEL(2, n) PANEL(3, n) PANEL(4, n) PANEL(5, n) PANEL(6, n) PANEL(7, n) PANEL(8, n)
#define NAMES(n) {panel_1_##n, panel_2_##n, panel_3_##n, panel_4_##n, panel_5_##n, panel_6_##n, panel_7_##n, panel_8_##n}
PANELS(1) PANELS(2) PANELS(3) PANELS(4)
static const panel_fn panels[4][MAX_ROWS] = {NAMES(1), NAMES(2), NAMES(3), NAMES(4)};
// clang-format on

/* Both sides are cut into nearly equal blocks, so that no thin remainder runs at the pace of FMA latency. */
static void gemm_blocks(rk_gemm *g) {
    size_t n_vectors = (g->n + LANES - 1) / LANES, n_panels = (n_vectors + MAX_VECTORS - 1) / MAX_VECTORS;
    for (size_t vector = 0; n_panels > 0; n_panels--) {
        size_t width = (n_vectors - vector + n_panels - 1) / n_panels;
        assert(width > 0 && g->m > 0);
        size_t most = SUMS / width < MAX_ROWS ? SUMS / width : MAX_ROWS;
        size_t n_blocks = (g->m + most - 1) / most, rows = g->m / n_blocks;
        size_t tall_end = g->m % n_blocks * (rows + 1), last = g->n - (vector + width - 1) * LANES;
        if (g->ahead[0].start) {
            for (size_t row = 0, end; row < g->m; row = end, n_blocks--) {
                end = row + rows + (row < tall_end);
                fetch_ahead(g, n_blocks * n_panels);
                panels[width - 1][end - row - 1](g, row, end, vector, last);
            }
        } else {
            if (tall_end)
                panels[width - 1][rows](g, 0, tall_end, vector, last);
            panels[width - 1][rows - 1](g, tall_end, g->m, vector, last);
        }
        vector += width;
    }
}

/* A long sum is taken in stretches, over which B stays in the cache for all rows. They do not depend on n, so
 * neither does the rounding. */
static void gemm(const rk_gemm *product) {
    rk_gemm g = *product;
    const size_t depth = 2 * PANEL_FLOATS / (MAX_VECTORS * LANES);
    size_t n_left = product->inner.count;
    for (; n_left > 2 * depth; n_left -= depth) {
        g.inner.count = depth;
        gemm_blocks(&g);
        g.a += (ptrdiff_t)depth * g.inner.a;
        g.b += (ptrdiff_t)depth * g.inner.b;
        g.bias = NULL;
        g.accumulate = true;
    }
    g.inner.count = n_left;
    gemm_blocks(&g);
}

/* Rows past the end repeat the last one, and their sums are dropped. */
INLINE void dots_block(const rk_dots *d, size_t row, size_t column, int n_rows, int n_columns) {
    enum { N_SUMS = REGISTERS / 2 };
    vf sums[N_SUMS] = {0};
    ptrdiff_t a_at[N_SUMS];
    UNROLL for (int i = 0; i < n_rows; i++) a_at[i] =
        (ptrdiff_t)(row + i < d->m ? row + i : d->m - 1) * d->a_row;
    const rk_loop inner = d->inner;
    const ptrdiff_t b_column = d->b_column;
    for (size_t o = 0; o < d->outer.count; o++) {
        const float *a = d->a + (ptrdiff_t)o * d->outer.a;
        const float *b = d->b + (ptrdiff_t)column * b_column + (ptrdiff_t)o * d->outer.b;
        for (size_t k = inner.count; k > 0; k--, a += inner.a, b += inner.b) {
            UNROLL for (int i = 0; i < n_rows; i++) {
                vf left = vload(a + a_at[i]);
                UNROLL for (int j = 0; j < n_columns; j++) sums[i * n_columns + j] =
                    vfma(left, vload(b + j * b_column), sums[i * n_columns + j]);
            }
        }
    }
    if (n_rows * n_columns == LANES && d->c_row == n_columns && row + n_rows <= d->m) { /* one run of C */
        float *c = d->c + row * n_columns;
        vstore(c, vsums(sums) + (d->accumulate ? vload(c) : vzero()));
        return;
    }
    float totals[N_SUMS];
    UNROLL for (int i = 0; i < N_SUMS; i += LANES) vstore(totals + i, vsums(sums + i));
    for (int i = 0; i < n_rows && row + i < d->m; i++) {
        float *c = d->c + (ptrdiff_t)(row + i) * d->c_row + column;
        UNROLL for (int j = 0; j < n_columns; j++) c[j] =
            totals[i * n_columns + j] + (d->accumulate ? c[j] : 0);
    }
}

INLINE void dots_panel(const rk_dots *d, size_t column, int n_columns) {
    int n_rows = n_columns == 1 ? 8 : REGISTERS / 2 / n_columns;
    for (size_t row = 0; row < d->m; row += n_rows)
        dots_block(d, row, column, n_rows, n_columns);
}

static void dots(const rk_dots *d) {
    size_t column = 0;
    for (; column + 4 <= d->n; column += 4)
        dots_panel(d, column, 4);
    if (d->n & 2)
        dots_panel(d, column, 2);
    if (d->n & 1)
        dots_panel(d, d->n - 1, 1);
}

INLINE void sum_channels(const float *x, rk_loop positions, rk_loop tiles, size_t count, bool accumulate,
                         float *sums) {
    vf rows[LANES];
    UNROLL for (size_t i = 0; i < LANES; i++) rows[i] = vzero();
    for (size_t tile = 0; tile < tiles.count; tile++) {
        const float *at = x + (ptrdiff_t)tile * tiles.a;
        for (size_t p = 0; p < positions.count; p++, at += positions.a)
            UNROLL for (size_t i = 0; i < LANES; i++) if (i < count) rows[i] += vload(at + i * LANES);
    }
    vstore_first(sums, vsums(rows) + (accumulate ? vload_first(sums, count) : vzero()), count);
}

static void channel_sums(const float *x, size_t n_positions, size_t n_channels, rk_loop tiles,
                         bool accumulate, float *sums) {
    rk_loop positions = {n_positions, (ptrdiff_t)(n_channels * LANES)};
    size_t c = 0;
    for (; c + LANES <= n_channels; c += LANES)
        sum_channels(x + c * LANES, positions, tiles, LANES, accumulate, sums + c);
    for (; c + 4 <= n_channels; c += 4)
        sum_channels(x + c * LANES, positions, tiles, 4, accumulate, sums + c);
    for (; c < n_channels; c++)
        sum_channels(x + c * LANES, positions, tiles, 1, accumulate, sums + c);
}

INLINE void block_to_rows(const float *tile, size_t count, float *rows, size_t stride, size_t n_rows) {
    vf block[LANES];
    UNROLL for (size_t i = 0; i < LANES; i++) block[i] = i < count ? vload(tile + i * LANES) : vzero();
    vtranspose(block);
    UNROLL for (size_t i = 0; i < LANES; i++) if (i < n_rows)
        vstore_first(rows + i * stride, block[i], count);
}

static void to_rows(const float *tile, size_t count, float *rows, size_t stride, size_t n_rows) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        block_to_rows(tile + at * LANES, LANES, rows + at, stride, n_rows);
    if (at < count)
        block_to_rows(tile + at * LANES, count - at, rows + at, stride, n_rows);
}

static void from_rows(const float *rows, size_t stride, size_t n_rows, size_t count, float *tile) {
    for (size_t at = 0; at < count; at += LANES) {
        vf block[LANES];
        UNROLL for (size_t i = 0; i < LANES; i++) block[i] =
            i < n_rows ? vload_first(rows + i * stride + at, count - at) : vzero();
        vtranspose(block);
        UNROLL for (size_t i = 0; i < LANES; i++) if (at + i < count)
            vstore(tile + (at + i) * LANES, block[i]);
    }
}

RK_DEFINE_FAMILY(rk_matrix_kernels) = {LANES, gemm, dots, channel_sums, to_rows, from_rows};
