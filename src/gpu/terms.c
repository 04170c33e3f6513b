#include "gpu/terms.h"
#include "base/text.h"
#include "kernels/update.h"

#include <assert.h>

/* A long sum is split into parts by its shape alone, so that it adds up the same on any number of threads. */
enum {
    ENOUGH_ITEMS = 1 << 16, /* to fill a large device */
    TERMS_A_PART = 32,      /* fewer would not pay for storing the part */
    MAX_PARTS = 48          /* that a reader adds by itself */
};

typedef struct {
    char text[32];
} phrase;

static phrase spell(rk_extent extent) {
    phrase made;
    rk_format(made.text, sizeof made.text, extent.per_trace ? "(m.n*%zuU)" : "%zuU", extent.count);
    return made;
}

/* `like` says when it is ready, where it lies and how it is split. */
static rk_term array(rk_gpu_plan *plan, rk_term_info like, size_t n_columns) {
    rk_term term = rk_term_define(plan, "array AT=%zuU COUNT=%zu SIZE=%zuU COLUMNS=%zuU", like.at,
                                  like.n_parts, like.part_size, n_columns);
    plan->terms[term] = (rk_term_info){like.ready, like.n_parts, like.at, like.n_parts, like.part_size};
    return term;
}

rk_term rk_term_at(rk_gpu_plan *plan, size_t at, size_t n_columns) {
    rk_term term = array(plan, (rk_term_info){.at = at, .n_parts = 1}, n_columns);
    plan->terms[term].cost = 0; /* loops seldom read such a value twice */
    return term;
}

rk_term rk_term_view(rk_gpu_plan *plan, rk_term whole, size_t skip, size_t n_columns) {
    rk_term_info info = plan->terms[whole];
    assert(info.n_parts);
    info.at += skip;
    return array(plan, info, n_columns);
}

static rk_term store(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns, const char *at,
                     bool last) {
    size_t n_rows = rk_gpu_plan_most(plan, rows), cost = plan->terms[term].cost;
    size_t run = n_rows >= 64 && n_rows * n_columns >= ENOUGH_ITEMS / 4 && cost <= MAX_PARTS ? 4 : 1;
    size_t n_tiles = rk_ceil_div(n_rows, run);
    rk_term writer =
        rk_term_define(plan, "store TERM=f%d AT=(%s) ROWS=%s COLUMNS=%zuU RUN=%zu ROW_TILES=%zuU", term, at,
                       spell(rows).text, n_columns, run, n_tiles);
    rk_gpu_plan_run(plan, writer, n_tiles * n_columns, run * (cost + 1), last);
    return writer;
}

void rk_term_export(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns, const char *at,
                    bool last) {
    store(plan, term, rows, n_columns, at, last);
}

rk_term rk_term_store(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns) {
    if (plan->terms[term].n_parts == 1)
        return term;
    size_t at = rk_gpu_plan_reserve(plan, rk_gpu_plan_most(plan, rows) * n_columns);
    rk_term writer = store(plan, term, rows, n_columns, spell(rk_fixed(at)).text, false);
    return array(plan, (rk_term_info){plan->terms[writer].ready + 1, .at = at, .n_parts = 1}, n_columns);
}

/* The parts that a writer leaves, folded until they are few. */
static rk_term collect(rk_gpu_plan *plan, rk_term writer, size_t at, size_t n_parts, size_t size,
                       size_t n_columns) {
    rk_term_info info = {plan->terms[writer].ready + 1, .at = at, .n_parts = 1};
    while (n_parts > MAX_PARTS) {
        size_t fewer = rk_ceil_div(n_parts, TERMS_A_PART);
        rk_term parts = array(plan, info, size);
        rk_term folded = rk_term_define(plan, "fold TERM=f%d COUNT=%d MANY=%zu FEWER=%zu", parts,
                                        TERMS_A_PART, n_parts, fewer);
        info = plan->terms[rk_term_store(plan, folded, rk_fixed(fewer), size)];
        n_parts = fewer;
    }
    info.n_parts = n_parts;
    info.part_size = size;
    return array(plan, info, n_columns);
}

