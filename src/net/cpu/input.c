/* Gathers, shifts, converts and scales the traces of a batch. */
#include "kernels/input.h"
#include "net/cpu/operations.h"

#include <string.h>

typedef struct {
    rk_buffer *buffer;
    float *zeros, *ones; /* the scaling that changes nothing */
} input_operation;

static const char *row_at(const rk_feed *feed, size_t row) {
    return (const char *)feed->samples + row * feed->stride * rk_dtype_size(feed->dtype);
}

static void shift_row(const char *row, size_t n_samples, size_t size, int32_t shift, char *shifted) {
    size_t gap = rk_min((size_t)(shift < 0 ? -(int64_t)shift : shift), n_samples), kept = n_samples - gap;
    const char *edge = shift < 0 ? row : row + (n_samples - 1) * size;
    memcpy(shifted + (shift < 0 ? gap * size : 0), row + (shift < 0 ? 0 : gap * size), kept * size);
    for (size_t t = 0; t < gap; t++)
        memcpy(shifted + ((shift < 0 ? 0 : kept) + t) * size, edge, size);
}

static void load_tile(const rk_plan *plan, const input_operation *op, size_t tile, float *scratch) {
    const rk_buffer *input = op->buffer;
    const rk_input_kernels *kernels = rk_input_kernels_get();
    const rk_batch *batch = &plan->batch;
    const rk_feed *feed = batch->feed;
    size_t n_samples = input->shape.length, size = rk_dtype_size(feed->dtype);
    rk_input_rows rows = {.dtype = feed->dtype,
                          n_samples,
                          feed->centre && !feed->per_trace ? feed->centre : op->zeros,
                          feed->gain && !feed->per_trace ? feed->gain : op->ones};
    /* Short rows in random order defeat the processor's own prefetching. Fetch those of the next step, or of
     * the next tile if a step's would not stay in the cache. */
    size_t lead = batch->n_traces * n_samples * size <= 128 << 10 ? batch->n_traces : plan->lanes;
    for (size_t lane = 0; lane < plan->lanes; lane++) {
        size_t next = tile * plan->lanes + lane + lead;
        rows.rows[lane] = rows.ahead[lane] = row_at(feed, rk_plan_row(plan, tile, lane));
        if (batch->rows && next < batch->n_traces + batch->n_ahead)
            rows.ahead[lane] = row_at(feed, batch->rows[next]);
    }

    float *x = rk_tile(input, tile), means[RK_MAX_LANES], gains[RK_MAX_LANES];
    if (!batch->shifts || feed->per_trace)
        kernels->load(&rows, x);
    if (feed->per_trace)
        kernels->measure(x, n_samples, means, gains);
    if (batch->shifts) {
        for (size_t lane = 0; lane < rk_plan_live(plan, tile); lane++) {
            char *shifted = (char *)scratch + lane * n_samples * size;
            shift_row(rows.rows[lane], n_samples, size, batch->shifts[tile * plan->lanes + lane], shifted);
            rows.rows[lane] = shifted;
        }
        kernels->load(&rows, x);
    }
    if (feed->per_trace)
        kernels->standardise(x, n_samples, means, gains);
}

static void load(void *operation, const rk_part *part) {
    for (size_t tile = part->first; tile < part->end; tile++)
        load_tile(part->plan, operation, tile, part->scratch);
}

rk_status rk_plan_input(rk_plan *plan, rk_buffer **input) {
    size_t n_samples = plan->net->n_samples;
    input_operation *op = RK_NEW(&plan->arena, input_operation, 1);
    float *zeros = RK_NEW(&plan->arena, float, n_samples), *ones = RK_NEW(&plan->arena, float, n_samples);
    *input = rk_plan_buffer(plan, (rk_shape){n_samples, 1});
    RK_TRY(rk_arena_check(&plan->arena));
    *op = (input_operation){*input, zeros, ones};
    for (size_t t = 0; t < n_samples; t++)
        ones[t] = 1;
    if (plan->trains)
        rk_plan_need_scratch(plan, n_samples * plan->lanes * sizeof(double) / sizeof(float));
    rk_plan_add(&plan->forward, (rk_stage){load, op});
    return RK_OK;
}
