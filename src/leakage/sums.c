#include "leakage/sums.h"
#include "kernels/convert.h"
#include "traces/load.h"

#include <string.h>

enum { TABLE_BYTES = 640 << 20, CHUNK_BYTES = 256 << 20, CHUNK_TRACES = 4096, WIDE_TASK = 64 };

typedef struct rk_summing {
    rk_arena arena;
    const rk_sum_job *job;
    rk_pool *pool;
    rk_dtype dtype;
    size_t *first_row, n_rows; /* a tile has a row for each class of each variable, then one of squares */

    /* The strip. */
    size_t start, n_samples, n_tiles, n_traces, tiles_a_task;
    double (*table)[RK_TILE]; /* [n_tiles][n_rows] */
    size_t *counts;           /* [n_rows] */
    float *origin;

    /* The chunk, sorted by each variable. */
    const rk_chunk *chunk;
    uint32_t (*order)[CHUNK_TRACES];
    uint32_t (*starts)[RK_MAX_CLASSES + 2];
} summing;

rk_class_sums rk_tile_variable(const rk_tile_sums *tile, size_t variable) {
    size_t first = tile->whole->first_row[variable];
    return (rk_class_sums){tile->whole->job->variables[variable].n_classes, tile->whole->counts + first,
                           tile->rows + first};
}

static void sort_chunk(void *context, size_t v, size_t worker) {
    (void)worker;
    const summing *sums = context;
    const rk_chunk *chunk = sums->chunk;
    rk_variable variable = sums->job->variables[v];
    uint32_t *starts = sums->starts[v], next[RK_MAX_CLASSES + 1] = {0};
    for (size_t i = 0; i < chunk->n_traces; i++)
        next[variable.labels[chunk->indices[i]]]++;
    for (size_t c = 0; c <= variable.n_classes; c++) {
        if (c < variable.n_classes)
            sums->counts[sums->first_row[v] + c] += next[c];
        starts[c + 1] = starts[c] + next[c];
        next[c] = starts[c];
    }
    for (size_t i = 0; i < chunk->n_traces; i++)
        sums->order[v][next[variable.labels[chunk->indices[i]]]++] = (uint32_t)i;
}

/* A class at a time, so that its sums stay in registers. */
static void add_tiles(void *context, size_t task, size_t worker) {
    (void)worker;
    const summing *sums = context;
    const rk_leakage_kernels *kernels = rk_leakage_kernels_get();
    size_t size = rk_dtype_size(sums->dtype), first = task * sums->tiles_a_task;
    rk_tile_rows rows = {.dtype = sums->dtype, .pitch = sums->n_samples * size};
    for (size_t v = 0; v < sums->job->n_variables; v++) {
        for (size_t c = 0; c < sums->job->variables[v].n_classes; c++) {
            rows.rows = sums->order[v] + sums->starts[v][c];
            rows.n_rows = sums->starts[v][c + 1] - sums->starts[v][c];
            for (size_t t = first; rows.n_rows && t < rk_min(first + sums->tiles_a_task, sums->n_tiles);
                 t++) {
                double(*tile)[RK_TILE] = sums->table + t * sums->n_rows;
                rows.samples = (const char *)sums->chunk->samples + t * RK_TILE * size;
                rows.width = rk_min(RK_TILE, sums->n_samples - t * RK_TILE);
                rows.origin = sums->origin + t * RK_TILE;
                kernels->add_rows(&rows, tile[sums->first_row[v] + c], v ? NULL : tile[sums->n_rows - 1]);
            }
        }
    }
}

static rk_status add_chunk(void *context, const rk_chunk *chunk) {
    summing *sums = context;
    if (sums->n_traces == 0)
        rk_convert_kernels_get()->to_float(chunk->samples, sums->dtype, sums->n_samples, sums->origin);
    sums->chunk = chunk;
    sums->n_traces += chunk->n_traces;
    rk_pool_run(sums->pool, sums->job->n_variables, sort_chunk, sums);
    rk_pool_run(sums->pool, rk_ceil_div(sums->n_tiles, sums->tiles_a_task), add_tiles, sums);
    return RK_OK;
}

