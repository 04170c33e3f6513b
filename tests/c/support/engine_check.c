/* Holds an engine to the oracle.
 *
 * Adam turns rounding noise in a gradient near 0 into a whole step, so the two cannot simply run side by
 * side. Each step starts from the engine's parameters, and the oracle's optimiser gets the engine's gradient,
 * once that has been checked. */
#include "base/text.h"
#include "support/check.h"
#include "support/engine_cases.h"
#include "support/oracle.h"

#include <math.h>
#include <string.h>

/* Of a tensor's largest value. */
static const double TOLERANCE = 2e-4;

static const size_t thread_counts[] = {1, 2, 5};

typedef struct {
    const engine_subject *subject;
    engine_case spec;
    engine_problem problem;
    rk_pool *pool;
    rk_engine *engine;
    char stage[32]; /* for messages */
    size_t n_faults;
} trial;

static double largest(const double *values, size_t count) {
    double size = 0;
    for (size_t i = 0; i < count; i++)
        size = fmax(size, fabs(values[i]));
    return size;
}

static double widest_gap(const double *a, const double *b, size_t count) {
    double gap = 0;
    for (size_t i = 0; i < count; i++)
        gap = fmax(gap, fabs(a[i] - b[i]));
    return gap;
}

/* Reports and goes on: which tensors are wrong, and which are not, points to the fault. */
static void compare(trial *t, const char *what, const double *values, const double *expected, size_t count,
                    double tolerance) {
    size_t n_wrong = 0, first = 0;
    for (size_t i = count; i-- > 0;)
        if (!(fabs(values[i] - expected[i]) <= tolerance)) {
            n_wrong++;
            first = i;
        }
    if (n_wrong)
        print_error("%s, %s, %s: %zu of %zu wrong; [%zu] is %.9g, not %.9g within %.2g (widest gap %.2g)\n",
                    t->spec.name, t->stage, what, n_wrong, count, first, values[first], expected[first],
                    tolerance, widest_gap(values, expected, count));
    t->n_faults += n_wrong > 0;
}

static void stop_at_faults(const trial *t) {
    if (t->n_faults)
        check_fail(__FILE__, __LINE__, "%s failed: %s on %zu samples, %s, batch %zu", t->spec.name,
                   t->problem.net->text, t->spec.n_samples, t->spec.loss.name, t->spec.batch);
}

static double *widen(trial *t, const float *values, size_t count) {
    return oracle_widen(&t->problem.arena, values, count);
}

static float *floats(trial *t, size_t count) {
    float *array = RK_NEW(&t->problem.arena, float, count);
    assert_ok(rk_arena_check(&t->problem.arena));
    return array;
}

static void stop_engine(trial *t) {
    rk_engine_free(t->engine);
    rk_pool_free(t->pool);
    t->engine = NULL;
    t->pool = NULL;
}

static void start_engine(trial *t, size_t batch, bool input_gradient, size_t n_threads) {
    stop_engine(t);
    if (n_threads > 1)
        assert_ok(rk_pool_create(n_threads, &t->pool));
    rk_engine_setup setup = {batch, t->spec.loss, t->spec.optimizer, input_gradient, t->pool};
    assert_ok(t->subject->create(t->problem.net, &setup, &t->engine));
}

static oracle_pass begin_pass(trial *t, size_t n_traces, bool training) {
    const rk_net *net = t->problem.net;
    return (oracle_pass){&t->problem.arena, net, widen(t, net->parameters, net->n_parameters), n_traces,
                         training};
}

/* What the oracle expects, with close calls going its way ([0]) and the other way ([1]). */
typedef struct {
    double loss, *gradient[2], *d_inputs[2];
} expectation;

static expectation expect(const trial *t, oracle_pass *pass, const oracle_batch *batch) {
    const rk_net *net = pass->net;
    double *outputs = oracle_forward(pass, batch->inputs);
    double *d_outputs = oracle_array(pass->arena, pass->n_traces * net->n_outputs);
    expectation e = {
        oracle_loss(pass->arena, &t->spec.loss, outputs, net->n_outputs, &batch->rivals, d_outputs)};
    for (size_t side = 0; side == 0 || (side == 1 && pass->n_close_calls); side++) {
        pass->contrary = side;
        e.gradient[1] = e.gradient[side] = oracle_array(pass->arena, net->n_parameters);
        e.d_inputs[1] = e.d_inputs[side] = oracle_backward(pass, d_outputs, e.gradient[side]);
    }
    return e;
}

