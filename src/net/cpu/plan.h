/* The plan of the CPU engine: buffers, and the stages of a step in order.
 *
 * A batch is cut into tiles of as many traces as a vector has lanes, stored [position][channel][lane], so
 * that every layer vectorises whatever its shape. Tiles are grouped into blocks, whose number follows from
 * the network alone. A block is a thread's task and has its own part of every sum, which is why results do
 * not depend on the threads. Lanes past the end of a batch hold a copy of a live trace and get zero gradient.
 *
 * Backward, each operation reads the gradient from its output buffer and overwrites its input buffer. */
#ifndef RK_NET_CPU_PLAN_H
#define RK_NET_CPU_PLAN_H

#include "kernels/matrix.h"
#include "kernels/update.h"
#include "net/engine.h"

typedef struct rk_plan rk_plan;

typedef struct rk_buffer {
    rk_shape shape;
    size_t before, after; /* positions of zeros around each tile, for convolutions to read */
    float *data;          /* set when the plan is finished */
    size_t stride;        /* floats from one tile to the next */
    struct rk_buffer *next;
} rk_buffer;

static inline float *rk_tile(const rk_buffer *buffer, size_t tile) {
    return buffer->data + tile * buffer->stride;
}

/* Widens the margins so that positions -before to end - 1 can be read. */
static inline void rk_buffer_reach(rk_buffer *buffer, size_t before, size_t end) {
    buffer->before = rk_max(buffer->before, before);
    buffer->after = rk_max(buffer->after + buffer->shape.length, end) - buffer->shape.length;
}

/* The batch at hand. */
typedef struct {
    const rk_feed *feed;
    const rk_rivals *rivals;
    const uint32_t *rows; /* NULL for consecutive traces from `first_row` */
    const int32_t *shifts;
    size_t first_row, n_traces, n_ahead; /* `n_ahead` more traces follow in later batches */
    size_t n_tiles, n_blocks;
    bool training;   /* use the batch's own statistics, and update the parameters */
    float rate;      /* with its bias corrections */
    float *gradient; /* if not NULL, receives the gradient of the parameters */
    float *outputs;  /* of a prediction */
} rk_batch;

/* What one call of a stage works on. */
typedef struct {
    rk_plan *plan;
    size_t first, end; /* tiles */
    size_t index;      /* of the block, or of the task of a split stage */
    bool fresh;        /* these are the block's first tiles: write its sums instead of adding to them */
    bool last;         /* these are its last */
    size_t worker;
    float *scratch; /* the worker's, for the length of this call */
} rk_part;

typedef enum {
    RK_BY_TILES, /* consecutive stages of this kind run as one, with no barrier between them */
    RK_SPLIT,    /* `n_tasks` tasks, each over all tiles */
    RK_SERIAL
} rk_stage_kind;

typedef struct {
    void (*run)(void *operation, const rk_part *part);
    void *operation;
    rk_stage_kind kind;
    size_t n_tasks;
    bool training_only;
} rk_stage;

typedef struct {
    rk_stage *stages;
    size_t count;
} rk_schedule;

/* Parameters that the last stage updates, from `n_parts` parts of the gradient; 0 means one for each block.
 */
typedef struct {
    size_t first, count, n_parts;
} rk_update_range;

struct rk_plan {
    rk_arena arena;
    rk_net *net;
    rk_pool *pool;
    const rk_matrix_kernels *matrix;
    size_t lanes, n_tiles, n_blocks;
    size_t chunk; /* tiles that go through the stages together */
    bool trains;

    rk_buffer *buffers;
    size_t scratch_size; /* floats for each thread */
    float *scratch;
    rk_schedule prepare; /* when the parameters have changed */
    rk_schedule forward, loss, backward;

    rk_optimizer optimizer;
    rk_update_range *ranges;
    size_t n_ranges, gradient_stride;
    float *gradients; /* [n_blocks][gradient_stride] */
    float *first_moments, *second_moments;

    rk_batch batch;
};

/* Building. Failed allocations show at rk_plan_finish, but for those that return NULL. */
rk_status rk_plan_start(rk_plan *plan, size_t max_traces, size_t n_operations, rk_pool *pool);
rk_buffer *rk_plan_buffer(rk_plan *plan, rk_shape shape);
void rk_plan_need_scratch(rk_plan *plan, size_t n_floats);
void rk_plan_add(rk_schedule *schedule, rk_stage stage);
/* Puts an operation's backward stages, given in their order, before those of the earlier operations. */
void rk_plan_add_backward(rk_plan *plan, const rk_stage *stages, size_t count);
rk_status rk_plan_finish(rk_plan *plan);

/* Running. */
void rk_plan_set_batch(rk_plan *plan, rk_batch batch);
void rk_plan_run(rk_plan *plan, const rk_schedule *schedule);

static inline size_t rk_plan_live(const rk_plan *plan, size_t tile) {
    return rk_min(plan->lanes, plan->batch.n_traces - tile * plan->lanes);
}

/* The feed's row for a lane of a tile. */
static inline size_t rk_plan_row(const rk_plan *plan, size_t tile, size_t lane) {
    size_t at = rk_min(tile * plan->lanes + lane, plan->batch.n_traces - 1);
    return plan->batch.rows ? plan->batch.rows[at] : plan->batch.first_row + at;
}

/* A block's part of the gradient of the parameters from `offset` on. */
static inline float *rk_plan_gradient(const rk_plan *plan, size_t block, size_t offset) {
    return plan->gradients + block * plan->gradient_stride + offset;
}

#endif
