/* An engine runs one network on a device. It plans once, and then allocates nothing.
 *
 * Between calls the network's own `parameters` hold the truth: the caller may read or replace them. Results
 * are the same, bit for bit, for any number of threads. */
#ifndef RK_NET_ENGINE_H
#define RK_NET_ENGINE_H

#include "base/pool.h"
#include "net/feed.h"
#include "net/loss.h"
#include "net/net.h"

typedef struct rk_engine rk_engine;

typedef struct {
    size_t batch;          /* the most traces of a step; 0 for an engine that only predicts */
    rk_loss loss;          /* unused if it only predicts */
    const char *optimizer; /* "adam", "rmsprop" or "adamax" */
    bool input_gradient;   /* plan for rk_engine_saliency instead of training */
    rk_pool *pool;         /* borrowed; may be NULL */
} rk_engine_setup;

/* A run of consecutive steps. */
typedef struct {
    const rk_feed *feed;
    const rk_rivals *rivals; /* of the feed's traces */
    const uint32_t *rows;    /* [n_rows] the traces to take, a batch at a time; the last batch may be short */
    size_t n_rows;
    const float *rates; /* the learning rate of each step */
    const int32_t
        *shifts;     /* [n_rows] or NULL: input t is sample t + shift, the edge sample beyond the ends */
    float *gradient; /* [n_trainable] or NULL: receives the last step's gradient */
} rk_steps;

/* The CPU engine. `net` is borrowed. */
rk_status rk_engine_create(rk_net *net, const rk_engine_setup *setup, rk_engine **engine);
void rk_engine_free(rk_engine *engine);

/* `loss` receives the mean over the steps, weighted by their sizes. It is not finite if training diverged. */
rk_status rk_engine_train(rk_engine *engine, const rk_steps *steps, double *loss);

/* Writes outputs[feed->n_traces][n_outputs], with the moving batch-norm statistics. */
rk_status rk_engine_predict(rk_engine *engine, const rk_feed *feed, float *outputs);

/* Writes saliency[n_samples]: the mean over traces of |d loss_i / d input_i[t]|, as in prediction. */
rk_status rk_engine_saliency(rk_engine *engine, const rk_feed *feed, const rk_rivals *rivals,
                             double *saliency);

/* What a device implements. Its engine is a struct that starts with an rk_engine. */
struct rk_engine {
    rk_status (*train)(rk_engine *engine, const rk_steps *steps, double *loss);
    rk_status (*predict)(rk_engine *engine, const rk_feed *feed, float *outputs);
    void (*free)(rk_engine *engine);
};

#endif
