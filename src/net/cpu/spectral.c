/* Convolutions in the frequency domain, by overlap-save: see kernels/fourier.h. Each plane of a segment is
 * one small matrix product over the channels.
 *
 * A stride is folded into the channels: `stride` neighbouring positions are one position of a convolution
 * with stride 1, which needs no copy in this layout. */
#include "kernels/fourier.h"
#include "net/cpu/operations.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SIZE = 1024,
    MAX_GROUP = 4,
    CACHED_WEIGHTS = 1 << 19,
    MAX_PLANE_WEIGHTS = 1 << 25,
    MAX_TASKS = 32
};

typedef struct {
    size_t n_inputs, n_taps; /* with the stride folded in */
    size_t size, n_planes;
    size_t hop, n_segments; /* a segment gives `hop` outputs */
    size_t row;             /* floats from one input's weights to the next, within a plane */
} layout;

typedef struct {
    rk_site site;
    layout shape;
    rk_fourier fourier;
    size_t group, n_tasks;            /* segments that are multiplied together */
    size_t x_plane, y_plane, w_plane; /* floats from one plane to the next */
    float *weights;                   /* [plane][input][row] */
    float *gradients;                 /* the same, for each worker: the sums of the block that it is on */
} spectral_operation;

static size_t odd_lines(size_t n_floats) { return rk_round_up(n_floats, RK_MAX_LANES) | RK_MAX_LANES; }

/* The cheapest transform size, and its cycles; infinity if none fits. */
static double choose_layout(const rk_request *request, layout *best) {
    const rk_layer *layer = request->layer;
    layout shape = {layer->in.channels * layer->stride, rk_ceil_div(layer->width, layer->stride)};
    shape.row = rk_round_up(layer->units, request->lanes) + (layer->units % 128 ? 0 : RK_MAX_LANES);
    double n_passes = request->input_gradient ? 3 : 2, least = INFINITY;
    for (shape.size = 8; shape.size <= MAX_SIZE; shape.size *= 2) {
        shape.n_planes = rk_fourier_planes(shape.size);
        size_t n_weights = rk_product(shape.n_planes * shape.row, shape.n_inputs);
        if (shape.size <= shape.n_taps || n_weights > MAX_PLANE_WEIGHTS)
            continue;
        shape.n_segments = rk_ceil_div(layer->out.length, shape.size - shape.n_taps + 1);
        shape.hop = rk_ceil_div(layer->out.length, shape.n_segments);
        double size = (double)shape.size, transform = size * (log2(size) + 11);
        double products =
            n_passes * (double)shape.n_planes * (0.6 * (double)(shape.n_inputs * layer->units) + 30);
        double transforms = (n_passes * (double)shape.n_inputs + 2.0 * (double)layer->units) * transform;
        double weights = (double)n_weights * (0.6 * (double)rk_ceil_div(shape.n_segments, MAX_GROUP) +
                                              (request->trains ? 2.0 / (double)request->n_tiles : 0));
        double cycles = (double)shape.n_segments * (products + transforms) + weights;
        cycles *= n_weights > CACHED_WEIGHTS ? 1.25 : 1; /* they and the planes then come from memory */
        if (cycles < least) {
            least = cycles;
            *best = shape;
        }
    }
    return least;
}

static rk_offer offer(const rk_request *request) {
    layout shape = {0};
    if (request->layer->kind != RK_LAYER_CONV)
        return (rk_offer){0};
    double cycles = choose_layout(request, &shape);
    return (rk_offer){1, cycles, shape.n_planes * shape.n_inputs * shape.row};
}

/* A thread's scratch memory. */
typedef struct {
    float *fourier, *x_planes, *y_planes, *rows, *dx;
    size_t size;
} workspace;

static workspace divide(const spectral_operation *op, const rk_plan *plan, float *scratch) {
    const layout *shape = &op->shape;
    size_t reach = op->site.layer->out.length + shape->n_taps;
    size_t sizes[] = {2 * shape->size * plan->lanes, shape->n_planes * op->x_plane,
                      shape->n_planes * op->y_plane, rk_kernel_gradient_scratch(shape->row, plan->lanes),
                      op->site.input_gradient ? reach * shape->n_inputs * plan->lanes : 0};
    workspace space = {0};
    float **starts[] = {&space.fourier, &space.x_planes, &space.y_planes, &space.rows, &space.dx};
    for (size_t i = 0; i < RK_COUNT(sizes); space.size += sizes[i++])
        *starts[i] = scratch ? scratch + space.size : NULL;
    return space;
}

