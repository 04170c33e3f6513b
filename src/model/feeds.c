#include "model/feeds.h"
#include "base/random.h"
#include "kernels/convert.h"

#include <string.h>
#include <xxhash.h>

enum { ROWS_A_TASK = 64, NORMALS_AT_ONCE = 256 };

rk_feed rk_feed_of(const rk_traces *loaded) {
    return (rk_feed){loaded->samples, loaded->dtype, loaded->n_traces, loaded->stride};
}

static const char *sample_at(const rk_feed *feed, size_t trace, size_t sample) {
    return (const char *)feed->samples + (trace * feed->stride + sample) * rk_dtype_size(feed->dtype);
}

rk_feed rk_feed_slice(const rk_feed *feed, size_t first, size_t n_traces) {
    rk_feed slice = *feed;
    slice.samples = sample_at(feed, first, 0);
    slice.n_traces = n_traces;
    return slice;
}

rk_status rk_feed_wrap(const rk_feed *feed, size_t n_samples, const rk_traces *like, rk_traces **traces) {
    rk_arrays arrays = {like->name, feed->samples, feed->dtype, feed->n_traces, n_samples, feed->stride};
    for (size_t f = 0; f < RK_N_FIELDS; f++)
        arrays.fields[f] = (rk_bytes){like->fields[f], feed->n_traces, like->widths[f]};
    RK_TRY(rk_traces_wrap(&arrays, traces));
    (*traces)->samples = feed->samples;
    (*traces)->stride = feed->stride;
    return RK_OK;
}

static rk_status copy_windows(rk_feed *feed, size_t first, const rk_span *windows, size_t n_windows,
                              rk_arena *arena, char **copy) {
    size_t size = rk_dtype_size(feed->dtype), n_joined = 0;
    for (size_t w = 0; w < n_windows; w++)
        n_joined += windows[w].end - windows[w].start;
    char *to = *copy = rk_arena_take(arena, feed->n_traces, n_joined * size);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < feed->n_traces; i++)
        for (const rk_span *window = windows; window < windows + n_windows; window++)
            to = mempcpy(to, sample_at(feed, i, window->start - first), (window->end - window->start) * size);
    *feed = (rk_feed){*copy, feed->dtype, feed->n_traces, n_joined};
    return RK_OK;
}

rk_status rk_feed_align(rk_feed *feed, size_t n_samples, const rk_alignment *alignment, rk_arena *arena,
                        rk_pool *pool) {
    if (alignment->length == 0)
        return RK_OK;
    char *copy;
    RK_TRY(copy_windows(feed, 0, &(rk_span){0, n_samples}, 1, arena, &copy));
    return rk_alignment_apply(alignment, copy, feed->dtype, feed->n_traces, n_samples, pool, copy);
}

rk_status rk_feed_cut(rk_feed *feed, size_t first, const rk_span *windows, size_t n_windows,
                      rk_arena *arena) {
    char *copy;
    if (n_windows > 1)
        return copy_windows(feed, first, windows, n_windows, arena, &copy);
    feed->samples = sample_at(feed, 0, windows->start - first);
    return RK_OK;
}

typedef struct {
    const rk_feed *feed;
    size_t n_samples;
    float deviation, *noisy;
} noising;

static void add_noise(void *context, size_t task, size_t worker) {
    (void)worker;
    const noising *job = context;
    for (size_t i = task * ROWS_A_TASK; i < rk_min((task + 1) * ROWS_A_TASK, job->feed->n_traces); i++) {
        float *row = job->noisy + i * job->n_samples, normals[NORMALS_AT_ONCE];
        rk_convert_kernels_get()->to_float(sample_at(job->feed, i, 0), job->feed->dtype, job->n_samples, row);
        rk_random random = rk_random_stream(XXH3_64bits(row, job->n_samples * sizeof *row), "noise", 0);
        for (size_t at = 0; at < job->n_samples; at += NORMALS_AT_ONCE) {
            size_t count = rk_min(NORMALS_AT_ONCE, job->n_samples - at);
            rk_random_normals(&random, normals, count);
            for (size_t t = 0; t < count; t++)
                row[at + t] += job->deviation * normals[t];
        }
    }
}

rk_status rk_feed_add_noise(rk_feed *feed, size_t n_samples, double deviation, rk_arena *arena,
                            rk_pool *pool) {
    if (deviation == 0)
        return RK_OK;
    noising job = {feed, n_samples, (float)deviation,
                   RK_NEW(arena, float, rk_product(feed->n_traces, n_samples))};
    RK_TRY(rk_arena_check(arena));
    rk_pool_run(pool, rk_ceil_div(feed->n_traces, ROWS_A_TASK), add_noise, &job);
    *feed = (rk_feed){job.noisy, RK_FLOAT32, feed->n_traces, n_samples};
    return RK_OK;
}
