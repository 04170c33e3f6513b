#include "traces/scaling.h"
#include "kernels/convert.h"
#include "kernels/statistics.h"

#include <math.h>
#include <string.h>

enum { ROWS_AT_ONCE = 64, MAX_PARTS = 32, PART_BUDGET = 1 << 20 /* positions, over all parts */ };

typedef struct {
    const char *samples;
    rk_dtype dtype;
    size_t n_traces, n_samples, pitch, n_parts;
    rk_position_sums parts[MAX_PARTS];
} survey;

static void survey_part(void *context, size_t part, size_t worker) {
    (void)worker;
    const survey *job = context;
    size_t end = (part + 1) * job->n_traces / job->n_parts;
    for (size_t i = part * job->n_traces / job->n_parts; i < end; i += ROWS_AT_ONCE)
        rk_statistics_kernels_get()->add_rows(job->samples + i * job->pitch, rk_min(ROWS_AT_ONCE, end - i),
                                              job->pitch, job->n_samples, &job->parts[part], job->dtype);
}

static rk_status run_survey(survey *job, rk_arena *scratch, rk_pool *pool) {
    size_t width = rk_round_up(job->n_samples, RK_MAX_LANES);
    float *origin = RK_NEW(scratch, float, width);
    RK_TRY(rk_arena_check(scratch));
    rk_convert_kernels_get()->to_float(job->samples, job->dtype, job->n_samples, origin);
    job->n_parts = rk_min(MAX_PARTS, 2 + PART_BUDGET / width);
    for (size_t part = 0; part < job->n_parts; part++)
        job->parts[part] =
            (rk_position_sums){origin, RK_NEW(scratch, double, width), RK_NEW(scratch, double, width),
                               rk_arena_copy(scratch, origin, width * sizeof(float)),
                               rk_arena_copy(scratch, origin, width * sizeof(float))};
    RK_TRY(rk_arena_check(scratch));
    rk_pool_run(pool, job->n_parts, survey_part, job);
    return RK_OK;
}

static rk_status conclude(const survey *job, bool minmax, float *centre, float *gain) {
    for (size_t t = 0; t < job->n_samples; t++) {
        double mean = 0, square = 0, lowest = INFINITY, highest = -INFINITY;
        for (const rk_position_sums *part = job->parts; part < job->parts + job->n_parts; part++) {
            mean += part->sums[t] / (double)job->n_traces;
            square += part->squares[t] / (double)job->n_traces;
            lowest = fmin(lowest, part->lowest[t]);
            highest = fmax(highest, part->highest[t]);
        }
        double spread = minmax ? highest - lowest : sqrt(fmax(0, square - mean * mean));
        centre[t] = (float)(minmax ? lowest : job->parts->origin[t] + mean);
        gain[t] = spread > 1e-30 ? (float)(1 / spread) : 0;
        if (!isfinite(square))
            return RK_FAIL(RK_ERROR_DATA, "samples range from %g to %g, too wide to scale; check the capture",
                           lowest, highest);
    }
    return RK_OK;
}

rk_status rk_scaling_fit(rk_arena *arena, const char *kind, const void *samples, rk_dtype dtype,
                         size_t n_traces, size_t n_samples, size_t stride, rk_pool *pool,
                         rk_scaling *scaling) {
    bool minmax = strcmp(kind, "minmax") == 0;
    *scaling = (rk_scaling){.per_trace = strcmp(kind, "trace") == 0};
    if (!minmax && strcmp(kind, "standard") != 0)
        return RK_OK;
    float *centre = RK_NEW(arena, float, n_samples), *gain = RK_NEW(arena, float, n_samples);
    RK_TRY(rk_arena_check(arena));
    *scaling = (rk_scaling){centre, gain};

    survey job = {samples, dtype, n_traces, n_samples, stride * rk_dtype_size(dtype)};
    rk_arena scratch = {0};
    rk_status status = run_survey(&job, &scratch, pool);
    if (status == RK_OK)
        status = conclude(&job, minmax, centre, gain);
    rk_arena_free(&scratch);
    return status;
}