typedef void (*transform_fn)(const rk_fourier *fourier, const rk_transform *transform, float *scratch);

/* Transforms `n_vectors` neighbouring signals, two at a time. */
static void transform_all(const spectral_operation *op, const rk_plan *plan, transform_fn run,
                          rk_transform transform, size_t n_vectors, const float *biases, float *scratch) {
    for (size_t i = 0; i < n_vectors;
         i += 2, transform.signal += 2 * plan->lanes, transform.planes += 2 * plan->lanes) {
        transform.pair = i + 1 < n_vectors;
        if (biases)
            memcpy(transform.biases, biases + i, (transform.pair ? 2 : 1) * sizeof(float));
        run(&op->fourier, &transform, scratch);
    }
}

/* The transform between one input's taps, for all units, and its row of the planes. */
static rk_transform taps_of(const spectral_operation *op, size_t input, float *planes) {
    const rk_layer *layer = op->site.layer;
    size_t n_rows = layer->width * layer->in.channels;
    return (rk_transform){.planes = planes + input * op->shape.row,
                          .count = input < n_rows ? rk_ceil_div(n_rows - input, op->shape.n_inputs) : 0,
                          .plane_stride = op->w_plane,
                          .conjugate = true,
                          .gain = 1 / (3 * (float)op->shape.size)};
}

static void spread_weights(void *operation, const rk_part *part) {
    const spectral_operation *op = operation;
    const rk_layer *layer = op->site.layer;
    size_t n_inputs = op->shape.n_inputs;
    for (size_t i = part->index * n_inputs / op->n_tasks; i < (part->index + 1) * n_inputs / op->n_tasks;
         i++) {
        rk_transform transform = taps_of(op, i, op->weights);
        transform.signal =
            part->plan->net->parameters + layer->kernel + (transform.count ? i * layer->units : 0);
        transform.stride = n_inputs * layer->units;
        transform_all(op, part->plan, rk_fourier_kernels_get()->spread, transform,
                      rk_ceil_div(layer->units, part->plan->lanes), NULL, part->scratch);
    }
}

static float *gradient_planes(const spectral_operation *op, const rk_part *part) {
    return op->gradients + part->worker * op->shape.n_planes * op->w_plane;
}

static void collect_gradient(const spectral_operation *op, const rk_part *part) {
    const rk_plan *plan = part->plan;
    const rk_layer *layer = op->site.layer;
    size_t n_inputs = op->shape.n_inputs, row = op->shape.row;
    float *taps = part->scratch + 2 * op->shape.size * plan->lanes;
    for (size_t i = 0; i < n_inputs; i++) {
        rk_transform transform = taps_of(op, i, gradient_planes(op, part));
        transform.signal = taps;
        transform.stride = row;
        transform_all(op, plan, rk_fourier_kernels_get()->collect, transform,
                      rk_ceil_div(layer->units, plan->lanes), NULL, part->scratch);
        for (size_t k = 0; k < transform.count; k++)
            memcpy(rk_plan_gradient(plan, part->index, layer->kernel + (k * n_inputs + i) * layer->units),
                   taps + k * row, layer->units * sizeof(float));
    }
}

/* Some segments of one tile. */
typedef struct {
    const spectral_operation *op;
    const rk_plan *plan;
    workspace space;
    size_t tile, first, count;
} group;

static size_t count_outputs(const spectral_operation *op, size_t segment) {
    return rk_min(op->shape.hop, op->site.layer->out.length - segment * op->shape.hop);
}

