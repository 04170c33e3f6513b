/* The oracle: networks, losses and optimisers, slow and obvious, in double precision. It shares no arithmetic
 * with the library. Arrays are taken from the arena that is passed, and running out of memory fails the test.
 */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "net/engine.h"

double *oracle_array(rk_arena *arena, size_t count);
double *oracle_widen(rk_arena *arena, const float *values, size_t count);

/* Some traces of a feed, as the network and the loss see them. */
typedef struct {
    double *inputs; /* [rivals.n_traces][n_samples] */
    rk_rivals rivals;
} oracle_batch;

/* `rows` is NULL for the first `n_rows` traces; `shifts` may be NULL. */
oracle_batch oracle_gather(rk_arena *arena, const rk_feed *feed, const rk_rivals *rivals, size_t n_samples,
                           const uint32_t *rows, const int32_t *shifts, size_t n_rows);

/* One batch on its way through a network. The caller sets the first five fields. */
typedef struct {
    rk_arena *arena;
    const rk_net *net;
    const double *parameters;
    size_t n_traces;
    bool training; /* batch norm takes the batch's statistics, not the moving ones */

    double *values[RK_MAX_LAYERS + 1]; /* the input of each layer, then the outputs */
    double *statistics;                /* [n_parameters]: what batch norm used, where the moving ones lie */

    /* Rounding decides on which side of a kink (ReLU, SELU, max pooling) a value very near it falls. The
     * backward pass counts such values, and takes the other side of each if `contrary`. */
    size_t n_close_calls;
    bool contrary;
} oracle_pass;

/* Returns outputs[n_traces][n_outputs]. */
double *oracle_forward(oracle_pass *pass, double *inputs);

/* Adds to gradient[n_trainable], and returns the gradient of the inputs. */
double *oracle_backward(oracle_pass *pass, double *d_outputs, double *gradient);

void oracle_softmax(const double *scores, size_t count, double *probabilities);

/* Returns the loss of outputs[rivals->n_traces][n_outputs], and adds its gradient to `d_outputs`. */
double oracle_loss(rk_arena *arena, const rk_loss *loss, const double *outputs, size_t n_outputs,
                   const rk_rivals *rivals, double *d_outputs);

typedef struct {
    const char *name;
    size_t n_steps;
    double *first, *second; /* [n_trainable] the moments, which start at 0 */
} oracle_optimizer;

/* The parameters after the step that `pass` began, the moving statistics included. */
double *oracle_update(oracle_optimizer *optimizer, const oracle_pass *pass, const double *gradient,
                      double rate);

#endif