static void compare_tensors(trial *t, const expectation *e, const double *gradient, const double *updated) {
    const rk_net *net = t->problem.net;
    const double *parameters = widen(t, net->parameters, net->n_parameters);
    double noise = TOLERANCE / 10 * largest(e->gradient[0], net->n_trainable); /* where terms cancel to 0 */
    for (const rk_tensor *tensor = net->tensors; tensor < net->tensors + net->n_tensors; tensor++) {
        size_t at = tensor->offset, size = tensor->size;
        double doubt = 2 * widest_gap(e->gradient[0] + at, e->gradient[1] + at, size);
        char what[64];
        rk_format(what, sizeof what, "gradient of %s", tensor->name);
        if (at < net->n_trainable)
            compare(t, what, gradient + at, e->gradient[0] + at, size,
                    TOLERANCE * largest(e->gradient[0] + at, size) + noise + doubt);
        compare(t, tensor->name, parameters + at, updated + at, size,
                1e-6 * (1 + largest(updated + at, size)));
    }
}

/* Returns the engine's loss. */
static double check_step(trial *t, size_t step, oracle_optimizer *optimizer) {
    const rk_net *net = t->problem.net;
    size_t first = step * t->spec.batch;
    rk_steps one = t->problem.steps;
    one.n_rows = rk_min(t->spec.batch, one.n_rows - first);
    one.rows += first;
    one.rates += step;
    one.shifts = one.shifts ? one.shifts + first : NULL;
    one.gradient = floats(t, net->n_trainable);

    oracle_pass pass = begin_pass(t, one.n_rows, true);
    oracle_batch batch =
        oracle_gather(pass.arena, one.feed, one.rivals, net->n_samples, one.rows, one.shifts, one.n_rows);
    expectation e = expect(t, &pass, &batch);
    double loss;
    assert_ok(rk_engine_train(t->engine, &one, &loss));
    const double *gradient = widen(t, one.gradient, net->n_trainable);

    rk_format(t->stage, sizeof t->stage, "step %zu", step);
    compare(t, "loss", &loss, &e.loss, 1, TOLERANCE / 10 * (1 + fabs(e.loss)));
    compare_tensors(t, &e, gradient, oracle_update(optimizer, &pass, gradient, *one.rates));
    stop_at_faults(t);
    return loss * (double)one.n_rows / (double)t->spec.n_rows;
}

/* Returns the mean loss. */
static double check_training(trial *t) {
    size_t n_trainable = t->problem.net->n_trainable;
    oracle_optimizer optimizer = {t->spec.optimizer, 0, oracle_array(&t->problem.arena, n_trainable),
                                  oracle_array(&t->problem.arena, n_trainable)};
    double loss = 0;
    for (size_t step = 0; step * t->spec.batch < t->spec.n_rows; step++)
        loss += check_step(t, step, &optimizer);
    return loss;
}

static double *predict(trial *t) {
    size_t count = t->problem.feed.n_traces * t->problem.net->n_outputs;
    float *outputs = floats(t, count);
    assert_ok(rk_engine_predict(t->engine, &t->problem.feed, outputs));
    return widen(t, outputs, count);
}

/* By the engine that has just trained, whose outputs it returns, and by one that only predicts. */
static double *check_prediction(trial *t) {
    engine_problem *p = &t->problem;
    size_t n_traces = p->feed.n_traces, count = n_traces * p->net->n_outputs;
    oracle_pass pass = begin_pass(t, n_traces, false);
    oracle_batch all =
        oracle_gather(&p->arena, &p->feed, &p->rivals, p->net->n_samples, NULL, NULL, n_traces);
    double *expected = oracle_forward(&pass, all.inputs),
           tolerance = TOLERANCE / 4 * largest(expected, count);
    double *outputs = predict(t);
    rk_format(t->stage, sizeof t->stage, "prediction");
    compare(t, "outputs after training", outputs, expected, count, tolerance);
    start_engine(t, 0, false, 1);
    double *alone = predict(t);
    compare(t, "outputs", alone, expected, count, tolerance);
    if (t->subject->is_cpu) {
        start_engine(t, 0, false, 5);
        compare(t, "outputs on five threads", predict(t), alone, count, 0);
    }
    return outputs;
}

