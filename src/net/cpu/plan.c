#include "net/cpu/plan.h"

#include <string.h>

enum { STAGES_AN_OPERATION = 8, PAGE_FLOATS = 1024 };

rk_status rk_plan_start(rk_plan *plan, size_t max_traces, size_t n_operations, rk_pool *pool) {
    plan->pool = pool;
    plan->matrix = rk_matrix_kernels_get();
    plan->lanes = plan->matrix->lanes;
    plan->n_tiles = rk_ceil_div(max_traces, plan->lanes);
    plan->n_blocks = plan->chunk = 1;
    rk_schedule *schedules[] = {&plan->prepare, &plan->forward, &plan->loss, &plan->backward};
    for (size_t i = 0; i < RK_COUNT(schedules); i++)
        schedules[i]->stages = RK_NEW(&plan->arena, rk_stage, n_operations * STAGES_AN_OPERATION);
    plan->ranges = RK_NEW(&plan->arena, rk_update_range, 2 * n_operations);
    return rk_arena_check(&plan->arena);
}

rk_buffer *rk_plan_buffer(rk_plan *plan, rk_shape shape) {
    rk_buffer *buffer = RK_NEW(&plan->arena, rk_buffer, 1);
    if (buffer) {
        *buffer = (rk_buffer){shape, .next = plan->buffers};
        plan->buffers = buffer;
    }
    return buffer;
}

void rk_plan_need_scratch(rk_plan *plan, size_t n_floats) {
    plan->scratch_size = rk_max(plan->scratch_size, rk_round_up(n_floats, PAGE_FLOATS));
}

void rk_plan_add(rk_schedule *schedule, rk_stage stage) { schedule->stages[schedule->count++] = stage; }

void rk_plan_add_backward(rk_plan *plan, const rk_stage *stages, size_t count) {
    rk_schedule *backward = &plan->backward;
    memmove(backward->stages + count, backward->stages, backward->count * sizeof *stages);
    memcpy(backward->stages, stages, count * sizeof *stages);
    backward->count += count;
}

rk_status rk_plan_finish(rk_plan *plan) {
    for (rk_buffer *buffer = plan->buffers; buffer; buffer = buffer->next) {
        size_t position = buffer->shape.channels * plan->lanes;
        buffer->stride = rk_product(buffer->before + buffer->shape.length + buffer->after, position);
        /* An odd number of cache lines spreads the same place of several tiles over the cache's sets. */
        buffer->stride = rk_round_up(rk_min(buffer->stride, PTRDIFF_MAX), RK_MAX_LANES) | RK_MAX_LANES;
        buffer->data = RK_NEW(&plan->arena, float, rk_product(buffer->stride, plan->n_tiles));
        if (buffer->data)
            buffer->data += buffer->before * position;
    }
    plan->scratch = RK_NEW(&plan->arena, float, rk_product(plan->scratch_size, rk_pool_size(plan->pool)));
    if (plan->arena.refused)
        return RK_FAIL(RK_ERROR_MEMORY,
                       "cannot allocate %.0f MB for this network; lower --batch or narrow the --window",
                       (double)plan->arena.refused / 1e6);
    return RK_OK;
}

void rk_plan_set_batch(rk_plan *plan, rk_batch batch) {
    batch.n_tiles = rk_ceil_div(batch.n_traces, plan->lanes);
    batch.n_blocks = rk_min(plan->n_blocks, batch.n_tiles);
    plan->batch = batch;
}

/* Stages that run between two barriers. */
typedef struct {
    rk_plan *plan;
    const rk_stage *first, *end;
} phase;

static bool is_due(const rk_plan *plan, const rk_stage *stage) {
    return plan->batch.training || !stage->training_only;
}

static void run_block(void *context, size_t block, size_t worker) {
    const phase job = *(const phase *)context;
    rk_plan *plan = job.plan;
    size_t first = block * plan->batch.n_tiles / plan->batch.n_blocks;
    size_t end = (block + 1) * plan->batch.n_tiles / plan->batch.n_blocks;
    rk_part part = {
        plan, .end = first, block, true, false, worker, plan->scratch + worker * plan->scratch_size};
    for (size_t n_chunks = rk_ceil_div(end - first, plan->chunk); n_chunks > 0;
         n_chunks--, part.fresh = false) {
        part.first = part.end;
        part.end += rk_ceil_div(end - part.first, n_chunks);
        part.last = n_chunks == 1;
        for (const rk_stage *stage = job.first; stage < job.end; stage++)
            if (is_due(plan, stage))
                stage->run(stage->operation, &part);
    }
}

static void run_task(void *context, size_t task, size_t worker) {
    const phase *job = context;
    rk_plan *plan = job->plan;
    rk_part part = {
        plan, 0, plan->batch.n_tiles, task, true, true, worker, plan->scratch + worker * plan->scratch_size};
    job->first->run(job->first->operation, &part);
}

void rk_plan_run(rk_plan *plan, const rk_schedule *schedule) {
    const rk_stage *end = schedule->stages + schedule->count;
    for (phase job = {plan, schedule->stages}; job.first < end; job.first = job.end) {
        job.end = job.first + 1;
        if (!is_due(plan, job.first))
            continue;
        if (job.first->kind != RK_BY_TILES) {
            rk_pool_run(plan->pool, job.first->kind == RK_SPLIT ? job.first->n_tasks : 1, run_task, &job);
            continue;
        }
        while (job.end < end && (job.end->kind == RK_BY_TILES || !is_due(plan, job.end)))
            job.end++;
        rk_pool_run(plan->pool, plan->batch.n_blocks, run_block, &job);
    }
}
