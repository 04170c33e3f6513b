#include "base/output.h"
#include "formats/ascad_layout.h"
#include "formats/blob.h"
#include "rankle/convert.h"
#include "traces/labels.h"
#include "traces/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { TASK_BYTES = 1 << 20, TASKS_A_WORKER = 16, SKELETON_BYTES = 64 << 10 };

typedef struct {
    rk_arena arena;
    rk_output output;
    const rk_options *options;
    rk_pool *pool;
    const rk_ascad_part *part;
    size_t first, step, pitch; /* the round's first trace; traces a task; bytes a trace */
    char *buffers;             /* a task's worth for each worker */
} writer;

static rk_status refuse(const writer *job, int error) {
    return RK_FAIL(RK_ERROR_IO, "cannot write %s: %s", job->output.path, strerror(error));
}

static rk_status put(const writer *job, size_t offset, const void *bytes, size_t size) {
    return rk_write_at(fileno(job->output.stream), offset, bytes, size) ? RK_OK : refuse(job, errno);
}

static rk_status put_metadata(const writer *job, size_t first, size_t count, char *buffer) {
    const rk_traces *traces = job->part->traces;
    char *end = buffer;
    for (size_t i = first; i < first + count; i++)
        for (rk_field field = 0; field < RK_N_FIELDS; field++)
            if (field != RK_FIELD_LABELS && traces->fields[field])
                end = mempcpy(end, traces->fields[field] + i * traces->widths[field], traces->widths[field]);
    return put(job, job->part->metadata + first * rk_ascad_metadata_size(traces), buffer,
               (size_t)(end - buffer));
}

static rk_status write_task(void *context, size_t task, size_t worker) {
    const writer *job = context;
    const rk_traces *traces = job->part->traces;
    size_t first = job->first + task * job->step, count = rk_min(job->step, traces->n_traces - first);
    size_t row = traces->n_samples * rk_dtype_size(traces->dtype);
    char *buffer = job->buffers + worker * job->step * job->pitch;
    RK_TRY(rk_traces_read(traces, first, count, 0, traces->n_samples, buffer));
    RK_TRY(put(job, job->part->samples + first * row, buffer, count * row));
    return put_metadata(job, first, count, buffer);
}

static rk_status write_part(writer *job, const rk_ascad_part *part, size_t n_before, size_t n_total) {
    const rk_traces *traces = part->traces;
    size_t n_workers = rk_pool_size(job->pool), n = traces->n_traces, n_held;
    job->part = part;
    job->pitch = rk_round_up(
        rk_max(traces->n_samples * rk_dtype_size(traces->dtype), rk_ascad_metadata_size(traces)), 8);
    RK_TRY(rk_batch_size(traces, n_workers * rk_ceil_div(TASK_BYTES, job->pitch), job->options, &n_held));
    job->step = rk_ceil_div(n_held, n_workers);
    job->buffers = rk_arena_take(&job->arena, n_workers * job->step, job->pitch);
    RK_TRY(rk_arena_check(&job->arena));
    size_t round = n_workers * TASKS_A_WORKER * job->step;
    for (job->first = 0; job->first < n; job->first += round) {
        RK_TRY(rk_progress_report(job->options, "writing", (double)(n_before + job->first), (double)n_total));
        RK_TRY(
            rk_pool_try(job->pool, rk_ceil_div(rk_min(round, n - job->first), job->step), write_task, job));
    }
    return part->labels ? put(job, part->labels, traces->fields[RK_FIELD_LABELS], n) : RK_OK;
}

static rk_status write_parts(writer *job, rk_ascad_part *parts, size_t n_parts) {
    size_t n_total = 0, bytes = SKELETON_BYTES;
    for (size_t i = 0; i < n_parts; i++) {
        const rk_traces *traces = parts[i].traces;
        n_total += traces->n_traces;
        bytes += traces->n_traces *
                 (traces->n_samples * rk_dtype_size(traces->dtype) + rk_ascad_metadata_size(traces) + 1);
    }
    /* A disk that is too small is found out now, not after an hour. */
    if (fallocate(fileno(job->output.stream), 0, 0, (off_t)bytes) != 0 &&
        (errno == ENOSPC || errno == EFBIG || errno == EDQUOT))
        return refuse(job, errno);
    RK_TRY(rk_ascad_lay_out(job->output.temporary, job->output.path, parts, n_parts));
    RK_TRY(rk_pool_create(rk_options_size(job->options, "threads"), &job->pool));
    for (size_t i = 0; i < n_parts; i++)
        RK_TRY(write_part(job, &parts[i], i ? parts[0].traces->n_traces : 0, n_total));
    return RK_OK;
}

rk_status rk_traces_write(const rk_traces *traces, const rk_traces *attack, const char *path,
                          const rk_options *options, rk_written *written) {
    RK_TRY(rk_traces_guard(traces, path));
    RK_TRY(rk_traces_guard(attack, path));
    writer job = {.options = options};
    RK_TRY(rk_output_open(path, &job.output));
    rk_ascad_part parts[] = {{traces, attack ? "Profiling_traces" : NULL}, {attack, "Attack_traces"}};
    rk_status status = rk_output_close(&job.output, write_parts(&job, parts, attack ? 2 : 1));
    rk_pool_free(job.pool);
    rk_arena_free(&job.arena);
    if (status != RK_OK || !written)
        return status;
    *written =
        (rk_written){traces->n_traces, attack ? attack->n_traces : 0, traces->n_samples, traces->dtype};
    const rk_traces *keyed = attack ? attack : traces;
    if (rk_traces_key_fixed(keyed))
        memcpy(written->key, keyed->fields[RK_FIELD_KEY], written->key_size = keyed->widths[RK_FIELD_KEY]);
    return RK_OK;
}
