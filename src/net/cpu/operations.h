/* The operations that the planner chooses from. Each adds its stages to a plan. */
#ifndef RK_NET_CPU_OPERATIONS_H
#define RK_NET_CPU_OPERATIONS_H

#include "net/cpu/plan.h"

/* Where an operation stands in the network. */
typedef struct {
    const rk_layer *layer; /* its first */
    size_t n_layers;
    rk_buffer *in, *out;
    bool input_gradient; /* an earlier operation needs it */
} rk_site;

/* For the planner: what a way of running layers costs. */
typedef struct {
    size_t n_layers; /* that it would take on; 0 if it does not apply */
    double cycles;   /* for a tile's training step, roughly */
    size_t n_sums;   /* floats of gradient that each block keeps */
} rk_offer;

/* What an offer may depend on. */
typedef struct {
    const rk_layer *layer;
    size_t n_left; /* layers from this one to the end */
    size_t lanes, n_tiles;
    bool input_gradient, trains;
} rk_request;

typedef struct {
    rk_offer (*offer)(const rk_request *request);
    rk_status (*build)(rk_plan *plan, const rk_site *site);
} rk_operation;

extern const rk_operation rk_map_operation;      /* runs of element-wise layers, and pooling */
extern const rk_operation rk_linear_operation;   /* convolutions and dense layers, directly */
extern const rk_operation rk_wide_operation;     /* large dense layers, split by weights */
extern const rk_operation rk_spectral_operation; /* convolutions in the frequency domain */
extern const rk_operation rk_tied_operation;     /* bits and weight */
extern const rk_operation rk_xor_operation;

/* Chooses the blocks and the operations for plan->net, and builds them from `input` on. */
rk_status rk_plan_layers(rk_plan *plan, rk_buffer *input, bool input_gradient, rk_buffer **output);

/* The first buffer, and the stage that fills it from the feed. */
rk_status rk_plan_input(rk_plan *plan, rk_buffer **input);

/* Has the parameters updated at the end of each step; see rk_update_range. */
void rk_plan_update_later(rk_plan *plan, size_t first, size_t count, size_t n_parts);

/* Allocates the optimiser's state, and returns the stage that ends a step. */
rk_stage rk_plan_updates(rk_plan *plan);

/* Takes the optimiser's step for these parameters now. */
void rk_plan_update(const rk_plan *plan, size_t first, size_t count, rk_parts gradient);

/* The gradient of a kernel [m][n]: the sum over tiles, positions and lanes of x[m] * dy[n]. */
typedef struct {
    const float *x, *dy;
    size_t m, n;
    rk_loop positions, tiles; /* strides of x and of dy; a position's n vectors of dy are adjacent */
    size_t n_live;            /* lanes that may have a gradient */
    float *gradient;
    size_t stride; /* between rows of the gradient */
    bool accumulate;
} rk_kernel_gradient;

void rk_kernel_gradient_run(const rk_plan *plan, const rk_kernel_gradient *job, float *scratch);
size_t rk_kernel_gradient_scratch(size_t n, size_t lanes);

/* Adds a part's share of the gradient of the biases at `offset`, from the gradient in `out`. */
void rk_bias_gradient(const rk_part *part, const rk_buffer *out, size_t offset);

#endif
