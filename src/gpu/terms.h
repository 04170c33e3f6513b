/* The ways to store, add and multiply terms, and the planning of layers and losses with them. */
#ifndef RK_GPU_TERMS_H
#define RK_GPU_TERMS_H

#include "gpu/plan.h"

/* Floats of the workspace that no phase but the last writes, such as parameters. */
rk_term rk_term_at(rk_gpu_plan *plan, size_t at, size_t n_columns);

/* An array from its element `skip` on, with another number of columns. */
rk_term rk_term_view(rk_gpu_plan *plan, rk_term whole, size_t skip, size_t n_columns);

/* An array with the term's values, that takes one load to read; the term itself if it is one. */
rk_term rk_term_store(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns);

/* Stores where the expression `at` says. Nothing in the step may read it. */
void rk_term_export(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns, const char *at,
                    bool last);

/* Adds a term of pairs down its rows. Gives an array with a row for each member of the pair. */
rk_term rk_term_sum(rk_gpu_plan *plan, rk_term pairs, rk_extent rows, rk_extent columns);

/* The log of each row's summed exponentials, in one column. */
rk_term rk_term_log_sum(rk_gpu_plan *plan, rk_term term, rk_extent rows, size_t n_columns);

/* left[rows][depth] right[depth][n_columns] + bias[n_columns] */
typedef struct {
    rk_term left, right, bias;
    rk_extent rows, depth;
    size_t n_columns;
} rk_term_product;

rk_term rk_term_multiply(rk_gpu_plan *plan, rk_term_product product);

/* Steps `size` parameters along a gradient, which must be an array. */
void rk_term_optimise(rk_gpu_plan *plan, rk_term gradient, size_t at, size_t size);

/* A layer in the plan. Its input and output have a row for each position of each trace. */
typedef struct {
    const rk_layer *layer;
    rk_term input, output;
    rk_term kept[2];  /* by the forward pass for the backward one */
    bool passes_back; /* an earlier layer has parameters */
} rk_gpu_node;

/* Forward returns the output; it may replace the input by a stored copy. Backward takes the gradient by the
 * output, plans the update of the parameters, and returns the gradient by the input if it is passed back. */
typedef struct {
    rk_term (*forward)(rk_gpu_plan *plan, rk_gpu_node *node);
    rk_term (*backward)(rk_gpu_plan *plan, const rk_gpu_node *node, rk_term slope);
} rk_layer_planner;

extern const rk_layer_planner rk_layer_planners[RK_N_LAYER_KINDS];

/* A loss in the plan: its value, at row and column 0, and its gradient by the outputs. */
typedef struct {
    rk_term value, slope;
} rk_loss_terms;

typedef rk_loss_terms (*rk_loss_planner)(rk_gpu_plan *plan, const rk_loss *loss, rk_term outputs,
                                         size_t n_outputs);

rk_status rk_loss_planner_find(const char *name, rk_loss_planner *planner);

#endif
