#include "traces/project.h"
#include "base/memory.h"
#include "kernels/convert.h"
#include "kernels/leakage.h"

enum { BLOCK = 64 };

rk_status rk_projection_check(const rk_projection *projection, size_t n_samples) {
    if (projection->n_features && !projection->n_columns)
        return RK_FAIL(RK_ERROR_DATA, "the projection reads no samples");
    for (size_t c = 0; projection->n_features && c < projection->n_columns; c++)
        if (projection->columns[c] >= n_samples)
            return RK_FAIL(RK_ERROR_DATA, "the projection reads sample %u, but the traces have %zu",
                           projection->columns[c], n_samples);
    return RK_OK;
}

void rk_gather_columns(const void *samples, rk_dtype dtype, size_t n_traces, size_t stride,
                       const uint32_t *columns, size_t n_columns, const float *centre, float *out) {
    const rk_convert_kernels *kernels = rk_convert_kernels_get();
    size_t size = rk_dtype_size(dtype);
    for (size_t first = 0, end; first < n_columns; first = end) {
        for (end = first + 1; end < n_columns && columns[end] == columns[end - 1] + 1;)
            end++;
        for (size_t i = 0; i < n_traces; i++)
            kernels->to_float((const char *)samples + (i * stride + columns[first]) * size, dtype,
                              end - first, out + i * n_columns + first);
    }
    for (size_t i = 0; centre && i < n_traces; i++)
        rk_leakage_kernels_get()->subtract(out + i * n_columns, centre, n_columns);
}

typedef struct {
    const rk_projection *projection;
    const char *samples;
    rk_dtype dtype;
    size_t n_traces, n_samples;
    float *features, *scratch;
} projecting;

static void project_block(void *context, size_t task, size_t worker) {
    const projecting *job = context;
    const rk_projection *map = job->projection;
    size_t first = task * BLOCK, n = rk_min(BLOCK, job->n_traces - first);
    float *block = job->scratch + worker * BLOCK * map->n_columns;
    rk_gather_columns(job->samples + first * job->n_samples * rk_dtype_size(job->dtype), job->dtype, n,
                      job->n_samples, map->columns, map->n_columns, map->centre, block);
    rk_leakage_kernels_get()->multiply(
        &(rk_product_terms){n, map->n_features, map->n_columns, block, map->n_columns, 1, map->matrix,
                            map->n_features, job->features + first * map->n_features, map->n_features});
}

rk_status rk_projection_apply(const rk_projection *projection, const void *samples, rk_dtype dtype,
                              size_t n_traces, size_t n_samples, rk_pool *pool, float *features) {
    rk_arena arena = {0};
    projecting job = {projection, samples, dtype, n_traces, n_samples, features};
    job.scratch = RK_NEW(&arena, float, rk_pool_size(pool) * BLOCK * projection->n_columns);
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK)
        rk_pool_run(pool, rk_ceil_div(n_traces, BLOCK), project_block, &job);
    rk_arena_free(&arena);
    return status;
}
