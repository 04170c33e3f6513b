#include "study/batch_bias.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <math.h>

/* The whole is one batch too, whose activations must fit in memory. */
enum { MAX_TRACES = 10000 };

const double rk_bias_batches[RK_N_BIAS_BATCHES] = {10, 20, 50, 100, 200, 500, 1000};

typedef struct {
    rk_arena arena;
    const rk_options *options;
    rk_pool *pool;
    rk_traces *view, *loaded;
    rk_net *net; /* a copy, as steps move its batch-norm statistics */
    rk_loss loss;
    rk_feed feed;
    rk_rivals rivals;
    uint32_t *rows;
    float *step_gradient;
} probe;

/* Steps at a rate of 0 give the loss and the gradient, and leave the weights alone. */
static rk_status average(const probe *on, size_t batch, double *entropy, double *gradient) {
    static const float rate = 0;
    size_t n_batches = on->feed.n_traces / batch;
    rk_engine *engine;
    RK_TRY(rk_engine_create(on->net, &(rk_engine_setup){batch, on->loss, "adam", .pool = on->pool}, &engine));
    rk_status status = RK_OK;
    *entropy = 0;
    for (size_t i = 0; i < n_batches && status == RK_OK; i++) {
        double loss = 0;
        rk_steps step = {&on->feed, &on->rivals, on->rows + i * batch,
                         batch,     &rate,       .gradient = on->step_gradient};
        status = rk_engine_train(engine, &step, &loss);
        *entropy += loss / (double)n_batches;
        for (size_t j = 0; j < on->net->n_trainable; j++)
            gradient[j] += on->step_gradient[j] / (double)n_batches;
    }
    rk_engine_free(engine);
    return status == RK_OK ? rk_progress_report(on->options, "batch bias", 1, 1) : status;
}

static double relative_distance(const double *values, const double *reference, size_t count) {
    double distance = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        distance += fabs(values[i] - reference[i]);
        size += fabs(reference[i]);
    }
    return distance / size;
}

/* Every size must cover the same traces, or a gradient would differ for that reason alone. */
static size_t count_traces(size_t n_traces) {
    size_t largest = (size_t)rk_bias_batches[RK_N_BIAS_BATCHES - 1];
    return n_traces < largest ? n_traces : rk_min(n_traces, MAX_TRACES) / largest * largest;
}

static rk_status prepare(probe *on, const rk_model *model, const rk_profiling *profiling) {
    const rk_member *member = &model->members[0];
    RK_TRY(rk_preprocess_view(&member->preprocessing, profiling->sets[RK_TRAINING], &on->view));
    RK_TRY(rk_traces_load(on->view, on->options, on->pool, &on->loaded));
    on->feed = rk_feed_of(on->loaded);
    on->feed.n_traces = count_traces(profiling->feeds[RK_TRAINING].n_traces);
    RK_TRY(rk_preprocess_join(&member->preprocessing, rk_options_real(on->options, "noise"), &on->arena,
                              on->pool, &on->feed));
    RK_TRY(rk_preprocess_finish(&member->preprocessing, &on->arena, on->pool, &on->feed));
    rk_labelling labelling;
    RK_TRY(rk_traces_label(on->loaded, &on->arena, model->target, model->byte, member->leakage, true,
                           &labelling));
    on->rivals = rk_rivals_slice(&labelling.rivals, 0, on->feed.n_traces);
    RK_TRY(rk_net_clone(member->net, &on->net));
    on->rows = RK_NEW(&on->arena, uint32_t, on->feed.n_traces);
    on->step_gradient = RK_NEW(&on->arena, float, on->net->n_trainable);
    RK_TRY(rk_arena_check(&on->arena));
    for (size_t i = 0; i < on->feed.n_traces; i++)
        on->rows[i] = (uint32_t)i;
    return RK_OK;
}

static rk_status measure(probe *on, rk_batch_bias *bias) {
    size_t n_weights = on->net->n_trainable;
    double *gradients = RK_NEW(&on->arena, double, rk_product(RK_N_BIAS_BATCHES + 1, n_weights));
    RK_TRY(rk_arena_check(&on->arena));
    for (size_t i = RK_N_BIAS_BATCHES + 1; i-- > 0;) {
        size_t batch = i < RK_N_BIAS_BATCHES ? (size_t)rk_bias_batches[i] : on->feed.n_traces;
        bias->entropy[i] = bias->gradient[i] = NAN;
        if (on->feed.n_traces % batch)
            continue;
        RK_TRY(average(on, batch, &bias->entropy[i], gradients + i * n_weights));
        bias->gradient[i] = relative_distance(gradients + i * n_weights,
                                              gradients + RK_N_BIAS_BATCHES * n_weights, n_weights);
    }
    return RK_OK;
}

rk_status rk_batch_bias_measure(const rk_model *model, const rk_bench *bench, size_t q,
                                const rk_options *options, rk_batch_bias *bias) {
    probe on = {.options = options, .pool = bench->pool, .loss = {"geea", .q = (double)q}};
    rk_status status = prepare(&on, model, &bench->profiling);
    if (status == RK_OK)
        status = measure(&on, bias);
    rk_net_free(on.net);
    rk_traces_free(on.view);
    rk_traces_free(on.loaded);
    rk_arena_free(&on.arena);
    return status;
}
