#include "gpu/device.h"
#include "kernels/convert.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 22 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rk_gpu_traces *shared_traces;

static void standardise(const float *trace, size_t n_samples, float moments[2]) {
    double sum = 0, squares = 0;
    for (size_t t = 0; t < n_samples; t++)
        sum += trace[t];
    double mean = sum / (double)n_samples;
    for (size_t t = 0; t < n_samples; t++)
        squares += (trace[t] - mean) * (trace[t] - mean);
    moments[0] = (float)mean;
    moments[1] = squares == 0 ? 0 : (float)sqrt((double)n_samples / squares);
}

static void pack(const rk_gpu_traces *traces, size_t row, float *floats, void *packed, float moments[2]) {
    const rk_feed *feed = &traces->feed;
    const void *stored = (const char *)feed->samples + row * feed->stride * rk_dtype_size(feed->dtype);
    if (feed->per_trace || traces->dtype != feed->dtype)
        rk_convert_kernels_get()->to_float(stored, feed->dtype, traces->n_samples, floats);
    memcpy(packed, traces->dtype == feed->dtype ? stored : floats,
           traces->n_samples * rk_dtype_size(traces->dtype));
    moments[0] = 0;
    moments[1] = 1;
    if (feed->per_trace)
        standardise(floats, traces->n_samples, moments);
}

static rk_status upload(void *queue, rk_gpu_traces *traces, rk_arena *scratch) {
    const rk_gpu_driver *driver = rk_gpu_get()->driver;
    size_t n_traces = traces->feed.n_traces, row_size = traces->n_samples * rk_dtype_size(traces->dtype);
    size_t piece = rk_min(n_traces, rk_ceil_div(PIECE_BYTES, row_size)),
           moments_size = n_traces * 2 * sizeof(float);
    float *floats = RK_NEW(scratch, float, traces->n_samples),
          *moments = RK_NEW(scratch, float, 2 * n_traces);
    char *packed = rk_arena_take(scratch, piece, row_size);
    RK_TRY(rk_arena_check(scratch));
    traces->samples = rk_round_up(moments_size, RK_GPU_GRAIN);
    RK_TRY(rk_gpu_take(traces->samples + n_traces * row_size, &traces->block));
    const rk_gpu_block *block = traces->block;
    for (size_t first = 0; first < n_traces; first += piece) {
        size_t count = rk_min(piece, n_traces - first),
               at = block->offset + traces->samples + first * row_size;
        for (size_t i = 0; i < count; i++)
            pack(traces, first + i, floats, packed + i * row_size, moments + 2 * (first + i));
        RK_TRY(driver->write(queue, block->buffer, at, packed, count * row_size));
    }
    return n_traces ? driver->write(queue, block->buffer, block->offset, moments, moments_size) : RK_OK;
}

static void destroy(rk_gpu_traces *traces) {
    rk_gpu_give_back(traces->block);
    free(traces);
}

static rk_status create(void *queue, const rk_feed *feed, size_t n_samples, rk_gpu_traces **traces) {
    bool is_short_integer = rk_dtype_size(feed->dtype) <= 2 && feed->dtype != RK_FLOAT16;
    rk_gpu_traces *made = malloc(sizeof *made);
    if (!made)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    *made = (rk_gpu_traces){*feed, n_samples, is_short_integer ? feed->dtype : RK_FLOAT32, .n_users = 1};
    rk_arena scratch = {0};
    rk_status status = upload(queue, made, &scratch);
    rk_arena_free(&scratch);
    if (status == RK_OK)
        *traces = made;
    else
        destroy(made);
    return status;
}

bool rk_gpu_traces_hold(const rk_gpu_traces *traces, const rk_feed *feed, size_t *first) {
    const rk_feed *held = &traces->feed;
    size_t row_size = held->stride * rk_dtype_size(held->dtype);
    uintptr_t distance = (uintptr_t)feed->samples - (uintptr_t)held->samples; /* huge if it lies before */
    *first = distance / row_size;
    return feed->dtype == held->dtype && feed->stride == held->stride && feed->per_trace == held->per_trace &&
           distance % row_size == 0 && *first <= held->n_traces && feed->n_traces <= held->n_traces - *first;
}

/* A copy of more traces than were asked for would outlive its owner's promise for the rest. */
static rk_status share(void *queue, const rk_feed *feed, size_t n_samples, rk_gpu_traces **traces) {
    size_t first;
    for (rk_gpu_traces *held = shared_traces; held; held = held->next)
        if (held->n_samples == n_samples && held->feed.n_traces == feed->n_traces &&
            rk_gpu_traces_hold(held, feed, &first)) {
            held->n_users++;
            *traces = held;
            return RK_OK;
        }
    RK_TRY(create(queue, feed, n_samples, traces));
    (*traces)->next = shared_traces;
    shared_traces = *traces;
    return RK_OK;
}

rk_status rk_gpu_traces_acquire(void *queue, const rk_feed *feed, size_t n_samples, bool shared,
                                rk_gpu_traces **traces) {
    if (!shared)
        return create(queue, feed, n_samples, traces);
    pthread_mutex_lock(&lock);
    rk_status status = share(queue, feed, n_samples, traces);
    pthread_mutex_unlock(&lock);
    return status;
}

void rk_gpu_traces_release(rk_gpu_traces *traces) {
    if (!traces)
        return;
    pthread_mutex_lock(&lock);
    if (--traces->n_users == 0) {
        rk_gpu_traces **link = &shared_traces;
        while (*link && *link != traces)
            link = &(*link)->next;
        *link = traces->next;
        destroy(traces);
    }
    pthread_mutex_unlock(&lock);
}