static void finish_tile(void *context, size_t t, size_t worker) {
    const summing *sums = context;
    rk_tile_sums tile = {sums->start + t * RK_TILE, rk_min(RK_TILE, sums->n_samples - t * RK_TILE),
                         sums->n_traces, .whole = sums,
                         .rows = (const void *)(sums->table + t * sums->n_rows)};
    const double *squares = tile.rows[sums->n_rows - 1];
    for (size_t c = 0; c < sums->job->variables[0].n_classes; c++)
        for (size_t s = 0; s < RK_TILE; s++)
            tile.mean[s] += tile.rows[c][s];
    for (size_t s = 0; s < tile.width; s++) {
        tile.mean[s] /= (double)tile.n_traces;
        double spread = squares[s] - (double)tile.n_traces * tile.mean[s] * tile.mean[s];
        tile.spread[s] = spread > 1e-6 * squares[s] ? spread : 0;
    }
    sums->job->finish(sums->job->context, &tile, worker);
}

static rk_status sum_strip(summing *sums, const rk_traces *strip, const rk_options *options,
                           rk_mends *mends) {
    sums->n_samples = strip->n_samples;
    sums->n_tiles = rk_ceil_div(strip->n_samples, RK_TILE);
    sums->n_traces = 0;
    /* With few variables memory is the limit, and long runs of each row suit it. With many, a single tile of
     * the chunk stays in cache for all of them. */
    sums->tiles_a_task = sums->job->n_variables > 3 ? 1 : rk_min(rk_ceil_div(sums->n_tiles, 8), WIDE_TASK);
    if (sums->start) {
        memset(sums->table, 0, sums->n_tiles * sums->n_rows * sizeof *sums->table);
        memset(sums->counts, 0, sums->n_rows * sizeof *sums->counts);
    }
    size_t fitting = rk_max(CHUNK_BYTES / (strip->n_samples * rk_dtype_size(strip->dtype)), 1);
    rk_stream stream = {sums->job->stage, rk_min(fitting, CHUNK_TRACES), .visit = add_chunk, .context = sums};
    RK_TRY(rk_traces_stream(strip, &stream, options, sums->pool, mends));
    rk_pool_run(sums->pool, sums->n_tiles, finish_tile, sums);
    return RK_OK;
}

static rk_status sum_strips(summing *sums, const rk_traces *traces, const rk_options *options,
                            rk_mends *mends) {
    size_t n_variables = sums->job->n_variables, limit;
    RK_TRY(rk_memory_limit(options, &limit));
    sums->first_row = RK_NEW(&sums->arena, size_t, n_variables);
    RK_TRY(rk_arena_check(&sums->arena));
    for (size_t v = 0; v < n_variables; v++) {
        sums->first_row[v] = sums->n_rows;
        sums->n_rows += sums->job->variables[v].n_classes;
    }
    sums->n_rows++;
    size_t all_tiles = rk_ceil_div(traces->n_samples, RK_TILE);
    size_t fitting = rk_max(rk_min(limit / 2, TABLE_BYTES) / (sums->n_rows * sizeof *sums->table), 1);
    size_t n_tiles = rk_ceil_div(all_tiles, rk_ceil_div(all_tiles, fitting));
    sums->table = rk_arena_take(&sums->arena, n_tiles * sums->n_rows, sizeof *sums->table);
    sums->counts = RK_NEW(&sums->arena, size_t, sums->n_rows);
    sums->origin = RK_NEW(&sums->arena, float, n_tiles *RK_TILE);
    sums->order = rk_arena_take(&sums->arena, n_variables, sizeof *sums->order);
    sums->starts = rk_arena_take(&sums->arena, n_variables, sizeof *sums->starts);
    rk_status status = rk_arena_check(&sums->arena);
    for (; status == RK_OK && sums->start < traces->n_samples; sums->start += n_tiles * RK_TILE) {
        rk_span span = {sums->start, rk_min(sums->start + n_tiles * RK_TILE, traces->n_samples)};
        rk_traces *strip;
        RK_TRY(rk_traces_windows(traces, &span, 1, &strip));
        status = sum_strip(sums, strip, options, mends);
        rk_traces_free(strip);
    }
    return status;
}

rk_status rk_sum_classes(const rk_traces *traces, const rk_sum_job *job, const rk_options *options,
                         rk_pool *pool, rk_mends *mends) {
    summing sums = {.job = job, .pool = pool, .dtype = traces->dtype};
    rk_status status = sum_strips(&sums, traces, options, mends);
    rk_arena_free(&sums.arena);
    return status;
}