/* Between the segments' stretches of a padded input and their planes. */
static void transform_inputs(const group *g, transform_fn run, float *padded) {
    const layout *shape = &g->op->shape;
    size_t step = shape->n_inputs * g->plan->lanes;
    for (size_t s = g->first; s < g->first + g->count; s++) {
        rk_transform transform = {padded + s * shape->hop * step,
                                  g->space.x_planes + (s - g->first) * step,
                                  count_outputs(g->op, s) + shape->n_taps - 1,
                                  step,
                                  g->op->x_plane,
                                  .gain = 1,
                                  .n_overlap = s ? shape->n_taps - 1 : 0};
        transform_all(g->op, g->plan, run, transform, shape->n_inputs, NULL, g->space.fourier);
    }
}

static void transform_outputs(const group *g, transform_fn run, const float *biases) {
    size_t units = g->op->site.layer->units, step = units * g->plan->lanes;
    for (size_t s = g->first; s < g->first + g->count; s++) {
        rk_transform transform = {rk_tile(g->op->site.out, g->tile) + s * g->op->shape.hop * step,
                                  g->space.y_planes + (s - g->first) * step,
                                  count_outputs(g->op, s),
                                  step,
                                  g->op->y_plane,
                                  .conjugate = true,
                                  .gain = 1};
        transform_all(g->op, g->plan, run, transform, units, biases, g->space.fourier);
    }
}

static size_t pad_floats(const group *g) {
    return g->op->site.layer->pad * g->op->site.layer->in.channels * g->plan->lanes;
}

static void spread_inputs(const group *g) {
    transform_inputs(g, rk_fourier_kernels_get()->spread, rk_tile(g->op->site.in, g->tile) - pad_floats(g));
}

static bool next_group(group *g) {
    g->first += g->count;
    g->count = rk_min(g->op->group, g->op->shape.n_segments - g->first);
    return g->count > 0;
}

/* One plane's outputs from its inputs, or the inputs' gradient from the outputs'. */
static void multiply(const group *g, size_t plane, bool backwards) {
    const spectral_operation *op = g->op;
    size_t lanes = g->plan->lanes, n_from = backwards ? op->site.layer->units : op->shape.n_inputs;
    size_t n_to = backwards ? op->shape.n_inputs : op->site.layer->units;
    float *x = g->space.x_planes + plane * op->x_plane, *y = g->space.y_planes + plane * op->y_plane;
    ptrdiff_t row = (ptrdiff_t)op->shape.row;
    size_t next = (plane + 1) % op->shape.n_planes;
    g->plan->matrix->gemm(&(rk_gemm){n_to, g->count * lanes, op->weights + plane * op->w_plane,
                                     backwards ? y : x, backwards ? x : y, .a_row = backwards ? row : 1,
                                     .b_vector = (ptrdiff_t)(n_from * lanes), .c_row = (ptrdiff_t)lanes,
                                     .c_vector = (ptrdiff_t)(n_to * lanes),
                                     .inner = {n_from, backwards ? 1 : row, (ptrdiff_t)lanes}, .outer = {1},
                                     .ahead = {{op->weights + next * op->w_plane, op->w_plane},
                                               {g->space.x_planes + next * op->x_plane, op->x_plane},
                                               {g->space.y_planes + next * op->y_plane, op->y_plane}}});
}

static void forward(void *operation, const rk_part *part) {
    const spectral_operation *op = operation;
    for (size_t tile = part->first; tile < part->end; tile++) {
        for (group g = {op, part->plan, divide(op, part->plan, part->scratch), tile}; next_group(&g);) {
            spread_inputs(&g);
            for (size_t plane = 0; plane < op->shape.n_planes; plane++)
                multiply(&g, plane, false);
            transform_outputs(&g, rk_fourier_kernels_get()->collect,
                              part->plan->net->parameters + op->site.layer->bias);
        }
    }
}

static void plane_gradient(const group *g, size_t plane, const rk_part *part) {
    const spectral_operation *op = g->op;
    size_t lanes = g->plan->lanes, units = op->site.layer->units;
    rk_kernel_gradient job = {
        g->space.x_planes + plane * op->x_plane,
        g->space.y_planes + plane * op->y_plane,
        op->shape.n_inputs,
        units,
        .positions = {g->count, (ptrdiff_t)(op->shape.n_inputs * lanes), (ptrdiff_t)(units * lanes)},
        .tiles = {1},
        rk_plan_live(g->plan, g->tile),
        gradient_planes(op, part) + plane * op->w_plane,
        op->shape.row,
        !part->fresh || g->tile > part->first || g->first > 0};
    rk_kernel_gradient_run(g->plan, &job, g->space.rows);
}