static void check_saliency(trial *t) {
    engine_problem *p = &t->problem;
    size_t n_samples = p->net->n_samples, n_traces = rk_min(p->feed.n_traces, t->spec.batch + 2);
    oracle_pass pass = begin_pass(t, n_traces, false);
    oracle_batch all = oracle_gather(&p->arena, &p->feed, &p->rivals, n_samples, NULL, NULL, n_traces);
    expectation e = expect(t, &pass, &all);
    double *expected = oracle_array(&p->arena, n_samples), *doubt = oracle_array(&p->arena, n_samples);
    for (size_t at = 0; at < n_traces * n_samples; at++) {
        expected[at % n_samples] += fabs(e.d_inputs[0][at]);
        doubt[at % n_samples] += fabs(e.d_inputs[0][at] - e.d_inputs[1][at]);
    }
    rk_feed feed = p->feed;
    rk_rivals rivals = rk_rivals_slice(&p->rivals, 0, n_traces);
    double *saliency = oracle_array(&p->arena, n_samples);
    feed.n_traces = n_traces;
    start_engine(t, t->spec.batch, true, 1);
    assert_ok(rk_engine_saliency(t->engine, &feed, &rivals, saliency));
    rk_format(t->stage, sizeof t->stage, "saliency");
    compare(t, "inputs", saliency, expected, n_samples,
            TOLERANCE * largest(expected, n_samples) + 2 * largest(doubt, n_samples));
}

/* All steps in one call give the same bits as one call a step did, whatever the number of threads. */
static void check_repeat(trial *t, size_t repeat, const float *start, double loss, const double *outputs) {
    const rk_net *net = t->problem.net;
    const double *end = widen(t, net->parameters, net->n_parameters);
    double mean;
    start_engine(t, t->spec.batch, false, t->subject->is_cpu ? thread_counts[repeat] : 1);
    memcpy(net->parameters, start, net->n_parameters * sizeof *start);
    assert_ok(rk_engine_train(t->engine, &t->problem.steps, &mean));
    rk_format(t->stage, sizeof t->stage, "repeat %zu, %zu threads", repeat, rk_pool_size(t->pool));
    compare(t, "loss", &mean, &loss, 1, 1e-6 * fabs(loss));
    for (const rk_tensor *tensor = net->tensors; tensor < net->tensors + net->n_tensors; tensor++)
        compare(t, tensor->name, widen(t, net->parameters + tensor->offset, tensor->size),
                end + tensor->offset, tensor->size, 0);
    compare(t, "outputs", predict(t), outputs, t->problem.feed.n_traces * net->n_outputs, 0);
    stop_at_faults(t);
}

/* Only these losses are a mean of one loss a trace. */
static bool has_saliency(const rk_loss *loss) {
    return strcmp(loss->name, "nll") == 0 || (strcmp(loss->name, "rkl") == 0 && loss->group <= 1);
}

static void check_case(void **state) {
    trial *t = *state;
    engine_problem_make(&t->spec, &t->problem);
    const rk_net *net = t->problem.net;
    const float *start = rk_arena_copy(&t->problem.arena, net->parameters, net->n_parameters * sizeof *start);
    start_engine(t, t->spec.batch, false, 1);
    double loss = check_training(t), *outputs = check_prediction(t);
    if (t->subject->is_cpu && has_saliency(&t->spec.loss))
        check_saliency(t);
    for (size_t i = 0; i < RK_COUNT(thread_counts); i++) {
        if (t->subject->vary)
            t->subject->vary(i);
        check_repeat(t, i, start, loss, outputs);
    }
}

static int clean_up(void **state) {
    trial *t = *state;
    stop_engine(t);
    rk_net_free(t->problem.net);
    rk_arena_free(&t->problem.arena);
    return 0;
}

int check_engine(const engine_subject *subject, const char *pattern) {
    rk_arena arena = {0};
    size_t n_cases = n_written_cases + subject->n_random_cases;
    trial *trials = RK_NEW(&arena, trial, n_cases);
    struct CMUnitTest *tests = RK_NEW(&arena, struct CMUnitTest, n_cases);
    assert_ok(rk_arena_check(&arena));
    for (size_t i = 0; i < n_cases; i++) {
        trials[i] = (trial){subject, engine_case_at(i)};
        tests[i] = (struct CMUnitTest){trials[i].spec.name, check_case, NULL, clean_up, &trials[i]};
    }
    cmocka_set_test_filter(pattern);
    int n_failed = _cmocka_run_group_tests("engine", tests, n_cases, NULL, NULL);
    rk_arena_free(&arena);
    return n_failed;
}
