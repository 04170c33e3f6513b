#include "traces/resample.h"
#include "kernels/convert.h"

#include <stdlib.h>

typedef struct {
    rk_traces *from;
    size_t factor;
} resampler;

static void average(const float *values, size_t factor, size_t n_means, float *means) {
    for (size_t t = 0; t < n_means; t++) {
        double sum = 0;
        for (size_t j = 0; j < factor; j++)
            sum += values[t * factor + j];
        means[t] = (float)(sum / (double)factor);
    }
}

static rk_status read_means(void *state, const rk_region *region) {
    const resampler *job = state;
    size_t count = region->n_samples * job->factor, size = rk_dtype_size(job->from->dtype);
    size_t step = rk_min(rk_ceil_div(1 << 16, count), region->n_traces);
    char *stored = malloc(step * count * size);
    float *values = malloc(count * sizeof *values);
    rk_status status = stored && values ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    for (size_t first = 0; status == RK_OK && first < region->n_traces; first += step) {
        size_t n = rk_min(step, region->n_traces - first);
        status =
            rk_traces_read(job->from, region->first + first, n, region->start * job->factor, count, stored);
        for (size_t i = 0; status == RK_OK && i < n; i++) {
            rk_convert_kernels_get()->to_float(stored + i * count * size, job->from->dtype, count, values);
            average(values, job->factor, region->n_samples,
                    (float *)(region->out + (first + i) * region->pitch));
        }
    }
    free(values);
    free(stored);
    return status;
}

static void close_means(void *state) {
    rk_traces_free(((resampler *)state)->from);
    free(state);
}

rk_status rk_traces_resample(const rk_traces *traces, size_t factor, rk_traces **resampled) {
    if (factor > traces->n_samples)
        return RK_FAIL(RK_ERROR_DATA, "--resample is %zu, but the traces of %s have only %zu samples", factor,
                       traces->name, traces->n_samples);
    resampler *job = malloc(sizeof *job);
    if (!job)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    *job = (resampler){rk_traces_retain(traces), factor};
    rk_traces *made;
    RK_TRY(rk_traces_create(traces->name, traces->n_traces, traces->n_samples / factor, RK_FLOAT32,
                            (rk_source){read_means, close_means, job}, &made));
    for (size_t field = 0; field < RK_N_FIELDS; field++) {
        made->fields[field] = traces->fields[field];
        made->widths[field] = traces->widths[field];
    }
    made->files = traces->files;
    made->n_files = traces->n_files;
    *resampled = made;
    return RK_OK;
}