/* The input's gradient gathers in scratch memory, as later segments still read the input. */
static void keep_input_gradient(const group *g) {
    const rk_layer *layer = g->op->site.layer;
    size_t position = layer->in.channels * g->plan->lanes;
    size_t reached =
        rk_min(layer->in.length, (layer->out.length + g->op->shape.n_taps - 1) * layer->stride - layer->pad);
    float *dx = rk_tile(g->op->site.in, g->tile);
    memcpy(dx, g->space.dx + pad_floats(g), reached * position * sizeof(float));
    memset(dx + reached * position, 0, (layer->in.length - reached) * position * sizeof(float));
}

static void backward(void *operation, const rk_part *part) {
    const spectral_operation *op = operation;
    bool training = part->plan->batch.training;
    if (training)
        rk_bias_gradient(part, op->site.out, op->site.layer->bias);
    for (size_t tile = part->first; tile < part->end; tile++) {
        group g = {op, part->plan, divide(op, part->plan, part->scratch), tile};
        while (next_group(&g)) {
            transform_outputs(&g, rk_fourier_kernels_get()->spread, NULL);
            if (training)
                spread_inputs(&g);
            for (size_t plane = 0; plane < op->shape.n_planes; plane++) {
                if (training)
                    plane_gradient(&g, plane, part);
                if (op->site.input_gradient)
                    multiply(&g, plane, true);
            }
            if (op->site.input_gradient)
                transform_inputs(&g, rk_fourier_kernels_get()->collect, g.space.dx);
        }
        if (op->site.input_gradient)
            keep_input_gradient(&g);
    }
    if (training && part->last)
        collect_gradient(op, part);
}

static rk_status make_tables(rk_arena *arena, size_t size, rk_fourier *fourier) {
    float *cosines = RK_NEW(arena, float, size);
    uint16_t *reversed = RK_NEW(arena, uint16_t, size);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < size; i++) {
        cosines[i] = (float)cos(2 * M_PI * (double)i / (double)size);
        reversed[i] = (uint16_t)(reversed[i / 2] / 2 + i % 2 * (size / 2));
    }
    *fourier = (rk_fourier){size, cosines, reversed};
    return RK_OK;
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    const rk_layer *layer = site->layer;
    spectral_operation *op = RK_NEW(&plan->arena, spectral_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    layout *shape = &op->shape;
    choose_layout(&(rk_request){layer, 1, plan->lanes, plan->n_tiles, site->input_gradient, plan->trains},
                  shape);
    RK_TRY(make_tables(&plan->arena, shape->size, &op->fourier));
    op->site = *site;
    op->group = rk_ceil_div(shape->n_segments, rk_ceil_div(shape->n_segments, MAX_GROUP));
    op->n_tasks = rk_min(shape->n_inputs, MAX_TASKS);
    op->x_plane = odd_lines(op->group * shape->n_inputs * plan->lanes);
    op->y_plane = odd_lines(op->group * layer->units * plan->lanes);
    op->w_plane = odd_lines(shape->n_inputs * shape->row);
    op->weights = RK_NEW(&plan->arena, float, shape->n_planes * op->w_plane);
    if (plan->trains)
        op->gradients = RK_NEW(&plan->arena, float, rk_pool_size(plan->pool) * shape->n_planes * op->w_plane);
    rk_buffer_reach(site->in, layer->pad,
                    (layer->out.length + shape->n_taps - 1) * layer->stride - layer->pad);
    rk_plan_need_scratch(plan, divide(op, plan, NULL).size + shape->n_taps * shape->row);

    rk_plan_add(&plan->prepare, (rk_stage){spread_weights, op, RK_SPLIT, op->n_tasks});
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    rk_plan_add_backward(plan, &(rk_stage){backward, op}, 1);
    rk_plan_update_later(plan, layer->kernel, layer->bias - layer->kernel + layer->units, 0);
    return RK_OK;
}

const rk_operation rk_spectral_operation = {offer, build};