static size_t count_parts(size_t depth, size_t n_items) {
    size_t n_terms = depth <= MAX_PARTS * TERMS_A_PART / 2 && n_items < 256 ? TERMS_A_PART / 2 : TERMS_A_PART;
    return rk_max(1, rk_min(depth / n_terms, ENOUGH_ITEMS / n_items));
}

rk_term rk_term_sum(rk_gpu_plan *plan, rk_term pairs, rk_extent rows, rk_extent columns) {
    size_t n_rows = rk_gpu_plan_most(plan, rows), n_columns = rk_gpu_plan_most(plan, columns);
    size_t n_parts = count_parts(n_rows, n_columns), at = rk_gpu_plan_reserve(plan, n_parts * 2 * n_columns);
    rk_term writer = rk_term_define(
        plan, "add_up TERM=f%d AT=%zuU ROWS=%s COLUMNS=%s MAX_COLUMNS=%zuU PARTS=%zuU PARTS_FIRST=%d", pairs,
        at, spell(rows).text, spell(columns).text, n_columns, n_parts, columns.per_trace);
    rk_gpu_plan_run(plan, writer, n_parts * n_columns, rk_ceil_div(n_rows, n_parts) * plan->terms[pairs].cost,
                    false);
    return collect(plan, writer, at, n_parts, 2 * n_columns, n_columns);
}

rk_term rk_term_log_sum(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns) {
    do {
        size_t count = rk_min(n_columns, 16), fewer = rk_ceil_div(n_columns, count);
        term = rk_term_define(plan, "log_sum TERM=f%d COUNT=%zu STEP=%zu COLUMNS=%zu", term, count, fewer,
                              n_columns);
        term = rk_term_store(plan, term, rows, fewer);
        n_columns = fewer;
    } while (n_columns > 1);
    return term;
}

rk_term rk_term_multiply(rk_gpu_plan *plan, rk_term_product p) {
    size_t n_rows = rk_gpu_plan_most(plan, p.rows), depth = rk_gpu_plan_most(plan, p.depth);
    /* Large tiles load less, but leave fewer items. A computed right side gains nothing from width. */
    size_t side = rk_product(n_rows * p.n_columns, depth) >= 1 << 26 ? 8 : 5;
    size_t row_tiles = rk_ceil_div(n_rows, side), tile_rows = rk_ceil_div(n_rows, row_tiles);
    size_t column_tiles = rk_ceil_div(p.n_columns, plan->terms[p.right].n_parts == 1 ? side : 1);
    size_t tile_columns = rk_ceil_div(p.n_columns, column_tiles), n_tiles = row_tiles * column_tiles;
    size_t n_parts = count_parts(depth, n_tiles), size = n_rows * p.n_columns;
    size_t at = rk_gpu_plan_reserve(plan, rk_product(n_parts, size));
    rk_term writer = rk_term_define(
        plan,
        "multiply LEFT=f%d RIGHT=f%d BIAS=f%d AT=%zuU ROWS=%s MAX_ROWS=%zuU COLUMNS=%zuU DEPTH=%s PARTS=%zuU "
        "PARTS_FIRST=%d ROW_TILES=%zuU COLUMN_TILES=%zuU TILE_ROWS=%zu TILE_COLUMNS=%zu",
        p.left, p.right, p.bias, at, spell(p.rows).text, n_rows, p.n_columns, spell(p.depth).text, n_parts,
        p.rows.per_trace, row_tiles, column_tiles, tile_rows, tile_columns);
    size_t cost =
        tile_rows + tile_columns * rk_max(1, plan->terms[p.right].cost) + tile_rows * tile_columns / 3;
    rk_gpu_plan_run(plan, writer, n_parts * n_tiles, rk_ceil_div(depth, n_parts) * cost, false);
    return collect(plan, writer, at, n_parts, size, p.n_columns);
}

void rk_term_optimise(rk_gpu_plan *plan, rk_term gradient, size_t at, size_t size) {
    assert(plan->terms[gradient].n_parts); /* any other term might read parameters as they change */
    rk_term writer =
        rk_term_define(plan, "optimise GRADIENT=f%d AT=%zuU SIZE=%zuU SPAN=%zuU ADAM=%d ADAMAX=%d", gradient,
                       at, size, plan->program->span, RK_ADAM, RK_ADAMAX);
    rk_gpu_plan_run(plan, writer, size, plan->terms[gradient].cost + 10, true);
}
